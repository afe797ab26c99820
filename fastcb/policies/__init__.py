"""Policy classes: what a learner competes with, and the oracle through which it finds them."""

from fastcb.policies._base import FiniteClass, PolicyClass
from fastcb.policies._finite import Advice, LinearSet, Table
from fastcb.policies._linear import Linear, LinearPolicy
from fastcb.policies._regression import Correction, Regression
from fastcb.policies._trees import Stumps, Tree, Trees
from fastcb.policies._user import Oracle, Sklearn

__all__ = [
    "Advice",
    "Correction",
    "FiniteClass",
    "Linear",
    "LinearPolicy",
    "LinearSet",
    "Oracle",
    "PolicyClass",
    "Regression",
    "Sklearn",
    "Stumps",
    "Table",
    "Tree",
    "Trees",
]
