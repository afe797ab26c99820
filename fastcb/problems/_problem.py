"""What a generator returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb.policies import PolicyClass


@dataclass(frozen=True, eq=False)
class Problem:
    """Rounds to play, with what is needed to measure regret on them.

    Attributes
    ----------
    X : ndarray of shape (T, n_features)
        The contexts.
    rewards : ndarray of shape (T, n_actions)
        Every action's reward.
    means : ndarray of shape (T, n_actions), optional
        The expected rewards, for the pseudo-regret.
    policies : PolicyClass, optional
        The class to compete with. Without one, regret is to each round's best action.
    """

    X: NDArray[Any]
    rewards: NDArray[Any]
    means: NDArray[np.float64] | None = None
    policies: PolicyClass | None = None

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return int(np.shape(self.rewards)[-1])

    @property
    def n_features(self) -> int:
        """The length of a context."""
        return int(np.shape(self.X)[1])

    def __repr__(self) -> str:
        rounds, *_, n_actions = np.shape(self.rewards)
        policies = "" if self.policies is None else f", {self.policies}"
        return f"<Problem of {rounds:,} rounds and {n_actions} actions{policies}>"
