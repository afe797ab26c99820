"""A log in a Dask dataframe, for calls that work on its partitions where they lie."""

import sys
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastcb._input.log import Columns, Log

_FAN_IN = 16


class Partitions:
    """Partition i has the rows from ``starts[i]`` to ``starts[i + 1]``."""

    def __init__(self, log: Log) -> None:
        import dask

        needed = [*(log.features or ()), *log._parts().values()]
        source = log.source
        if log.features is not None:
            source = source[[name for name in source.columns if name in needed]]
        self.log = replace(log, source=[])  # the names alone travel
        self.parts = source.to_delayed()
        # Counted from these very partitions, since Dask may cut a query on fewer columns otherwise.
        lengths = dask.compute(*map(dask.delayed(len), self.parts))
        self.starts = np.cumsum([0, *lengths]).tolist()

    @classmethod
    def of(cls, log: Log | None) -> "Partitions | None":
        """Return None unless the log is a Dask dataframe."""
        dataframes = sys.modules.get("dask.dataframe")
        if log is None or dataframes is None or not isinstance(log.source, dataframes.DataFrame):
            return None
        return cls(log)

    def fetch(self, rows: range) -> Columns:
        """Bring some rows to the caller, as one piece."""
        import dask

        pieces = [
            dask.delayed(_take)(part, own.start - start, own.stop - start, own.step)
            for part, start, stop in zip(self.parts, self.starts, self.starts[1:], strict=False)
            if (own := within(rows, start, stop))
        ]
        return next(replace(self.log, source=dask.compute(*pieces))._batches())


def within(rows: range, start: int, stop: int) -> range:
    return rows[bisect_left(rows, start) : bisect_left(rows, stop)]


def reduced(join: Callable[..., Any], shared: Any, results: list[Any]) -> tuple[Any, ...]:
    """Compute delayed results, joined on the workers by ``join(shared, *some)``, to one or none."""
    import dask

    while len(results) > 1:
        groups = [results[i : i + _FAN_IN] for i in range(0, len(results), _FAN_IN)]
        results = [dask.delayed(join)(shared, *group) for group in groups]
    return tuple(dask.compute(*results))


def _take(part: Any, start: int, stop: int, step: int) -> Any:
    return part.iloc[start:stop:step]
