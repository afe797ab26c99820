"""A normal interval that survives a learning logger, by variance-stabilising weights.

Each score is divided by its deviation, as judged from earlier rows, so that the sum is close to
normal however the logger changed (Hadad, Hirshberg, Zhan, Wager and Athey 2021; Zhan, Hadad,
Hirshberg and Athey 2021; Bibaut, Dimakopoulou, Kallus, Chambaz and van der Laan 2021).
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The log is summed in stretches, each 1/32 of the rows before it. Their rows share a weight.
_STARTS = np.concatenate([[0], (32 * (33 / 32) ** np.arange(900)).round().astype(np.int64)])
_RECENT = 32  # stretches, which make about the later two thirds of the rows so far


class Stretches:
    def __init__(self) -> None:
        self.sums = np.zeros((len(_STARTS), 8))

    def add(self, first: int, scores: Floats, weights: Floats, paid: Floats) -> None:
        """Add rows, from the `first` on. What the logger was `paid` comes off the value."""
        begin, end = np.searchsorted(_STARTS, [first, first + len(scores) - 1], side="right")
        cuts = np.maximum(_STARTS[begin - 1 : end] - first, 0)
        squares = scores * scores
        columns = [np.ones(len(scores)), weights**2, scores, squares, squares * scores]
        for j, column in enumerate([*columns, paid, paid * paid, paid * scores]):
            self.sums[begin - 1 : end, j] += np.add.reduceat(column, cuts)

    def merge(self, other: "Stretches") -> None:
        self.sums += other.sums

    def estimate(
        self, alpha: float, largest_weight: float, stabilise: bool
    ) -> tuple[float, float, float]:
        """Return the value and its limits. Unless told to `stabilise`, all rows count alike."""
        from scipy.special import ndtri

        n, ww, s, ss, sss, r, rr, rs = self.sums[self.sums[:, 0] > 0].T
        h = np.ones(len(n))
        if stabilise and largest_weight:
            rows, squares = (np.convolve(x, [0] + [1] * _RECENT)[: len(n)] for x in (n, ww))
            # One imagined row allows for a large weight that has not occurred lately.
            h = np.sqrt((rows + 1) / (squares + largest_weight**2))
        h, total = h / (h @ n), n.sum()
        value, paid = h @ s, r.sum() / total
        variance = h**2 @ (ss - 2 * value * s + value**2 * n)
        variance += (rr.sum() - total * paid**2) / total**2
        variance -= 2 * h @ (rs - value * r - paid * s + value * paid * n) / total
        third = h**3 @ (sss - 3 * value * ss + 3 * value**2 * s - value**3 * n)
        # As in Wilson's interval, the variance is that at the limit: skewed scores vary more there.
        z = -float(ndtri(alpha / 2))
        shift = z * z * third / (2 * variance) if variance > 0 else 0.0
        # Scores that never varied could yet hide a row of the largest weight.
        unseen = 0.0 if variance > 1e-12 * (h**2 @ ss) else z * z * largest_weight / total
        half = math.sqrt(z * z * max(variance, 0) + shift**2) + unseen
        value = float(value - paid)
        return value, value + shift - half, value + shift + half
