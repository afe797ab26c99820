"""Test error against labels asked for."""

import reprlib
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._arguments import coerce, whole
from fastcb._input.contexts import ContextLike
from fastcb._input.rounds import Rounds
from fastcb.active._base import ActiveLearner, read_labels
from fastcb.active._simulate import simulate

PASSIVE = "passive"
FIRST_CHECKPOINT = 10


class LabelCurve(NamedTuple):
    """One learner at each checkpoint: the examples seen, the labels asked for, the test error."""

    examples: NDArray[np.int64]
    labels: NDArray[np.int64]
    errors: NDArray[np.float64]


def label_curves(
    learners: Mapping[str, ActiveLearner],
    X: ContextLike,
    y: ArrayLike,
    X_test: ContextLike,
    y_test: ArrayLike,
    *,
    checkpoints: int = 30,
) -> dict[str, LabelCurve]:
    """Play a clone of each learner on the stream, and test it along the way.

    Parameters
    ----------
    learners : mapping of str to ActiveLearner
        They are left alone.
    X, y : array_like of shapes (T, n_features) and (T,)
        The stream and its labels, 0 or 1.
    X_test, y_test : array_like
        The same, to test on.
    checkpoints : int, default 30
        The most tests of a learner. They are evenly spaced in the logarithm of the examples seen.

    Returns
    -------
    dict of str to LabelCurve
        With a last entry "passive": the first learner's model, given every label.
        `fastcb.plot.labels` draws it.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(4000, 5))
    >>> y = X[:, 0] > 0
    >>> learners = {"IWAL": fastcb.active.IWAL(5, seed=0)}
    >>> curves = fastcb.active.label_curves(learners, X[:3000], y[:3000], X[3000:], y[3000:])
    >>> list(curves), int(curves["passive"].labels[-1])
    (['IWAL', 'passive'], 3000)
    """
    clones = _clones(learners)
    curves = {}
    for name, clone in clones.items():
        stream = clone._admit(_read(clone, "X", X))
        test, matrix = _read(clone, "X_test", X_test), stream.rows.matrix()
        labels, truth = read_labels("y", y, stream.n), read_labels("y_test", y_test, test.n)
        ends = _checkpoints(whole("checkpoints", checkpoints), stream.n)
        asked, errors = [], []
        for start, end in pairwise([0, *ends]):
            if name == PASSIVE:
                clone.update_batch(
                    matrix[start:end], labels[start:end], np.ones(end - start), ordered=True
                )
            else:
                simulate(clone, matrix[start:end], labels[start:end], progress=False)
            asked.append(clone.rounds)
            errors.append(np.mean(clone._ask(test, "predict") != truth))
        curves[name] = LabelCurve(ends, np.array(asked), np.array(errors))
    return curves


def _read(learner: ActiveLearner, name: str, X: ContextLike) -> Rounds:
    rounds = learner._read_many(X, name)
    if not rounds.n:
        raise ValueError(f"{name} has no rows; pass at least one")
    try:
        learner._ask(rounds, "predict")  # names a bad row by its place in the whole
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    return rounds


def _clones(learners: Mapping[str, ActiveLearner]) -> dict[str, ActiveLearner]:
    if not isinstance(learners, Mapping) or not learners:
        raise TypeError(f"learners is {reprlib.repr(learners)}; pass a dict of label to learner")
    if PASSIVE in learners:
        raise ValueError(f"learners has the label {PASSIVE!r}, which is taken; use another")
    clones = {
        name: coerce(f"learners[{name!r}]", learner, ActiveLearner).clone()
        for name, learner in learners.items()
    }
    return clones | {PASSIVE: next(iter(clones.values())).clone()}


def _checkpoints(count: int, total: int) -> NDArray[np.int64]:
    if count < 1:
        raise ValueError(f"checkpoints is {count}; pass at least 1")
    falling = np.geomspace(total, min(FIRST_CHECKPOINT, total), min(count, total))
    return np.unique(falling.round().astype(np.int64))
