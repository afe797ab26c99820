"""Print each estimator's mean squared error on classification sets turned into logs.

Each NAME.npz of the folder holds X and y. The target is a logistic regression fitted on the first
half of the rows. The second half is logged afresh in each repeat, by a uniform logger.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from scipy.stats import gmean
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastcb

METHODS = ["ips", "snips", "dm", "dr"]


def squared_errors(X: np.ndarray, y: np.ndarray, repeats: int) -> np.ndarray:
    n_actions = y.max() + 1
    earlier, (X, y) = fastcb.split_log(X, y)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=50)).fit(*earlier)
    chosen = classifier.predict(X)
    target, probs = np.eye(n_actions)[chosen], np.full(len(y), 1 / n_actions)
    values = []
    for seed in range(repeats):
        actions = np.random.default_rng(seed).integers(n_actions, size=len(y))
        log = (target, X, actions, actions == y, probs)
        values.append([fastcb.evaluate(*log, method).value for method in METHODS])
    return np.mean((np.array(values) - np.mean(chosen == y)) ** 2, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=50)
    arguments = parser.parse_args()
    print(f"| set | error of ips | {' | '.join(f'{m} / ips' for m in METHODS[1:])} |")
    print("|---|--:|--:|--:|--:|")
    table = []

    def show(name: str, errors: np.ndarray) -> None:
        ratios = " | ".join(f"{ratio:.2f}" for ratio in errors[1:] / errors[0])
        print(f"| {name} | {errors[0]:.1e} | {ratios} |", flush=True)

    for path in sorted(arguments.folder.glob("*.npz")):
        with np.load(path) as data:
            table.append(squared_errors(data["X"], data["y"], arguments.repeats))
        show(path.stem, table[-1])
    # A perfect target leaves the self-normalised estimate no error, and no geometric mean.
    show("geometric mean", gmean(np.maximum(table, 1e-3 * np.array(table)[:, :1])))


if __name__ == "__main__":
    main()
