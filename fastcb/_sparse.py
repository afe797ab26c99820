"""SciPy's sparse matrices, checked and never changed, as the parts of a CSR matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb._arrays import floats


def csr_parts(name: str, matrix: Any) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.int64]]:
    """Return the values, their columns, and where each row starts. Rows may be untidy."""
    try:
        return _csr_parts(name, matrix)
    except _MalformedError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}; rebuild it") from None


class _MalformedError(Exception):
    pass


def _csr_parts(name: str, matrix: Any) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.int64]]:
    # SciPy converts without a look at the indices, and its own check rewrites the matrix.
    rows, columns = (1, *matrix.shape)[-2:]
    if matrix.format == "coo":
        for coordinates, size in zip(matrix.coords, matrix.shape, strict=True):
            _check_indices(coordinates, len(matrix.data), size)
    elif matrix.format == "csc":
        _check_compressed(matrix, columns, rows)
    elif matrix.format == "bsr":
        _check_compressed(matrix, rows // matrix.blocksize[0], columns // matrix.blocksize[1])
    csr = matrix.tocsr()
    stored = _check_compressed(csr, rows, columns)
    if csr.dtype.itemsize < 4:
        # Duplicates add up in the matrix's own dtype, as in its dense form: True + True is True.
        csr = type(csr)((csr.data, csr.indices, csr.indptr), csr.shape, copy=True)
        csr.sum_duplicates()
        stored = csr.nnz
    return (
        floats(name, csr.data[:stored]),
        np.require(csr.indices[:stored], np.int32, ["C", "A"]),
        np.require(csr.indptr, np.int64, ["C", "A"]),
    )


def _check_compressed(matrix: Any, lines: int, size: int) -> int:
    """Return the number of stored values. The arrays may be longer than that."""
    starts = np.asarray(matrix.indptr)
    if starts.shape != (lines + 1,) or starts.dtype.kind not in "iu":
        raise _MalformedError(f"its indptr is not {lines + 1} integers")
    stored = int(starts[-1])
    if starts[0] != 0 or stored > len(matrix.data) or (starts[1:] < starts[:-1]).any():
        raise _MalformedError("its indptr does not rise from 0 through its data")
    if matrix.data.ndim != (3 if matrix.format == "bsr" else 1):
        raise _MalformedError(f"its data has shape {matrix.data.shape}")
    _check_indices(matrix.indices[:stored], stored, size)
    return stored


def _check_indices(indices: NDArray[Any], count: int, size: int) -> None:
    indices = np.asarray(indices)
    if indices.shape != (count,) or indices.dtype.kind not in "iu":
        raise _MalformedError(f"its indices are not {count} integers, one for each value")
    for extreme in (indices.min(), indices.max()) if count else ():
        if not 0 <= extreme < size:
            raise _MalformedError(f"it has the index {extreme}, outside 0 to {size - 1}")
