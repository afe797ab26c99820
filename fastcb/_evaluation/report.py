"""What `fastcb.report` found, as figures, frames, text and a notebook's page."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

from fastcb._arguments import coerce
from fastcb._evaluation.answers import SHOWN, Answers, Section, Table, verdict_on
from fastcb._evaluation.estimate import FEW_ROWS, Estimate
from fastcb._tables import printable

TableName = Literal["actions", "calibration", "columns"]

_STARVED = 0.1  # of an even share


@dataclass(frozen=True, eq=False, repr=False)
class Report(Answers):
    """Print it, show it in a notebook, take its tables, or draw it with `fastcb.plot.report`.

    Attributes
    ----------
    value, gain_over_logger : Estimate
        The learner's mean reward, exploration included, and its gain over the logger.
    gain_over_best_action : Estimate or None
        Its gain over always playing the best action. The interval allows for not knowing which that
        is. It is None unless some action was on offer in every row.
    best_action
        The single action that looks best.
    logged_mean : float
        The logger's mean reward on the rows that were judged.
    folds : int or None
        The number of folds, if the learner was judged as by `cross_evaluate`.
    n_actions : int
        The number of actions, or the most candidates.
    least_prob : float
        The least probability in the log.
    floor : float or None
        A probability below which the logger put no action, if one is known.
    resolution : float
        About how far from its estimate the interval reaches for the hardest policy to judge.
    difference, plays_needed : float
        To judge any policy to within `difference`, a log's rows times its ``min_prob`` should be at
        least `plays_needed`.
    tables : dict
        The columns behind `to_frame`, as lists.
    """

    value: Estimate
    gain_over_logger: Estimate
    gain_over_best_action: Estimate | None
    best_action: Hashable
    logged_mean: float
    folds: int | None
    n_actions: int
    least_prob: float
    floor: float | None
    resolution: float
    difference: float
    plays_needed: float
    tables: dict[str, Table]

    def to_frame(
        self, table: TableName = "actions", library: Literal["pandas", "polars"] = "pandas"
    ) -> Any:
        """Return a table as a dataframe. It is empty if the learner or the log cannot fill it.

        Parameters
        ----------
        table : {"actions", "calibration", "columns"}, default "actions"
            "actions" has each action's share of the learner's and of the logged traffic, and the
            value of always playing it, with an interval. "calibration" has the mean score and
            reward in groups of rows. "columns" has how far each column moves an action's score on
            average (``effect``), and how far it moves it from the other actions' (``on_choice``).
        library : {"pandas", "polars"}, default "pandas"
            Whose dataframe to build.
        """
        return self._frame(self.tables[coerce("table", table, TableName)], library)

    def _sections(self) -> list[Section]:
        return [
            Section("What would the learner earn?", self._earnings()),
            Section("Does personalising beat the best single action?", self._personalising()),
            Section("Which actions get the traffic?", *self._traffic()),
            Section("Are the scores calibrated?", *self._calibration()),
            Section("Which columns matter?", *self._columns()),
            Section("Can this log judge another policy?", f"{self._support()} {self._plan()}"),
        ]

    def _earnings(self) -> str:
        gain, rows = self.gain_over_logger, self.value.rows
        verdict = verdict_on(gain, "It beats the logger.", "It is worse than the logger.")
        how = f"It was judged as it stands, on {rows:,} rows."
        if self.folds:
            how = (
                f"Fresh copies played the last {rows:,} rows, in {self.folds - 1} parts, each "
                "trained on the rows before its part."
            )
        return (
            f"{verdict or 'This log cannot tell it from the logger.'} It earns "
            f"{self._span(self.value)} where the logger earned {self._number(self.logged_mean)}, a "
            f"gain of {self._span(gain)}. {how} "
            f"Brackets hold {100 * gain.confidence:.10g}% intervals."
        )

    def _personalising(self) -> str:
        if (gain := self.gain_over_best_action) is None:
            return "No action was on offer in every row, so there is none to compare with."
        name = printable(self.best_action)
        doubt = (
            ""
            if self._leader_is_clear()
            else ", but that may be luck, which counts against the gain"
        )
        return (
            f"{verdict_on(gain, 'Yes.', 'No.') or 'This log cannot tell.'} The gain over the best "
            f"single action is {self._span(gain)}. Action {name} looks best{doubt}."
        )

    def _leader_is_clear(self) -> bool:
        table = self.tables["actions"]
        best = table["action"].index(self.best_action)
        return not any(table["low"][best] <= h for a, h in enumerate(table["high"]) if a != best)

    def _traffic(self) -> tuple[str, list[list[str]] | None]:
        if not (table := self.tables["actions"]):
            return "Each row has its own candidates, so there is no fixed action to count.", None
        order = sorted(range(self.n_actions), key=lambda a: -table["learner_share"][a])
        sentences = []
        for who, column in [("learner", "learner_share"), ("logger", "logged_share")]:
            shares = zip(table["action"], table[column], strict=True)
            starved = [name for name, share in shares if share < _STARVED / self.n_actions]
            sentences.append(f"The {who} starves {_listed(starved, 'action')}.")
        sentences.append("A starved action gets under a tenth of an even share.")
        cells = [["action", "learner", "logger", "rows", "if always played"]]
        for a in order[:SHOWN]:
            shares = (f"{table[name][a]:.1%}" for name in ("learner_share", "logged_share"))  # type: ignore[assignment]
            value, low, high = (self._number(table[name][a]) for name in ("value", "low", "high"))
            span = "not always on offer" if value == "nan" else f"{value} [{low}, {high}]"
            cells.append([printable(table["action"][a]), *shares, f"{table['rows'][a]:,}", span])  # type: ignore[list-item]
        if self.n_actions > SHOWN:
            sentences.append(f"These are the learner's first {SHOWN} of {self.n_actions:,}.")
        return " ".join(sentences), cells

    def _calibration(self) -> tuple[str, list[list[str]] | None]:
        if not (table := self.tables["calibration"]):
            return "This learner has no scores.", None
        groups = list(zip(*table.values(), strict=True))
        misses = [max(low - score, score - high) for _, score, _, low, high in groups]
        verdict = "No" if max(misses, default=0) > self.difference else "Nearly"
        answer = (
            f"{verdict}. In {sum(miss > 0 for miss in misses)} of {len(groups)} groups of rows, "
            "the mean score of the action played lies outside the interval for its mean reward, "
            f"by up to {max(misses, default=0):.2g}."
        )
        if all(miss <= 0 for miss in misses):
            answer = (
                "As far as this log can tell. In every group of rows, the mean score of the action "
                "played lies within the interval for its mean reward."
            )
        cells = [["score", "rows", "reward"]]
        for rows, *figures in groups:
            score, reward, low, high = map(self._number, figures)
            cells.append([score, f"{rows:,}", f"{reward} [{low}, {high}]"])
        return answer, cells

    def _columns(self) -> tuple[str, list[list[str]] | None]:
        if not (table := self.tables["columns"]):
            return "This learner has no scores that depend on a column.", None
        cells = [["column", "on the choice", "on the scores"]]
        for name, *figures in list(zip(*table.values(), strict=True))[:SHOWN]:
            cells.append([printable(name), *(f"{figure:.2g}" for figure in figures)])
        proven = self.gain_over_best_action is None or self.gain_over_best_action.low > 0
        return (
            "How far each moves an action's score on average: away from the other actions', and in "
            "all. This is what the learner believes"
            f"{'.' if proven else ', and the log does not show that it pays.'}"
        ), cells

    def _support(self) -> str:
        sizes = self.tables["actions"].get("effective_sample_size", [])
        thin = sum(size < FEW_ROWS for size in sizes)
        count = f" Fewer than {FEW_ROWS} rows speak for {thin:,} of the {len(sizes):,} actions."
        if self.floor is None:
            return (
                "Only one that mostly agrees with the logger, which kept no known floor: the least "
                f"probability is {self.least_prob:.2g}.{count * bool(thin)}"
            )
        verdict = "Yes" if self.resolution <= self.difference else "Only roughly"
        return (
            f"{'No' if self.resolution > 10 * self.difference else verdict}. Every action had a "
            f"probability of at least {self.floor:.3g}, which pins a policy's mean reward down to "
            f"within about {self._number(self.resolution)}.{count * bool(thin)}"
        )

    def _plan(self) -> str:
        if math.isinf(self.plays_needed):
            return "Every reward is the same, so no next log can be planned from this one."
        goal = f"To judge any policy to within {self._number(self.difference)},"
        if (floor := self.plays_needed / self.value.rows) * self.n_actions <= 1:
            return f"{goal} a log of this length needs min_prob={_rounded_up(floor):.2g}."
        return (
            f"{goal} no min_prob is enough at this length: even uniform play needs about "
            f"{_rounded_up(self.plays_needed * self.n_actions):,.0f} rows."
        )

    def _number(self, number: float, sign: str = "") -> str:
        scale = min(self.value.high - self.value.low, 10 * self.difference) or 1
        return f"{number:{sign}z,.{max(0, 1 - math.floor(math.log10(scale)))}f}"


def _listed(names: list[Any], noun: str) -> str:
    if not names:
        return f"no {noun}"
    more = f" and {len(names) - 5:,} more" * (len(names) > 5)
    return f"{noun}{'s' * (len(names) > 1)} {', '.join(map(printable, names[:5]))}{more}"


def _rounded_up(number: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(number)) - 1)
    return math.ceil(number / unit) * unit
