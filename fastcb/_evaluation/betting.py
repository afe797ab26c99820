"""A lower confidence limit by betting, for a log of known length.

A gambler multiplies her wealth in each row by (1 + b s) / (1 + b v), where the score s is never
negative and the stake b was fixed by earlier rows. If the scores' mean is at most v, that game is
at best fair, however the log came about: she ends with 1/alpha times her money with probability
at most alpha. The limit is the largest v that she has refuted in this way.

This is the bet of Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro (2022), written so that v
stands outside the sum over rows: one pass serves every v.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.roots import falling_root

_MOST_AT_RISK = 0.75  # the share of her wealth that the worst row may cost
_WARM_UP = 0.1  # the share of the log over which bets grow, while large weights are yet to show
_MIXES = (0.0, 0.125, 0.25, 0.5, 0.75, 1.0)  # how much of the control to add to the scores


class Bettor:
    """Bounds from below the mean of scores that are not negative. The mean is at most `top`."""

    def __init__(self, rows: int, alpha: float, top: float) -> None:
        self.rows, self.goal, self.top = rows, -math.log(alpha), top
        self.log_wealth = 0.0
        self.bets: list[tuple[int, float, float]] = []  # each block's rows, stake and lift
        self.moments = np.zeros((3, 3))  # of (1, score, control), over the rows so far
        self.largest_weight = 1.0

    def add(
        self,
        scores: NDArray[np.float64],
        largest_weight: float,
        control: NDArray[np.float64] | None,
        depth: float,
    ) -> None:
        """Bet on a block. A `control` has mean 0 and is at least ``-depth``, known beforehand."""
        seen, total = self.moments[0, :2].tolist()
        mean = min(self.top, (total + self.top / 2) / (seen + 1))
        _, mix, bet = min(self._plan(m, mean, depth) for m in _MIXES[: None if depth else 1])
        lift = mix * depth
        eased = bet * min(1, (seen + len(scores) / 2) / (_WARM_UP * self.rows))
        stake = eased / (1 - eased * (mean + lift))
        lifted = scores if control is None or not mix else scores + mix * control + lift
        self.log_wealth += np.log1p(stake * lifted).sum()
        self.bets.append((len(scores), stake, lift))

        # The logarithm tames a huge score, so one of them must not scare the later bets.
        tame = max(2 / bet, math.sqrt(self.rows))
        columns = np.empty((3, len(scores)))
        columns[0] = 1
        np.minimum(scores, mean + tame, out=columns[1])
        columns[2] = 0 if control is None else np.maximum(control, -tame)
        self.moments += np.einsum("in,jn->ij", columns, columns)
        self.largest_weight = max(self.largest_weight, min(max(largest_weight, depth), tame))

    def _plan(self, mix: float, mean: float, depth: float) -> tuple[float, float, float]:
        """Return the expected gap from the mean to the limit, `mix`, and the bet that gets it."""
        (seen, s, c), (_, ss, sc), (_, _, cc) = self.moments.tolist()
        spread = ss + 2 * mix * sc + mix**2 * cc - (s + mix * c) ** 2 / max(seen, 1)
        # One imagined row allows for a reward that has not yet met the largest weight.
        variance = (max(spread, 0) + self.largest_weight**2 / 4) / (seen + 1)
        bet = min(
            math.sqrt(2 * self.goal / (self.rows * variance)), _MOST_AT_RISK / (mean + mix * depth)
        )
        return self.goal / (self.rows * bet) + bet * variance / 2, mix, bet

    def lower_limit(self) -> float:
        rows, stakes, lifts = np.array(self.bets).T
        return falling_root(
            lambda v: self.log_wealth - rows @ np.log1p(stakes * (v + lifts)) - self.goal, self.top
        )
