"""Playing an active learner against known labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._arguments import coerce
from fastcb._input.contexts import ContextLike
from fastcb._progress import progress_bar
from fastcb.active._base import ActiveLearner, read_labels


@dataclass(frozen=True, eq=False)
class ActiveRun:
    """What happened to each example in `simulate`.

    Attributes
    ----------
    queried : ndarray of bool, shape (T,)
        Whether its label was asked for.
    probs : ndarray of shape (T,)
        The probability of that.
    """

    queried: NDArray[np.bool_]
    probs: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.queried)

    def __repr__(self) -> str:
        return f"<ActiveRun of {len(self):,} examples, {self.queried.sum():,} labels asked for>"


def simulate(
    learner: ActiveLearner, X: ContextLike, y: ArrayLike, *, progress: bool | None = None
) -> ActiveRun:
    """Show `learner` each example in turn, and only the labels that it asks for.

    The result equals that of a loop of ``query`` and ``update``, but the loop is native and
    releases the GIL. Bad input is refused before the first round. Ctrl-C stops between rounds,
    and ``learner.queries`` then tells how far it got.

    Parameters
    ----------
    learner : ActiveLearner
        It is trained in place.
    X : array_like of shape (T, n_features)
        The examples: an array, a sparse matrix or a dataframe.
    y : array_like of shape (T,)
        Their labels, 0 or 1.
    progress : bool, optional
        Whether a run of over a second shows a bar. By default it does in a terminal or notebook.

    Returns
    -------
    ActiveRun

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(10_000, 5))
    >>> run = fastcb.active.simulate(fastcb.active.ActiveCover(5, seed=0), X, X[:, 0] > 0)
    >>> bool(run.queried.mean() < 0.1)
    True
    """
    coerce("learner", learner, ActiveLearner)
    rounds = learner._read_many(X)
    labels = read_labels("y", y, rounds.n)
    with progress_bar(rounds.n, " examples", coerce("progress", progress, bool | None)) as report:
        return ActiveRun(*learner._train(rounds, "query_batch", labels, report))
