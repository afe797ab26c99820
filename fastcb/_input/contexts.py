"""Contexts in any container, as the dense or sparse views that native code reads."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.arrays import by_column, contiguous, floats, lies_by_column
from fastcb._input.encoder import Encoder
from fastcb._input.frames import read_numbers
from fastcb._input.named import Names as Names
from fastcb._input.named import read_named
from fastcb._input.sparse import checked_csr, is_sparse

# An array, a list, a SciPy sparse matrix, a dataframe or a dict: no static type covers them all.
ContextLike: TypeAlias = Any


class Rows(NamedTuple):
    """One context or many.

    `values` is a matrix, or with `indices` the data of a CSR matrix. Many contexts may lie in
    `by_column` instead, and `values` is then empty. Raw rows come with their `encoder`.
    """

    values: NDArray[Any]
    single: bool
    names: Names | None = None
    indices: NDArray[np.int32] | None = None
    row_starts: NDArray[np.int64] | None = None
    columns: int = 0
    by_column: _core.Columns | None = None
    encoder: Encoder | None = None

    @property
    def width(self) -> int:
        return self.columns or self.values.shape[1]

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

    def narrowed(self) -> "Rows":
        """Return raw rows without their unused columns, for a policy class to read."""
        if self.indices is None or self.columns < _core.MAX_FEATURES:
            return self
        used, indices = np.unique(self.indices, return_inverse=True)
        return self._replace(indices=indices.astype(np.int32), columns=max(len(used), 1))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.by_column is None:
            return Rows, tuple(self._replace(encoder=None))
        return Rows, (self.matrix(), self.single, self.names)


def read_rows(
    name: str,
    data: ContextLike,
    shape: tuple[int, ...] | None,
    known: Names | None,
    *,
    many: bool = False,
) -> Rows:
    """Read numbers of the given `shape`, or of any width; with `many`, a lone row is refused."""
    if data is None:
        raise TypeError(
            f"{name} is None; pass real numbers, or build the learner without n_features"
        )
    names = None
    # With one feature, a pandas Series among many contexts is their column, not a row.
    column = many and shape == (1,) and getattr(data, "ndim", 0) == 1 and hasattr(data, "keys")
    if not column and (named := read_named(name, data)) is not None:
        data, names = read_numbers(name, named, known)
    if is_sparse(data):
        return _read_sparse(name, data, math.prod(shape or data.shape[-1:]), names)
    if type(data) is np.ndarray and lies_by_column(data):
        data = by_column(data.T, len(data))
    if isinstance(data, _core.Columns):
        if data.rows > 1 and data.width == math.prod(shape or [max(data.width, 1)]):
            return Rows(np.empty(0), False, names, columns=data.width, by_column=data)
        data = data.to_rows()
    values = floats(name, data)
    width = math.prod(shape := shape or _own_shape(name, values, many))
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


def _own_shape(name: str, values: NDArray[Any], many: bool) -> tuple[int]:
    width = 1 if values.ndim <= many else values.shape[-1]
    if values.ndim > 2 or not width or (many and not values.ndim):
        wanted = "(n, n_features)" if many else "(n_features,), or None for no context"
        raise ValueError(f"{name} has shape {values.shape}; pass the shape {wanted}")
    return (width,)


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
