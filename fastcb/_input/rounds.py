"""The input of many rounds: their contexts, the actions on offer, and those actions' features."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._input.arrays import available_mask, contiguous, floats, indices, numeric, reward_matrix
from fastcb._input.contexts import Names, Rows, read_rows

# Rows in any container that contexts come in, a stack of them, or a tuple (rows, offsets).
ActionFeatures: TypeAlias = Any


class Candidates(NamedTuple):
    """A row of features for each candidate: (n or 1, K, m), or with `offsets` flat, (total, m)."""

    values: NDArray[Any]
    names: Names | None = None
    offsets: NDArray[np.int64] | None = None


class Rounds(NamedTuple):
    """A table with a value for each round and action is (n, n_actions), or flat if ragged."""

    rows: Rows
    n_actions: int  # 0 if ragged
    mask: NDArray[np.bool_] | None = None
    candidates: Candidates | None = None

    @property
    def n(self) -> int:
        return self.rows.n

    @property
    def offsets(self) -> NDArray[np.int64] | None:
        return None if self.candidates is None else self.candidates.offsets

    def view(self) -> _core.Contexts:
        features: Any = None
        if self.candidates is not None:
            values = self.candidates.values
            features = _core.Contexts(values.reshape(-1, values.shape[-1]))
        return self.rows.view().with_offer(self.n_actions, self.offsets, self.mask, features)

    def table(self, name: str, values: Any) -> NDArray[Any]:
        """Read a table of floats."""
        if self.offsets is None:
            return reward_matrix(name, values, self.n, self.n_actions)
        return one_per_candidate(name, floats(name, values), self.offsets)

    def cells(self, actions: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return where each round's action lies in a flattened table."""
        first = np.arange(self.n) * self.n_actions if self.offsets is None else self.offsets[:-1]
        return first + actions

    def without(self, retired: Sequence[int]) -> "Rounds":
        if not retired:
            return self
        active = ~np.isin(np.arange(self.n_actions), retired)
        return self._replace(mask=active if self.mask is None else self.mask & active)

    def best(self, table: NDArray[Any]) -> NDArray[Any]:
        """Return each round's largest value among the actions on offer."""
        offered = True if self.mask is None else self.mask
        if self.offsets is None:
            return np.asarray(table.max(1, where=offered, initial=-np.inf))
        return np.maximum.reduceat(np.where(offered, table, -np.inf), self.offsets[:-1])


def read_rounds(
    rows: Rows, n_actions: int | None, available: ArrayLike | None, candidates: Candidates | None
) -> Rounds:
    if candidates is not None and candidates.offsets is not None:
        if available is None:
            return Rounds(rows, 0, None, candidates)
        flags = one_per_candidate("available", numeric("available", available), candidates.offsets)
        if flags.dtype != bool:
            raise ValueError(f"available has dtype {flags.dtype}; pass a ragged batch a bool mask")
        return Rounds(rows, 0, np.ascontiguousarray(flags), candidates)
    count = (n_actions or 0) if candidates is None else candidates.values.shape[1]
    mask = None if available is None else available_mask(available, count, rows.n)
    return Rounds(rows, count, mask, candidates)


def read_round(data: ActionFeatures, width: int, known: Names | None) -> Candidates:
    """Read the candidates of one round."""
    column = width == 1 and (isinstance(data, list | tuple) or getattr(data, "ndim", 0) == 1)
    try:
        rows = read_rows("action_features", data, (width,), known, many=column)
    except ValueError as error:
        # The reader speaks of contexts.
        message = str(error).replace("n_features", "n_action_features")
        raise ValueError(message.replace(".feature_names", ".action_feature_names")) from None
    if not len(values := rows.dense()):
        raise ValueError("action_features has no rows; pass at least one candidate")
    return Candidates(values[None], rows.names)


def read_many(
    data: ActionFeatures, n: int, width: int, known: Names | None, *, played: bool = False
) -> Candidates:
    """Read the candidates of `n` rounds. If they were `played`, a matrix holds the chosen rows."""
    if is_ragged(data):
        return _read_ragged(data[0], data[1], n, width, known)
    if _depth(data) == 3:
        return _read_stack(data, n, width, known)
    if played and n == 0:
        return Candidates(np.empty((0, 1, width)))
    matrix = read_round(data, width, known)
    if played and matrix.values.shape[1] == n:
        return matrix._replace(values=matrix.values.reshape(n, 1, width))
    # Taking it for a catalogue here would make it the chosen rows in an update of as many rounds.
    raise ValueError(
        f"action_features has shape {matrix.values.shape[1:]}, but there are {n} rounds; pass "
        f"{'the chosen row of each, ' * played}({n}, n_candidates, {width}), a tuple "
        "(rows, offsets), or [action_features] if every round has the same candidates"
    )


def is_ragged(data: ActionFeatures) -> bool:
    return isinstance(data, tuple) and len(data) == 2 and _depth(data[1]) == 1 < _depth(data[0])


def as_stack(data: ActionFeatures) -> ActionFeatures:
    """Let a frame or sparse matrix of one context take that one round's candidates."""
    return [data] if _depth(data) == 2 and not isinstance(data, tuple) else data


def _depth(data: Any) -> int:
    if isinstance(data, list | tuple):
        return 1 + (_depth(data[0]) if data else 0)
    return 1 if isinstance(data, dict) else len(getattr(data, "shape", ()))


def _read_stack(data: Any, n: int, width: int, known: Names | None) -> Candidates:
    if isinstance(data, np.ndarray):
        # A broadcast catalogue need not be copied for each round.
        values = floats(
            "action_features", data[:1] if data.strides[0] == 0 < n == len(data) else data
        )
    else:
        matrices = []
        for each in data:
            matrix, known, _ = read_round(each, width, known)
            matrices.append(matrix)
        if len({matrix.shape for matrix in matrices}) > 1:
            raise ValueError(
                "action_features is ragged; pass a tuple (rows, offsets), where round i has "
                "rows[offsets[i]:offsets[i + 1]]"
            )
        values = np.concatenate(matrices)
    if len(values) not in (1, n) or values.shape[2] != width or not values.shape[1]:
        raise ValueError(
            f"action_features has shape {values.shape}; pass ({n}, n_candidates, {width}), for "
            f"{n} rounds and n_action_features={width}"
        )
    return Candidates(values, known)


def _read_ragged(rows: Any, offsets: Any, n: int, width: int, known: Names | None) -> Candidates:
    values, known, _ = read_round(rows, width, known) if n else Candidates(np.empty((1, 0, width)))
    total = values.shape[1]
    starts = contiguous(indices("offsets", offsets, total + 1, "row"), np.int64)
    if len(starts) != n + 1 or starts[0] != 0 or starts[-1] != total:
        raise ValueError(
            f"offsets is {np.array2string(starts, threshold=8)}; pass {n + 1} numbers, one more "
            f"than the rounds, that rise from 0 to the {total} rows of action_features"
        )
    if (empty := np.diff(starts) < 1).any():
        raise ValueError(f"offsets gives round {empty.argmax()} no rows; pass offsets that rise")
    return Candidates(values[0], known, starts)


def one_per_candidate(name: str, values: NDArray[Any], offsets: NDArray[Any]) -> NDArray[Any]:
    if values.shape != (offsets[-1],):
        raise ValueError(
            f"{name} has shape {values.shape}; pass ({offsets[-1]},), a value for each row of "
            "action_features"
        )
    return values
