"""Active learning: see a stream of examples, and ask for only the labels that are worth having."""

from fastcb.active._base import ActiveLearner
from fastcb.active._curves import LabelCurve, label_curves
from fastcb.active._learners import IWAL, ActiveCover, Uncertainty
from fastcb.active._simulate import ActiveRun, simulate

__all__ = [
    "IWAL",
    "ActiveCover",
    "ActiveLearner",
    "ActiveRun",
    "LabelCurve",
    "Uncertainty",
    "label_curves",
    "simulate",
]
