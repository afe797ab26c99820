"""One cell of a raw row, of any type, as one of the few that the encoder knows."""

import datetime as dt
import enum
import functools
import math
import numbers
import re
import unicodedata
import uuid
from collections.abc import Mapping, Set
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_EPOCH = dt.datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=dt.UTC)
_NUMBER = re.compile(r"[-+]?[$€£]?(\d+([,. ]\d{3})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)? ?[%€]?", re.I)
_DATE = re.compile(r"(\d{4}-\d\d?-\d\d?|\d\d?[/.]\d\d?[/.]\d{4})([ T]\d\d?:\d\d.*)?")


class Moment(NamedTuple):
    """Whole seconds since 1970: in UTC if `zoned`, and otherwise by the clock that was read."""

    seconds: float
    zoned: bool


def plain(cell: Any) -> Any:
    """Return None, a bool, int, float, str or Moment, a list of tags or a vector of float64.

    Anything else gives NotImplemented.
    """
    if cell is None or type(cell) in (bool, int, float, str):
        return cell
    if isinstance(cell, enum.Enum):
        return cell.value if isinstance(cell.value, str) else cell.name
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, dt.date | dt.time | dt.timedelta | np.datetime64 | np.timedelta64):
        return None if cell != cell else _plain_time(cell)
    if isinstance(cell, numbers.Integral | np.bool_):
        return int(cell)
    if isinstance(cell, Decimal) and cell.adjusted() < 40 and cell.is_finite():
        return int(cell) if cell == cell.to_integral_value() else float(cell)  # it may be an id
    if isinstance(cell, numbers.Real | Decimal):
        try:
            return float(cell)
        except (OverflowError, ValueError):
            return math.inf
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    # pandas may not be installed, so its types go by name.
    if isinstance(cell, uuid.UUID) or type(cell).__name__ == "Interval":
        return str(cell)
    if type(cell).__name__ == "Period":
        return plain(cell.start_time)
    if type(cell).__name__ == "NAType" or cell is np.ma.masked:
        return None
    if hasattr(cell, "as_py"):
        return plain(cell.as_py())
    if isinstance(cell, Set):
        # It holds tags, never a vector. Its own order varies with the process.
        try:
            return sorted(as_level(item) or "" for item in cell)
        except TypeError:
            return NotImplemented
    if isinstance(cell, list | tuple):
        return list(cell)
    if hasattr(cell, "__array__") and not isinstance(cell, Mapping):
        return _plain_array(cell if isinstance(cell, np.ndarray) else np.asarray(cell))
    return NotImplemented


def _plain_array(array: NDArray[Any]) -> Any:
    if array.ndim == 0:
        item = array[()]
        return NotImplemented if isinstance(item, np.ndarray) else plain(item)
    if array.dtype.kind == "f":
        return np.ascontiguousarray(np.ma.filled(array, np.nan), float).reshape(-1)
    return array.reshape(-1).tolist()  # integers may be ids, which floats would round


def _plain_time(cell: Any) -> Moment | float:
    if isinstance(cell, np.datetime64 | np.timedelta64):
        count = float(seconds(np.array([cell]))[0])
        return Moment(count, False) if isinstance(cell, np.datetime64) else count
    if isinstance(cell, dt.timedelta):
        return cell.total_seconds()
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(_EPOCH, cell)
    elif not isinstance(cell, dt.datetime):
        cell = dt.datetime.combine(cell, dt.time())
    return Moment(*moment(cell))


def moment(time: dt.datetime) -> tuple[float, bool]:
    """Return the fields of a Moment."""
    zoned = time.utcoffset() is not None
    since = time - (_EPOCH_IN_UTC if zoned else _EPOCH)
    return 86400 * since.days + since.seconds, zoned


def seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Return numpy's durations in seconds, or its dates in whole seconds since 1970."""
    if times.dtype.kind == "M":
        times = times.astype("M8[s]") - np.datetime64(0, "s")
    return np.asarray(times.astype("m8[us]") / np.timedelta64(1, "s"))


def as_level(cell: Any) -> str | None:
    """Return the level that a cell of a categorical column stands for; None if it is missing."""
    value = plain(cell)
    if isinstance(value, float) and value != value:
        return None
    # A frame turns a column of integers into floats once it has a gap.
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    if isinstance(value, Moment):
        return str(np.datetime64(int(value.seconds), "s"))
    if not (value is None or isinstance(value, int | float | str)):
        raise TypeError
    return None if value is None else str(value)


def disguise(text: str) -> str | None:
    """Return "numbers" or "dates" if the string spells one."""
    text = text.strip()
    return "numbers" if _NUMBER.fullmatch(text) else "dates" if _DATE.fullmatch(text) else None


def terms(text: str) -> list[str]:
    """Return the words of a text, and each pair of neighbours."""
    words: list[str] = _word().findall(unicodedata.normalize("NFKC", text).casefold())
    return words + [f"{first} {second}" for first, second in pairwise(words)]


@functools.cache
def _word() -> Any:
    import regex  # slow to import

    # In a script without spaces, each character is a word. So is an emoji.
    unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}"
    return regex.compile(rf"[\w--[{unspaced}]]+|[{unspaced}\p{{Emoji_Presentation}}]", regex.V1)
