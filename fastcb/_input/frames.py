"""Named numbers, for a learner that was given its width: matched by name, and read in place."""

import contextlib
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.arrays import by_column, floats, is_context, joined_faults, lies_by_column
from fastcb._input.encoder import Kind
from fastcb._input.named import Names, Record, Table, are_positions

# Below this, one copy of a whole polars frame costs less than a call for each column.
_FEW_ROWS = 2000
_CURE = "to pass raw columns, build the learner without n_features"


def read_numbers(
    name: str, data: Record | list[Record] | Table, known: Names | None
) -> tuple[Any, Names | None]:
    """Return the values in the order of the `known` names, and those names.

    The values are an array, `Columns` or a sparse matrix.
    """
    if isinstance(data, list):
        return _read_records(name, data, known)
    labels = list(data) if isinstance(data, dict) else list(data.labels)
    order, names = _match(name, labels, known)
    if isinstance(data, dict):
        return _read_row(name, labels, list(data.values()))[order], names
    return _read_table(name, labels, order, data), names


def _match(name: str, labels: list[Any], known: Names | None) -> tuple[list[int], Names | None]:
    """Return where each of the learner's features lies among the labels, and their names."""
    names = tuple(map(str, labels))
    if names == known:
        return list(range(len(names))), names
    position = {label: i for i, label in enumerate(names)}
    if are_positions(labels) and (known is None or position.keys().isdisjoint(known)):
        return np.argsort(labels).tolist(), None
    if len(position) < len(names):
        raise ValueError(f"{name} has two keys that print alike; rename one")
    if known is None:
        return list(range(len(names))), names
    if position.keys() != set(known):
        missing, unknown = set(known) - position.keys(), position.keys() - set(known)
        faults = [f"lacks the columns {reprlib.repr(sorted(missing))}"] * bool(missing)
        faults += [f"has the unknown columns {reprlib.repr(sorted(unknown))}"] * bool(unknown)
        raise ValueError(f"{name} {' and '.join(faults)}; pass those in learner.feature_names")
    return [position[label] for label in known], known


def _read_records(name: str, records: list[Record], known: Names | None) -> tuple[Any, Any]:
    first, names = read_numbers(f"{name}[0]", records[0], known)
    if names and all(len(record) == len(names) for record in records):
        # The usual case in one conversion. The loop below names whatever is wrong.
        with contextlib.suppress(KeyError, TypeError, ValueError):
            values = floats(name, [[record[label] for label in names] for record in records])
            if values.ndim == 2 and _takes(values).all():
                return values, names
    rows = [read_numbers(f"{name}[{i}]", row, names or known)[0] for i, row in enumerate(records)]
    if any(len(row) != len(first) for row in rows):
        raise ValueError(f"{name} is ragged; give all its rows one length")
    return np.array(rows), names


def _read_row(name: str, labels: Sequence[Any], cells: list[Any]) -> NDArray[Any]:
    values = _as_floats(cells)
    if values is None:
        _refuse(name, [(label, _fault([cell])) for label, cell in zip(labels, cells, strict=True)])
    assert values is not None
    return _checked(name, labels, values)


def _read_table(name: str, labels: list[Any], order: list[int], table: Table) -> Any:
    dtypes = (
        [] if table.frame is None else list(dict.fromkeys(np.asarray(table.frame.dtypes, object)))
    )
    if len(dtypes) == 1 and _copies_quickly(dtypes[0], table.rows):
        return _read_matrix(name, labels, order, table.frame.to_numpy())
    sparse = any(map(_leaves_out_zeros, dtypes))
    columns, faults = [], []
    for j in order:
        if sparse and _leaves_out_zeros(table.columns(j).dtype):
            columns.append(table.columns(j))
            continue
        values, kind, codes = table.series(j)
        numbers = values if kind == Kind.NUMBER else None
        if kind == Kind.UNKNOWN and codes is None:
            numbers = _as_floats(values)
        if numbers is None:
            timed = kind in (Kind.TIME, Kind.ZONED_TIME)
            listed = kind == Kind.UNKNOWN and codes is None
            fault = (
                _fault(values, rows=True)
                if listed
                else f"holds {'times' if timed else 'categories'}"
            )
            faults.append((labels[j], fault))
        columns.append(numbers)
    _refuse(name, faults)
    named = [(labels[j], column) for j, column in zip(order, columns, strict=True)]
    return _join_sparse(name, named, table.rows) if sparse else _join(name, named, table.rows)


def _copies_quickly(dtype: Any, rows: int) -> bool:
    """Whether a frame that has only this type is best read as one matrix."""
    if isinstance(dtype, np.dtype):
        return dtype.kind in "biuf"
    return rows < _FEW_ROWS and hasattr(dtype, "is_float") and dtype.is_float()


def _as_floats(cells: Any) -> NDArray[Any] | None:
    try:
        values = floats("a column", cells)
    except (TypeError, ValueError):
        return None
    return values if values.ndim == 1 else None


def _fault(cells: Any, rows: bool = False) -> str | None:
    """Describe the first cell that is no number."""
    for i, cell in enumerate(cells):
        if _as_floats([cell]) is None:
            return f"is {reprlib.repr(cell)}{f' in row {i}' if rows else ''}"
    return None


def _refuse(name: str, faults: list[tuple[Any, str | None]]) -> None:
    if found := [f"column {label!r} of {name} {fault}" for label, fault in faults if fault]:
        only = f", but the learner takes only numbers; {_CURE}"
        cure = only if is_context(name) else "; pass real numbers"
        raise ValueError(joined_faults(found, ", and ") + cure)


def _read_matrix(name: str, labels: list[Any], order: list[int], matrix: NDArray[Any]) -> Any:
    if lies_by_column(matrix):
        return _join(name, [(labels[j], matrix[:, j]) for j in order], len(matrix))
    if by_column([matrix.ravel()], matrix.size).first_faulty >= 0:  # the quickest sweep
        _checked(name, labels, matrix)
    return matrix if order == sorted(order) else matrix.take(order, axis=1)


def _join(name: str, columns: list[tuple[Any, Any]], rows: int) -> _core.Columns:
    joined = by_column([values for _, values in columns], rows)
    if joined.first_faulty >= 0:
        _check_columns(name, columns)
    return joined


def _leaves_out_zeros(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return np.isscalar(fill) and fill == 0 and dtype.kind in "biuf"


def _join_sparse(name: str, columns: list[tuple[Any, Any]], n: int) -> Any:
    """Make one sparse matrix of arrays and sparse pandas columns."""
    from scipy.sparse import csc_array

    values, rows = [], []
    for label, column in columns:
        if isinstance(column, np.ndarray):
            cells = column[at := np.flatnonzero(column)]
        else:
            cells, at = column.array.sp_values, column.array.sp_index.indices
        if not _takes(cells).all():
            _check_columns(name, [(label, np.asarray(column))])
        values.append(cells)
        rows.append(at)
    starts = np.cumsum([0, *map(len, rows)])
    parts = np.concatenate(values, dtype=float), np.concatenate(rows), starts
    return csc_array(parts, (n, len(columns)))


def _takes(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(~(np.abs(values) > np.float64(_core.MAX_FEATURE)))


def _checked(name: str, labels: Sequence[Any], values: NDArray[Any]) -> NDArray[Any]:
    """Return a row or a matrix, unless it has a number that is too large."""
    if values.dtype.kind == "f" and not _takes(values).all():
        _check_columns(name, list(zip(labels, values.T, strict=True)))
    return values


def _check_columns(name: str, columns: list[tuple[Any, NDArray[Any]]]) -> None:
    faults = []
    for label, values in columns:
        if values.dtype.kind == "f" and not (taken := _takes(values)).all():
            where = f" in row {taken.argmin()}" if values.ndim else ""
            faults.append(f"column {label!r} of {name} is {values.flat[taken.argmin()]}{where}")
    raise ValueError(
        f"{joined_faults(faults, ', and ')}; numbers must be within +-{_core.MAX_FEATURE}, so "
        "rescale them, or pass NaN for a gap"
    )
