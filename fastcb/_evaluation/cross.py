"""Judging a learner on the log that it is to be trained on."""

import copy
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastcb._arguments import coerce, whole
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.judge import Judge
from fastcb._evaluation.order import require_order
from fastcb._evaluation.piece import Floats, Piece, Reader
from fastcb._evaluation.tally import read_confidence
from fastcb._evaluation.targets import action_names, read_baseline
from fastcb._input.contexts import ContextLike
from fastcb._input.log import Columns, Log, Source
from fastcb._input.rounds import ActionFeatures
from fastcb._learners.learner import Learner


def cross_evaluate(
    learner: Learner,
    X: Log | ContextLike,
    actions: ArrayLike | None = None,
    rewards: ArrayLike | None = None,
    probs: ArrayLike | None = None,
    *,
    folds: int = 5,
    baseline: Learner | ArrayLike | Literal["logger"] | None = None,
    model: Any = None,
    confidence: float = 0.95,
    min_prob: float | None = None,
    available: ArrayLike | None = None,
    action_features: ActionFeatures = None,
) -> Estimate:
    """Estimate what a learner would earn if it were trained on a log, from that log alone.

    The log is cut in time into `folds`. Each fold but the first is played by a fresh copy of the
    learner that was trained on all the folds before it, so no row judges a policy that has seen it.
    The result is the mean of those copies, which have had less data than one trained on the whole.
    The log is read twice, and a third time if its source cannot tell its length.

    Parameters
    ----------
    learner : Learner
        Only its arguments are used, and it is left as it is.
    X, actions, rewards, probs, baseline, model, confidence, min_prob, available, action_features
        As for `evaluate`, in the order of time.
    folds : int, default 5
        The number of parts.

    Returns
    -------
    Estimate
        Doubly robust, with the betting interval.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> problem = fastcb.problems.linear(n_actions=4, n_features=8)
    >>> actions = np.random.default_rng(1).integers(4, size=20_000)
    >>> log = problem.X, actions, problem.rewards[np.arange(20_000), actions], [0.25] * 20_000
    >>> gain = fastcb.cross_evaluate(fastcb.FastCB(4, 8), *log, baseline="logger")
    >>> gain.rows, gain.low > 0.3
    (16000, True)
    """
    coerce("learner", learner, Learner)
    is_gain = baseline is not None
    question = Question(read_confidence(confidence), is_gain, isinstance(baseline, str), True)
    source = Source(Columns(X, actions, rewards, probs, available, action_features), min_prob)
    reader = Reader.of(learner, source)
    policy = Folds(learner, source, reader, folds)
    columns = source.columns if source.log is None else next(source.batches())
    policies = [
        policy,
        *read_baseline(baseline, policy, columns, action_names(learner, baseline, columns)),
    ]
    judge = Judge(policies, reader, question, model=model)
    with source.progress_bar() as show:
        return judge.estimate(judge.read(reader.pieces(source, policy.starts[0]), show))


class Folds:
    """The policy that plays each fold by a learner of the folds before it."""

    def __init__(self, learner: Learner, source: Source, reader: Reader, folds: int) -> None:
        if not 2 <= (folds := whole("folds", folds)) <= (rows := source.count()):
            raise ValueError(f"folds is {folds}; pass at least 2, and no more than the log's rows")
        self.starts = [rows * fold // folds for fold in range(1, folds)]
        self.learners: list[Learner] = []
        self.learner, self.n_actions = learner, learner.n_actions
        student = learner.clone(seed=learner.seed or 0)
        with source.progress_bar() as show:
            self._train(student, source, reader, show)

    def _train(
        self, student: Learner, source: Source, reader: Reader, show: Callable[[int], None]
    ) -> None:
        for piece in reader.pieces(source):
            require_order(piece, "the folds are cut in time")
            while True:
                if not (wanted := self.starts[len(self.learners)] - piece.index[0]):
                    self.learners.append(copy.deepcopy(student))
                    if len(self.learners) == len(self.starts):
                        return
                    continue
                lesson = piece.take(slice(0, wanted))
                lesson.teach(student, lesson.own_rewards, lesson.known_probs, ordered=False)
                show(lesson.index[-1] + 1)
                if wanted >= len(piece):
                    break
                piece = piece.take(slice(wanted, None))

    def ask(self, piece: Piece, method: str) -> Floats:
        folds = np.searchsorted(self.starts, piece.index, side="right") - 1
        answers = np.empty((len(piece), piece.n_actions))
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            answers[rows] = piece.take(rows).ask(self.learners[fold], method)
        return answers

    def probabilities(self, piece: Piece) -> Floats:
        return self.ask(piece, "probabilities")
