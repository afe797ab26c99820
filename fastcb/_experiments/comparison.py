"""The result of `compare`: every run's figures, and a table of their means."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcb._arguments import coerce
from fastcb._tables import as_html, as_text, printable


def mean_interval(samples: NDArray[np.float64], confidence: float) -> NDArray[np.float64]:
    """Stack the mean along the first axis and the ends of its Student interval."""
    from scipy.special import stdtrit

    count, mean = len(samples), samples.mean(axis=0)
    half = np.nan
    if count > 1:
        error = samples.std(axis=0, ddof=1) / math.sqrt(count)
        half = stdtrit(count - 1, (1 + confidence) / 2) * error
    return np.stack([mean, mean - half, mean + half])


class Summary(NamedTuple):
    """One learner's row: means over the seeds, and their confidence intervals."""

    learner: Hashable
    reward: float
    reward_low: float
    reward_high: float
    regret: float
    regret_low: float
    regret_high: float
    oracle_calls: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` measured. It prints as a table, and ``result[label]`` is one of its rows.

    A row has the fields ``learner``, ``reward``, ``regret`` and ``oracle_calls``, and the ends of
    the intervals as ``reward_low``, ``reward_high``, ``regret_low`` and ``regret_high``. These
    are Student intervals for the mean over seeds; one seed gives NaN.

    Attributes
    ----------
    seeds : tuple of int
        The seeds, in the order of the arrays below.
    confidence : float
        The intervals' coverage.
    rounds : ndarray of shape (n_points,)
        The rounds after which regret was recorded: at most 300, from 1 to T.
    regrets : dict of ndarray of shape (n_seeds, n_points)
        For each label, the cumulative regret.
    rewards, oracle_calls, seconds : dict of ndarray of shape (n_seeds,)
        For each label, a run's mean reward, its oracle calls and its thread's processor time.
        Time alone varies between calls, so the table leaves it out.
    """

    seeds: tuple[int, ...]
    confidence: float
    rounds: NDArray[np.int64]
    regrets: dict[Hashable, NDArray[np.float64]]
    rewards: dict[Hashable, NDArray[np.float64]]
    oracle_calls: dict[Hashable, NDArray[np.int64]]
    seconds: dict[Hashable, NDArray[np.float64]]

    def __getitem__(self, label: Hashable) -> Summary:
        if label not in self.rewards:
            raise KeyError(f"no learner is labelled {label!r}; pass one of {list(self.rewards)}")
        reward = mean_interval(self.rewards[label], self.confidence).tolist()
        regret = mean_interval(self.regrets[label][:, -1], self.confidence).tolist()
        return Summary._make([label, *reward, *regret, float(self.oracle_calls[label].mean())])

    def __iter__(self) -> Iterator[Summary]:
        return (self[label] for label in self.rewards)

    def to_frame(
        self, library: Literal["pandas", "polars"] = "pandas", *, per_seed: bool = False
    ) -> Any:
        """Return the table as a dataframe.

        Parameters
        ----------
        library : {"pandas", "polars"}, default "pandas"
            Whose dataframe to build.
        per_seed : bool, default False
            Give each run a row, with its ``learner``, ``seed``, ``reward``, ``regret`` and
            ``oracle_calls``.
        """
        import narwhals.stable.v2 as nw

        library = coerce("library", library, Literal["pandas", "polars"])
        columns: dict[str, Any]
        if coerce("per_seed", per_seed, bool):
            columns = {
                "learner": [label for label in self.rewards for _ in self.seeds],
                "seed": np.tile(self.seeds, len(self.rewards)),
                "reward": np.concatenate([*self.rewards.values()]),
                "regret": np.concatenate([curves[:, -1] for curves in self.regrets.values()]),
                "oracle_calls": np.concatenate([*self.oracle_calls.values()]),
            }
        else:
            columns = dict(zip(Summary._fields, map(list, zip(*self, strict=True)), strict=True))
        if len(set(map(type, self.rewards))) > 1:  # a column has one type
            columns["learner"] = list(map(str, columns["learner"]))
        return nw.from_dict(columns, backend=library).to_native()

    def __repr__(self) -> str:
        return f"{as_text(self._cells())}\n{self._caption()}"

    def _repr_html_(self) -> str:
        return as_html(self._cells(), self._caption())

    def _caption(self) -> str:
        if len(self.seeds) == 1:
            return f"{self.rounds[-1]:,} rounds, 1 seed"
        return (
            f"{self.rounds[-1]:,} rounds, mean of {len(self.seeds):,} seeds "
            f"[{self.confidence * 100:g}% interval]"
        )

    def _cells(self) -> list[list[str]]:
        rows = list(self)
        columns = [
            ["learner", *(printable(row.learner) for row in rows)],
            *_figures("reward", np.array([row[1:4] for row in rows])),
            *_figures("regret", np.array([row[4:7] for row in rows])),
        ]
        if any(row.oracle_calls for row in rows):
            columns.append(["oracle calls", *(f"{row.oracle_calls:,.0f}" for row in rows)])
        return list(map(list, zip(*columns, strict=True)))


def _figures(title: str, intervals: NDArray[np.float64]) -> Iterator[list[str]]:
    """Yield a column of means, the largest to four digits, then one of intervals if any exist."""
    largest = np.abs(intervals[:, 0]).max() or 1
    form = f"z,.{max(0, 3 - math.floor(math.log10(largest)))}f"
    yield [title, *(f"{mean:{form}}" for mean in intervals[:, 0])]
    if not np.isnan(intervals).any():
        yield ["", *(f"[{low:{form}}, {high:{form}}]" for low, high in intervals[:, 1:])]
