"""One evaluation: it fits a reward model on the head of the log, and then only reads.

So the rows past the head can be judged in any order, in pieces of any size, and on any worker.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from fastcb._arguments import coerce
from fastcb._evaluation.calibration import Calibration
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.order import order_matters
from fastcb._evaluation.piece import LEAST_PROB, Floats, Piece, Reader
from fastcb._evaluation.reward_models import GivenPredictions, NoModel, RewardModel, reward_model
from fastcb._evaluation.tally import Tally
from fastcb._evaluation.targets import LearnerPolicy, MatrixPolicy, Policy
from fastcb._evaluation.terms import Reach, Terms
from fastcb._input.containers import require_rows
from fastcb._input.log import PIECE_ROWS

Method = Literal["ips", "snips", "dm", "dr"]
IntervalKind = Literal["betting", "asymptotic", "likelihood", "sequence"]

HEAD_ROWS = PIECE_ROWS  # so that the first piece of a stream holds the head


class Findings:
    """All that some rows contribute to the result."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.is_uniform, self.least_prob = True, 1.0
        self.predicted = 0.0  # the direct method's sum, before it is calibrated
        self.calibration = Calibration()  # for that sum

    def note(self, piece: Piece) -> None:
        self.is_uniform &= piece.is_uniform
        if piece.probs is not None:
            self.least_prob = min(self.least_prob, float(piece.probs.min()))

    def merge(self, later: "Findings") -> None:
        self.tally.merge(later.tally)
        self.is_uniform &= later.is_uniform
        self.least_prob = min(self.least_prob, later.least_prob)
        self.predicted += later.predicted
        self.calibration.sums += later.calibration.sums


# Is shown some rows, their stakes, their predicted rewards and their terms.
Watcher = Callable[[Piece, Floats, Floats, Terms], None]


class Judge:
    def __init__(
        self,
        policies: Sequence[Policy],
        reader: Reader,
        question: Question,
        method: str = "dr",
        model: Any = None,
        interval: str = "betting",
    ) -> None:
        self.policies, self.reader, self.question = list(policies), reader, question
        self.method = coerce("method", method, Method)
        self.interval = coerce("interval", interval, IntervalKind)
        if model is not None and method in ("ips", "snips"):
            raise ValueError(f"model was given, but method={method!r} uses none; pass method='dr'")
        self.wanted_model = model
        self.model: RewardModel = NoModel()
        self.calibration = Calibration()
        self.watcher: Watcher | None = None
        self.is_robust, self.in_order, self.has_probs = method == "dr", False, False
        self.origin = 0  # the first row that is judged

    def findings(self) -> Findings:
        return Findings(Tally(self.interval, self.question))

    def read(self, pieces: Iterator[Piece], show: Callable[[int], None]) -> Findings:
        """Judge a log from its first piece on. `show` is told how far that has come."""
        first = next(pieces)
        self.origin, self.has_probs = first.index[0], first.probs is not None
        for policy in self.policies:
            if isinstance(policy, LearnerPolicy) and first.was_seen_by(policy.learner):
                raise ValueError(
                    f"{policy.name} was trained on rows of this log, which would flatter it; pass "
                    "other rows (split_log cuts a log in two), or call cross_evaluate, which "
                    "trains on some rows and judges on the next, in turn"
                )
        if self.method in ("dr", "dm"):
            like = next((policy.learner for policy in self.policies if policy.learner), None)
            self.model = reward_model(self.wanted_model, first, like, self.reader.names)
        findings = self._start(first.take(slice(0, HEAD_ROWS)), more=len(first) >= HEAD_ROWS)
        rest = [first.take(slice(HEAD_ROWS, None))] if len(first) > HEAD_ROWS else []
        for piece in itertools.chain(rest, pieces):
            for block in piece.blocks():
                self.add(block, findings)
                show(block.index[-1] + 1)
        return findings

    def _start(self, head: Piece, *, more: bool) -> Findings:
        """Judge the head, where each row is predicted by a model of the rows before it."""
        self._require_rows(self.origin + len(head), more=True)
        findings = self.findings()
        findings.note(head)
        # Given a floor, these intervals use doubly robust scores whatever makes the estimate.
        if self.interval in ("betting", "asymptotic") and self.has_probs:
            self.is_robust |= head.is_uniform or self.reader.min_prob is not None
        fits = self.is_robust or self.method == "dm"
        rows = head.shuffled() if fits and not order_matters(head) else head
        # A long log that is sorted by reward has only one of them in its head.
        self.in_order = rows is head and head.rewards.min() < head.rewards.max()
        parts, known = [], 0
        for block in rows.blocks(growing=fits):
            self.model.learn(rows, known)
            parts.append(self._terms(block, findings, in_head=True))
            known += len(block)
        places = slice(None) if rows is head else np.argsort(rows.index)
        findings.tally.add(Terms.join(parts, places), 0)
        if more or self.method == "dm":
            self.model.learn(rows, known)
        if self.method == "dm":
            for block in head.blocks():
                findings.predicted += np.vdot(self._stakes(block)[0], self.model.predict(block))
        return findings

    def add(self, piece: Piece, findings: Findings) -> None:
        """Judge rows past the head."""
        self._require_rows(piece.index[-1] + 1, more=True)
        findings.note(piece)
        terms = self._terms(piece, findings, in_head=False)
        findings.tally.add(terms, piece.index[0] - self.origin)

    def floor(self, findings: Findings) -> float | None:
        """Return a probability below which the logger put no action on offer, if one is known."""
        if not self.has_probs or not (findings.is_uniform or self.reader.min_prob):
            return None
        # Weights stop growing at LEAST_PROB, so a floor below it would only overflow.
        return max(min(self.reader.min_prob or 1, findings.least_prob), LEAST_PROB)

    def estimate(self, findings: Findings) -> Estimate:
        tally, floor = findings.tally, self.floor(findings)
        self._require_rows(self.origin + tally.rows, more=False)
        direct = math.nan
        if self.method == "dm":
            given = isinstance(self.model, GivenPredictions)
            intercept, slope = (0, 1) if given else findings.calibration.line()
            direct = intercept * (len(self.policies) == 1) + slope * findings.predicted / tally.rows
        reward_range = self.reader.reward_range
        return tally.estimate(
            self.method, reward_range, floor, in_order=self.in_order, direct=direct
        )

    def _require_rows(self, rows: int, *, more: bool) -> None:
        """Check the length of each matrix that should cover the log, which may have `more` rows."""
        for given in [*self.policies, self.model]:
            if isinstance(given, MatrixPolicy | GivenPredictions):
                found = len(given.matrix)
                require_rows(given.name, min(found, rows) if more else found, rows)

    def _stakes(self, block: Piece) -> tuple[Floats, list[Floats]]:
        """Return the target's probabilities less the baseline's, and each one's weights."""
        each = [policy.probabilities(block) for policy in self.policies]
        return each[0] - each[1] if len(each) == 2 else each[0], list(map(block.weights, each))

    def _terms(self, block: Piece, findings: Findings, *, in_head: bool) -> Terms:
        (stakes, weights), rewards = self._stakes(block), block.unit_rewards
        robust = None
        if self.is_robust or self.method == "dm":
            predicted = raw = self.model.predict(block)
        if self.is_robust:
            net = weights[0] - weights[1] if len(weights) == 2 else weights[0]
            if not isinstance(self.model, GivenPredictions):
                predicted = self.calibration.apply(raw)
                if in_head:
                    self.calibration.learn(block.at_actions(raw), rewards, net)
            robust = np.einsum("nk,nk->n", stakes, predicted)
            robust += net * (rewards - block.at_actions(predicted))
        if self.method == "dm":
            findings.calibration.learn(block.at_actions(raw), rewards, block.at_actions(stakes))
            findings.predicted += 0 if in_head else np.vdot(stakes, raw)
        if len(weights) == 2:
            agreement = 1 - np.abs(stakes) @ np.full(block.n_actions, 0.5)
            return Terms.of_pair(rewards, weights, agreement, robust, Reach.of(stakes))
        terms = Terms.of_policy(rewards, weights[0], robust, Reach.of(stakes))
        if self.watcher is not None:
            self.watcher(block, stakes, predicted, terms)
        return terms.over_logger() if self.question.against_logger else terms
