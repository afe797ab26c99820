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

    def __init__(self, alpha: float, top: float) -> None:
        self.goal, self.top = -math.log(alpha), top
        self.rows = 0
        self.total = 0.0
        self.spread = 0.0  # the squared errors of guessing each score from those before it

    def add(self, scores: NDArray[np.float64]) -> None:
        before = np.concatenate([[self.total], scores[:-1]]).cumsum()
        counts = np.arange(self.rows + 1.0, self.rows + len(scores) + 1)
        errors = scores - np.minimum((before + 0.5) / counts, 1)
        self.rows += len(scores)
        self.total = float(before[-1] + scores[-1])
        self.spread += float(errors @ errors)

    def lower_limit(self) -> float:
        if not self.rows:
            return 0.0
        return falling_root(
            lambda v: self._log_wealth(self.total - self.rows * v) - self.goal,
            min(self.top, self.total / self.rows),
        )

    def _log_wealth(self, excess: float) -> float:
        from scipy.special import gammainc

        shape = self.spread + 1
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
