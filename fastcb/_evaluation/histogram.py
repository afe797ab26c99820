"""Any number of scores in bounded memory, in a form that adds up across workers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_DROPPED_BITS = 18  # of a float32, which leaves 32 bins to each doubling
_LARGEST = 1e30


class Histogram:
    """It keeps only the bins that have a score, which are seldom more than a few hundred."""

    def __init__(self) -> None:
        self.bins: NDArray[np.intp] = np.zeros(0, np.intp)
        self.counts: NDArray[Any] = np.zeros(0)
        self.sums: NDArray[Any] = np.zeros(0)

    def add(self, scores: NDArray[np.float64]) -> None:
        scores = scores.clip(-_LARGEST, _LARGEST)
        bins = (scores.astype(np.float32).view(np.uint32) >> _DROPPED_BITS).astype(np.intp)
        counts = np.bincount(bins)
        used = np.flatnonzero(counts > 0)
        self._include(used, counts[used], np.bincount(bins, scores)[used])

    def merge(self, other: "Histogram") -> None:
        self._include(other.bins, other.counts, other.sums)

    def _include(self, bins: NDArray[np.intp], counts: NDArray[Any], sums: NDArray[Any]) -> None:
        self.bins, places = np.unique(np.concatenate([self.bins, bins]), return_inverse=True)
        self.counts = np.bincount(places, np.concatenate([self.counts, counts]))
        self.sums = np.bincount(places, np.concatenate([self.sums, sums]))

    def points(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return values and their counts: each bin's scores, moved to its ends with their sum kept.

        A concave function therefore sums to no more over these than over the scores themselves.
        """
        bins = self.bins.astype(np.uint32)
        near, far = (
            (end << _DROPPED_BITS).view(np.float32).astype(float) for end in (bins, bins + 1)
        )
        outer = ((self.sums - self.counts * near) / (far - near)).clip(0, self.counts)
        return np.concatenate([near, far]), np.concatenate([self.counts - outer, outer])
