"""Whether a learner's scores are the rewards that follow them."""

from typing import Any

import numpy as np

from fastcb._evaluation.piece import Floats

_GROUPS = 10


class Reliability:
    """Sorts rows into groups by the score of the action played. All is on the unit scale."""

    def __init__(self, sample: Floats) -> None:
        self.edges = np.unique(np.quantile(sample, np.arange(1, _GROUPS) / _GROUPS))
        self.sums = np.zeros((3, len(self.edges) + 1))

    def add(self, scores: Floats, rewards: Floats) -> None:
        known = np.isfinite(scores)  # a retired action has no score
        groups = np.searchsorted(self.edges, scores[known])
        for sums, column in zip(self.sums, [None, scores[known], rewards[known]], strict=True):
            sums += np.bincount(groups, column, len(sums))

    def table(self, alpha: float, reward_range: tuple[float, float]) -> dict[str, list[Any]]:
        """The intervals are Clopper and Pearson's, and hold for all groups at once.

        They are those of rewards of 0 or 1, which vary the most.
        """
        from scipy.special import betaincinv

        rows, scores, rewards = self.sums[:, self.sums[0] > 0]
        tail, misses = alpha / (2 * max(len(rows), 1)), np.maximum(rows - rewards, 0)
        low = np.where(rewards > 0, betaincinv(rewards, misses + 1, tail), 0)
        high = np.where(misses > 0, betaincinv(rewards + 1, misses, 1 - tail), 1)
        columns = {"score": scores / rows, "reward": rewards / rows, "low": low, "high": high}
        origin, width = reward_range[0], reward_range[1] - reward_range[0]
        table = {name: (origin + width * column).tolist() for name, column in columns.items()}
        return {"rows": rows.astype(int).tolist(), **table}
