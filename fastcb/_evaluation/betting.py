"""A lower confidence limit by betting, for the average of means that may drift.

A gambler multiplies her wealth in each row by (1 + b s) / (1 + b m), where s is the row's score and
m its mean given the earlier rows. That game is fair however the log came about, so she ends with
1/alpha times her money with probability at most alpha. The limit is the least value that her
wealth does not refute. This is the bet of Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro
(2022), except that the stake b never changes. Two things follow. The logarithm is concave, so every
m may be replaced by their average. And her wealth does not depend on the order of the rows.

A stake that cannot adapt must be guessed, so she splits her money over many before the first row.
Any split is valid. A good one makes the interval narrow.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.roots import falling_root

Floats = NDArray[np.float64]
Points = tuple[Floats, Floats]  # scores, and how often each occurred

_MOST_AT_RISK = 0.8  # the share of her wealth that the worst row may cost
_LARGEST_STAKE = 64.0  # beyond this, she is as good as all in
_WITHOUT_MODEL = 1 / 16  # the share of her money that is kept from a model, which may be bad
# How fast her money thins out beyond the plausible stakes, in their logarithm. A variance is often
# far below its bound, and seldom above it.
_TAIL_BELOW, _TAIL_ABOVE = 0.1, 0.5


class Gambler(NamedTuple):
    """Bounds from below the mean of some scores, which is known to lie in [0, top]."""

    rows: int
    alpha: float
    top: float
    plain: Points  # never negative
    robust: Points | None  # of the same mean and less variance, but only known to be >= -depth
    depth: float
    # The largest and the least variance that a score plausibly has, if its mean is a given one.
    variances: Callable[[Floats], tuple[Floats, Floats]]

    def lower_limit(self) -> float:
        log_wealth, goal = self.log_wealth(), -math.log(self.alpha)
        # The split of her money depends on the value, so her wealth need not fall all the way.
        values = self.top * np.concatenate([[0], 1 / (1 + np.exp(np.linspace(16, -16, 48))), [1]])
        stands = log_wealth(values) < goal
        if stands[0] or not stands.any():
            return 0.0 if stands[0] else self.top
        low, high = values[stands.argmax() - 1 :][:2]
        return falling_root(lambda v: log_wealth(np.array([v]))[0] - goal, high, low)

    def log_wealth(self) -> Callable[[Floats], Floats]:
        """Return the logarithm of her final wealth, as a function of the average mean."""
        # Binning can move a score outwards by 1/32 of its distance from 0 or 1.
        cap = _MOST_AT_RISK / max(self.depth, 0.25)
        least = min(1, -math.log(self.alpha) / (2 * self.rows * self.top))
        robust = self.robust if cap > least else None
        anchor = 1.0 if robust is None else cap
        first, last = (round(2 * math.log2(b / anchor)) for b in (least, _LARGEST_STAKE))
        stakes = anchor * 2 ** (np.arange(first, last + 1) / 2)
        bets, won = stakes, _winnings(stakes, self.plain)
        shares = np.ones(len(stakes))
        if robust is not None:
            # Of a stake that is too large for the robust scores, a part is lowered to fit them.
            lowered = np.minimum(stakes, cap)
            on_robust = (1 - _WITHOUT_MODEL) * lowered / stakes
            bets, shares = np.array([stakes, lowered]), np.array([1 - on_robust, on_robust])
            won = np.array([won, _winnings(lowered, robust)])
        bets, won = np.atleast_2d(bets, won + np.log(shares))

        def at(values: Floats) -> Floats:
            each = won - self.rows * np.log1p(values[:, None, None] * bets)
            each += np.log(self._split(stakes, values))[:, None]
            return np.asarray(np.logaddexp.reduce(each.reshape(len(values), -1), axis=1))

        return at

    def _split(self, stakes: Floats, values: Floats) -> Floats:
        """Return the share of her money on each stake: most on those that suit the variance."""
        goal = -math.log(self.alpha) / self.rows
        with np.errstate(divide="ignore"):
            low, high = (np.sqrt(2 * goal / variance) for variance in self.variances(values))
            low = np.maximum(low, goal / values)  # a smaller stake could refute nothing
        low, high = (np.log(b.clip(stakes[0], stakes[-1]))[:, None] for b in (low, high))
        beyond = np.maximum(
            (low - np.log(stakes)) / _TAIL_BELOW,
            (np.log(stakes) - np.maximum(low, high)) / _TAIL_ABOVE,
        )
        money = 1 / (1 + np.maximum(beyond, 0) ** 2)
        return np.asarray(money / money.sum(axis=1, keepdims=True))


def _winnings(stakes: Floats, points: Points) -> Floats:
    scores, counts = points
    return np.asarray(np.log1p(stakes[:, None] * scores) @ counts)
