"""Counting and picking the rows of whatever holds a column of a batch or a log."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb._input.named import Table
from fastcb._input.rounds import is_ragged
from fastcb._input.sparse import checked_csr, is_sparse

Selection: TypeAlias = slice | NDArray[np.intp]


def count_rows(name: str, data: Any) -> int:
    if is_ragged(data):
        return len(data[1]) - 1
    try:
        return int(data.shape[0] if hasattr(data, "shape") else len(data))
    except (TypeError, IndexError):
        raise TypeError(f"{name} is {data!r}; pass an entry for each row of the log") from None


def require_rows(name: str, found: int, rows: int) -> None:
    if found != rows:
        short = name if found < rows else "actions"
        raise ValueError(
            f"{name} has {found} rows and actions has {rows}, so row {min(found, rows)} is missing "
            f"from {short}; pass the same rows of the log in each"
        )


def take(data: Any, rows: Selection) -> Any:
    """Return some rows, in the same kind of container."""
    if data is None:
        return None
    if isinstance(data, Table):
        count = len(range(data.rows)[rows] if isinstance(rows, slice) else rows)
        whole = data.columns
        return data._replace(rows=count, columns=lambda j: take(whole(j), rows), frame=None)
    if is_ragged(data):
        cells, offsets = ragged_selection(np.asarray(data[1]), rows)
        return take(data[0], cells), offsets
    if is_sparse(data):
        return checked_csr("a column", data)[rows]
    if isinstance(rows, slice) or isinstance(data, np.ndarray) or hasattr(data, "iloc"):
        return getattr(data, "iloc", data)[rows]
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows.tolist()]
    import narwhals.stable.v2 as nw

    wrapped = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    return np.asarray(data)[rows] if wrapped is data else wrapped[rows].to_native()


def ragged_selection(offsets: NDArray[Any], rows: Selection) -> tuple[Selection, NDArray[np.int64]]:
    """Return the cells that belong to some rows, and those rows' own offsets."""
    starts, stops = offsets[:-1][rows].astype(np.int64), offsets[1:][rows].astype(np.int64)
    new = np.concatenate([[0], np.cumsum(stops - starts)])
    if isinstance(rows, slice):
        return slice(int(starts[0]), int(stops[-1])), new
    return np.arange(new[-1]) + np.repeat(starts - new[:-1], stops - starts), new
