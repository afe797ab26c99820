"""The active learners against Vowpal Wabbit's. Both covers have twelve rivals."""

from collections.abc import Iterator

from numpy.typing import NDArray

from benchmarks.peers import _vw_active
from benchmarks.peers._race import Race, fastest
from benchmarks.workloads.drawn import problem
from fastcb import active, models

WIDTHS = [8, 32, 128]
EXAMPLES = 30_000
FROM_PYTHON = 10_000
COVER = "--active_cover"
CONTESTS = [
    ("`ActiveCover`, diagonal", active.ActiveCover, models.Logistic(), COVER),
    ("`ActiveCover`", active.ActiveCover, None, COVER),
    ("`IWAL`, diagonal", active.IWAL, models.Logistic(), "--active --simulation"),
]


def simulate_seconds(learner: active.ActiveLearner, X: NDArray, y: NDArray) -> float:
    return fastest(lambda: active.simulate(learner.clone(), X, y)) / len(X)


def loop_seconds(learner: active.ActiveLearner, X: NDArray, y: NDArray) -> float:
    stream = list(zip(X, y.tolist(), strict=True))

    def play() -> None:
        fresh = learner.clone()
        for x, label in stream:
            ask, prob = fresh.query(x)
            if ask:
                fresh.update(x, label, prob)

    return fastest(play, 3) / len(X)


def races() -> Iterator[Race]:
    for width in WIDTHS:
        played = problem((width, 2), EXAMPLES)
        X, y, case = played.X, played.rewards.argmax(axis=1), f"{width} features"
        text = _vw_active.lines(X, y)
        theirs = {
            flags: _vw_active.native_seconds(flags, text) for flags in {c[3] for c in CONTESTS}
        }
        for name, rule, model, flags in CONTESTS:
            ours = simulate_seconds(rule(width, model=model, seed=0), X, y)
            yield Race(name, case, ours, f"VW `{flags}`", theirs[flags])
        learner = active.ActiveCover(width, model=models.Logistic(), seed=0)
        yield Race(
            "`ActiveCover`, diagonal, from Python",
            case,
            loop_seconds(learner, X[:FROM_PYTHON], y[:FROM_PYTHON]),
            f"VW `{COVER}` from Python",
            _vw_active.loop_seconds(COVER, text[:FROM_PYTHON]),
        )
