"""A log's action features. Ragged rounds are padded with actions that are not on offer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._evaluation.containers import Selection, ragged_selection
from fastcb._input.arrays import numeric
from fastcb._input.contexts import Names
from fastcb._input.raw import Reader
from fastcb._input.rounds import ActionFeatures, one_per_candidate, read_many


class LoggedCandidates(NamedTuple):
    values: NDArray[Any]  # (n or 1, K, m), or with `offsets` flat, (total, m)
    names: Names | None
    offsets: NDArray[np.int64] | None
    most: int

    @classmethod
    def read(cls, data: ActionFeatures, n: int) -> "LoggedCandidates":
        first = data
        while isinstance(first, list | tuple) and first and not np.isscalar(first[0]):
            first = first[0]
        width = len(first) if isinstance(first, dict) else (np.shape(first) or (1,))[-1]
        read = read_many(data, n, Reader((width,)))
        values, names, offsets = read.dense(), read.names, read.offsets
        most = values.shape[1] if offsets is None else np.diff(offsets).max()
        return cls(values, names, offsets, int(most))

    def in_order_of(self, names: Names | None) -> "LoggedCandidates":
        if names is None or self.names is None or names == self.names:
            return self
        if set(names) != set(self.names):
            raise ValueError(
                f"action_features has the columns {self.names}; pass those in "
                f"learner.action_feature_names, {names}"
            )
        order = [self.names.index(name) for name in names]
        return self._replace(values=self.values[..., order], names=names)

    def take(self, rows: Selection) -> "LoggedCandidates":
        if self.offsets is None:
            return self if len(self.values) == 1 else self._replace(values=self.values[rows])
        cells, offsets = ragged_selection(self.offsets, rows)
        return self._replace(values=self.values[cells], offsets=offsets)

    def all(self) -> ActionFeatures:
        return self.values if self.offsets is None else (self.values, self.offsets)

    def of(self, row: int) -> NDArray[Any]:
        if self.offsets is None:
            return np.asarray(self.values[row % len(self.values)])
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def pad(self, values: NDArray[Any]) -> NDArray[Any]:
        """Turn a value for each candidate into a matrix."""
        if self.offsets is None:
            return values
        real = self._real(self.offsets)
        matrix = np.zeros(real.shape, values.dtype)
        matrix[real] = values
        return matrix

    def unpad(self, matrix: NDArray[Any]) -> NDArray[Any]:
        return matrix if self.offsets is None else matrix[self._real(self.offsets)]

    def read_table(self, name: str, values: ArrayLike) -> ArrayLike:
        """Read a value for each candidate."""
        if self.offsets is None:
            return values
        return self.pad(one_per_candidate(name, numeric(name, values), self.offsets))

    def read_available(self, available: ArrayLike | None) -> ArrayLike | None:
        if self.offsets is not None and available is None:
            return self._real(self.offsets)
        return None if available is None else self.read_table("available", available)

    def _real(self, offsets: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.arange(self.most) < np.diff(offsets)[:, None]
