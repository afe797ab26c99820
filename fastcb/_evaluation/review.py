"""The pass over a log that gathers a `Report`."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcb._arguments import coerce
from fastcb._evaluation.actions import SingleActions
from fastcb._evaluation.answers import Table
from fastcb._evaluation.cross import Folds
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.judge import Judge
from fastcb._evaluation.page_report import PageReport, report_pages
from fastcb._evaluation.piece import Floats, Piece, Reader
from fastcb._evaluation.precision import Precision
from fastcb._evaluation.reliability import Reliability
from fastcb._evaluation.report import Report
from fastcb._evaluation.tally import Tally, read_confidence
from fastcb._evaluation.targets import LearnerPolicy
from fastcb._evaluation.terms import Terms
from fastcb._input.contexts import ContextLike
from fastcb._input.log import Columns, Log, Source
from fastcb._input.rounds import ActionFeatures
from fastcb._learners.learner import Learner
from fastcb._learners.over_model import ModelLearner
from fastcb._learners.ranker import Ranker

_FOLDS = 5
_SAMPLED, _EXPLAINED = 10_000, 100  # rows that set the groups of scores, and that rank the columns


def report(
    learner: Learner | Ranker,
    X: Log | ContextLike,
    actions: ArrayLike | None = None,
    rewards: ArrayLike | None = None,
    probs: ArrayLike | None = None,
    *,
    difference: float | None = None,
    confidence: float = 0.95,
    min_prob: float | None = None,
    available: ArrayLike | None = None,
    action_features: ActionFeatures = None,
) -> Report | PageReport:
    """Say what a log shows about a learner, and what it cannot show.

    A learner that is untrained, or was trained on this log, is judged as by `cross_evaluate`. Any
    other is judged as it stands. The cost is that of `evaluate` for each action.

    Parameters
    ----------
    learner : Learner or Ranker
        It is left as it is. A ranker that cannot be judged as it stands is cloned, trained on the
        first half of the pages and judged on the second.
    X, actions, rewards, probs, confidence, min_prob, available, action_features
        As for `evaluate`.
    difference : float, optional
        The error in a mean reward that you could live with, for which the next log is planned. By
        default a tenth of the logged mean, or of the deviation if rewards may have either sign.

    Returns
    -------
    Report, or for a ranker PageReport

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> problem = fastcb.problems.linear(n_actions=4, n_features=8)
    >>> actions = np.random.default_rng(1).integers(4, size=20_000)
    >>> log = problem.X, actions, problem.rewards[np.arange(20_000), actions], [0.25] * 20_000
    >>> fastcb.report(fastcb.FastCB(4, 8), *log).gain_over_best_action.low > 0
    True
    """
    if not isinstance(learner, Ranker):
        coerce("learner", learner, Learner)
    question = Question(read_confidence(confidence))
    difference = coerce("difference", difference, float | None)
    if difference is not None and not 0 < difference < math.inf:
        raise ValueError(f"difference is {difference}; pass a reward above 0, or None")
    source = Source(Columns(X, actions, rewards, probs, available, action_features), min_prob)
    if isinstance(learner, Ranker):
        if difference is not None:
            raise ValueError("difference was given, but no log of pages is planned; leave it out")
        return report_pages(learner, source, question)
    reader = Reader.of(learner, source)
    pieces = reader.pieces(source)
    first = next(pieces)
    policy: Folds | LearnerPolicy = LearnerPolicy("learner", learner)
    if not learner.rounds or first.was_seen_by(learner):
        policy, question = Folds(learner, source, reader, _FOLDS), question._replace(is_random=True)
        learner = learner if learner.rounds else policy.learners[-1]
        pieces = reader.pieces(source, policy.starts[0])
        first = next(pieces)
    review, judge = _Review(learner, policy, first, question), Judge([policy], reader, question)
    judge.watcher = review.add
    with source.progress_bar() as show:
        findings = judge.read(itertools.chain([first], pieces), show)

    facts = reader.reward_range, judge.floor(findings)
    best, gain = None, None
    if review.single is not None and review.single.always_offered.any():
        best, gain = review.single.gain_over_the_best(*facts)
    mean, deviation = review.mean_and_deviation()
    if difference is None:
        either_sign = reader.reward_range[0] < 0 < reader.reward_range[1]
        difference = (deviation if either_sign else abs(mean)) / 10
    width = reader.reward_range[1] - reader.reward_range[0]
    precision = Precision(deviation, width, question.alpha)
    floor = facts[1] if facts[1] and findings.tally.bears_out(facts[1]) else None
    return Report(
        value=judge.estimate(findings),
        gain_over_logger=review.over_logger.estimate("dr", *facts),
        gain_over_best_action=gain,
        best_action=None if best is None else review.names[best],
        logged_mean=mean,
        folds=_FOLDS if isinstance(policy, Folds) else None,
        n_actions=first.n_actions,
        least_prob=findings.least_prob,
        floor=floor,
        resolution=precision.error(floor * findings.tally.rows) if floor else width,
        difference=difference,
        plays_needed=precision.plays(difference) if deviation else math.inf,
        tables={
            "actions": review.actions(*facts),
            "calibration": review.calibration(),
            "columns": review.columns(),
        },
    )


class _Review:
    def __init__(
        self, learner: Learner, policy: Folds | LearnerPolicy, first: Piece, question: Question
    ) -> None:
        self.learner, self.policy, self.question = learner, policy, question
        self.sample = first.shuffled(_SAMPLED)
        self.over_logger = Tally("betting", question._replace(is_gain=True, against_logger=True))
        self.moments = np.zeros(3)  # of the rewards
        self.names = list(learner.actions or range(first.n_actions))
        # Where each row brings its own candidates, a place in the list is no action.
        fixed = first.candidates is None or first.candidates.is_shared
        self.single = SingleActions(first.n_actions, question) if fixed else None
        self.reliability = None
        if isinstance(learner, ModelLearner):
            self.reliability = Reliability(np.nan_to_num(self._scores(self.sample), neginf=0))

    def add(self, block: Piece, policy: Floats, predicted: Floats, terms: Terms) -> None:
        self.over_logger.add(terms.over_logger(), 0)
        self.moments += np.array([len(block), terms.rewards.sum(), terms.rewards @ terms.rewards])
        if self.single is not None:
            self.single.add(block, policy, predicted, terms)
        if self.reliability is not None:
            self.reliability.add(self._scores(block), terms.rewards)

    def _scores(self, block: Piece) -> Floats:
        return block.to_unit(block.at_actions(self.policy.ask(block, "scores")))

    def mean_and_deviation(self) -> tuple[float, float]:
        (low, high), (_, mean, square) = self.sample.reward_range, self.moments / self.moments[0]
        return float(low + (high - low) * mean), (high - low) * math.sqrt(max(0, square - mean**2))

    def actions(self, *facts: Any) -> Table:
        if self.single is None:
            return {}
        rows, estimates = self.single.rows, self.single.estimates(*facts)
        table: Table = {
            "action": self.names,
            "learner_share": (self.single.traffic / rows.sum()).tolist(),
            "logged_share": (rows / rows.sum()).tolist(),
            "rows": rows.astype(int).tolist(),
        }
        for name in ("effective_sample_size", "value", "low", "high"):
            table[name] = [getattr(estimates.get(a), name, math.nan) for a in range(len(rows))]
        return table

    def calibration(self) -> Table:
        if self.reliability is None:
            return {}
        return self.reliability.table(self.question.alpha, self.sample.reward_range)

    def columns(self) -> Table:
        rows = self.sample.take(slice(0, _EXPLAINED))
        if rows.X is None or not isinstance(self.learner, ModelLearner):
            return {}
        X, candidates = rows.contexts(self.learner), rows.candidates and rows.candidates.first()
        found = self.learner.explain(X, typical=X, action_features=candidates)
        shares = found.shares[..., np.isfinite(found.typical)]
        on_choice = np.abs(shares - shares.mean(axis=2, keepdims=True)).mean(axis=(0, 2))
        order = np.argsort(-on_choice, kind="stable")
        return {
            "column": [found.columns[j] for j in order],
            "on_choice": on_choice[order].tolist(),
            "effect": np.abs(shares).mean(axis=(0, 2))[order].tolist(),
        }
