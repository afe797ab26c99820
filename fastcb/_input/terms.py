"""What is known of the actions before the choice: their values and their costs."""

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.arrays import contiguous, first_where, numeric

if TYPE_CHECKING:
    from fastcb._input.rounds import Rounds

# One number, one for each action, or a row of them for each round.
PerAction: TypeAlias = Any


class Terms(NamedTuple):
    """Each is one row that all rounds share, or has the shape of a table of the rounds."""

    values: NDArray[np.float64] | None = None
    costs: NDArray[np.float64] | None = None

    def __bool__(self) -> bool:
        return self.values is not None or self.costs is not None

    def worth(self, rewards: NDArray[Any]) -> NDArray[Any]:
        """Return ``values * rewards - costs`` for a table, which may have an axis for slots."""
        values, costs = (
            each[:, None] if each is not None and (each.ndim, rewards.ndim) == (2, 3) else each
            for each in self
        )
        rewards = rewards if values is None else values * rewards
        return rewards if costs is None else rewards - costs

    def at(self, rounds: Any, actions: Any = slice(None)) -> "Terms":
        """Return those of some rounds, and perhaps of one action in each."""
        values, costs = (
            each if each is None else each[rounds, actions] if each.ndim == 2 else each[actions]
            for each in self
        )
        return Terms(values, costs)

    def bounds(self, reward_range: tuple[float, float]) -> tuple[float, float]:
        """Return a range that holds every worth, and is not empty."""
        low, high = (self.worth(np.array(end)) for end in reward_range)
        least, most = float(low.min()), float(high.max())
        return least, most if most > least else least + abs(least) + 1

    def sought_by(self, learner: Any) -> "Terms":
        """Under a budget, costs are a limit, and no part of what is sought."""
        return self if getattr(learner, "budget", None) is None else Terms(self.values)


def read_terms(rounds: "Rounds", values: PerAction, costs: PerAction) -> Terms:
    return Terms(_read(rounds, "values", values, 0), _read(rounds, "costs", costs, -_core.MAX_COST))


def _read(
    rounds: "Rounds", name: str, given: PerAction, least: float
) -> NDArray[np.float64] | None:
    if given is None:
        return None
    if rounds.actions is not None and np.iterable(given):
        given = rounds.actions.in_order(name, given)
    array = numeric(name, given)
    if (faulty := ~((array >= least) & (array <= np.float64(_core.MAX_COST)))).any():
        raise ValueError(
            f"{first_where(name, array, faulty)}; pass a number from {least:g} to "
            f"{_core.MAX_COST:g}, and leave an action out by available"
        )
    count = rounds.n_actions if rounds.offsets is None else int(rounds.offsets[-1])
    if array.shape in ((), (1, count)):
        array = np.broadcast_to(array, (1, count))[0]
    if array.shape != (count,) and (rounds.offsets is not None or array.shape != (rounds.n, count)):
        each = f", or {(rounds.n, count)}" * (rounds.offsets is None and not rounds.rows.single)
        raise ValueError(
            f"{name} has shape {array.shape}; pass {(count,)}, a number for each action{each}"
        )
    return contiguous(array, np.float64)
