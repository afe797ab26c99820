"""Print the active learners' test errors on a folder of data sets, beside passive learning's.

Each NAME.npz holds `X` and `y`. Those with two classes and over 3,000 rows are used: the first
three quarters are the stream, and the rest the test. Means over sets are geometric, with 0.002
added to each error, since some reach zero.
"""

import argparse
import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.workloads.files import read_set, sets_in
from fastcb import active, models

LEARNERS = {
    "ActiveCover": active.ActiveCover,
    "Uncertainty": active.Uncertainty,
    "IWAL": active.IWAL,
    "ActiveCover, diagonal": partial(active.ActiveCover, model=models.Logistic()),
    "ActiveCover, kernel": partial(active.ActiveCover, model=models.Kernel()),
    "ActiveCover, self-labelled": partial(active.ActiveCover, self_label_weight=1),
}
BUDGETS = (0.02, 0.1, 0.3)
# The share of positives, the features and the noise.
RARE_CLASSES = [(0.0003, 5, 0.1), (0.001, 10, 0.2), (0.002, 40, 0.05), (0.005, 20, 0.6)]
VW_RULES = ("--active_cover", "--active --simulation")
VW_SETTINGS = [
    f"--mellowness {mellowness} -l {rate} --loss_function {loss}"
    for mellowness, rate, loss in itertools.product(
        [0.0001, 0.001, 0.01, 0.1, 1, 8], [0.5, 2, 8, 32], ["squared", "logistic"]
    )
]


class Task(NamedTuple):
    X: NDArray
    y: NDArray
    X_test: NDArray
    y_test: NDArray

    def error(self, classifier) -> float:
        return float(np.mean(classifier.predict(self.X_test) != self.y_test))

    def budgets(self) -> list[int]:
        return [round(share * len(self.y)) for share in BUDGETS]


def read_tasks(paths: list[Path]) -> list[Task]:
    tasks = []
    for X, y in map(read_set, paths):
        if len(y) > 3000 and set(y) == {0, 1}:
            cut = len(y) * 3 // 4
            tasks.append(Task(X[:cut], y[:cut], X[cut:], y[cut:]))
    return tasks


def passive_error(task: Task, count: int, seed: int) -> float:
    rows = np.random.default_rng(seed).permutation(len(task.y))[:count]
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return task.error(classifier.fit(task.X[rows], task.y[rows]))


def measure(make: Callable[..., active.ActiveLearner], task: Task, seed: int) -> list[float]:
    """The share asked for; the error, and passive's with 1 and 2 times the labels; by budget."""
    learner = make(task.X.shape[1], seed=seed)
    spent = np.cumsum(active.simulate(learner, task.X, task.y).queried)
    figures = [spent[-1] / len(spent), task.error(learner)]
    figures += [passive_error(task, times * spent[-1], seed) for times in (1, 2)]
    for budget in task.budgets():
        stopped, end = learner.clone(), np.searchsorted(spent, budget) + 1
        active.simulate(stopped, task.X[:end], task.y[:end])
        figures.append(task.error(stopped))
    return figures


def vw_errors(task: Task, rule: str) -> list[list[float]]:
    from benchmarks.peers._vw_active import errors_at, lines

    stream = lines(task.X, task.y)
    return [
        errors_at(f"{rule} {setting}", stream, task.budgets(), task.X_test, task.y_test)
        for setting in VW_SETTINGS
    ]


def speed_up(task: Task) -> float:
    from benchmarks.peers._vw_active import lines, native_seconds
    from benchmarks.peers.active import COVER, simulate_seconds

    learner = LEARNERS["ActiveCover, diagonal"](task.X.shape[1], seed=0)
    return native_seconds(COVER, lines(task.X, task.y)) / simulate_seconds(learner, task.X, task.y)


def mean_errors(by_set: ArrayLike) -> NDArray:
    return gmean(np.add(by_set, 0.002))


def print_row(*cells: object) -> None:
    texts = [f"{cell:.4f}" if isinstance(cell, float) else cell for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def print_rare(seeds: int, rounds: int = 100_000) -> None:
    """1 - F1 where the top of a noisy linear score is positive: the mean, and the worst seed."""
    rules = [active.ActiveCover, active.Uncertainty, active.IWAL]
    print()
    print_row("positives", "features", "noise", "all labels", *(rule.__name__ for rule in rules))
    print("|" + "--:|" * (4 + len(rules)))
    for share, width, noise in RARE_CLASSES:
        missed, asked = np.zeros((2, 1 + len(rules), seeds))
        for seed in range(seeds):
            random = np.random.default_rng(seed)
            X = random.normal(size=(2 * rounds, width))
            score = X.sum(axis=1) / np.sqrt(width) + noise * random.normal(size=len(X))
            y = score > np.quantile(score, 1 - share)
            whole = LogisticRegression(C=100, solver="newton-cholesky").fit(X[:rounds], y[:rounds])
            learners = [rule(width, seed=seed) for rule in rules]
            for i, learner in enumerate(learners, 1):
                asked[i, seed] = active.simulate(learner, X[:rounds], y[:rounds]).queried.mean()
            for i, classifier in enumerate([whole, *learners]):
                missed[i, seed] = 1 - f1_score(y[rounds:], classifier.predict(X[rounds:]))
        errors = [f"{each.mean():.2f} ({each.max():.2f})" for each in missed]
        cells = [f"{e}, {a:.1%}" for e, a in zip(errors[1:], asked[1:].mean(axis=1), strict=True)]
        print_row(f"{share:.2%}", str(width), str(noise), errors[0], *cells)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.active", description=__doc__
    )
    parser.add_argument("paths", type=sets_in, metavar="folder")
    parser.add_argument("--seeds", type=int, default=10, help="runs to average (default 10)")
    parser.add_argument("--vw", action="store_true", help="play Vowpal Wabbit too")
    parser.add_argument("--race", action="store_true", help="only time the diagonal cover and VW's")
    options = parser.parse_args()
    if not (tasks := read_tasks(options.paths)):
        parser.error("the folder holds no set with two classes and over 3,000 rows")
    if options.race:
        ratios = [speed_up(task) for task in tasks]
        print(f"{gmean(ratios):.1f}x as fast as VW, from {min(ratios):.1f}x to {max(ratios):.1f}x")
        return
    parallel, seeds = Parallel(n_jobs=-1), range(options.seeds)
    budgets = [f"error at {share:.0%}" for share in BUDGETS]
    print_row("learner", "labels", "most", "error", "passive", "passive, 2x labels", *budgets)
    print("|---|" + "--:|" * (5 + len(BUDGETS)))
    for name, make in LEARNERS.items():
        runs = parallel(delayed(measure)(make, task, seed) for task in tasks for seed in seeds)
        by_set = np.reshape(runs, (len(tasks), len(seeds), -1)).mean(axis=1)
        shares = by_set[:, 0]
        print_row(name, f"{gmean(shares):.1%}", f"{shares.max():.1%}", *mean_errors(by_set[:, 1:]))
    for rule in VW_RULES if options.vw else ():
        errors = mean_errors(parallel(delayed(vw_errors)(task, rule) for task in tasks))
        best = [f"{column.min():.4f} (`{VW_SETTINGS[column.argmin()]}`)" for column in errors.T]
        print_row(f"VW `{rule}`", *[""] * 5, *best)
    print_rare(options.seeds)


if __name__ == "__main__":
    main()
