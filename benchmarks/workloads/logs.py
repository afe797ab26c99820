"""A log as a table, for a parquet file."""

import numpy as np
import polars as pl

FEATURES, ACTIONS, FILE_ROWS = 8, 4, 1_000_000


def log_frame(seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    X = random.standard_normal((FEATURES, FILE_ROWS), dtype=np.float32)
    actions = random.integers(ACTIONS, size=FILE_ROWS)
    best = (X[:ACTIONS] + random.standard_normal((ACTIONS, FILE_ROWS), np.float32)).argmax(axis=0)
    columns = {f"x{j}": column for j, column in enumerate(X)}
    frame = pl.DataFrame(columns | {"action": actions, "reward": 1.0 * (actions == best)})
    return frame.with_columns(prob=pl.lit(1 / ACTIONS))
