"""Print how often the intervals hold the truth when the logger learns and the rewards drift."""

import argparse
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

import fastcb

CONTEXTS, ACTIONS, ROWS, FLOOR = 8, 4, 2000, 0.05
EARLY, LATE = np.random.default_rng(0).uniform(0.1, 0.9, (2, CONTEXTS, ACTIONS))
TARGET = np.eye(ACTIONS)[np.arange(CONTEXTS) % ACTIONS]
OTHER = np.eye(ACTIONS)[np.arange(CONTEXTS) // 2]
BASELINES = ["none", "a policy", "the logger"]

Logger = Callable[..., fastcb.Learner]
LOGGERS: dict[str, Logger] = {
    "uniform": fastcb.baselines.Uniform,
    "`FastCB`": fastcb.FastCB,
    "`LinUCB`": fastcb.LinUCB,
    "`ExploreFirst`": lambda *shape, seed: fastcb.ExploreFirst(
        *shape, explore_rounds=ROWS // 20, seed=seed
    ),
}


def trial(logger: fastcb.Learner, seed: int, drifts: bool) -> tuple[Any, list[Any], list[float]]:
    """Return the leading arguments of `evaluate`, and each baseline with its true gain."""
    random = np.random.default_rng([2, seed])
    contexts = random.integers(CONTEXTS, size=ROWS)
    # Drifting rewards fall by half over the log, and are drawn afresh after three fifths of it.
    time = np.linspace(0, drifts, ROWS)[:, None]
    means = np.where(time < 0.6, EARLY[contexts], LATE[contexts]) * (1 - time / 2)
    X = np.eye(CONTEXTS)[contexts]
    run = fastcb.simulate(logger, X, random.random(means.shape) < means, progress=False)
    target, other = TARGET[contexts], OTHER[contexts]
    value, other_value = (np.vdot(policy, means) / ROWS for policy in (target, other))
    truths = [value, value - other_value, value - means[np.arange(ROWS), run.actions].mean()]
    return (target, X, run.actions, run.rewards, run.probs), [None, other, "logger"], truths


def coverage(logger: Logger, drifts: bool, repeats: int, *options: dict[str, Any]) -> np.ndarray:
    """Return the share held and the mean width, for each baseline and each set of options."""
    results = np.empty((repeats, len(BASELINES), len(options), 2))
    for seed in range(repeats):
        log, baselines, truths = trial(logger(ACTIONS, CONTEXTS, seed=seed), seed, drifts)
        for (i, baseline), (j, chosen) in itertools.product(*map(enumerate, (baselines, options))):
            found = fastcb.evaluate(*log, baseline=baseline, **chosen)
            results[seed, i, j] = found.low <= truths[i] <= found.high, found.high - found.low
    return results.mean(axis=0)


def default_table(repeats: int) -> None:
    print(f"| logger | rewards | {' | '.join(f'baseline: {b}' for b in BASELINES)} |")
    print("|---|---|--:|--:|--:|")
    for (name, logger), drifts in itertools.product(LOGGERS.items(), [False, True]):
        # Without a floor the interval is the same for every method, and this one is quickest.
        options = {} if name == "uniform" else {"method": "ips"}
        cells = [f"{c:.1%} ({w:.3f})" for c, w in coverage(logger, drifts, repeats, options)[:, 0]]
        print(
            f"| {name} | {'drifting' if drifts else 'steady'} | {' | '.join(cells)} |", flush=True
        )


def asymptotic_table(repeats: int) -> None:
    print(f"| logger | {' | '.join(f'baseline: {b}' for b in BASELINES)} |\n|---|--:|--:|--:|")
    options = [{"min_prob": FLOOR, "interval": kind} for kind in ("asymptotic", "betting")]
    for learner in (fastcb.FastCB, fastcb.LinUCB):

        def logger(*shape: int, seed: int, learner: Any = learner) -> fastcb.Learner:
            return learner(*shape, min_prob=FLOOR, seed=seed)

        held = coverage(logger, False, repeats, options[0])[:, 0, 0]
        # Widths vary little, so a tenth of the logs will do.
        widths = coverage(logger, False, max(repeats // 10, 1), *options)[..., 1]
        cells = [f"{c:.1%} ({w[0] / w[1]:.3f})" for c, w in zip(held, widths, strict=True)]
        print(f"| `{learner.__name__}` | {' | '.join(cells)} |", flush=True)


def main() -> None:
    tables = {"default": default_table, "asymptotic": asymptotic_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--repeats", type=int, default=1000)
    arguments = parser.parse_args()
    tables[arguments.table](arguments.repeats)


if __name__ == "__main__":
    main()
