"""Bandit problems to simulate: generators, and classification sets with their labels hidden."""

from fastcb.problems._labels import from_labels
from fastcb.problems._problem import Problem
from fastcb.problems._synthetic import linear, reference

__all__ = ["Problem", "from_labels", "linear", "reference"]
