"""What each row of a log says of a value. Every estimate and interval is made from these alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Reach(NamedTuple):
    """How large the weights could be. It follows from the contexts and the policies alone.

    An action's stake is the target's probability of it, less the baseline's. Its weight is that
    over the logger's probability.
    """

    largest_stake: float = 0.0
    squares: float = 0.0  # of all stakes of all rows
    even_squares: float = 0.0  # the squared weights that a uniform logger would expect, summed

    @classmethod
    def of(cls, stakes: Floats) -> "Reach":
        squares = float(np.vdot(stakes, stakes))
        return cls(float(max(stakes.max(), -stakes.min())), squares, squares * stakes.shape[1])

    def plus(self, other: "Reach") -> "Reach":
        return Reach(
            max(self.largest_stake, other.largest_stake),
            self.squares + other.squares,
            self.even_squares + other.even_squares,
        )


class Terms(NamedTuple):
    """Some rows, for a value in [least, 1]: least is 0 for a mean reward, and -1 for a gain.

    The means of `below` and `above` are the value's distances from those two ends. Neither is ever
    negative, so an action that the logger never plays can only lower their means. That is what
    widens an interval where there is no overlap.
    """

    rewards: Floats  # on the unit scale
    weights: Floats  # (n, 1), or with a baseline policy (n, 2)
    below: Floats
    above: Floats
    robust: Floats | None  # doubly robust scores, whose mean is the value
    reach: Reach

    @classmethod
    def of_policy(
        cls, rewards: Floats, weights: Floats, robust: Floats | None, reach: Reach
    ) -> "Terms":
        earned = weights * rewards
        return cls(rewards, weights[:, None], earned, weights - earned, robust, reach)

    @classmethod
    def of_pair(
        cls,
        rewards: Floats,
        weights: Sequence[Floats],
        agreement: Floats,
        robust: Floats | None,
        reach: Reach,
    ) -> "Terms":
        """The gain of one policy over another, which share `agreement` of their probability."""
        net = weights[0] - weights[1]
        below = agreement + net * rewards - np.minimum(net, 0)
        above = agreement - net * rewards + np.maximum(net, 0)
        return cls(rewards, np.stack(weights).T, below, above, robust, reach)

    def over_logger(self) -> "Terms":
        """Turn the terms of a policy's value into those of its gain over the logger."""
        return self._replace(
            below=self.below + 1 - self.rewards,
            above=self.above + self.rewards,
            robust=None if self.robust is None else self.robust - self.rewards,
        )

    @classmethod
    def join(cls, parts: Sequence["Terms"], order: NDArray[np.intp] | slice) -> "Terms":
        reach = Reach()
        for part in parts:
            reach = reach.plus(part.reach)
        columns = list(zip(*parts, strict=True))[:-1]
        joined = [None if c[0] is None else np.concatenate(c)[order] for c in columns]
        return cls(*joined, reach)  # type: ignore[arg-type, call-arg]
