"""Print FastCB's share of mistakes on raw tables, and behind a ColumnTransformer.

Each NAME.parquet holds raw columns, and the class in `label`. A table is played once, in its stored
order. The transformer has the advantage of being fitted to the whole table beforehand.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import gmean
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

import fastcb
from benchmarks.workloads.tables import read_table


def transformed(frame: pd.DataFrame) -> NDArray:
    """Medians with a flag for gaps, one-hot levels, and the cycles of the day and the week."""
    for name in frame.select_dtypes("datetime"):
        time, frame = frame[name].dt, frame.drop(columns=name)
        for part, turns in {"hour": time.hour / 24, "weekday": time.day_of_week / 7}.items():
            frame[f"{name} {part} sine"] = np.sin(2 * np.pi * turns)
            frame[f"{name} {part} cosine"] = np.cos(2 * np.pi * turns)
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    return make_column_transformer(
        (imputer, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(sparse_output=False),
    ).fit_transform(frame)


def loss(X: pd.DataFrame | NDArray, labels: NDArray, seeds: int) -> float:
    rewards = fastcb.problems.from_labels(labels)
    learners = [fastcb.FastCB(rewards.shape[1], seed=seed) for seed in range(seeds)]
    return 1 - np.mean([fastcb.simulate(learner, X, rewards).rewards for learner in learners])


def print_losses(paths: list[Path], seeds: int) -> None:
    table = {}
    for path in paths:
        frame, labels = read_table(path)
        table[path.stem] = loss(frame, labels, seeds), loss(transformed(frame), labels, seeds)
    table["geometric mean"] = gmean(list(table.values()))
    print("| table | raw | transformed |\n|---|--:|--:|")
    for name, (raw, encoded) in table.items():
        print(f"| {name} | {raw:.4f} | {encoded:.4f} |")


def print_speeds(paths: list[Path]) -> None:
    from benchmarks.peers._race import print_races
    from benchmarks.peers.raw_rows import table_races

    print_races(race for path in paths for race in table_races(path.stem, *read_table(path)))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.tables", description=__doc__
    )
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=3, help="runs to average (default 3)")
    parser.add_argument("--speed", action="store_true", help="race Vowpal Wabbit instead")
    options = parser.parse_args()
    if options.speed:
        print_speeds(options.files)
    else:
        print_losses(options.files, options.seeds)


if __name__ == "__main__":
    main()
