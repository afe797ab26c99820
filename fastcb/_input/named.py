"""Rows whose features have names, in any container, as a dict, a list of dicts or a `Table`."""

import dataclasses
import functools
import reprlib
import sys
import types
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb._input.series import Series, from_arrow, from_numpy, from_pandas, from_polars
from fastcb._input.sparse import is_sparse

Names: TypeAlias = tuple[str, ...]
Record: TypeAlias = dict[Any, Any]

_UNNAMED = frozenset([list, tuple, int, float, bool, str, type(None)])


class Table(NamedTuple):
    """Named columns of one length, each of which `convert` makes a Series."""

    labels: Sequence[Any]
    rows: int
    columns: Callable[[int], Any]
    convert: Callable[[Any], Series]
    frame: Any = None  # that of pandas or polars

    @property
    def names(self) -> Names:
        return tuple(map(str, self.labels))

    def series(self, position: int) -> Series:
        return self.convert(self.columns(position))


def read_named(name: str, data: Any) -> Record | list[Record] | Table | None:
    """Return None if the data has no names."""
    if isinstance(data, Table):
        return data
    if (record := read_record(name, data)) is not None:
        return record
    if type(data) is np.ndarray and data.dtype == object and data.ndim == 1:
        data = data.tolist()
    if isinstance(data, list | tuple):
        return _read_records(name, data)
    if (table := _read_table(name, data)) is not None:
        _check_distinct(name, table.labels)
    return table


def is_record(data: Any) -> bool:
    return read_record("a row", data) is not None


def are_positions(labels: Iterable[Any]) -> bool:
    """Whether they are the numbers that pandas gives to columns that nobody named."""
    given = set(labels)
    return given == set(range(len(given)))


def table_of(labels: Sequence[Any], matrix: NDArray[Any]) -> Table:
    return Table(labels, len(matrix), lambda j: matrix[:, j], from_numpy)


def _read_records(name: str, rows: Sequence[Any]) -> list[Record] | None:
    if not rows or not is_record(rows[0]):
        return None
    records = []
    for i, row in enumerate(rows):
        if (record := row if type(row) is dict else read_record(f"{name}[{i}]", row)) is None:
            raise TypeError(
                f"{name}[{i}] is {reprlib.repr(row)}, but {name}[0] has named features; pass "
                "every row as a dict"
            )
        records.append(record)
    return records


def read_record(name: str, row: Any) -> Record | None:
    """Return None unless it is one row with names."""
    kind: Any = type(row)
    if kind is dict:
        return row  # type: ignore[no-any-return]
    return None if (read := _record_reader(kind)) is None else read(name, row)


@functools.lru_cache
def _record_reader(kind: type) -> Callable[[str, Any], Record | None] | None:
    if kind in _UNNAMED or kind is Table or hasattr(kind, "tocsr"):
        return None
    if issubclass(kind, Mapping):
        return lambda _, row: dict(row.items())
    if issubclass(kind, np.void | np.ndarray):
        return _read_structured
    if dataclasses.is_dataclass(kind):
        labels = [field.name for field in dataclasses.fields(kind)]
        return lambda _, row: {label: getattr(row, label) for label in labels}
    if issubclass(kind, types.SimpleNamespace):
        return lambda _, row: vars(row)
    # Named tuples and SQLAlchemy's rows, Spark's rows, and pydantic's models.
    for method in ("_asdict", "asDict", "model_dump"):
        if hasattr(kind, method):
            return functools.partial(_read_by_method, method)
    return _read_keyed if hasattr(kind, "keys") else None


def _read_by_method(method: str, name: str, row: Any) -> Record:
    return dict(getattr(row, method)())


def _read_structured(name: str, row: Any) -> Record | None:
    if row.ndim or not row.dtype.names:
        return None
    return {label: row[label] for label in row.dtype.names}


def _read_keyed(name: str, row: Any) -> Record | None:
    """Read a pandas Series, or a row of a database driver such as sqlite3."""
    if getattr(row, "ndim", 1) != 1:
        return None
    labels = row.keys()
    if getattr(getattr(labels, "dtype", None), "storage", None) == "pyarrow":
        labels = _arrow_labels(labels.array.__arrow_array__())
    else:
        labels = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    record = dict(zip(labels, row.tolist() if hasattr(row, "tolist") else row, strict=True))
    if len(record) < len(labels):
        _check_distinct(name, labels)
    return record


_last_labels: tuple[Any, list[Any]] = None, []


def _arrow_labels(strings: Any) -> list[Any]:
    """Rows mostly have the labels of the last one, and those are quicker compared than listed."""
    global _last_labels
    known, labels = _last_labels
    if known is None or not strings.equals(known):
        _last_labels = strings, (labels := strings.to_pylist())
    return labels


def _read_table(name: str, data: Any) -> Table | None:
    if isinstance(data, np.ndarray):
        if not (labels := data.dtype.names) or data.ndim != 1:
            return None
        return Table(labels, len(data), lambda j: data[labels[j]], from_numpy)
    if type(data) in _UNNAMED or isinstance(data, np.generic) or is_sparse(data):
        return None
    if (pd := sys.modules.get("pandas")) and isinstance(data, pd.DataFrame):
        return Table(data.columns.tolist(), len(data), _pandas_columns(data), from_pandas, data)
    if pl := sys.modules.get("polars"):
        if isinstance(data, pl.Series) and data.dtype == pl.Struct:
            data = data.struct.unnest()
        if isinstance(data, pl.DataFrame):
            return Table(data.columns, len(data), data.to_series, from_polars, data)
    if pa := sys.modules.get("pyarrow"):
        if isinstance(data, pa.Array | pa.ChunkedArray) and pa.types.is_struct(data.type):
            return Table(
                [f.name for f in data.type], len(data), data.flatten().__getitem__, from_arrow
            )
        if isinstance(data, pa.Table | pa.RecordBatch):
            return Table(data.schema.names, len(data), data.column, from_arrow)
    return _read_other_table(name, data)


def _pandas_columns(frame: Any) -> Callable[[int], Any]:
    """Taking all the columns at once is much the quickest, but a caller may need none."""
    columns: list[Any] = []

    def column(position: int) -> Any:
        if not columns:
            columns.extend(values for _, values in frame.items())
        return columns[position]

    return column


def _read_other_table(name: str, data: Any) -> Table | None:
    import narwhals.stable.v2 as nw  # slow to import

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame; collect it first")
    if not isinstance(frame, nw.DataFrame):
        return None
    return _read_table(name, frame.to_arrow() if frame is not data else frame.to_native())


def _check_distinct(name: str, labels: Sequence[Any]) -> None:
    if len(set(map(str, labels))) < len(labels):
        twice = Counter(map(str, labels)).most_common(1)[0][0]
        raise ValueError(f"{name} has two columns named {twice!r}; rename or drop one")
