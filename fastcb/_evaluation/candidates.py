"""A log's action features. Ragged rounds are padded with actions that are not on offer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._input.arrays import numeric
from fastcb._input.containers import Selection, count_rows, take
from fastcb._input.raw import Reader
from fastcb._input.rounds import ActionFeatures, is_ragged, is_stack, one_per_candidate, read_many


class LoggedCandidates(NamedTuple):
    """They stay in their own container, since each learner reads them in its own way."""

    data: ActionFeatures  # a table for each round or one for all, or else (rows, offsets)
    most: int

    @classmethod
    def read(cls, data: ActionFeatures, n: int) -> "LoggedCandidates":
        if is_ragged(data):
            blank = np.zeros((count_rows("action_features", data[0]), 1), np.float32)
            offsets = read_many((blank, data[1]), n, Reader((1,))).offsets
            assert offsets is not None
            return cls((data[0], offsets), int(np.diff(offsets).max()))
        if not is_stack(data) or len(data) not in (1, n):
            raise ValueError(
                f"action_features does not have the candidates of {n} rounds; pass a table for "
                "each, a tuple (rows, offsets), or [action_features] if all have the same ones"
            )
        return cls(data, count_rows("action_features[0]", data[0]))

    @property
    def offsets(self) -> NDArray[np.int64] | None:
        return self.data[1] if is_ragged(self.data) else None

    @property
    def is_shared(self) -> bool:
        return len(self.data) == 1

    def take(self, rows: Selection) -> "LoggedCandidates":
        return self if self.is_shared else self._replace(data=take(self.data, rows))

    def first(self) -> Any:
        """Return the table of the first round."""
        return self.take(slice(0, 1)).data[0]

    def pad(self, values: NDArray[Any]) -> NDArray[Any]:
        """Turn a value for each candidate into a matrix."""
        if (offsets := self.offsets) is None:
            return values
        real = self._real(offsets)
        matrix = np.zeros(real.shape, values.dtype)
        matrix[real] = values
        return matrix

    def unpad(self, matrix: NDArray[Any]) -> NDArray[Any]:
        return matrix if (offsets := self.offsets) is None else matrix[self._real(offsets)]

    def read_table(self, name: str, values: ArrayLike) -> ArrayLike:
        """Read a value for each candidate."""
        if (offsets := self.offsets) is None:
            return values
        return self.pad(one_per_candidate(name, numeric(name, values), offsets))

    def read_available(self, available: ArrayLike | None) -> ArrayLike | None:
        if available is None:
            return None if (offsets := self.offsets) is None else self._real(offsets)
        return self.read_table("available", available)

    def _real(self, offsets: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.arange(self.most) < np.diff(offsets)[:, None]
