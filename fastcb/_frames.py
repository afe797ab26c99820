"""Contexts with named features: dataframes, their rows, and dicts. Names are matched."""

import reprlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_series
from numpy.typing import NDArray

from fastcb._arrays import floats

Names = tuple[str, ...]


def read_named(name: str, data: Any, known: Names | None) -> tuple[Any, Names | None]:
    """Return the values in the order of the `known` names, and those names.

    Data that has no names comes back as it is.
    """
    if isinstance(data, Mapping) or is_pandas_like_series(data):
        labels = list(data.keys())
        values = _read_row(name, labels, data)
    else:
        frame = nw.from_native(data, pass_through=True, eager_only=True)
        if not isinstance(frame, nw.DataFrame):
            return data, None
        labels = list(frame.columns)
        values = _read_frame(name, frame)
    if known is None and set(labels) == set(range(len(labels))):
        # pandas numbers the columns that nobody named.
        return _in_order(values, np.argsort(labels).tolist()), None
    names = tuple(map(str, labels))
    return _in_order(values, _positions(name, names, known or names)), known or names


def _in_order(values: NDArray[Any], positions: list[int]) -> NDArray[Any]:
    return values if positions == list(range(len(positions))) else values[..., positions]


def _positions(name: str, names: Names, known: Names) -> list[int]:
    position = {label: i for i, label in enumerate(names)}
    if len(position) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise ValueError(f"{name} has two columns named {twice!r}; rename or drop one")
    if position.keys() != set(known):
        missing, unknown = set(known) - position.keys(), position.keys() - set(known)
        faults = [f"lacks the columns {reprlib.repr(sorted(missing))}"] * bool(missing)
        faults += [f"has the unknown columns {reprlib.repr(sorted(unknown))}"] * bool(unknown)
        raise ValueError(f"{name} {' and '.join(faults)}; pass those in learner.feature_names")
    return [position[label] for label in known]


def _read_row(name: str, labels: Sequence[Any], row: Any) -> NDArray[Any]:
    cells = list(row.values()) if isinstance(row, Mapping) else row.to_numpy()
    try:
        values = floats(name, cells)
    except (TypeError, ValueError):
        values = None
    if values is None or values.ndim != 1:
        values = np.array([_read_cell(name, *pair) for pair in zip(labels, cells, strict=True)])
    return _without_holes(name, labels, values)


def _read_cell(name: str, label: Any, cell: Any) -> float:
    try:
        return float(floats(name, [cell]).item())
    except (TypeError, ValueError):
        raise ValueError(
            f"column {label!r} of {name} is {reprlib.repr(cell)}; fill it in, or encode it as "
            "a number"
        ) from None


def _read_frame(name: str, frame: "nw.DataFrame[Any]") -> NDArray[Any]:
    schema = frame.schema
    for label, dtype in schema.items():
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object)):
            raise ValueError(
                f"column {label!r} of {name} has type {dtype}; encode it as numbers (say with "
                "scikit-learn's OneHotEncoder), and fill in any empty cell"
            )
    values = frame.to_numpy()
    if values.dtype.kind == "O":
        values = np.column_stack([_read_column(name, frame.get_column(label)) for label in schema])
    return _without_holes(name, list(schema), floats(name, values))


def _read_column(name: str, column: "nw.Series[Any]") -> NDArray[Any]:
    values = column.to_numpy()
    if values.dtype.kind == "O":
        return np.array([_read_cell(name, column.name, cell) for cell in values])
    return values


def _without_holes(name: str, labels: Sequence[Any], values: NDArray[Any]) -> NDArray[Any]:
    finite = np.isfinite(values)
    if not finite.all():
        *row, column = np.unravel_index(np.argmin(finite), finite.shape)
        where = f" in row {row[0]}" if row else ""
        raise ValueError(
            f"column {labels[int(column)]!r} of {name} is {values[(*row, column)]}{where}; "
            "fill in missing and infinite values"
        )
    return values
