"""`Continuous` against Vowpal Wabbit's CATS, each in its own compiled loop."""

from collections.abc import Iterator

import fastcb
from benchmarks.peers._cats import RegressionFile
from benchmarks.peers._race import Race, fastest
from benchmarks.workloads.numbers import closeness, linear_targets

ROUNDS = 20_000


def race(n_features: int) -> Race:
    X, y = linear_targets(ROUNDS, n_features)
    learner, reward = fastcb.Continuous(0, 1, n_features, reward_range=(-1, 0)), closeness(y)
    ours = fastest(lambda: fastcb.simulate(learner.clone(), X, reward))
    theirs = fastest(RegressionFile(X, y).loss, 3) - fastest(RegressionFile(X[:1], y[:1]).loss, 3)
    return Race("`Continuous`", f"{n_features} features", ours / ROUNDS, "VW CATS", theirs / ROUNDS)


def races() -> Iterator[Race]:
    return map(race, [8, 32, 128])
