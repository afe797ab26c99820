"""Contexts in any container, as the dense or sparse views that native code reads."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.arrays import by_column, contiguous, floats, lies_by_column
from fastcb._input.sparse import checked_csr, is_sparse

# An array, a list, a SciPy sparse matrix, a dataframe or a dict: no static type covers them all.
ContextLike: TypeAlias = Any
Names: TypeAlias = tuple[str, ...]


class Rows(NamedTuple):
    """One context or many.

    `values` is a matrix, or with `indices` the data of a CSR matrix. Many contexts may lie in
    `by_column` instead, and `values` is then empty.
    """

    values: NDArray[Any]
    single: bool
    names: Names | None = None
    indices: NDArray[np.int32] | None = None
    row_starts: NDArray[np.int64] | None = None
    columns: int = 0
    by_column: _core.Columns | None = None

    @property
    def n(self) -> int:
        """The number of contexts."""
        if self.by_column is not None:
            return self.by_column.rows
        return len(self.values) if self.row_starts is None else len(self.row_starts) - 1

    def view(self) -> _core.Contexts:
        if self.by_column is not None:
            return self.by_column.view()
        if self.indices is None or self.row_starts is None:
            return _core.Contexts(self.values)
        return _core.Contexts(self.values, self.indices, self.row_starts, self.columns)

    def matrix(self) -> Any:
        """Return the contexts as an array or a CSR matrix, either of which can be sliced."""
        if self.by_column is not None:
            return self.by_column.to_rows()
        if self.indices is None or self.row_starts is None:
            return self.values
        from scipy.sparse import csr_matrix

        return csr_matrix((self.values, self.indices, self.row_starts), (self.n, self.columns))

    def dense(self) -> NDArray[Any]:
        return np.asarray(self.matrix() if self.indices is None else self.matrix().toarray())

    def __reduce__(self) -> tuple[Any, ...]:
        if self.by_column is None:
            return Rows, tuple(self)
        return Rows, (self.matrix(), self.single, self.names)


def read_rows(
    name: str, data: ContextLike, shape: tuple[int, ...], known: Names | None, *, many: bool = False
) -> Rows:
    """Read contexts of the given `shape`; with `many`, a lone context is refused."""
    width, names = math.prod(shape), None
    if isinstance(data, list | tuple) and data and _is_named_row(data[0]):
        return _read_records(name, data, shape, known)
    # With one feature, a pandas Series among many contexts is their column, not a row.
    column = many and width == 1 and getattr(data, "ndim", None) == 1
    unnamed = isinstance(data, np.ndarray | list | tuple | int | float | np.generic)
    if not (column or is_sparse(data) or (unnamed and not _is_named_row(data))):
        from fastcb._input.frames import read_named  # narwhals is slow to import

        data, names = read_named(name, data, known)
    if is_sparse(data):
        return _read_sparse(name, data, width, names)
    if type(data) is np.ndarray and lies_by_column(data):
        data = by_column(data.T, len(data))
    if isinstance(data, _core.Columns):
        if data.width == width and data.rows > 1:
            return Rows(np.empty(0), False, names, columns=width, by_column=data)
        data = data.to_rows()
    values = floats(name, data)
    if many and values.ndim == 1 and (width == 1 or values.size == 0):
        return Rows(values.reshape(-1, width), False, names)
    if values.shape[1:] in (shape, (width,)) and (many or values.shape != shape):
        return Rows(values.reshape(-1, width), False, names)
    if not many and (values.shape in (shape, (width,)) or (values.ndim == 0 and width == 1)):
        return Rows(values.reshape(1, width), True, names)
    wanted = f"(n, {', '.join(map(str, shape))})" if many or values.ndim > len(shape) else shape
    raise ValueError(
        f"{name} has shape {values.shape}, but the learner has n_features={width}; "
        f"pass the shape {wanted}"
    )


def _is_named_row(data: Any) -> bool:
    """Whether it is a dict, a named tuple or a pandas Series."""
    series = hasattr(type(data), "keys") and getattr(data, "ndim", None) == 1
    return series or isinstance(data, Mapping) or hasattr(type(data), "_asdict")


def _read_records(name: str, records: Any, shape: tuple[int, ...], known: Names | None) -> Rows:
    known = read_rows(f"{name}[0]", records[0], shape, known).names
    if known and all(type(record) is dict and len(record) == len(known) for record in records):
        # The usual case in one conversion. The loop below names whatever is wrong.
        with contextlib.suppress(KeyError, TypeError, ValueError):
            values = floats(name, [[record[label] for label in known] for record in records])
            if values.ndim == 2 and np.isfinite(values).all():
                return Rows(values, False, known)
    rows = [read_rows(f"{name}[{i}]", record, shape, known) for i, record in enumerate(records)]
    return Rows(np.concatenate([row.dense() for row in rows]), False, known)


def _read_sparse(name: str, matrix: Any, width: int, names: Names | None) -> Rows:
    if matrix.ndim > 2 or matrix.shape[-1] != width:
        raise ValueError(
            f"{name} has shape {matrix.shape}, but the learner has n_features={width}; "
            "pass one column for each feature"
        )
    csr = checked_csr(name, matrix)
    if csr.dtype.itemsize < 4:
        # Duplicates add up in the matrix's own dtype, as in its dense form: True + True is True.
        stored = slice(csr.nnz)
        csr = type(csr)((csr.data[stored], csr.indices[stored], csr.indptr), csr.shape, copy=True)
        csr.sum_duplicates()
    row_starts = contiguous(csr.indptr, np.int64)
    stored = slice(row_starts[-1])
    values, indices = floats(name, csr.data[stored]), contiguous(csr.indices[stored], np.int32)
    return Rows(values, matrix.ndim == 1, names, indices, row_starts, width)
