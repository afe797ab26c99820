"""Fill pages of three slots on a folder of multi-label sets. A slot pays if it holds a label.

Each NAME.npz holds the features and `Y`, a flag for each row and label. A set is played once, in
its stored order: plainly, and with slots that are looked at with the chances 1, 0.6 and 0.3.
Regret is to the page that knows the row's labels, but not which slots will be looked at.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

import fastcb
from benchmarks.workloads.files import read_set, sets_in

LOOKS = {"plain": np.ones(3), "position": np.array([1, 0.6, 0.3])}


def clicks(Y: NDArray, looks: NDArray) -> tuple[NDArray, float]:
    """Return the (T, slots, K) rewards, and the mean reward of the best pages."""
    looked = np.random.default_rng(0).random((len(Y), 3)) < looks
    best = looked & (Y.sum(axis=1, dtype=int)[:, None] > np.arange(3))
    return (looked[:, :, None] * Y[:, None]).astype(np.float32), best.sum() / len(Y)


def masked_calls(X: NDArray | csr_array, rewards: NDArray, model: fastcb.models.Model) -> float:
    """The mean reward of a page that a bandit fills under a shrinking mask."""
    rounds, slots, count = rewards.shape
    learner, total = fastcb.FastCB(count, X.shape[1], model=model, seed=0), 0.0
    for t in range(rounds):
        x, left, page = X[t : t + 1], np.ones(count, bool), []
        for _ in range(slots):
            page.append(learner.choose(x, available=left)[0])
            left[page[-1]] = False
        for action, reward in zip(page, rewards[t, range(slots), page].tolist(), strict=True):
            learner.update(x, action, reward)
            total += reward
    return total / rounds


def print_regrets(path: Path, options: argparse.Namespace) -> None:
    X, Y = read_set(path, "Y")
    model = getattr(fastcb.models, options.model)()
    ranker = fastcb.Ranker(Y.shape[1], X.shape[1], model=model)
    for kind, looks in LOOKS.items():
        rewards, best = clicks(Y, looks)
        runs = (fastcb.simulate(ranker.clone(seed=s), X, rewards) for s in range(options.seeds))
        regrets = [best - run.rewards.sum(dtype=float) / len(Y) for run in runs]
        cells = [np.mean(regrets), max(regrets), best - masked_calls(X, rewards, model)]
        if options.vw:
            from benchmarks.peers._vw_pages import play

            cells.append(best - play(X, rewards))
        print(f"| {path.stem} | {kind} | {' | '.join(f'{c:.4f}' for c in cells)} |", flush=True)


def print_weights(path: Path, options: argparse.Namespace) -> None:
    X, Y = read_set(path, "Y")
    found = []
    for seed in range(options.seeds):
        random = np.random.default_rng(seed)
        ranker = fastcb.Ranker(Y.shape[1], X.shape[1], seed=seed)
        for rows in random.integers(len(Y), size=(20, 5000)):
            looked = random.random((len(rows), 3, 1)) < LOOKS["position"][:, None]
            fastcb.simulate(ranker, X[rows], looked * Y[rows, None])
        found.append(ranker.position_weights)
    worst = np.abs(found / LOOKS["position"] - 1).max()
    print(f"| {path.stem} | {np.mean(found, axis=0).round(3)} | {worst:.1%} |", flush=True)


def print_times(path: Path, _: argparse.Namespace) -> None:
    from benchmarks.peers.pages import seconds

    X, Y = read_set(path, "Y")
    ours, theirs = seconds(X, Y.astype(np.float32))
    print(f"| {path.stem} | {ours * 1e6:.1f} | {theirs * 1e6:,.0f} | {theirs / ours:.0f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality.pages", description=__doc__)
    parser.add_argument("paths", type=sets_in, metavar="folder")
    parser.add_argument("table", nargs="?", default="regret", choices=["regret", "weights", "time"])
    parser.add_argument("--seeds", type=int, default=10, help="runs to average (default 10)")
    parser.add_argument("--model", default="Logistic", help="a name in fastcb.models, for regret")
    parser.add_argument("--vw", action="store_true", help="add VW's regret, which takes minutes")
    options = parser.parse_args()
    show, header = {
        "regret": (
            print_regrets,
            "clicks | Ranker | worst seed | masked FastCB" + " | VW" * options.vw,
        ),
        "weights": (print_weights, "weights after 100,000 pages | worst error"),
        "time": (print_times, "Ranker, microseconds | VW | speed-up"),
    }[options.table]
    print(f"| set | {header} |\n|---|{'--:|' * (header.count('|') + 1)}")
    for path in options.paths:
        show(path, options)


if __name__ == "__main__":
    main()
