"""Race FastCB against Vowpal Wabbit on a folder of sparse classification sets, played as bandits.

Each NAME.npz holds a CSR matrix's `data`, `indices`, `indptr` and `shape`, and `y` (labels from 0).
A set is played once, in its stored order. Times are microseconds per round.
"""

import argparse
from pathlib import Path

import numpy as np

import fastcb
from benchmarks.peers._vw import DataFile
from benchmarks.peers.sparse import FLAGS, our_seconds, vw_seconds
from benchmarks.workloads.files import read_set, sets_in


def race(path: Path, seeds: int) -> None:
    X, y = read_set(path)
    rewards = fastcb.problems.from_labels(y)
    learner = fastcb.FastCB(rewards.shape[1], X.shape[1])
    runs = [fastcb.simulate(learner.clone(seed=seed), X, rewards) for seed in range(seeds)]
    losses = [1 - run.rewards.mean() for run in runs]
    ours = our_seconds(X, rewards)
    print(
        f"| {path.stem} | `FastCB` | {np.mean(losses):.3f} ({min(losses):.3f} to "
        f"{max(losses):.3f}) | {ours * 1e6:.2f} | |"
    )
    files = DataFile(X, y, learner.n_actions), DataFile(X[:1], y[:1], learner.n_actions)
    for flags in FLAGS:
        theirs = vw_seconds(*files, flags) / len(y)
        print(
            f"| | VW `{flags}` | {files[0].loss(flags):.3f} | {theirs * 1e6:.2f} "
            f"| {theirs / ours:.0f}x |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.sparse", description=__doc__
    )
    parser.add_argument("paths", type=sets_in, metavar="folder")
    parser.add_argument("--seeds", type=int, default=10, help="runs to average (default 10)")
    options = parser.parse_args()
    paths = options.paths
    print("| set | learner | mistakes | time | FastCB's speed-up |\n|---|---|--:|--:|--:|")
    for path in paths:
        race(path, options.seeds)


if __name__ == "__main__":
    main()
