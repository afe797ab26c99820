"""The base of the models."""

from dataclasses import dataclass

from fastcb import _core
from fastcb._arguments import Configured


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Configured):
    """How to predict each action's reward. It holds no training: each learner builds its own.

    Parameters
    ----------
    half_life : float, optional
        For rewards that drift: the number of updates, of any action, after which a round counts
        half. At least 1. By default the model forgets only when it finds that the world has changed.
    """

    half_life: float | None = None

    _family = "models"
    _description = "a model from fastcb.models, such as Logistic()"

    @property
    def has_uncertainty(self) -> bool:
        """Whether the model knows the variance of its predictions, as LinUCB and LinTS need."""
        return False

    def _build(self, shape: _core.Shape) -> _core.Model:
        raise TypeError(f"model is {self}, a base class; pass {self._description}")
