"""Users' numbers, in any container or dtype, as the arrays that native code reads."""

import reprlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._arguments import real
from fastcb._input.cells import plain
from fastcb._input.offers import masks_of_lists
from fastcb._input.sparse import densified

_COLUMN_DTYPES = {np.dtype(code) for code in ["f8", "f4", "i8", "i4", "i2", "i1", "u1"]}
_MOST_FAULTS = 20  # of the columns that one error names


def is_context(name: str) -> bool:
    """Whether the argument of this name may hold raw rows."""
    return name.startswith(("x", "X", "action_features", "typical"))


def numeric(name: str, values: Any) -> NDArray[Any]:
    """Return an array of booleans, integers or floats. Missing values become NaN."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} is ragged; give all its rows one length") from None
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind != "O" or array.ndim == 0:
        cure = ", or rows with names, such as dicts" * is_context(name)
        if isinstance(values, Iterator):
            raise TypeError(f"{name} is an iterator; pass list({name})")
        raise TypeError(f"{name} is {reprlib.repr(values)}; pass real numbers{cure}")
    result = np.empty(array.shape)
    for index, value in np.ndenumerate(array):
        result[index] = np.nan if plain(value) is None else real(f"{name}{list(index)}", value)
    return result


def floats(name: str, values: Any) -> NDArray[Any]:
    """Return contiguous float32 where that holds the values exactly, and otherwise float64."""
    array = numeric(name, values)
    fits = array.itemsize <= (4 if array.dtype.kind == "f" else 2)
    return contiguous(array, np.float32 if fits else np.float64)


def contiguous(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """Return an aligned, row-major array, which is a copy only if it must be."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def lies_by_column(array: NDArray[Any]) -> bool:
    """Whether a matrix of numbers is column-major, and long enough for that to matter."""
    tall = array.ndim == 2 and len(array) >= 100 and array.dtype.kind in "biuf"
    return tall and array.strides[0] == array.itemsize and not array.flags.c_contiguous


def by_column(columns: Iterable[NDArray[Any]], rows: int) -> _core.Columns:
    """Return a view of columns of numbers, which copies only those of unusual layout."""

    def readable(column: NDArray[Any]) -> NDArray[Any]:
        if column.dtype.kind == "b":
            column = column.view(np.uint8)
        usual = column.dtype in _COLUMN_DTYPES and column.flags.c_contiguous
        return column if usual and column.flags.aligned else floats("a column", column)

    return _core.Columns(tuple(map(readable, columns)), rows)


def first_where(name: str, array: NDArray[Any], faulty: NDArray[np.bool_]) -> str:
    """Name the first faulty entry and its value, to begin a message."""
    index = tuple(int(i) for i in np.unravel_index(np.argmax(faulty), faulty.shape))
    return f"{name}{list(index) or ''} is {array[index]}"


def joined_faults(faults: list[str], separator: str) -> str:
    """Join the faults of the first columns, and count the rest."""
    more = len(faults) - _MOST_FAULTS
    return separator.join(
        faults[:_MOST_FAULTS] + [f"{more:,} more columns are at fault"] * (more > 0)
    )


def indices(name: str, values: Any, count: int, noun: str = "action") -> NDArray[Any]:
    """Return the values, in their own dtype, having checked that each is one of 0..count-1."""
    array = numeric(name, values)
    if array.dtype.kind in "iu" and array.size and array.min() >= 0 and array.max() < count:
        return array
    faulty = (array < 0) | (array >= count) if array.dtype.kind != "b" else array > (count > 1)
    if array.dtype.kind == "f":
        faulty = faulty | (array != np.floor(array))
    if faulty.any():
        raise ValueError(
            f"{first_where(name, array, faulty)}, which is no {noun}; "
            f"pass whole numbers from 0 to {count - 1}"
        )
    return array


def one_per_row(name: str, values: Any, rows: int) -> NDArray[Any]:
    """Return a flat array with an entry for each row; a single column counts as one."""
    array = numeric(name, values)
    if array.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"{name} has shape {array.shape}, but there are {rows} rows; pass one value for each"
        )
    return array.reshape(rows)


def unnested(values: Any) -> Any:
    """Turn a frame's column of lists into a list of them. Leave anything else alone."""
    if getattr(values, "ndim", 1) == 1 and hasattr(values, "dtype"):
        array = np.asarray(values)
        if array.dtype == object and len(array) and np.ndim(array[0]):
            return [list(row) if np.ndim(row) else row for row in array]
    return values


def one_per_slot(name: str, values: Any, rows: int, slots: int) -> NDArray[Any]:
    """Return a (rows, slots) matrix of numbers."""
    array = numeric(name, unnested(values))
    if array.shape != (rows, slots) and (rows or array.size):
        raise ValueError(
            f"{name} has shape {array.shape}; pass {(rows, slots)}, a value for each page and slot"
        )
    return array.reshape(rows, slots)


def reward_matrix(name: str, values: Any, rows: int, n_actions: int) -> NDArray[Any]:
    """Return a (rows, n_actions) matrix of floats."""
    labels = getattr(values, "ndim", None) == 1  # these need not be numbers
    matrix = values if labels else floats(name, densified(name, values))
    if matrix.shape != (rows, n_actions):
        raise ValueError(
            f"{name} has shape {matrix.shape}; pass {(rows, n_actions)}, a value for each round "
            "and action (fastcb.problems.from_labels makes that from class labels)"
        )
    return matrix


def available_mask(available: Any, n_actions: int, rows: int | None = None) -> NDArray[np.bool_]:
    """Return a boolean mask, shared (n_actions,) or, given `rows`, perhaps (rows, n_actions)."""
    if isinstance(available, set | frozenset):
        available = list(available)
    elif (masks := _plain_offers(available, n_actions, rows)) is not None:
        return masks
    elif (offers := _uneven_offers(available)) is not None:
        return _mask_of_lists(offers, n_actions, rows)
    array = numeric("available", available)
    if array.ndim not in (1, 2) or (array.ndim == 2 and len(array) != rows):
        each = f", or one row of them for each of the {rows} contexts" if rows is not None else ""
        raise ValueError(f"available has shape {array.shape}; pass a flat mask or indices{each}")
    if array.dtype == bool:
        if array.shape[-1] != n_actions:
            raise ValueError(
                f"available is a mask of {array.shape[-1]} actions; pass one of {n_actions}"
            )
        return np.ascontiguousarray(array)
    actions = contiguous(indices("available", array, n_actions), np.int64)
    masks = _core.masks_of_indices(np.atleast_2d(actions), array.itemsize, n_actions)
    # Rows that all offer both actions, yet differ, are more likely flags.
    if actions.shape[1:] == (n_actions,) == (2,) and (actions != actions[:1]).any():
        raise ValueError(
            f"available is {reprlib.repr(array.tolist())}, which could be indices or flags; pass "
            "flags with dtype bool"
        )
    return masks if array.ndim == 2 else masks[0]


def listed(column: Any) -> Any:
    """Return a frame's column, or an array of objects, as a list. Leave anything else alone."""
    if hasattr(column, "to_list"):
        return column.to_list()
    objects = getattr(column, "dtype", None) == np.dtype(object) and column.ndim
    return list(column) if objects else column


def _plain_offers(available: Any, n_actions: int, rows: int | None) -> NDArray[np.bool_] | None:
    offers = listed(available)
    if not isinstance(offers, list | tuple) or len(offers) != rows:
        return None
    masks = masks_of_lists(offers, n_actions)
    # Two indices in every row could be flags, which the general reader sees to.
    return None if masks is None or (n_actions == 2 and masks.all()) else masks


def _uneven_offers(available: Any) -> list[Any] | None:
    """Return a collection of indices for each row, unless they form a matrix as they are."""
    offers = listed(available)
    column = offers is not available
    kinds = (list, tuple, set, frozenset, np.ndarray)
    if not isinstance(offers, list | tuple) or not offers:
        return None
    if not all(isinstance(offer, kinds) or hasattr(offer, "to_list") for offer in offers):
        return None
    ordered = not column and not isinstance(offers[0], set | frozenset)
    return None if ordered and len(set(map(len, offers))) == 1 else list(offers)


def _mask_of_lists(offers: list[Any], n_actions: int, rows: int | None) -> NDArray[np.bool_]:
    if len(offers) != rows:
        raise ValueError(f"available has {len(offers)} rows; pass one for each of the contexts")
    masks = np.empty((len(offers), n_actions), bool)
    for row, offer in enumerate(offers):
        try:
            masks[row] = available_mask(
                offer if isinstance(offer, np.ndarray) else list(offer), n_actions
            )
        except ValueError as error:
            raise ValueError(f"row {row}: {error}") from None
    return masks
