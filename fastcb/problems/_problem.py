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
    means : ndarray of shape (T, n_actions)
        The expected rewards, for the pseudo-regret.
    policies : PolicyClass
        The class to compete with.
    """

    X: NDArray[Any]
    rewards: NDArray[Any]
    means: NDArray[np.float64]
    policies: PolicyClass

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return int(self.rewards.shape[1])

    @property
    def n_features(self) -> int:
        """The length of a context."""
        return int(self.X.shape[1])

    def __repr__(self) -> str:
        return f"<Problem of {len(self.X):,} rounds and {self.n_actions} actions, {self.policies}>"
