"""Policy classes: what a learner competes with, and the oracle through which it finds them."""

from fastcb.policies._base import FiniteClass, PolicyClass
from fastcb.policies._finite import Advice, LinearSet, Table
from fastcb.policies._linear import Linear, LinearPolicy

__all__ = ["Advice", "FiniteClass", "Linear", "LinearPolicy", "LinearSet", "PolicyClass", "Table"]
