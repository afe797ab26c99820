"""The base of the learners over a model."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastcb._contexts import ContextLike
from fastcb._learner import Learner
from fastcb.models import Logistic, Model


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelLearner(Learner):
    """A learner that explores around the rewards that a model predicts."""

    model: Model = field(default_factory=Logistic)
    min_prob: float = 0.0

    needs = "model"
    accepts_available = True

    def scores(self, x: ContextLike) -> NDArray[np.float64]:
        """Return each action's predicted reward, within ``reward_range``. Changes nothing.

        Parameters
        ----------
        x : array_like of shape (n_features,) or (n, n_features)
            One context, or many.

        Returns
        -------
        ndarray of shape (n_actions,) or (n, n_actions)
        """
        return np.asarray(self._query(self._native.scores, x, None))
