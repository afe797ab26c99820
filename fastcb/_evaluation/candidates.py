"""A log's action features. Ragged rounds are padded with actions that are not on offer."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._input.arrays import numeric
from fastcb._input.contexts import Names
from fastcb._input.rounds import ActionFeatures, one_per_candidate, read_many


class LoggedCandidates:
    def __init__(self, data: ActionFeatures, n: int, known: Names | None = None) -> None:
        first = data
        while isinstance(first, list | tuple) and first and not np.isscalar(first[0]):
            first = first[0]
        self.width = len(first) if isinstance(first, dict) else (np.shape(first) or (1,))[-1]
        self.values, self.names, self.offsets = read_many(data, n, self.width, known)
        self._data, self._n = data, n
        self.most = self.values.shape[1] if self.offsets is None else np.diff(self.offsets).max()

    def in_order_of(self, names: Names | None) -> "LoggedCandidates":
        return self if names == self.names else LoggedCandidates(self._data, self._n, names)

    def block(self, rows: slice) -> ActionFeatures:
        if self.offsets is None:
            return self.values if len(self.values) == 1 else self.values[rows]
        offsets = self.offsets[rows.start : rows.stop + 1]
        return self.values[offsets[0] : offsets[-1]], offsets - offsets[0]

    def of(self, row: int) -> NDArray[Any]:
        if self.offsets is None:
            return np.asarray(self.values[row % len(self.values)])
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def chosen(self, rows: slice, actions: NDArray[Any]) -> NDArray[Any]:
        rounds, actions = np.arange(rows.start, rows.stop), actions.astype(np.intp)
        if self.offsets is None:
            return np.asarray(self.values[rounds % len(self.values), actions])
        return np.asarray(self.values[self.offsets[rounds] + actions])

    def pad(self, values: NDArray[Any], rows: slice) -> NDArray[Any]:
        """Turn a block's value for each candidate into a matrix."""
        if self.offsets is None:
            return values
        real = self._real(self.offsets, rows)
        matrix = np.zeros(real.shape, values.dtype)
        matrix[real] = values
        return matrix

    def unpad(self, matrix: NDArray[Any], rows: slice) -> NDArray[Any]:
        return matrix if self.offsets is None else matrix[self._real(self.offsets, rows)]

    def read_table(self, name: str, values: ArrayLike) -> ArrayLike:
        """Read a value for each candidate of the whole log."""
        if self.offsets is None:
            return values
        flat = one_per_candidate(name, numeric(name, values), self.offsets)
        return self.pad(flat, slice(0, self._n))

    def read_available(self, available: ArrayLike | None) -> ArrayLike | None:
        if self.offsets is not None and available is None:
            return self._real(self.offsets, slice(0, self._n))
        return None if available is None else self.read_table("available", available)

    def _real(self, offsets: NDArray[np.int64], rows: slice) -> NDArray[np.bool_]:
        return np.arange(self.most) < np.diff(offsets[rows.start : rows.stop + 1])[:, None]
