"""Print the pseudo-regret of learners over a model, where rewards are not one-hot labels."""

import argparse

import numpy as np
from joblib import Parallel, delayed

import fastcb
from benchmarks.quality.mistakes import LEARNERS
from benchmarks.workloads.rewards import PROBLEMS

VW_FLAGS = {
    "VW squarecb": "--squarecb",
    "VW squarecb, costs -1 to 0": "--squarecb --loss0 -1 --loss1 0",
}


def regrets(problem: str, seed: int, names: list[str], with_vw: bool) -> dict[str, float]:
    X, rewards, means = PROBLEMS[problem](np.random.default_rng(seed))
    learners = {name: LEARNERS[name](rewards.shape[1], X.shape[1], seed=seed) for name in names}
    played = {name: fastcb.simulate(each, X, rewards).actions for name, each in learners.items()}
    if with_vw:
        from benchmarks.peers._vw import play_rewards

        played |= {
            name: play_rewards(X, rewards, f"{flags} --random_seed {seed}")
            for name, flags in VW_FLAGS.items()
        }
    gaps = means.max(axis=1, keepdims=True) - means
    return {name: gaps[np.arange(len(X)), actions].sum() for name, actions in played.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.regret", description=__doc__
    )
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=["FastCB", "SquareCB"])
    parser.add_argument("--seeds", type=int, default=10, help="runs to average (default 10)")
    parser.add_argument("--vw", action="store_true", help="play Vowpal Wabbit too")
    options = parser.parse_args()
    names = [*options.learners, *(VW_FLAGS if options.vw else [])]
    print("| problem |", " | ".join(names), "|\n|---|" + "--:|" * len(names))
    for problem in PROBLEMS:
        runs = Parallel(n_jobs=-1)(
            delayed(regrets)(problem, seed, options.learners, options.vw)
            for seed in range(options.seeds)
        )
        cells = [f"{np.mean([run[name] for run in runs]):,.0f}" for name in names]
        print(f"| {problem} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
