"""The base of the models."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from fastcb import _core
from fastcb._arguments import Configured
from fastcb._input.rounds import Rounds


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Configured):
    """How to predict each action's reward. It holds no training: each learner builds its own.

    Parameters
    ----------
    half_life : float, optional
        For rewards that drift: the number of updates, of any action, after which a round counts
        half. At least 1. By default the model forgets only when the world has changed.
    """

    half_life: float | None = None

    _family = "models"
    _is_linear = False
    _description = "a model from fastcb.models, such as Logistic()"

    @property
    def has_uncertainty(self) -> bool:
        """Whether the model knows the variance of its predictions, as LinUCB and LinTS need."""
        return False

    def _build(self, shape: _core.Shape) -> _core.Model:
        if type(self) is Model:
            raise TypeError(f"model is {self}, a base class; pass {self._description}")
        raise TypeError(
            f"model is a {type(self).__name__}, but a learner calls no method of a subclass of "
            "Model; write a scikit-learn estimator, and pass fastcb.models.Sklearn(estimator)"
        )

    def _expecting(self, rounds: Rounds) -> AbstractContextManager[None]:
        """Surrounds a batch call, for a model that gains by knowing the rows beforehand."""
        return nullcontext()
