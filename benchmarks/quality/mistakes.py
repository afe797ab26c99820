"""Print each learner's share of mistakes on a folder of classification sets, played as bandits.

Each NAME.npz holds `X` (rows by features) and `y` (labels from 0). A set is played once, in its
stored order, and exploration counts as mistakes like any other.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import gmean

import fastcb
from benchmarks.workloads.files import read_set, sets_in

FULL, KERNEL = fastcb.models.Logistic(covariance="full"), fastcb.models.Kernel()
NETWORK = fastcb.models.Network()
LEARNERS = {
    "FastCB": fastcb.FastCB,
    "FastCB(reward)": partial(fastcb.FastCB, form="reward"),
    "FastCB(Linear)": partial(fastcb.FastCB, model=fastcb.models.Linear()),
    "FastCB(full)": partial(fastcb.FastCB, model=FULL),
    "FastCB(Ridge)": partial(fastcb.FastCB, model=fastcb.models.Ridge()),
    "FastCB(Kernel)": partial(fastcb.FastCB, model=KERNEL),
    "FastCB(Network)": partial(fastcb.FastCB, model=NETWORK),
    "FastCB(Ensemble)": partial(fastcb.FastCB, model=fastcb.models.Ensemble()),
    "SquareCB": fastcb.SquareCB,
    "EpsilonGreedy": fastcb.EpsilonGreedy,
    "Greedy": fastcb.baselines.Greedy,
    "LinUCB": fastcb.LinUCB,
    "LinUCB(Kernel)": partial(fastcb.LinUCB, model=KERNEL),
    "LinTS": fastcb.LinTS,
    "OnlineCover": fastcb.OnlineCover,
    "ILTCB": fastcb.ILTCB,
    "ILTCB(denoise=False)": partial(fastcb.ILTCB, policies=fastcb.policies.Linear(denoise=False)),
    "ILTCB(Network)": partial(fastcb.ILTCB, policies=fastcb.policies.Regression(NETWORK)),
    "ILTCB(paper)": partial(fastcb.ILTCB, constants="paper"),
    "ExploreFirst": fastcb.ExploreFirst,
}
VW_FLAGS = {
    "VW default": "--epsilon 0.05",
    "VW squarecb": "--squarecb",
    "VW cover": "--cover 4",
    "VW best cover": "--cover 4 --nounif --psi 0.01 --cb_type dr --loss0 -1 --loss1 0",
    "VW best": "--regcbopt --mellowness 0.0001 -l 4",
}


def losses(path: Path, names: list[str], seeds: int, with_vw: bool) -> dict[str, float]:
    X, y = read_set(path)
    rewards = fastcb.problems.from_labels(y)
    found = {}
    for name in names:
        learners = [LEARNERS[name](rewards.shape[1], X.shape[1], seed=s) for s in range(seeds)]
        found[name] = 1 - np.mean([fastcb.simulate(each, X, rewards).rewards for each in learners])
    if with_vw:
        from benchmarks.peers._vw import DataFile

        file = DataFile(X, y, rewards.shape[1])
        found |= {name: file.loss(flags) for name, flags in VW_FLAGS.items()}
        quadratic = " -q :: -b 22" if X.shape[1] <= 64 else ""
        found["VW best quadratic"] = file.loss(VW_FLAGS["VW best"] + quadratic)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.mistakes", description=__doc__
    )
    parser.add_argument("paths", type=sets_in, metavar="folder")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--seeds", type=int, default=3, help="runs to average (default 3)")
    parser.add_argument("--vw", action="store_true", help="play Vowpal Wabbit too")
    options = parser.parse_args()
    paths = options.paths
    rows = Parallel(n_jobs=-1)(
        delayed(losses)(path, options.learners, options.seeds, options.vw) for path in paths
    )
    table = {path.stem: list(row.values()) for path, row in zip(paths, rows, strict=True)}
    table["geometric mean"] = gmean(list(table.values()))
    print("| set |", " | ".join(rows[0]), "|\n|---|" + "--:|" * len(rows[0]))
    for name, values in table.items():
        print(f"| {name} |", " | ".join(f"{value:.4f}" for value in values), "|")


if __name__ == "__main__":
    main()
