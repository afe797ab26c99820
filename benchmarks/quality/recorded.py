"""Print each model's loss on real rows, played once in their order: the mean and the worst seed.

NAME.parquet holds raw columns and a `label`, and a round loses 1 for a wrong one. NAME.npz holds
`X` and each action's `quality` from 0 to 1, and a round loses what that falls short of 1.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import fastcb
from benchmarks.workloads.tables import read_table
from fastcb.models import Ensemble, Logistic, Network

MODELS = {
    "Logistic()": Logistic(),
    "Logistic(half_life=1000)": Logistic(half_life=1000),
    'Logistic(covariance="full")': Logistic(covariance="full"),
    "Network()": Network(),
    "Ensemble()": Ensemble(),
}


def read(path: Path) -> tuple[pd.DataFrame | NDArray, NDArray]:
    if path.suffix == ".npz":
        with np.load(path) as data:
            return data["X"].astype(np.float32), data["quality"]
    frame, labels = read_table(path)
    return frame, fastcb.problems.from_labels(labels)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.recorded", description=__doc__
    )
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=5, help="runs of each (default 5)")
    options = parser.parse_args()
    print("| rows |", " | ".join(f"`{name}`" for name in MODELS), "| best single action |")
    print("|---|" + "--:|" * (len(MODELS) + 1))
    for path in options.files:
        X, rewards = read(path)
        cells = []
        for model in MODELS.values():
            learners = [
                fastcb.FastCB(rewards.shape[1], model=model, seed=s) for s in range(options.seeds)
            ]
            losses = [1 - fastcb.simulate(each, X, rewards).rewards.mean() for each in learners]
            cells.append(f"{np.mean(losses):.3f} ({max(losses):.3f})")
        single = 1 - rewards.mean(axis=0).max()
        print(f"| {path.stem} |", " | ".join(cells), f"| {single:.3f} |", flush=True)


if __name__ == "__main__":
    main()
