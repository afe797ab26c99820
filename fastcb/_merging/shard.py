"""One learner's saved model, with its actions and columns numbered as in the merged one."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]


class Shard(NamedTuple):
    """The merged evidence is the sum of each shard's, `times` over.

    That is 1 for a learner. The base lies inside every learner, so it joins them as a shard that is
    taken away all but once.
    """

    arrays: Arrays
    heads: Array  # the merged place of each of its own
    missing: dict[str, Array]  # for each side, the columns that were gaps in all its rows
    is_base: bool
    times: Array  # for each merged head

    def value(self, name: str) -> float:
        return float(self.arrays[name][0])

    def table(self, name: str, rows: int | None = None) -> Array:
        """Return an array with so many `rows`, or else with one for each of its heads."""
        rows, cells = rows or len(self.heads), self.arrays[name]
        return cells.reshape(rows, len(cells) // rows).astype(float)

    def row(self, name: str, head: int) -> Array:
        return np.split(self.arrays[name], len(self.heads))[head]

    def by_head(self, name: str) -> Array:
        values = np.zeros(len(self.times))
        values[self.heads] = self.arrays[name]
        return values


def learners_of(shards: Sequence[Shard]) -> list[Shard]:
    return [shard for shard in shards if not shard.is_base]


def count(shards: Sequence[Shard], name: str) -> float:
    """Add up a counter, with the base's part once. It is no less than any learner's own."""
    own = [shard.value(name) for shard in learners_of(shards)]
    base = sum(shard.value(name) for shard in shards if shard.is_base)
    return max(sum(own) - (len(own) - 1) * base, *own)


def weighted_mean(values: Any, weights: Any, default: Any = 0.0) -> Array:
    """Average along the first axis. Where nothing has weight, give the `default`."""
    values, weights = np.broadcast_arrays(values, weights)
    total = weights.sum(0)
    mean = (weights * values).sum(0) / np.where(total > 0, total, 1)
    return np.asarray(np.where(total > 0, mean, default))
