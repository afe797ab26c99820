"""Simple approaches that fail in known ways, to measure learners against."""

from fastcb.baselines._greedy import Greedy
from fastcb.baselines._over_policies import ABTest, PolicyBandit
from fastcb.baselines._uniform import Uniform

__all__ = ["ABTest", "Greedy", "PolicyBandit", "Uniform"]
