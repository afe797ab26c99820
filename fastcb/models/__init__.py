"""Models: online predictors of each action's reward."""

from fastcb.models._base import Model
from fastcb.models._logistic import Logistic

__all__ = ["Logistic", "Model"]
