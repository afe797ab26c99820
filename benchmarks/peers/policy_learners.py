"""ILTCB and Explore-First against Vowpal Wabbit, and Exp4 against a vectorised numpy loop."""

from collections.abc import Iterator

import numpy as np

import fastcb
from benchmarks.peers._race import Race, fastest, simulate_seconds
from benchmarks.peers._vw import native_seconds
from benchmarks.workloads.drawn import ROUNDS, SHAPES, problem


def numpy_exp4(columns: np.ndarray, played: fastcb.problems.Problem) -> None:
    """The default Exp4 in whole-array operations, on a table stored a context at a time."""
    n_actions, n_policies = played.n_actions, columns.shape[1]
    totals, weights = np.zeros(n_policies), np.empty(n_policies)
    draws = np.random.default_rng(0).random(len(played.X))
    rates = np.sqrt(np.log(n_policies) / (n_actions * np.arange(1, len(draws) + 1)))
    for t, context in enumerate(played.X[:, 0].astype(int).tolist()):
        np.subtract(totals, totals.max(), out=weights)
        np.exp(np.multiply(weights, rates[t], out=weights), out=weights)
        mass = np.bincount(columns[context], weights, n_actions)
        cumulative = mass.cumsum()
        action = cumulative.searchsorted(draws[t] * cumulative[-1], "right")
        if loss := 1 - played.rewards[t, action]:
            totals -= (columns[context] == action) * (loss * cumulative[-1] / mass[action])


def exp4_race(n_policies: int, rounds: int) -> Race:
    played = fastcb.problems.reference(rounds=rounds, n_policies=n_policies)
    ours = simulate_seconds(fastcb.Exp4(5, 1, policies=played.policies, seed=0), played)
    columns = np.ascontiguousarray(played.policies.table.T, np.intp)
    theirs = fastest(lambda: numpy_exp4(columns, played), 3) / rounds
    return Race("`Exp4`", f"{n_policies:,} policies", ours, "numpy loop", theirs)


def races() -> Iterator[Race]:
    for name, arguments, flags in [
        ("ILTCB", {}, "--cover 4"),
        ("ExploreFirst", {}, "--first 1000"),
        ("ExploreFirst", {"horizon": ROUNDS}, "--first 1000"),
    ]:
        label = f"`{name}(horizon=T)`" if arguments else f"`{name}`"
        for shape in SHAPES:
            learner = getattr(fastcb, name)(shape[1], shape[0], seed=0, **arguments)
            ours = simulate_seconds(learner, problem(shape))
            yield Race(label, str(shape), ours, f"VW `{flags}`", native_seconds(flags, shape))
    yield exp4_race(1000, 20_000)
    yield exp4_race(100_000, 5000)
