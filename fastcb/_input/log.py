"""A log of past decisions, as the names of its columns in a table of any size."""

import re
import reprlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcb._arguments import coerce
from fastcb._input.containers import count_rows
from fastcb._progress import progress_bar

if TYPE_CHECKING:
    from fastcb._input.streams import Frame

PIECE_ROWS = 2**18


class Columns(NamedTuple):
    """Some rows of a log, unchecked, as the arguments of `update_batch`."""

    X: Any
    actions: Any
    rewards: Any
    probs: Any
    available: Any = None
    action_features: Any = None
    first: int = 0  # the number of rows before these


@dataclass(frozen=True, eq=False)
class Log:
    """Past decisions, one to a row, in a table that may be larger than memory.

    `evaluate`, `cross_evaluate`, `learn_policy`, `replay`, `report` and `Learner.update_batch` take
    it in place of ``X, actions, rewards, probs``. Nothing is read until one of them does.

    Parameters
    ----------
    source : frame, list of dicts, lazy frame, Dask dataframe, Arrow dataset, or iterable of frames
        All but the first two are read a piece at a time. Arrow batches count as frames. An iterator
        serves one call only; a function that returns a new one serves any number.
    features : sequence of str, optional
        The columns of the context. By default, all that have no other part. ``[]`` is no context.
    action, reward, prob : str
        The columns of the action played, its reward, and the probability with which it was drawn.
        Pass ``prob=None`` if that was not logged.
    min_prob : float, optional
        A promise that the logger gave every action on offer at least this probability in every row.
    available : str, optional
        A column that lists the actions on offer in each row, or holds a mask of them.
    action_features : str or array_like, optional
        A column that lists each row's candidates, or one table of them that all rows share.
    progress : bool, optional
        Whether a long read shows a bar. By default, in a terminal or a notebook.

    Examples
    --------
    >>> import fastcb, pandas as pd
    >>> frame = pd.DataFrame({"age": [30, 41], "ad": [0, 1], "click": [1, 0], "prob": [0.5, 0.5]})
    >>> log = fastcb.Log(frame, action="ad", reward="click")
    >>> learner = fastcb.FastCB(2)
    >>> learner.update_batch(log)
    >>> learner.rounds, learner.feature_names
    (2, ('age',))
    """

    source: Any = field(repr=False)
    features: Sequence[str] | None = None
    action: str = "action"
    reward: str = "reward"
    prob: str | None = "prob"
    _: KW_ONLY
    min_prob: float | None = None
    available: str | None = None
    action_features: Any = field(default=None, repr=False)
    progress: bool | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        from fastcb._input import streams  # narwhals is slow to import

        if not streams.is_source(self.source):
            raise TypeError(
                f"source is {reprlib.repr(self.source)}; {streams.CURE} (polars.scan_parquet makes "
                "a lazy frame of a file)"
            )
        coerce("action", self.action, str)
        coerce("reward", self.reward, str)
        coerce("prob", self.prob, str | None)
        coerce("available", self.available, str | None)
        coerce("progress", self.progress, bool | None)
        object.__setattr__(self, "min_prob", read_min_prob(self.min_prob))
        if self.features is not None:
            features = [self.features] if isinstance(self.features, str) else list(self.features)
            object.__setattr__(self, "features", features)
            if leaked := [name for name in self._parts().values() if name in features]:
                raise ValueError(
                    f"features has {leaked[0]!r}, which is no part of the context; pass only "
                    "columns that were known before the choice"
                )

    def _parts(self) -> dict[str, str]:
        """Return the arguments that name a column."""
        names = ["action", "reward", "prob", "available", "action_features"]
        return {name: value for name in names if isinstance(value := getattr(self, name), str)}

    def _is_in_memory(self) -> bool:
        from fastcb._input import streams

        return streams.in_memory(self.source) is not None

    def _batches(self, skip: int = 0) -> Iterator[Columns]:
        """Yield a frame whole, and any other source in pieces of one length."""
        from fastcb._input import streams

        if (frame := streams.in_memory(self.source)) is not None and len(frame):
            yield self._columns(frame[skip:], skip)
            return
        needed = None if self.features is None else [*self.features, *self._parts().values()]
        first = skip
        for frame in streams.stream(self.source, needed, PIECE_ROWS, skip):
            yield self._columns(frame, first)
            first += len(frame)
        if first == skip:
            raise ValueError(
                "source has no rows; pass a log that has some (an iterator is empty once it has "
                "been read: pass a function that returns a new one)"
            )

    def _progress_bar(self) -> AbstractContextManager[Callable[[int], None]]:
        from fastcb._input import streams

        return progress_bar(lambda: streams.count(self.source), "row", self.progress)

    def _columns(self, frame: "Frame", first: int) -> Columns:
        from fastcb._input import streams

        parts, present = self._parts(), frame.columns
        for argument, name in [*parts.items(), *(("features", f) for f in self.features or ())]:
            if name not in present:
                raise ValueError(
                    f"{argument} names {name!r}, which is no column of the log; pass one of "
                    f"{reprlib.repr(present)}{', or None' * (argument == 'prob')}"
                )
        features = self.features
        if features is None:
            features = [name for name in present if name not in parts.values()]
        candidates = None if self.action_features is None else [self.action_features]
        if isinstance(self.action_features, str):
            lists = frame[self.action_features].to_list()
            offsets = np.cumsum([0, *map(len, lists)])
            candidates = ([row for rows in lists for row in rows], offsets)  # type: ignore[assignment]
        available = None if self.available is None else frame[self.available].to_list()
        if available is not None:
            available = _offers(available, candidates)
        return Columns(
            streams.select(frame, features) if features else None,
            frame[self.action].to_numpy(),
            frame[self.reward].to_numpy(),
            None if self.prob is None else frame[self.prob].to_numpy(),
            available,
            candidates,
            first,
        )


def _offers(lists: list[Any], candidates: Any) -> Any:
    """Return a column of offers in the form that `available=` takes."""
    if isinstance(candidates, tuple):  # a ragged batch has one flat mask
        return np.concatenate(lists)
    # As sets, rows of two indices cannot be taken for flags.
    is_mask = len(lists[0]) and isinstance(lists[0][0], bool | np.bool_)
    return lists if is_mask else [set(offer) for offer in lists]


def read_min_prob(min_prob: float | None) -> float | None:
    if (floor := coerce("min_prob", min_prob, float | None)) is not None and not 0 < floor <= 1:
        raise ValueError(f"min_prob is {floor}; pass a probability above 0, or None")
    return floor  # type: ignore[no-any-return]


class Source:
    """The log of a call, which came as a `Log` or as a column for each argument."""

    def __init__(self, columns: Columns, min_prob: float | None = None) -> None:
        self.log = columns.X if isinstance(columns.X, Log) else None
        self.columns, self.min_prob = columns, read_min_prob(min_prob)
        given = [name for name in Columns._fields[1:-1] if getattr(columns, name) is not None]
        if self.log is None:
            if missing := [name for name in ("actions", "rewards") if name not in given]:
                raise TypeError(
                    f"{missing[0]} is missing; pass it, or if X holds the whole log, name its "
                    'columns with fastcb.Log(X, action="...", reward="...", prob="...")'
                )
        elif given:
            raise TypeError(
                f"{given[0]} was given beside a Log; name its column in the Log instead"
            )
        elif self.min_prob is None:
            self.min_prob = self.log.min_prob

    def batches(self) -> Iterator[Columns]:
        return iter([self.columns]) if self.log is None else self.log._batches()

    def count(self) -> int:
        if self.log is None:
            return count_rows("actions", self.columns.actions)
        from fastcb._input import streams

        return streams.count(self.log.source) or sum(len(part.actions) for part in self.batches())

    def progress_bar(self) -> AbstractContextManager[Callable[[int], None]]:
        return progress_bar(0, "row", False) if self.log is None else self.log._progress_bar()


@contextmanager
def counting_from(index: range | NDArray[np.intp]) -> Iterator[None]:
    """Make a learner's complaint about some rows name the row of the whole log."""

    def in_log(match: re.Match[str]) -> str:
        return f"{match[1]}{index[int(match[2])]}" if int(match[2]) < len(index) else match[0]

    try:
        yield
    except ValueError as error:
        pattern = r"(^row | in row |\b(?:X|actions|rewards|probs|weights)\[)(\d+)"
        raise ValueError(re.sub(pattern, in_log, str(error))) from None
