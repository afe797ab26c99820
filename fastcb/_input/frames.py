"""Contexts with named features: dataframes, their rows, and dicts. Names are matched."""

import reprlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_like_series
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.arrays import by_column, floats, lies_by_column

Names = tuple[str, ...]

# Below this, one copy of a whole frame costs less than a call for each column.
_FEW_ROWS = 2000


def read_named(name: str, data: Any, known: Names | None) -> tuple[Any, Names | None]:
    """Return the values in the order of the `known` names, and those names.

    The values are an array, `Columns` or a sparse matrix. Data without names comes back as it is.
    """
    if hasattr(data, "_asdict"):
        data = data._asdict()
    if isinstance(data, Mapping) or is_pandas_like_series(data):
        labels = list(data.keys())
        order, names = _match(name, labels, known)
        return _read_row(name, labels, data)[order], names
    if is_pandas_dataframe(data):
        labels = data.columns.tolist()
        order, names = _match(name, labels, known)
        return _read_pandas(name, labels, order, data), names
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame; collect it first")
    if not isinstance(frame, nw.DataFrame):
        return data, None
    order, names = _match(name, frame.columns, known)
    return _read_frame(name, order, frame), names


def _match(name: str, labels: list[Any], known: Names | None) -> tuple[list[int], Names | None]:
    """Return where each of the learner's features lies among the labels, and their names."""
    if known is None and set(labels) == set(range(len(labels))):
        # pandas numbers the columns that nobody named.
        return np.argsort(labels).tolist(), None
    names = tuple(map(str, labels))
    position = {label: i for i, label in enumerate(names)}
    if len(position) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise ValueError(f"{name} has two columns named {twice!r}; rename or drop one")
    if known is None or names == known:
        return list(range(len(names))), names
    if position.keys() != set(known):
        missing, unknown = set(known) - position.keys(), position.keys() - set(known)
        faults = [f"lacks the columns {reprlib.repr(sorted(missing))}"] * bool(missing)
        faults += [f"has the unknown columns {reprlib.repr(sorted(unknown))}"] * bool(unknown)
        raise ValueError(f"{name} {' and '.join(faults)}; pass those in learner.feature_names")
    return [position[label] for label in known], known


def _read_row(name: str, labels: Sequence[Any], row: Any) -> NDArray[Any]:
    cells = list(row.values()) if isinstance(row, Mapping) else row.to_numpy()
    try:
        values = floats(name, cells)
    except (TypeError, ValueError):
        values = None
    if values is None or values.ndim != 1:
        values = np.array([_read_cell(name, *pair) for pair in zip(labels, cells, strict=True)])
    return _checked(name, labels, values)


def _read_cell(name: str, label: Any, cell: Any, where: str = "") -> float:
    try:
        return float(floats(name, [cell]).item())
    except (TypeError, ValueError):
        raise ValueError(
            f"column {label!r} of {name} is {reprlib.repr(cell)}{where}; fill it in, or encode it "
            "as numbers (say with scikit-learn's OneHotEncoder)"
        ) from None


def _read_pandas(name: str, labels: list[Any], order: list[int], frame: Any) -> Any:
    """Read pandas directly: through narwhals, a column costs eight times as much."""
    dtypes = frame.dtypes.tolist()
    for dtype in (distinct := dict.fromkeys(dtypes)):
        if dtype.kind not in "biuf" and str(dtype) != "object":
            _refuse_type(name, labels[dtypes.index(dtype)], dtype)
    if len(distinct) == 1 and isinstance(dtypes[0], np.dtype) and dtypes[0].kind != "O":
        return _read_matrix(name, labels, order, frame.to_numpy())
    series = [column for _, column in frame.items()]
    if any(map(_leaves_out_zeros, distinct)):
        return _join_sparse(name, [(labels[j], series[j]) for j in order])
    return _join(name, [(labels[j], series[j].to_numpy()) for j in order], len(frame))


def _read_frame(name: str, order: list[int], frame: "nw.DataFrame[Any]") -> Any:
    schema = frame.schema
    for label, dtype in schema.items():
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object)):
            _refuse_type(name, label, dtype)
    labels = list(schema)
    if len(frame) < _FEW_ROWS and set(schema.values()) in ({nw.Float64()}, {nw.Float32()}):
        return _read_matrix(name, labels, order, frame.to_numpy())
    series = list((frame.to_native() if frame.implementation.is_polars() else frame).iter_columns())
    return _join(name, [(labels[j], series[j].to_numpy()) for j in order], len(frame))


def _refuse_type(name: str, label: Any, dtype: Any) -> None:
    raise ValueError(
        f"column {label!r} of {name} has type {dtype}; encode it as numbers (say with "
        "scikit-learn's OneHotEncoder), and fill in any empty cell"
    )


def _read_matrix(name: str, labels: list[Any], order: list[int], matrix: NDArray[Any]) -> Any:
    if lies_by_column(matrix):
        return _join(name, [(labels[j], matrix[:, j]) for j in order], len(matrix))
    if by_column([matrix.ravel()], matrix.size).first_faulty >= 0:  # the quickest sweep
        _checked(name, labels, matrix)
    return matrix if order == sorted(order) else matrix.take(order, axis=1)


def _join(name: str, columns: list[tuple[Any, NDArray[Any]]], rows: int) -> _core.Columns:
    arrays = [_numbers(name, label, values) for label, values in columns]
    joined = by_column(arrays, rows)
    if (j := joined.first_faulty) >= 0:
        _checked(name, [columns[j][0]], arrays[j][:, None])
    return joined


def _leaves_out_zeros(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return np.isscalar(fill) and fill == 0 and dtype.kind in "biuf"


def _join_sparse(name: str, columns: list[tuple[Any, Any]]) -> Any:
    """Make one sparse matrix of pandas columns, some of which are sparse."""
    from scipy.sparse import csc_array

    values, rows = [], []
    for label, column in columns:
        if _leaves_out_zeros(column.dtype):
            cells, at = column.array.sp_values, column.array.sp_index.indices
        else:
            cells = _numbers(name, label, column.to_numpy())
            cells = cells[at := np.flatnonzero(cells)]
        if not _takes(cells).all():
            _checked(name, [label], _numbers(name, label, column.to_numpy())[:, None])
        values.append(cells)
        rows.append(at)
    starts = np.cumsum([0, *map(len, rows)])
    parts = np.concatenate(values, dtype=float), np.concatenate(rows), starts
    return csc_array(parts, (len(columns[0][1]), len(columns)))


def _numbers(name: str, label: Any, values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "O":
        return values
    try:
        return floats(name, values)
    except (TypeError, ValueError):
        cells = enumerate(values)
        return np.array([_read_cell(name, label, cell, f" in row {i}") for i, cell in cells])


def _takes(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.abs(values) <= np.float64(_core.MAX_FEATURE))


def _checked(name: str, labels: Sequence[Any], values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "f" and not (taken := _takes(values)).all():
        *row, column = np.unravel_index(np.argmin(taken), taken.shape)
        where = f" in row {row[0]}" if row else ""
        raise ValueError(
            f"column {labels[int(column)]!r} of {name} is {values[(*row, column)]}{where}; fill in "
            f"missing and infinite values, and rescale those beyond {_core.MAX_FEATURE}"
        )
    return values
