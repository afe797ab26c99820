"""Merged shards against one learner on all the rows: their errors on rows that neither has seen.

python -m benchmarks.quality.merging FOLDER... [--model full]

A folder holds classification sets as NAME.npz, or raw tables as NAME.parquet. Three quarters of a
set become a log of uniform play, for each of a few seeds.
"""

import argparse
import copy
from pathlib import Path

import numpy as np
import pandas as pd

import fastcb
from benchmarks.workloads.files import read_set
from benchmarks.workloads.tables import read_table

SHARDS, SEEDS = 4, 3
MODELS = {
    "diagonal": fastcb.models.Logistic(),
    "full": fastcb.models.Logistic(covariance="full"),
    "Linear": fastcb.models.Linear(),
    "Ridge": fastcb.models.Ridge(),
}


def errors(X, labels, model, seed):
    random = np.random.default_rng(seed)
    n_actions, order = labels.max() + 1, random.permutation(len(labels))
    tested, logged = np.split(order, [len(order) // 4])
    actions = random.integers(n_actions, size=len(labels))
    rows_of = getattr(X, "iloc", X)

    def taught(learner, rows):
        learner = copy.deepcopy(learner)
        learner.update_batch(rows_of[rows], actions[rows], actions[rows] == labels[rows])
        return learner

    def merged(rows, base):
        shards = [taught(base, part) for part in np.array_split(rows, SHARDS)]
        return fastcb.merge(shards, base)

    fresh, (first, rest) = fastcb.FastCB(n_actions, model=model), np.array_split(logged, 2)
    column = X.iloc[:, 0].rank() if hasattr(X, "iloc") else X[:, 0]
    learners = {
        "one": taught(fresh, logged),
        "a shard": taught(fresh, logged[: len(logged) // SHARDS]),
        "random": merged(logged, fresh),
        "by a column": merged(logged[np.argsort(np.asarray(column)[logged], kind="stable")], fresh),
        "from a base": merged(rest, taught(fresh, first)),
    }
    return {
        name: np.mean(learner.predict(rows_of[tested]) != labels[tested])
        for name, learner in learners.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", choices=MODELS, default="diagonal")
    parser.add_argument("--widest", type=int, default=1000, help="skip sets with more columns")
    options = parser.parse_args()
    table = {}
    for path in sorted(path for folder in options.folders for path in folder.iterdir()):
        X, labels = read_set(path) if path.suffix == ".npz" else read_table(path)
        if X.shape[1] <= options.widest:
            runs = [errors(X, labels, MODELS[options.model], seed) for seed in range(SEEDS)]
            table[path.name] = pd.DataFrame(runs).mean()
    frame = pd.DataFrame(table).T
    print(frame.round(3).to_string())
    # One mistake in a thousand keeps a set that is learned perfectly from dividing by 0.
    ratios = (frame + 0.001).div(frame["one"] + 0.001, axis=0).drop(columns="one")
    summary = {
        "geometric mean": np.exp(np.log(ratios).mean()),
        "within 10%": (ratios <= 1.1).mean(),
    }
    print(pd.DataFrame(summary | {"median": ratios.median(), "worst": ratios.max()}).T.round(2))


if __name__ == "__main__":
    main()
