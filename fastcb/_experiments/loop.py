"""The rounds of `simulate` in Python, for the user's own learner or environment."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb._input.arrays import first_where, floats
from fastcb._input.contexts import ContextLike
from fastcb._input.rounds import ActionFeatures, Offer, Rounds
from fastcb._input.sparse import densified
from fastcb._learners import players
from fastcb._learners.learner import Learner

# For a number of rounds: when their rewards come in, and a function to tell how many are played.
Schedule: TypeAlias = Callable[[int], AbstractContextManager[tuple[Any, Any]]]


class Round(NamedTuple):
    """`offer` holds the keywords for both calls, and `pay` gives the reward for an index."""

    x: Any
    offer: dict[str, Any]
    n_actions: int
    pay: Callable[[int], float]


def play(
    learner: Any, rounds: Iterable[Round], n: int, schedule: Schedule
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """Play `n` rounds. Return the indices of the actions, their probabilities and their rewards."""
    played, probs, earned = np.empty(n, np.int64), np.empty(n), np.empty(n)
    with schedule(n) as (late, report):
        order, due = late or (range(n), range(1, n + 1))
        waiting, taught = {}, 0
        for t, (x, offer, n_actions, pay) in zip(range(n), rounds, strict=False):
            action, index, prob = players.choose(learner, x, offer, n_actions)
            reward = float(pay(index))
            played[t], probs[t], earned[t] = index, prob, reward
            waiting[t] = functools.partial(learner.update, x, action, reward, prob, **offer)
            while taught < n and (due[taught] <= t + 1 or t + 1 == n):
                waiting.pop(int(order[taught]))()
                taught += 1
            report(t + 1)
    return played, probs, earned


def read_table(
    learner: Any, X: ContextLike, rewards: Any, available: Offer, action_features: ActionFeatures
) -> tuple[Rounds, NDArray[Any]]:
    """Check all of the input before the first round, as the native loop does."""
    n_actions = None
    if not isinstance(learner, Learner) and action_features is None:
        rewards = floats("rewards", densified("rewards", rewards))
        if rewards.ndim != 2:
            raise ValueError(f"rewards has shape {rewards.shape}; pass (rounds, n_actions)")
        n_actions = rewards.shape[1]
    reader = players.reader_for(learner, n_actions)
    rows = reader._read_rows("X", X, many=True, like=rewards)
    rounds = reader._read_rounds(rows, available, action_features)
    table = rounds.table("rewards", rewards)
    low, high = getattr(learner, "reward_range", (-np.inf, np.inf))
    if (faulty := ~(np.isfinite(table) & (table >= low) & (table <= high))).any():
        raise ValueError(
            f"{first_where('rewards', table, faulty)}; pass finite rewards from {low} to {high}"
        )
    return rounds, table


def table_rounds(
    X: ContextLike, action_features: ActionFeatures, rounds: Rounds, table: NDArray[Any]
) -> Iterator[Round]:
    cells = table.reshape(-1)
    for x, offer, part in players.each_round(X, action_features, rounds):
        yield Round(x, offer, part.stop - part.start, cells[part].item)
