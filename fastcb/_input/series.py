"""One column of a table, from any library, in the plainest form that holds its values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcb._input.cells import seconds
from fastcb._input.encoder import Kind
from fastcb._input.spellings import code_strings

# Below this, listing a column's strings costs less than asking its library for the distinct ones.
_FEW_ROWS = 200


class Series(NamedTuple):
    """An array of numbers or of seconds, with NaN in its gaps, or else a list of cells.

    With `codes`, the list holds the distinct cells, and a code of -1 is a gap. `kind` is what the
    column's type declares, if anything.
    """

    values: NDArray[Any] | list[Any]
    kind: int = Kind.UNKNOWN
    codes: NDArray[Any] | None = None


def from_numpy(array: NDArray[Any], zoned: bool = False) -> Series:
    if array.ndim > 1:
        return Series(list(array))
    if array.dtype.kind in "biuf":
        if isinstance(array, np.ma.MaskedArray):
            return Series(array.tolist())
        return Series(array, Kind.NUMBER)
    if array.dtype.kind == "M":
        return Series(seconds(array), Kind.ZONED_TIME if zoned else Kind.TIME)
    return (
        Series(seconds(array), Kind.NUMBER) if array.dtype.kind == "m" else Series(array.tolist())
    )


def from_pandas(column: Any) -> Series:
    if isinstance(dtype := column.dtype, np.dtype):
        return from_numpy(column.to_numpy())
    if dtype.name == "category":
        return Series(dtype.categories.tolist(), Kind.IDS, column.array.codes)
    if getattr(dtype, "storage", None) == "pyarrow":
        return from_arrow(column.array.__arrow_array__())
    if dtype.kind == "M":
        return from_numpy(column.dt.tz_convert(None).to_numpy(), zoned=True)
    if dtype.kind in "iu":
        return _from_integers(column.to_numpy(), column.tolist)
    return from_numpy(column.to_numpy())


def from_polars(column: Any) -> Series:
    import polars as pl

    dtype = column.dtype
    if dtype.is_float() or dtype == pl.Boolean:
        return from_numpy(column.to_numpy())
    if dtype.is_integer() and "128" not in str(dtype):
        return _from_integers(column.to_numpy(), column.to_list)
    if dtype in (pl.Datetime, pl.Date, pl.Duration):
        return from_numpy(column.to_numpy(), zoned=bool(getattr(dtype, "time_zone", None)))
    if dtype in (pl.List, pl.Array) and dtype.inner.is_float():
        return from_numpy(column.to_numpy())
    categorical = dtype in (pl.Categorical, pl.Enum)
    kind = Kind.IDS if categorical else Kind.UNKNOWN
    if len(column) < _FEW_ROWS or not (categorical or dtype == pl.String):
        return Series(column.to_list(), kind)
    distinct = column.unique().drop_nulls().cast(pl.String)
    codes = column.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
    return Series(distinct.to_list(), kind, codes.to_numpy())


def from_arrow(column: Any) -> Series:
    import pyarrow as pa

    types, dtype = pa.types, column.type
    if types.is_integer(dtype):
        return _from_integers(column.to_numpy(zero_copy_only=False), column.to_pylist)
    if types.is_floating(dtype) or types.is_boolean(dtype) or types.is_duration(dtype):
        return from_numpy(column.to_numpy(zero_copy_only=False))
    if types.is_timestamp(dtype) or types.is_date(dtype):
        zoned = bool(getattr(dtype, "tz", None))
        return from_numpy(column.to_numpy(zero_copy_only=False), zoned)
    listed = types.is_list(dtype) or types.is_large_list(dtype) or types.is_fixed_size_list(dtype)
    if listed and types.is_floating(dtype.value_type):
        return from_numpy(column.to_numpy(zero_copy_only=False))
    categorical = types.is_dictionary(dtype)
    kind = Kind.IDS if categorical else Kind.UNKNOWN
    strings = types.is_string(dtype) or types.is_large_string(dtype)
    if len(column) < _FEW_ROWS or not (categorical or strings):
        return Series(column.to_pylist(), kind)
    if strings and (series := _from_few_strings(column)):
        return series
    coded = column if categorical else column.dictionary_encode()
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.chunk(0) if coded.num_chunks == 1 else coded.combine_chunks()
    codes = coded.indices
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(-1)
    return Series(coded.dictionary.to_pylist(), kind, codes.to_numpy())


def _from_few_strings(column: Any) -> Series | None:
    """Code a column of Arrow's strings, several times as fast as Arrow does."""
    import pyarrow as pa

    if isinstance(column, pa.ChunkedArray):
        if column.num_chunks != 1:
            return None
        column = column.chunk(0)
    _, offsets, text = column.buffers()
    dtype = np.int32 if pa.types.is_string(column.type) else np.int64
    starts = np.frombuffer(offsets, dtype, column.offset + len(column) + 1)[column.offset :]
    coded = code_strings(np.require(starts, None, "A"), np.frombuffer(text or b"", np.uint8))
    if coded is None:
        return None
    distinct, codes = coded
    if column.null_count:
        codes[column.is_null().to_numpy(zero_copy_only=False)] = -1
    return Series(distinct, Kind.UNKNOWN, codes)


def _from_integers(array: NDArray[Any], listed: Callable[[], list[Any]]) -> Series:
    """Libraries turn integers with gaps into floats, which would round the largest ids."""
    rounded = array.dtype.kind == "f" and (np.abs(array) >= 2**53).any()
    return Series(listed()) if rounded else from_numpy(array)
