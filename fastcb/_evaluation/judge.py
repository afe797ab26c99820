"""One evaluation: it fits a reward model on the head of the log, and then only reads.

So the rows past the head can be judged in any order, in pieces of any size, and on any worker.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastcb._evaluation.calibration import Calibration
from fastcb._evaluation.containers import require_rows
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.log import PIECE_ROWS
from fastcb._evaluation.order import order_matters
from fastcb._evaluation.piece import LEAST_PROB, Floats, Piece, Reader
from fastcb._evaluation.reward_models import GivenPredictions, NoModel, RewardModel, reward_model
from fastcb._evaluation.tally import Tally
from fastcb._evaluation.targets import MatrixPolicy, Policy
from fastcb._evaluation.terms import Terms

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


class Judge:
    def __init__(
        self,
        policies: Sequence[Policy],
        reader: Reader,
        first: Piece,
        *,
        method: str,
        model: Any,
        interval: str,
        question: Question,
    ) -> None:
        self.policies, self.reader = list(policies), reader
        self.method, self.interval, self.question = method, interval, question
        self.model: RewardModel = reward_model(model, first) if "d" in method else NoModel()
        self.calibration = Calibration()
        self.has_probs = first.probs is not None
        self.is_robust, self.in_order = method == "dr", False

    def findings(self) -> Findings:
        return Findings(Tally(self.interval, self.question))

    def start(self, head: Piece, *, more: bool) -> Findings:
        """Judge the head, where each row is predicted by a model of the rows before it."""
        self.require_rows(len(head), more=more)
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
        self.require_rows(piece.index[-1] + 1, more=True)
        findings.note(piece)
        findings.tally.add(self._terms(piece, findings, in_head=False), piece.index[0])

    def estimate(self, findings: Findings) -> Estimate:
        tally, promised = findings.tally, self.reader.min_prob
        self.require_rows(tally.rows, more=False)
        floor = None
        if self.has_probs and (findings.is_uniform or promised is not None):
            # Weights stop growing at LEAST_PROB, so a floor below it would only overflow.
            floor = max(min(promised or 1, findings.least_prob), LEAST_PROB)
        direct = math.nan
        if self.method == "dm":
            given = isinstance(self.model, GivenPredictions)
            intercept, slope = (0, 1) if given else findings.calibration.line()
            direct = intercept * (len(self.policies) == 1) + slope * findings.predicted / tally.rows
        reward_range = self.reader.reward_range
        return tally.estimate(
            self.method, reward_range, floor, in_order=self.in_order, direct=direct
        )

    def require_rows(self, rows: int, *, more: bool) -> None:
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
        return Terms.of(rewards, weights, stakes, robust, self.question.against_logger)
