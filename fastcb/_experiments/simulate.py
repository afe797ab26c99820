"""Playing a learner against a known matrix of rewards."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._arguments import coerce
from fastcb._experiments import environment, loop
from fastcb._experiments.continuous import RewardFunction, play_numbers
from fastcb._input.arrays import first_where, numeric, one_per_row
from fastcb._input.contexts import ContextLike, Rows
from fastcb._input.pages import at_pages, best_pages, read_page_table
from fastcb._input.rounds import ActionFeatures, Offer, Rounds
from fastcb._input.terms import PerAction, Terms
from fastcb._learners import marks
from fastcb._learners.continuous import Continuous
from fastcb._learners.learner import Learner
from fastcb._learners.players import Player, plays_in_python
from fastcb._learners.ranker import Ranker
from fastcb._progress import progress_bar
from fastcb.policies import PolicyClass


@dataclass(frozen=True, eq=False)
class Run:
    """What happened in each round of `simulate`.

    For `regret`, a run refers to the contexts and rewards that it was given, and copies neither.

    Attributes
    ----------
    actions, probs, rewards : ndarray of shape (T,)
        The action played, by name if it has one, the probability with which it was drawn, and
        its reward. For a `Ranker` the shape is (T, slots), and regret is to the best page.
    """

    actions: NDArray[Any]
    probs: NDArray[np.float64]
    rewards: NDArray[np.float64]
    _indices: NDArray[np.int64] = field(repr=False)
    _rounds: Rounds = field(repr=False)
    _table: NDArray[Any] = field(repr=False)
    _retired: tuple[int, ...] = field(repr=False)

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        noun = "worth" if self._rounds.terms else "reward"
        mean = f", mean {noun} {self._earned().mean():.4g}" if len(self) else ""
        return f"<Run of {len(self):,} rounds{mean}>"

    def regret(
        self, policies: PolicyClass | None = None, *, means: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Return the cumulative regret after each round, in the rewards' own units.

        Parameters
        ----------
        policies : PolicyClass, optional
            Measure against the policy that the class's oracle finds best over the whole run;
            `PolicyClass` says how it plays when some actions are not on offer.
            By default, measure against each round's best action on offer.
        means : array_like of shape (T, n_actions), optional
            The expected rewards. Both sides then use them, which gives the pseudo-regret.

        Returns
        -------
        ndarray of shape (T,)
        """
        rounds, table = self._rounds.without(self._retired), self._table
        if means is not None:
            table = _finite(rounds.table("means", means))
        table = rounds.terms.worth(table)
        if coerce("policies", policies, PolicyClass | None) is None or policies is None:
            best = rounds.best(table)
        elif rounds.candidates is None:
            rows = rounds.rows.narrowed()
            shape = _core.Shape(rounds.n_actions, rows.width)
            best = policies._best_rewards(shape, rounds._replace(rows=rows, terms=Terms()), table)
        else:
            raise ValueError(
                "policies was given, but the run had action_features=, which a policy does not "
                "heed; call regret() without it"
            )
        return np.cumsum(np.subtract(best, table.take(rounds.cells(self._indices)), dtype=float))

    def _earned(self, means: ArrayLike | None = None) -> NDArray[Any]:
        """Return each round's worth, or else its expected one."""
        if means is None and not self._rounds.terms:
            return self.rewards
        table = self._table if means is None else self._rounds.table("means", means)
        return self._rounds.terms.worth(table).take(self._rounds.cells(self._indices))


class PageRun(Run):
    """The run of a ranker. A slot that was not seen earned nothing."""

    def regret(
        self, policies: PolicyClass | None = None, *, means: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        if policies is not None:
            raise ValueError("policies was given, but a policy fills no page; leave it out")
        rounds, table = self._rounds.without(self._retired), self._read(means)
        best = best_pages(rounds, np.nan_to_num(table), self.actions.shape[1])
        return np.cumsum(best - self._earned(means))

    def _read(self, means: ArrayLike | None) -> NDArray[Any]:
        rounds, table = self._rounds, self._table
        if means is not None:
            table = _finite(read_page_table(rounds, self.actions.shape[1], "means", means))
        return rounds.terms.worth(np.nan_to_num(table)) if rounds.terms else table

    def _earned(self, means: ArrayLike | None = None) -> NDArray[Any]:
        paid = at_pages(self._rounds, self._read(means), self._indices)
        return np.asarray(np.nansum(paid, axis=1, dtype=float))


def _finite(means: NDArray[Any]) -> NDArray[Any]:
    if (faulty := ~np.isfinite(means)).any():
        raise ValueError(f"{first_where('means', means, faulty)}; pass finite rewards")
    return means


class EnvironmentRun(Run):
    """A run in an environment, which has no table of rewards."""

    def regret(
        self, policies: PolicyClass | None = None, *, means: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        raise ValueError(
            "an environment does not tell what the other actions would have paid; look at the "
            "run's rewards, or compare learners"
        )


def simulate(
    learner: Learner | Ranker | Continuous | Player,
    X: ContextLike,
    rewards: ArrayLike | RewardFunction | None = None,
    *,
    rounds: int | None = None,
    available: Offer = None,
    action_features: ActionFeatures = None,
    values: PerAction = None,
    costs: PerAction = None,
    delay: ArrayLike = 0,
    batch: int = 1,
    progress: bool | None = None,
) -> Any:
    """Play and train `learner` on each context in turn, showing it only its own action's reward.

    The result equals that of a loop of ``choose`` and ``update``, but the loop is native and
    releases the GIL. Bad input is refused before the first round. Ctrl-C stops between rounds,
    and ``learner.rounds`` then tells how far it got.

    Parameters
    ----------
    learner : Learner or Ranker
        It is trained in place. Any object with ``choose`` and ``update`` will do. That, or a
        subclass that overrides either, is played by a loop in Python.
    X : array_like of shape (T, n_features)
        The contexts: an array, a sparse matrix, a dataframe or a list of dicts; None for none.
        Or a Gymnasium environment with discrete actions, whose every step is a round.
    rewards : array_like of shape (T, n_actions)
        The reward of every action in every round, within the learner's ``reward_range``. For
        actions with names, a dataframe's columns are matched to them. For a `Ranker` the shape may
        be (T, slots, n_actions), and NaN marks a slot that goes unseen. For `Continuous`, pass a
        function ``reward(t, action)``, which numba may have compiled; the run then ends at the
        first reward that is out of range.
    rounds : int, optional
        For an environment: how many steps to take, in place of `rewards`.
    available : array_like, optional
        The actions on offer: one mask or list of actions for all rounds, or one for each.
    action_features : array_like, optional
        The candidates, as for `Learner.choose_batch`. With a ragged ``(rows, offsets)``,
        ``rewards`` and ``available`` are flat, with a value for each row.
    values, costs : array_like, optional
        As for `Learner.choose_batch`. The run's rewards stay plain, and its regret is in what the
        learner seeks: ``values * reward - costs``, or under a budget ``values * reward``.
    delay : int or array_like of shape (T,), default 0
        How many more rounds are played before a reward comes in: the same for all, or one number
        for each round, so that rewards overtake one another.
    batch : int, default 1
        After every `batch` rounds, the learner is taught the rewards that have come in. It is
        taught the rest when the run ends.
    progress : bool, optional
        Whether a run of over a second shows a bar. By default it does in a terminal or notebook.

    Returns
    -------
    Run or ContinuousRun

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(5000, 3))
    >>> rewards = fastcb.problems.from_labels(X.argmax(axis=1))
    >>> run = fastcb.simulate(fastcb.ExploreFirst(3, 3, seed=0), X, rewards)
    >>> bool(run.rewards.mean() > 0.8)
    True
    """

    @contextmanager
    def schedule(count: int) -> Iterator[tuple[Any, Any]]:
        late = _arrivals(count, delay, coerce("batch", batch, int))
        with progress_bar(count, " rounds", coerce("progress", progress, bool | None)) as report:
            yield late, report

    in_python = plays_in_python(learner)
    if isinstance(learner, Continuous):
        offer = {"available": available, "action_features": action_features}
        learner._refuse_offer(rounds=rounds, values=values, costs=costs, **offer)
        return play_numbers(learner, X, rewards, schedule)
    if callable(rewards):
        raise TypeError("rewards is a function, which only Continuous takes; pass a matrix")
    if (in_python or environment.is_environment(X)) and not (values is None and costs is None):
        raise ValueError(
            "values or costs was given, but these rounds run in Python; call choose with them in "
            "a loop of your own"
        )
    if environment.is_environment(X):
        unused = {"rewards": rewards, "available": available, "action_features": action_features}
        return _simulate_environment(learner, X, rounds, unused, schedule)
    if rounds is not None:
        raise ValueError("rounds was given, but X is no environment; pass only the rows to play")
    if rewards is None:
        raise TypeError("rewards is missing; pass one for each round and action")
    if in_python:
        return _simulate_in_python(learner, X, rewards, available, action_features, schedule)
    return _simulate_natively(
        learner, X, rewards, available, action_features, schedule, values, costs
    )


def _simulate_natively(
    learner: Any,
    X: ContextLike,
    rewards: Any,
    available: Offer,
    action_features: ActionFeatures,
    schedule: loop.Schedule,
    *terms: PerAction,
) -> Run:
    rows = learner._read_rows("X", X, many=True, like=rewards)
    rounds = learner._read_rounds(rows, available, action_features).with_terms(*terms)
    if isinstance(learner, Ranker):
        table = read_page_table(rounds, learner.slots, "rewards", rewards)
    else:
        table = rounds.table("rewards", rewards)
    with schedule(rounds.n) as (late, report):
        played, probs, earned = learner._train(rounds, "simulate", table, late, report)
    marks.remember(learner, X, played, earned, rows)
    retired = tuple(learner._native.retired_actions())
    kind = PageRun if isinstance(learner, Ranker) else Run
    rounds = rounds._replace(terms=rounds.terms.sought_by(learner))
    return kind(rounds.named(played), probs, earned, played, rounds, table, retired)


def _simulate_in_python(
    learner: Any,
    X: ContextLike,
    rewards: Any,
    available: Offer,
    action_features: ActionFeatures,
    schedule: loop.Schedule,
) -> Run:
    rounds, table = loop.read_table(learner, X, rewards, available, action_features)
    each = loop.table_rounds(X, action_features, rounds, table)
    played, probs, earned = loop.play(learner, each, rounds.n, schedule)
    retired: tuple[int, ...] = ()
    if isinstance(learner, Learner):
        marks.remember(learner, X, played, earned)
        retired = tuple(learner._native.retired_actions())
    return Run(rounds.named(played), probs, earned, played, rounds, table, retired)


def _simulate_environment(
    learner: Any, env: Any, rounds: int | None, unused: dict[str, Any], schedule: loop.Schedule
) -> Run:
    count = environment.check_environment(learner, env, rounds, **unused)
    each = environment.environment_rounds(learner, env)
    played, probs, earned = loop.play(learner, each, count, schedule)
    names = learner._actions if isinstance(learner, Learner) else None
    actions = played if names is None else names.named(played)
    nothing = np.empty((count, 0))  # of the contexts and of the other actions' rewards
    blank = Rounds(Rows(nothing, False), 0)
    return EnvironmentRun(actions, probs, earned, played, blank, nothing, ())


def _arrivals(n: int, delay: ArrayLike, batch: int) -> tuple[NDArray[np.int64], ...] | None:
    """Return the rounds in the order of their updates, and the rounds played before each update."""
    if batch < 1:
        raise ValueError(f"batch is {batch}; pass a whole number of rounds, at least 1")
    delays = numeric("delay", delay)
    delays = one_per_row("delay", delays, n) if delays.ndim else delays
    if (faulty := ~((delays >= 0) & (delays == np.floor(delays)))).any():
        raise ValueError(f"{first_where('delay', delays, faulty)}; pass whole rounds, at least 0")
    if batch == 1 and not delays.any():
        return None
    # Nothing waits longer than the run, and capping it keeps the sums from overflowing.
    batch = min(batch, n + 1)
    arrived = np.arange(1, n + 1) + np.minimum(delays, n, dtype=float).astype(np.int64)
    order = np.argsort(arrived, kind="stable")
    return order, -(-arrived[order] // batch) * batch
