"""Playing a learner whose action is a number against a function that gives its rewards."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb._arguments import real
from fastcb._experiments.loop import Schedule
from fastcb._input.contexts import ContextLike
from fastcb._learners import marks
from fastcb._learners.continuous import Continuous

RewardFunction: TypeAlias = Callable[[int, float], float]


@dataclass(frozen=True, eq=False)
class ContinuousRun:
    """What happened in each round of `simulate`, for a `Continuous` learner.

    Attributes
    ----------
    actions, densities, rewards : ndarray of shape (T,)
        The number played, the density with which it was drawn, and its reward.
    """

    actions: NDArray[np.float64]
    densities: NDArray[np.float64]
    rewards: NDArray[np.float64]
    _best: float = field(repr=False)

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        mean = f", mean reward {self.rewards.mean():.4g}" if len(self) else ""
        return f"<ContinuousRun of {len(self):,} rounds{mean}>"

    def regret(self) -> NDArray[np.float64]:
        """Return the cumulative shortfall from the top of the learner's ``reward_range``.

        A function does not tell its best action, so only differences between runs mean much.
        """
        return np.cumsum(self._best - self.rewards)

    def _earned(self, means: None = None) -> NDArray[np.float64]:
        return self.rewards


def play_numbers(
    learner: Continuous,
    X: ContextLike,
    reward: Any,
    schedule: Schedule,
) -> ContinuousRun:
    if not callable(reward):
        raise TypeError(
            f"rewards is {reprlib.repr(reward)}; for a Continuous learner, pass a function "
            "reward(t, action)"
        )
    if X is None:
        raise TypeError("X is None, which leaves the number of rounds open; pass [{}] * rounds")
    compiled = None
    if type(reward).__module__.startswith("numba."):
        from fastcb._interop.numba_continuous import as_c_function

        compiled = as_c_function(reward)

    def checked(t: int, action: float) -> float:
        paid = reward(t, action)
        if isinstance(paid, float | bool | np.bool_):
            return float(paid)
        return real(f"reward({t}, {action})", paid)

    rounds = learner._read_many(X)
    with schedule(rounds.n) as (late, report):
        address = compiled.address if compiled else 0
        actions, densities, rewards = learner._train(
            rounds, "simulate", checked, address, late, report
        )
    marks.remember(learner, X, actions, rewards)
    return ContinuousRun(actions, densities, rewards, learner.reward_range[1])
