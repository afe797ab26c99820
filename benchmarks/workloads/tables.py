"""Raw tables, read or made up."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

LEVELS = [8, 16, 7, 14, 6, 5, 2, 41]


def read_table(path: Path) -> tuple[pd.DataFrame, NDArray]:
    """Return a Parquet file's raw columns, and its column `label` numbered from 0."""
    frame = pd.read_parquet(path)
    return frame, np.unique(frame.pop("label"), return_inverse=True)[1]


def census(rows: int) -> tuple[pd.DataFrame, NDArray]:
    """Return 6 columns of integers and 8 of strings with gaps, and labels of 0 or 1."""
    random = np.random.default_rng(0)
    columns, score = {}, random.logistic(size=rows)
    for j in range(6):
        values = random.normal(size=rows)
        columns[f"number {j}"] = (40 + 10 * values).astype(int)
        score += values * random.normal()
    for j, count in enumerate(LEVELS):
        codes = random.choice(count, rows, p=(p := 1 / np.arange(1, count + 1)) / p.sum())
        names = np.array([f"level-{code}-of-{j}" for code in range(count)], object)
        columns[f"string {j}"] = np.where(random.random(rows) < 0.01, None, names[codes])
        score += random.normal(size=count)[codes]
    return pd.DataFrame(columns), (score > np.median(score)).astype(int)


def as_dicts(frame: pd.DataFrame) -> list[dict]:
    """Return the rows as they would come from JSON."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
