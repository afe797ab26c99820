"""Bandit problems to simulate: generators, and classification sets with their labels hidden."""

from fastcb.problems._labels import from_labels
from fastcb.problems._misspecified import misspecified
from fastcb.problems._planted import adversarial, small_loss, stochastic
from fastcb.problems._problem import Problem
from fastcb.problems._synthetic import linear, reference

__all__ = [
    "Problem",
    "adversarial",
    "from_labels",
    "linear",
    "misspecified",
    "reference",
    "small_loss",
    "stochastic",
]
