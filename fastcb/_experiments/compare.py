"""Many learners and seeds in one call."""

import math
import reprlib
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._arguments import coerce, real, whole
from fastcb._experiments.comparison import Comparison
from fastcb._experiments.continuous import ContinuousRun, RewardFunction
from fastcb._experiments.environment import is_environment, seeded_copy
from fastcb._experiments.simulate import simulate
from fastcb._experiments.sweep import sweep
from fastcb._input.contexts import ContextLike
from fastcb._input.rounds import ActionFeatures, Offer
from fastcb._input.terms import PerAction
from fastcb._learners.learner import Chooser
from fastcb._learners.players import Player, fresh_copy, is_player, plays_in_python
from fastcb.problems import Problem

Label = TypeVar("Label", bound=Hashable)
Entrant: TypeAlias = Player | Callable[[Any], Player]
Source: TypeAlias = Problem | Callable[[int], Problem]

# Enough jobs that no worker idles long while the last ones finish.
JOBS_PER_WORKER = 4


@dataclass(frozen=True)
class _Data:
    """What all jobs share: the rounds, and the keywords for `simulate`."""

    source: Source
    keywords: dict[str, Any]
    # For the last learner that this process met: a copy that knows the columns, and their numbers.
    encoded: dict[Hashable, tuple[Any, Any]] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Data, (self.source, self.keywords)


class _Outcome(NamedTuple):
    """One run. `earned` and `best` are the learner's and the comparator's totals at `rounds`."""

    rounds: NDArray[np.int64]
    earned: NDArray[np.float64]
    best: NDArray[np.float64] | None
    reward: float
    oracle_calls: int
    seconds: float
    slots: int
    has_budget: bool


def compare(
    learners: Mapping[Label, Entrant],
    X: ContextLike | Source,
    rewards: ArrayLike | RewardFunction | None = None,
    *,
    rounds: int | None = None,
    seeds: int | Iterable[int] = 10,
    n_jobs: int | None = None,
    available: Offer = None,
    action_features: ActionFeatures = None,
    values: PerAction = None,
    costs: PerAction = None,
    delay: ArrayLike = 0,
    batch: int = 1,
    confidence: float = 0.95,
    progress: bool | None = None,
) -> Comparison:
    """Play every learner once for each seed, and tabulate reward and regret.

    Each run trains a reseeded copy, so `learners` are left as they are, and a trained one starts
    from what it knows. The figures do not depend on `n_jobs` or on the backend.

    Parameters
    ----------
    learners : mapping
        From a label to a learner, or to a function that builds one from a `Problem`. Any object
        with ``choose`` and ``update`` will do; give it ``reseed(seed)`` if it draws at random.
    X : array_like of shape (T, n_features), Problem or callable
        The contexts; or a problem; or a function from a seed to a problem, such as
        `fastcb.problems.stochastic`, which all learners then play. Regret is that of
        `Run.regret`, with a problem's ``policies`` and ``means``. Or a Gymnasium environment, in
        which regret is to the learner that earned the most.
    rewards : array_like of shape (T, n_actions), optional
        The reward of every action in every round, where `X` is the contexts. For `Continuous`
        learners it is a function, as for `simulate`, and regret is that of `ContinuousRun`.
    seeds : int or iterable of int, default 10
        The seeds, or how many to take from 0 up.
    n_jobs : int, optional
        The number of threads; -1 is one for each core. By default there is one, unless
        ``joblib.parallel_config`` says otherwise. That also selects processes or a cluster.
    rounds, available, action_features, values, costs, delay, batch
        As for `simulate`.
    confidence : float, default 0.95
        The coverage of the intervals.
    progress : bool, optional
        Whether a call of over a second shows a bar. By default it does in a terminal or notebook.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import fastcb
    >>> policies = fastcb.problems.stochastic().policies
    >>> learners = {
    ...     "Exp4": fastcb.Exp4(5, 1, policies=policies),
    ...     "Explore-First": fastcb.ExploreFirst(5, 1, policies=policies, explore_rounds=10_000),
    ... }
    >>> result = fastcb.compare(learners, fastcb.problems.stochastic, seeds=4, n_jobs=2)
    >>> result["Exp4"].regret_high < result["Explore-First"].regret_low
    True
    """
    import joblib

    entrants = _read_learners(learners)
    source = _read_source(X, rewards)
    seeds = _read_seeds(seeds)
    if not 0 < (confidence := real("confidence", confidence)) < 1:
        raise ValueError(f"confidence is {confidence}; pass a number between 0 and 1, such as 0.95")
    if (n_jobs := coerce("n_jobs", n_jobs, int | None)) == 0:
        raise ValueError("n_jobs is 0; pass a number of workers, or -1 for one on each core")
    progress = coerce("progress", progress, bool | None)

    # Learners that share a job share its draw of the problem.
    drawn, group_size = callable(source), 1
    if drawn and (workers := joblib.effective_n_jobs(n_jobs)):
        groups = math.ceil(JOBS_PER_WORKER * workers / len(seeds)) if workers > 1 else 1
        group_size = math.ceil(len(entrants) / groups)
    # Jobs of equal length are neighbours, so the workers finish together.
    jobs = [
        (seed, first == 0 and (drawn or seed == seeds[0]), entrants[first:][:group_size])
        for first in range(0, len(entrants), group_size)
        for seed in seeds
    ]
    keywords = {
        "rounds": rounds,
        "available": available,
        "action_features": action_features,
        "values": values,
        "costs": costs,
        "delay": delay,
        "batch": batch,
    }
    played = sweep(_play_job, _Data(source, keywords), jobs, n_jobs, progress)
    runs: dict[Hashable, list[_Outcome]] = {label: [] for label in learners}
    for (*_, group), outcomes in zip(jobs, played, strict=True):
        for (label, _), outcome in zip(group, outcomes, strict=True):
            runs[label].append(outcome)
    return _tabulate(runs, seeds, confidence)


def _read_learners(learners: Mapping[Label, Entrant]) -> list[tuple[Label, Entrant]]:
    if not isinstance(learners, Mapping):
        raise TypeError(f"learners is {reprlib.repr(learners)}; pass a dict from label to learner")
    if not learners:
        raise ValueError("learners is empty; pass a dict from label to learner")
    for label, entrant in learners.items():
        if isinstance(entrant, type) or not (is_player(entrant) or callable(entrant)):
            raise TypeError(
                f"learners[{label!r}] is {reprlib.repr(entrant)}; pass a learner, or a function "
                "that builds one from a Problem"
            )
    return list(learners.items())


def _read_source(X: ContextLike | Source, rewards: Any) -> Source:
    if isinstance(X, Problem) or callable(X) or is_environment(X):
        if rewards is not None:
            raise ValueError("rewards was given, but X is a problem, with its own; leave it out")
        return X
    if rewards is None:
        raise TypeError("rewards is missing; pass one for each round and action, or a Problem as X")
    return Problem(X, rewards)


def _read_seeds(seeds: int | Iterable[int]) -> tuple[int, ...]:
    listed = np.iterable(seeds) and not isinstance(seeds, str | bytes)
    given: Any = seeds if listed else range(whole("seeds", seeds))
    values = tuple(whole("seed", seed) for seed in given)
    if not values or min(values) < 0 or len(set(values)) < len(values):
        raise ValueError(
            f"seeds is {reprlib.repr(seeds)}; pass a count of at least 1, or distinct whole "
            "numbers that are not negative"
        )
    return values


def _play_job(
    data: _Data,
    seed: int,
    finds_best: bool,
    entrants: list[tuple[Hashable, Entrant]],
) -> list[_Outcome]:
    """Play some learners on one seed. One run on each problem also finds its comparator."""
    problem: Any = data.source(seed) if callable(data.source) else data.source
    if not (isinstance(problem, Problem) or is_environment(problem)):
        raise TypeError(f"X({seed}) is {reprlib.repr(problem)}; return a fastcb.problems.Problem")
    outcomes: list[_Outcome] = []
    for label, entrant in entrants:
        try:
            learner = entrant(problem) if callable(entrant) and not is_player(entrant) else entrant
            name = f"learners[{label!r}]" + "(problem)" * (learner is not entrant)
            native = not plays_in_python(learner, name)
            played = seeded_copy(problem, seed) if is_environment(problem) else problem
            if native and learner is entrant and played is data.source:
                learner, played = _encoded(data, label, learner, problem)
            learner = fresh_copy(learner, seed)
            if native:
                learner._set("_keeps_marks", False)
            outcomes.append(_play(learner, played, data.keywords, finds_best and not outcomes))
        except Exception as error:
            error.add_note(f"while comparing {label!r} on seed {seed}")
            raise
    return outcomes


def _encoded(data: _Data, label: Hashable, learner: Any, problem: Problem) -> tuple[Any, Problem]:
    """Return a learner and a problem that play alike, with raw rows read once for all seeds."""
    if not isinstance(learner, Chooser) or learner._schema is None:
        return learner, problem
    if (known := data.encoded.get(label)) is None:
        known, twin = (learner, problem), fresh_copy(learner, 0)
        rows = twin._read_rows("X", problem.X, many=True, like=problem.rewards)
        if rows.encoder and rows.n:
            offer = data.keywords["available"], data.keywords["action_features"]
            matrix = twin._admit(twin._read_rounds(rows, *offer)).rows.matrix()
            known = twin, replace(problem, X=matrix)
        data.encoded.clear()
        data.encoded[label] = known
    return known


def _play(learner: Any, problem: Any, keywords: dict[str, Any], finds_best: bool) -> _Outcome:
    if is_environment(problem):
        problem, finds_best = Problem(problem, None), False  # type: ignore[arg-type]
    calls_before, start = getattr(learner, "oracle_calls", 0), time.thread_time()
    run = simulate(learner, problem.X, problem.rewards, progress=False, **keywords)
    seconds, calls = time.thread_time() - start, getattr(learner, "oracle_calls", 0) - calls_before
    if not len(run):
        raise ValueError("X has no rows; pass at least one round")

    # Dense enough for a curve on linear or logarithmic axes.
    points = np.r_[np.linspace(0, len(run), 201)[1:], np.geomspace(1, len(run), 100)]
    rounds = np.unique(points.round().clip(1).astype(np.int64))
    regret = None
    if finds_best and isinstance(run, ContinuousRun):
        regret = run.regret()
    elif finds_best:
        # All learners share one comparator, so the actions that this one has retired stay open.
        regret = replace(run, _retired=()).regret(problem.policies, means=problem.means)
    paid = run._earned(problem.means)
    earned = np.add.reduceat(paid, np.r_[0, rounds[:-1]], dtype=float).cumsum()
    best = None if regret is None else regret[rounds - 1] + earned
    slots = math.prod(run.actions.shape[1:])
    has_budget = getattr(learner, "budget", None) is not None
    return _Outcome(
        rounds, earned, best, float(run._earned().mean()), calls, seconds, slots, has_budget
    )


def _tabulate(
    runs: dict[Hashable, list[_Outcome]], seeds: tuple[int, ...], confidence: float
) -> Comparison:
    first = next(iter(runs.values()))
    if len(lengths := {int(run.rounds[-1]) for run in first}) > 1:
        raise ValueError(
            f"X drew problems of {min(lengths)} to {max(lengths)} rounds; return the same number "
            "for every seed"
        )

    if len(slots := {run.slots for each in runs.values() for run in each}) > 1:
        raise ValueError(
            f"learners fill {min(slots)} to {max(slots)} slots; pass ones that all fill as many"
        )

    if len({run.has_budget for each in runs.values() for run in each}) > 1:
        raise ValueError(
            "only some learners have a budget, so they seek different things; give one to all, or "
            "to none"
        )

    def by_label(name: str) -> dict[Hashable, NDArray[Any]]:
        return {label: np.array([getattr(run, name) for run in runs[label]]) for label in runs}

    best = np.array([run.best for run in first if run.best is not None])
    totals = by_label("earned")
    if not len(best):  # an environment tells nothing of the actions that were not played
        best = max(totals.values(), key=lambda earned: earned[:, -1].sum())
    regrets = {label: best - earned for label, earned in totals.items()}
    figures = map(by_label, ["reward", "oracle_calls", "seconds"])
    return Comparison(seeds, confidence, first[0].rounds, regrets, *figures)
