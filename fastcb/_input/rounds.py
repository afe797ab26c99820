"""The input of many rounds: their contexts, the actions on offer, and those actions' features."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.actions import ActionNames
from fastcb._input.arrays import (
    available_mask,
    contiguous,
    floats,
    indices,
    listed,
    numeric,
    reward_matrix,
)
from fastcb._input.contexts import Names, Rows
from fastcb._input.named import is_record, read_named
from fastcb._input.offers import indices_of_lists
from fastcb._input.raw import Reader, as_raw, count_rows, encode
from fastcb._input.terms import PerAction, Terms, read_terms

# Rows in any container that contexts come in, a stack of them, or a tuple (rows, offsets).
ActionFeatures: TypeAlias = Any
# A mask or a collection of actions, or one of those for each round; None offers them all.
Offer: TypeAlias = Any
# The actions on offer, round after round, and where each round's start.
Lists: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int64]]


class Candidates(NamedTuple):
    """A dense or sparse row for each candidate, round after round.

    Each round has `per_round` rows, and if there are no more than that, all rounds share them.
    With `offsets`, the rounds are ragged, and `per_round` is 0.
    """

    rows: Rows
    per_round: int
    offsets: NDArray[np.int64] | None = None

    @property
    def names(self) -> Names | None:
        return self.rows.names

    def dense(self) -> NDArray[Any]:
        """Return an array of shape (n or 1, K, m), or for ragged rounds (total, m)."""
        values = self.rows.dense()
        return values.reshape(-1, self.per_round, self.rows.width) if self.per_round else values


class Rounds(NamedTuple):
    """A table with a value for each round and action is (n, n_actions), or flat if ragged."""

    rows: Rows
    n_actions: int  # 0 if ragged
    mask: NDArray[np.bool_] | None = None
    candidates: Candidates | None = None
    actions: ActionNames | None = None
    terms: Terms = Terms()
    lists: Lists | None = None  # in place of a mask, and only for the native learner

    @property
    def n(self) -> int:
        return self.rows.n

    @property
    def offsets(self) -> NDArray[np.int64] | None:
        return None if self.candidates is None else self.candidates.offsets

    def view(self) -> _core.Contexts:
        features = None if self.candidates is None else self.candidates.rows.view()
        view = self.rows.view().with_offer(self.n_actions, self.offsets, self.mask, features)
        if self.lists is not None:
            view = view.with_lists(*self.lists)
        return view.with_terms(*self.terms) if self.terms else view

    def with_terms(self, values: PerAction, costs: PerAction) -> "Rounds":
        if values is None and costs is None:
            return self
        return self._replace(terms=read_terms(self, values, costs))

    def table(self, name: str, values: Any) -> NDArray[Any]:
        """Read a table of floats."""
        if self.offsets is None:
            if self.actions is not None and getattr(values, "ndim", None) != 1:
                values = self.actions.in_order(name, values)
            return reward_matrix(name, values, self.n, self.n_actions)
        return one_per_candidate(name, floats(name, values), self.offsets)

    def named(self, actions: NDArray[np.int64]) -> NDArray[Any]:
        """Return the actions as users know them."""
        return actions if self.actions is None else self.actions.named(actions)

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
    rows: Rows,
    n_actions: int | None,
    available: Offer,
    candidates: Candidates | None,
    actions: ActionNames | None = None,
) -> Rounds:
    if candidates is not None and candidates.offsets is not None:
        if available is None:
            return Rounds(rows, 0, None, candidates, actions)
        flags = one_per_candidate("available", numeric("available", available), candidates.offsets)
        if flags.dtype != bool:
            raise ValueError(f"available has dtype {flags.dtype}; pass a ragged batch a bool mask")
        return Rounds(rows, 0, np.ascontiguousarray(flags), candidates, actions)
    count = (n_actions or 0) if candidates is None else candidates.per_round
    if count > _core.MAX_CANDIDATES:
        raise ValueError(
            f"the number of rows in action_features is {count}; pass a value from 1 to "
            f"{_core.MAX_CANDIDATES}"
        )
    if available is not None and actions is not None:
        available = actions.offer(available, len(actions.first(n_actions or 0)))
    mask = None if available is None else available_mask(available, count, rows.n)
    return Rounds(rows, count, mask, candidates, actions)


def short_lists(
    available: Offer, n: int, n_actions: int, actions: ActionNames | None
) -> Lists | None:
    """Read a list of actions for each round, if they are plain and take less room than masks."""
    if type(available) is np.ndarray and available.dtype.kind == "i" and actions is None:
        if available.ndim != 2 or len(available) != n or 8 * available.shape[1] > n_actions:
            return None
        starts = np.arange(n + 1, dtype=np.int64) * available.shape[1]
        return contiguous(available.ravel(), np.int64), starts
    if not isinstance(offers := listed(available), list | tuple) or len(offers) != n:
        return None
    return indices_of_lists(offers, n_actions, actions)


def read_round(data: ActionFeatures, reader: Reader) -> Candidates:
    """Read the candidates of one round."""
    column = reader.shape == (1,) and getattr(data, "ndim", int(type(data) in (list, tuple))) == 1
    try:
        rows = reader.read("action_features", data, many=column)
    except ValueError as error:
        # The reader speaks of contexts.
        message = str(error).replace("n_features", "n_action_features")
        raise ValueError(message.replace("feature_names", "action_feature_names")) from None
    if not rows.n:
        raise ValueError("action_features has no rows; pass at least one candidate")
    return Candidates(_as_candidates(rows), rows.n)


def read_many(data: ActionFeatures, n: int, reader: Reader, *, played: bool = False) -> Candidates:
    """Read the candidates of `n` rounds. If they were `played`, a matrix holds the chosen rows."""
    if is_ragged(data):
        return _read_ragged(data[0], data[1], n, reader)
    if is_stack(data):
        return _read_stack(data, n, reader)
    if played and n == 0:
        return Candidates(_no_rows(reader), 1)
    rows = read_round(data, reader).rows
    if played and rows.n == n:
        return Candidates(rows, 1)
    # Taking it for a catalogue here would make it the chosen rows in an update of as many rounds.
    shape = f"{rows.n} rows" if rows.encoder else f"shape {rows.n, rows.width}"
    stack = "a frame for each" if rows.encoder else f"({n}, n_candidates, {rows.width})"
    raise ValueError(
        f"action_features has {shape}, but there are {n} rounds; pass "
        f"{'the chosen row of each, ' * played}{stack}, a tuple (rows, offsets), or "
        "[action_features] if every round has the same candidates"
    )


def is_ragged(data: ActionFeatures) -> bool:
    return type(data) is tuple and len(data) == 2 and _depth(data[1]) == 1 < _depth(data[0])


def is_stack(data: ActionFeatures) -> bool:
    return _depth(data) == 3


def as_stack(data: ActionFeatures) -> ActionFeatures:
    """Let a frame or sparse matrix of one context take that one round's candidates."""
    return [data] if _depth(data) == 2 and not is_ragged(data) else data


def _depth(data: Any) -> int:
    if is_record(data):
        return 1
    if isinstance(data, list | tuple):
        return 1 + (_depth(data[0]) if data else 0)
    return len(getattr(data, "shape", ())) if read_named("action_features", data) is None else 2


def _as_candidates(rows: Rows) -> Rows:
    """Native code takes a row-major matrix, or sparse rows of float64 with rising columns."""
    if rows.indices is None:
        return Rows(rows.dense(), False, rows.names)
    if rows.encoder is not None:
        return rows
    matrix = rows.matrix().copy()
    matrix.sum_duplicates()
    return rows._replace(
        values=contiguous(matrix.data, np.float64),
        indices=contiguous(matrix.indices, np.int32),
        row_starts=contiguous(matrix.indptr, np.int64),
    )


def _no_rows(reader: Reader) -> Rows:
    if reader.schema is not None:
        return encode("action_features", [], reader.schema)
    return Rows(np.empty((0, *(reader.shape or [1]))), False)


def _read_stack(data: Any, n: int, reader: Reader) -> Candidates:
    name, schema = "action_features", reader.schema
    # A catalogue that was repeated for each round need not be read for each.
    if len(data) == n > 1 and _repeats(data):
        data = data[:1]
    if isinstance(data, np.ndarray) and not (schema and schema.in_use):
        values = floats(name, data)
        counts, width = [values.shape[1]], values.shape[2]
        rows = Rows(values.reshape(len(values) * counts[0], width), False)
    elif schema and as_raw(name, data[0], schema) is not None:
        parts = [as_raw(name, each, schema) or [] for each in data]
        rows, counts = encode(name, parts, schema), list(map(count_rows, parts))
    else:
        rows, counts = _join_rounds(data, reader)
    if len(set(counts)) > 1:
        raise ValueError(
            "action_features is ragged; pass a tuple (rows, offsets), where round i has "
            "rows[offsets[i]:offsets[i + 1]]"
        )
    (width,) = reader.shape or [rows.width]
    if len(data) not in (1, n) or not counts[0] or rows.width != width:
        if rows.encoder:
            raise ValueError(
                f"action_features has {len(data)} rounds of {counts[0]} candidates; pass {n} "
                "rounds, or one for them all, with at least one candidate"
            )
        raise ValueError(
            f"action_features has shape {len(data), counts[0], rows.width}; pass ({n}, "
            f"n_candidates, {width}), for {n} rounds and n_action_features={width}"
        )
    return Candidates(rows, counts[0])


def _repeats(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.strides[0] == 0
    return isinstance(data, list | tuple) and all(each is data[0] for each in data)


def _join_rounds(data: Any, reader: Reader) -> tuple[Rows, list[int]]:
    parts = []
    matrix: Any
    for each in data:
        parts.append(rows := read_round(each, reader).rows)
        reader = Reader((rows.width,), rows.names or reader.names)
    if all(part.indices is None for part in parts):
        matrix = np.concatenate([part.values for part in parts])
    else:
        from scipy.sparse import csr_array, vstack

        matrix = vstack([csr_array(part.matrix()) for part in parts])
    rows = read_round(matrix, reader).rows._replace(names=reader.names)
    return rows, [part.n for part in parts]


def _read_ragged(data: Any, offsets: Any, n: int, reader: Reader) -> Candidates:
    rows = read_round(data, reader).rows if n else _no_rows(reader)
    starts = contiguous(indices("offsets", offsets, rows.n + 1, "row"), np.int64)
    if len(starts) != n + 1 or starts[0] != 0 or starts[-1] != rows.n:
        raise ValueError(
            f"offsets is {np.array2string(starts, threshold=8)}; pass {n + 1} numbers, one more "
            f"than the rounds, that rise from 0 to the {rows.n} rows of action_features"
        )
    if (empty := np.diff(starts) < 1).any():
        raise ValueError(f"offsets gives round {empty.argmax()} no rows; pass offsets that rise")
    return Candidates(rows, 0, starts)


def one_per_candidate(name: str, values: NDArray[Any], offsets: NDArray[Any]) -> NDArray[Any]:
    if values.shape != (offsets[-1],):
        raise ValueError(
            f"{name} has shape {values.shape}; pass ({offsets[-1]},), a value for each row of "
            "action_features"
        )
    return values
