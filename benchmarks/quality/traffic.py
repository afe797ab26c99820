"""Print each learner's regret on noisy, time-ordered traffic: the mean and the worst seed."""

import argparse

import numpy as np
from joblib import Parallel, delayed

import fastcb
from benchmarks.quality.mistakes import LEARNERS
from benchmarks.workloads.traffic import PROBLEMS

USUAL = [
    "FastCB",
    "FastCB(full)",
    "FastCB(Network)",
    "SquareCB",
    "EpsilonGreedy",
    "LinUCB",
    "LinTS",
]


def regrets(problem: str, names: list[str], seed: int) -> list[float]:
    random = np.random.default_rng(seed)
    X, means = PROBLEMS[problem](random)
    paid, found = random.random(means.shape) < means, []
    for name in names:
        run = fastcb.simulate(LEARNERS[name](means.shape[1], X.shape[1], seed=seed), X, paid)
        found.append(np.sum(means.max(axis=1) - means[np.arange(len(X)), run.actions]))
    return [*found, np.sum(means.max(axis=1) - means.mean(axis=1))]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.traffic", description=__doc__
    )
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=USUAL)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    names = options.learners
    print("| problem |", " | ".join(f"`{name}`" for name in names), "| uniform |")
    print("|---|" + "--:|" * (len(names) + 1))
    for problem in PROBLEMS:
        runs = Parallel(n_jobs=-1)(
            delayed(regrets)(problem, names, s) for s in range(options.seeds)
        )
        *ours, uniform = np.transpose(runs)
        cells = [f"{each.mean():,.0f} ({each.max():,.0f})" for each in ours]
        print(f"| {problem} |", " | ".join(cells), f"| {uniform.mean():,.0f} |", flush=True)


if __name__ == "__main__":
    main()
