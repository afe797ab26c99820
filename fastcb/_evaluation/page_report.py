"""What a log of pages shows about a ranker."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fastcb._arguments import coerce
from fastcb._evaluation.answers import SHOWN, Answers, Section, Table, verdict_on
from fastcb._evaluation.estimate import FEW_ROWS, Estimate
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.pages import PageLog, judge_slots
from fastcb._input.log import Source
from fastcb._learners.ranker import Ranker
from fastcb._tables import printable


@dataclass(frozen=True, eq=False, repr=False)
class PageReport(Answers):
    """Print it, show it in a notebook, or take its tables.

    Attributes
    ----------
    value, gain_over_logger : Estimate
        The ranker's mean reward of a page, exploration included, and its gain over the logger.
    logged_mean : float
        The logger's mean reward on the pages that were judged.
    trained_rows : int
        How many pages a fresh copy learned before the rest were judged; 0 if the ranker was judged
        as it stands.
    least_prob : float
        The least probability on those pages.
    tables : dict
        The columns behind `to_frame`, as lists.
    """

    value: Estimate
    gain_over_logger: Estimate
    logged_mean: float
    trained_rows: int
    least_prob: float
    tables: dict[str, Table]

    def to_frame(
        self,
        table: Literal["slots", "actions"] = "slots",
        library: Literal["pandas", "polars"] = "pandas",
    ) -> Any:
        """Return a table as a dataframe.

        Parameters
        ----------
        table : {"slots", "actions"}, default "slots"
            "slots" has each slot's position weight, its logged mean, and the ranker's value in it.
            "actions" has the share of the ranker's and of the logged pages that hold each action.
            It is empty if each page had its own candidates.
        library : {"pandas", "polars"}, default "pandas"
            Whose dataframe to build.
        """
        return self._frame(
            self.tables[coerce("table", table, Literal["slots", "actions"])], library
        )

    def _sections(self) -> list[Section]:
        return [
            Section("What would the ranker earn on a page?", self._earnings()),
            Section("What does each slot earn?", *self._slots()),
            Section("Which actions get the traffic?", *self._traffic()),
            Section("Can this log judge the ranker?", self._support()),
        ]

    def _earnings(self) -> str:
        gain, rows = self.gain_over_logger, self.value.rows
        answer = verdict_on(gain, "It beats the logger.", "It is worse than the logger.")
        how = f"It was judged as it stands, on {rows:,} pages."
        if self.trained_rows:
            how = f"A fresh copy learned {self.trained_rows:,} pages, and played the next {rows:,}."
        return (
            f"{answer or 'This log cannot tell it from the logger.'} It earns "
            f"{self._span(self.value)} where the logger earned {self._number(self.logged_mean)}, a "
            f"gain of {self._span(gain)}. {how} "
            f"Brackets hold {100 * gain.confidence:.10g}% intervals."
        )

    def _slots(self) -> tuple[str, list[list[str]]]:
        cells = [["slot", "weight", "logger", "ranker"]]
        for slot, weight, *figures, _ in zip(*self.tables["slots"].values(), strict=True):
            logged, value, low, high = map(self._number, figures)
            cells.append([str(slot), f"{weight:.2f}", logged, f"{value} [{low}, {high}]"])
        return "A weight is what the ranker believes a slot is worth, beside the best one.", cells

    def _traffic(self) -> tuple[str, list[list[str]] | None]:
        if not (table := self.tables["actions"]):
            return "Each page has its own candidates, so there is no fixed action to count.", None
        rows = sorted(zip(*table.values(), strict=True), key=lambda row: -row[1])
        cells = [[printable(name), f"{ours:.1%}", f"{logged:.1%}"] for name, ours, logged in rows]
        more = f" These are the ranker's first {SHOWN} of {len(rows):,}." * (len(rows) > SHOWN)
        header = ["action", "ranker", "logger"]
        return f"The share of pages that hold each action.{more}", [header, *cells[:SHOWN]]

    def _support(self) -> str:
        size = self.value.effective_sample_size
        cure = " Log pages with a higher min_prob, or more of them." * (size < FEW_ROWS)
        return (
            f"{'Hardly' if cure else 'Yes'}. In its thinnest slot, about {size:,.0f} pages speak "
            f"for it. The least logged probability is {self.least_prob:.2g}.{cure}"
        )

    def _number(self, number: float, sign: str = "") -> str:
        scale = (self.value.high - self.value.low) / len(self.tables["slots"]["slot"]) or 1
        return f"{number:{sign}z,.{max(0, 1 - math.floor(math.log10(scale)))}f}"


def report_pages(ranker: Ranker, source: Source, question: Question) -> PageReport:
    log = PageLog(source, source.batches(), {"learner": ranker}, None)
    if not log.has_slot_rewards:
        raise ValueError("rewards has one value for a whole page; pass one for each slot")
    if not ranker.rounds or log.trained_on_it():
        ranker = log.train_on_first_half(ranker.clone())
    found = judge_slots(log, question, "dr", None, "betting")
    over_logger = question._replace(is_gain=True, against_logger=True)
    means, least_prob = [], 1.0
    for slot in range(log.slots):
        pieces = list(log.pieces(slot))
        means.append(float(np.concatenate([piece.own_rewards for piece in pieces]).mean()))
        least_prob = min(least_prob, *(float(piece.known_probs.min()) for piece in pieces))
    slots: Table = {
        "slot": list(range(log.slots)),
        "weight": ranker.position_weights.tolist(),
        "logged_mean": means,
    }
    for name in ("value", "low", "high", "effective_sample_size"):
        slots[name] = [getattr(estimate, name) for estimate in found.slots]
    return PageReport(
        value=found.page,
        gain_over_logger=judge_slots(log, over_logger, "dr", None, "betting").page,
        logged_mean=sum(means),
        trained_rows=log.start,
        least_prob=least_prob,
        tables={"slots": slots, "actions": _traffic(log, ranker)},
    )


def _traffic(log: PageLog, ranker: Ranker) -> Table:
    first = next(log.pieces(0))
    if first.candidates is not None and not first.candidates.is_shared:
        return {}
    counts = np.zeros((2, first.n_actions))
    for slot, (policy,) in enumerate(log.policies):
        for block in (block for piece in log.pieces(slot) for block in piece.blocks()):
            counts[0] += policy.probabilities(block).sum(axis=0)
            counts[1] += np.bincount(block.actions.astype(np.intp), minlength=first.n_actions)
    ours, logged = (counts / (log.rows - log.start)).tolist()
    names = list(ranker.actions or range(first.n_actions))
    return {"action": names, "learner_share": ours, "logged_share": logged}
