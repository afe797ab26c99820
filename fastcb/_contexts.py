"""Contexts in any container, as the dense or sparse views that native code reads."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._arrays import floats

# An array, a list, a SciPy sparse matrix, a dataframe or a dict: no static type covers them all.
ContextLike: TypeAlias = Any
Names: TypeAlias = tuple[str, ...]


class Rows(NamedTuple):
    """One context or many. `values` is a matrix, or with `indices` the data of a CSR matrix."""

    values: NDArray[Any]
    single: bool
    names: Names | None = None
    indices: NDArray[np.int32] | None = None
    row_starts: NDArray[np.int64] | None = None
    columns: int = 0

    def view(self) -> _core.Contexts:
        if self.indices is None or self.row_starts is None:
            return _core.Contexts(self.values)
        return _core.Contexts(self.values, self.indices, self.row_starts, self.columns)

    def dense(self) -> NDArray[Any]:
        if self.indices is None or self.row_starts is None:
            return self.values
        from scipy.sparse import csr_array

        shape = (len(self.row_starts) - 1, self.columns)
        return np.asarray(csr_array((self.values, self.indices, self.row_starts), shape).toarray())


def read_rows(
    name: str, data: ContextLike, shape: tuple[int, ...], known: Names | None, *, many: bool = False
) -> Rows:
    """Read contexts of the given `shape`; with `many`, a lone context is refused."""
    width = int(np.prod(shape))
    if hasattr(data, "tocsr"):
        return _read_sparse(name, data, width)
    names = None
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return _read_records(name, data, shape, known)
    # With one feature, a pandas Series among many contexts is their column, not a row.
    column = many and width == 1 and getattr(data, "ndim", None) == 1
    if not (column or isinstance(data, np.ndarray | list | tuple | int | float | np.generic)):
        from fastcb._frames import read_named  # narwhals is slow to import

        data, names = read_named(name, data, known)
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


def _read_records(name: str, records: list[Any], shape: tuple[int, ...], known: Any) -> Rows:
    rows = []
    for i, record in enumerate(records):
        row = read_rows(f"{name}[{i}]", record, shape, known)
        known = row.names
        rows.append(row.values)
    return Rows(np.concatenate(rows), False, known)


def _read_sparse(name: str, matrix: Any, width: int) -> Rows:
    single = matrix.ndim == 1
    if matrix.ndim > 2 or matrix.shape[-1] != width:
        raise ValueError(
            f"{name} has shape {matrix.shape}, but the learner has n_features={width}; "
            "pass one column for each feature"
        )
    csr = matrix.tocsr()
    try:
        csr.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix ({error}); rebuild it") from None
    if not csr.has_canonical_format:
        # Duplicates add up in the matrix's own dtype, as they do in its dense form.
        csr = csr.copy()
        csr.sum_duplicates()
    indices = np.ascontiguousarray(csr.indices, np.int32)
    row_starts = np.ascontiguousarray(csr.indptr, np.int64)
    return Rows(floats(name, csr.data), single, None, indices, row_starts, width)
