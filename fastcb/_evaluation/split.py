"""Cutting a log in time."""

from dataclasses import replace
from typing import Any

from fastcb._arguments import real
from fastcb._input.containers import count_rows, take
from fastcb._input.log import Log


def split_log(*columns: Any, fraction: float = 0.5) -> tuple[Any, Any]:
    """Cut a log in time: earlier rows to learn from, and later ones to judge the result on.

    Every estimator overrates a policy on the rows that it was trained on. The rows are not
    shuffled, because a logger that learns makes later rows depend on earlier ones.

    Parameters
    ----------
    *columns : Log, or array_like with n rows each
        A `Log` of a frame or a polars lazy frame. Otherwise usually ``X, actions, rewards, probs``:
        arrays, lists, sparse matrices or dataframes. Ragged action features are a tuple
        ``(rows, offsets)``.
    fraction : float, default 0.5
        The share of the rows that goes to the earlier part.

    Returns
    -------
    earlier, later : Log or tuple
        Two logs, or the two parts of each column, in the order given. None stays None.

    Examples
    --------
    >>> import fastcb
    >>> fastcb.split_log([0, 1, 2, 3], [4, 5, 6, 7], fraction=0.75)
    (([0, 1, 2], [4, 5, 6]), ([3], [7]))
    """
    if len(columns) == 1 and isinstance(log := columns[0], Log):
        earlier, later = _cut(_length(log.source), fraction)
        return tuple(replace(log, source=take(log.source, rows)) for rows in (earlier, later))  # type: ignore[return-value]
    sizes = [count_rows(f"columns[{i}]", c) for i, c in enumerate(columns) if c is not None]
    if len(set(sizes)) != 1:
        raise ValueError(f"the columns have {sizes} rows; pass the same rows of the log in each")
    earlier, later = _cut(sizes[0], fraction)
    return tuple(take(c, earlier) for c in columns), tuple(take(c, later) for c in columns)


def _cut(rows: int, fraction: float) -> tuple[slice, slice]:
    cut = round(rows * fraction) if 0 < (fraction := real("fraction", fraction)) < 1 else 0
    if not 0 < cut < rows:
        raise ValueError(
            f"fraction is {fraction}, which leaves one part of {rows} rows empty; pass a share "
            "between 0 and 1"
        )
    return slice(0, cut), slice(cut, rows)


def _length(source: Any) -> int:
    from fastcb._input import streams

    if (rows := streams.count(source)) is None or not hasattr(source, "__getitem__"):
        raise TypeError(
            f"the log's source is a {type(source).__name__}, which cannot be cut by row; make one "
            "Log of its earlier part and one of its later part"
        )
    return rows
