"""Any number of scores in bounded memory, in a form that adds up across workers."""

import numpy as np
from numpy.typing import NDArray

_DROPPED_BITS = 18  # of a float32, which leaves 32 bins to each doubling
_BINS = 2 ** (32 - _DROPPED_BITS)
_LARGEST = 1e30


class Histogram:
    def __init__(self) -> None:
        self.counts, self.sums = np.zeros((2, _BINS))

    def add(self, scores: NDArray[np.float64]) -> None:
        scores = scores.clip(-_LARGEST, _LARGEST)
        bins = (scores.astype(np.float32).view(np.uint32) >> _DROPPED_BITS).astype(np.intp)
        self.counts += np.bincount(bins, minlength=_BINS)
        self.sums += np.bincount(bins, scores, _BINS)

    def merge(self, other: "Histogram") -> None:
        self.counts += other.counts
        self.sums += other.sums

    def points(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return values and their counts: each bin's scores, moved to its ends with their sum kept.

        A concave function therefore sums to no more over these than over the scores themselves.
        """
        bins = np.flatnonzero(self.counts).astype(np.uint32)
        near, far = (
            (end << _DROPPED_BITS).view(np.float32).astype(float) for end in (bins, bins + 1)
        )
        counts = self.counts[bins]
        outer = ((self.sums[bins] - counts * near) / (far - near)).clip(0, counts)
        return np.concatenate([near, far]), np.concatenate([counts - outer, outer])
