"""A lower confidence limit that holds at every length of the log at once.

The empirical-Bernstein mixture of Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro (2022).
It bounds the running average of the scores' means, so those may drift.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.roots import falling_root


class ConfidenceSequence:
    """Bounds from below the mean of scores that are not negative. The mean is at most `top`."""

    def __init__(self, top: float) -> None:
        self.top = top
        self.rows = 0
        self.total = 0.0
        self.spread = 0.0  # the squared errors of guessing each score from those before it
        # Rows that may come in any order share one guess, so they need only their 1, s and s^2.
        self.later = np.zeros(3)

    def add(self, scores: NDArray[np.float64]) -> None:
        before = np.concatenate([[self.total], scores[:-1]]).cumsum()
        counts = np.arange(self.rows + 1.0, self.rows + len(scores) + 1)
        errors = scores - np.minimum((before + 0.5) / counts, 1)
        self.rows += len(scores)
        self.total = float(before[-1] + scores[-1])
        self.spread += float(errors @ errors)

    def add_later(self, scores: NDArray[np.float64]) -> None:
        """Add rows that come after all those of `add`."""
        self.later += np.array([len(scores), scores.sum(), scores @ scores])

    def lower_limit(self, alpha: float) -> float:
        if not self.rows:
            return 0.0
        count, total, squares = self.later.tolist()
        guess = min((self.total + 0.5) / (self.rows + 1), 1)
        spread = self.spread + max(0, squares - 2 * guess * total + count * guess**2)
        count, total = count + self.rows, total + self.total
        return falling_root(
            lambda v: self._log_wealth(total - count * v, spread) + math.log(alpha),
            min(self.top, total / count),
        )

    @staticmethod
    def _log_wealth(excess: float, spread: float) -> float:
        from scipy.special import gammainc

        shape = spread + 1
        # Stirling's formula takes out the terms that would cancel, which a huge weight makes huge.
        if shape < 1e6:
            stirling = math.lgamma(shape) + shape - shape * math.log(shape)
        else:
            stirling = math.log(2 * math.pi / shape) / 2 + 1 / (12 * shape)
        ratio = excess / shape
        return float(
            shape * (ratio - math.log1p(ratio))
            + stirling
            + math.log(gammainc(shape, shape + excess))
            - math.log(math.e - 1)
        )
