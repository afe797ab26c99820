"""Playing a learner against a known matrix of rewards."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._arguments import coerce
from fastcb._arrays import available_mask, first_where, reward_matrix
from fastcb._contexts import ContextLike, Rows
from fastcb._learner import Learner
from fastcb._progress import progress_bar
from fastcb.policies import PolicyClass


@dataclass(frozen=True, eq=False)
class Run:
    """What happened in each round of `simulate`.

    For `regret`, a run refers to the contexts and rewards that it was given, and copies neither.

    Attributes
    ----------
    actions, probs, rewards : ndarray of shape (T,)
        The action played, the probability with which it was drawn, and its reward.
    """

    actions: NDArray[np.int64]
    probs: NDArray[np.float64]
    rewards: NDArray[np.float64]
    _rows: Rows = field(repr=False)
    _table: NDArray[Any] = field(repr=False)
    _mask: NDArray[np.bool_] | None = field(repr=False)

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        mean = f", mean reward {self.rewards.mean():.4g}" if len(self) else ""
        return f"<Run of {len(self):,} rounds{mean}>"

    def regret(
        self, policies: PolicyClass | None = None, *, means: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Return the cumulative regret after each round, in the rewards' own units.

        Parameters
        ----------
        policies : PolicyClass, optional
            Measure against the policy that the class's oracle finds best over the whole run.
            By default, measure against each round's best action on offer.
        means : array_like of shape (T, n_actions), optional
            The expected rewards. Both sides then use them, which gives the pseudo-regret.

        Returns
        -------
        ndarray of shape (T,)
        """
        table = self._table
        if means is not None:
            table = reward_matrix("means", means, *table.shape)
            if (faulty := ~np.isfinite(table)).any():
                raise ValueError(f"{first_where('means', table, faulty)}; pass finite rewards")
        if coerce("policies", policies, PolicyClass | None) is None or policies is None:
            best = table.max(1, where=True if self._mask is None else self._mask, initial=-np.inf)
        elif self._mask is None:
            shape = _core.Shape(table.shape[1], self._rows.columns or self._rows.values.shape[1])
            best = policies._best_rewards(shape, self._rows, table)
        else:
            raise ValueError(
                "policies was given, but the run had available=, which a policy does not heed; "
                "call regret() without it"
            )
        return np.cumsum(np.subtract(best, table[np.arange(len(self)), self.actions], dtype=float))


def simulate(
    learner: Learner,
    X: ContextLike,
    rewards: ArrayLike,
    *,
    available: ArrayLike | None = None,
    progress: bool | None = None,
) -> Run:
    """Play and train `learner` on each context in turn, showing it only its own action's reward.

    The result equals that of a loop of ``choose`` and ``update``, but the loop is native and
    releases the GIL. Bad input is refused before the first round. Ctrl-C stops between rounds,
    and ``learner.rounds`` then tells how far it got.

    Parameters
    ----------
    learner : Learner
        It is trained in place.
    X : array_like of shape (T, n_features)
        The contexts: an array, a sparse matrix or a dataframe.
    rewards : array_like of shape (T, n_actions)
        The reward of every action in every round, within the learner's ``reward_range``.
    available : array_like, optional
        The actions on offer: one mask or list of indices for all rounds, or one for each.
    progress : bool, optional
        Whether a run of over a second shows a bar. By default it does in a terminal or notebook.

    Returns
    -------
    Run

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(5000, 3))
    >>> rewards = fastcb.problems.from_labels(X.argmax(axis=1))
    >>> run = fastcb.simulate(fastcb.ExploreFirst(3, 3, seed=0), X, rewards)
    >>> bool(run.rewards.mean() > 0.8)
    True
    """
    coerce("learner", learner, Learner)
    rows = learner._read_rows("X", X, many=True)
    rounds = rows.view().rows
    mask = None if available is None else available_mask(available, learner.n_actions, rounds)
    table = reward_matrix("rewards", rewards, rounds, learner.n_actions)
    with progress_bar(rounds, " rounds", coerce("progress", progress, bool | None)) as report:
        played = learner._train(
            rows, learner._native.simulate, learner._view(rows, mask), table, report
        )
    actions, probs, earned = played
    return Run(actions, probs, earned, rows, table, mask)
