"""SciPy's sparse matrices, checked and never changed.

SciPy converts a matrix without a look at its indices, and its own check both misses some faults
and rewrites the matrix.
"""

from typing import Any, NoReturn

import numpy as np


def is_sparse(data: Any) -> bool:
    return hasattr(type(data), "tocsr")


def checked_csr(name: str, matrix: Any) -> Any:
    """Return a valid CSR matrix. Its rows may be untidy, and its arrays may run on past them."""
    rows, columns = (1, *matrix.shape)[-2:]
    if matrix.format == "coo":
        for coordinates, size in zip(matrix.coords, matrix.shape, strict=True):
            _check_indices(name, coordinates, len(matrix.data), size)
    elif matrix.format == "csc":
        _check_compressed(name, matrix, columns, rows)
    elif matrix.format == "bsr":
        _check_compressed(name, matrix, rows // matrix.blocksize[0], columns // matrix.blocksize[1])
    csr = matrix.tocsr()
    _check_compressed(name, csr, rows, columns)
    return csr


def densified(name: str, data: Any) -> Any:
    """Return a sparse matrix as an array, and anything else as it is."""
    return checked_csr(name, data).toarray() if is_sparse(data) else data


def _check_compressed(name: str, matrix: Any, lines: int, size: int) -> None:
    starts = np.asarray(matrix.indptr)
    if starts.shape != (lines + 1,) or starts.dtype.kind not in "iu":
        _refuse(name, f"its indptr is not {lines + 1} integers")
    if np.ndim(matrix.data) != (3 if matrix.format == "bsr" else 1):
        _refuse(name, f"its data has shape {np.shape(matrix.data)}")
    stored = int(starts[-1])
    if starts[0] != 0 or stored > len(matrix.data) or (starts[1:] < starts[:-1]).any():
        _refuse(name, "its indptr does not rise from 0 through its data")
    _check_indices(name, matrix.indices[:stored], stored, size)


def _check_indices(name: str, indices: Any, count: int, size: int) -> None:
    indices = np.asarray(indices)
    if indices.shape != (count,) or indices.dtype.kind not in "iu":
        _refuse(name, f"its indices are not {count} integers, one for each value")
    for extreme in (indices.min(), indices.max()) if count else ():
        if not 0 <= extreme < size:
            _refuse(name, f"it has the index {extreme}, outside 0 to {size - 1}")


def _refuse(name: str, fault: str) -> NoReturn:
    raise ValueError(f"{name} is not a valid sparse matrix: {fault}; rebuild it")
