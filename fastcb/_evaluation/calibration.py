"""A straight line from a model's predictions to the rewards, fitted on earlier rows."""

import numpy as np
from numpy.typing import NDArray


class Calibration:
    """Fits where the target's weight lies, and gives a model that is no use the slope 0.

    A young model is far off: on clicks it starts near 1/2. Left so, it would add more noise to a
    doubly robust estimate than it removes.
    """

    def __init__(self) -> None:
        self.rows = 0
        self.total = 0.0  # of the rewards, unweighted
        self.squares = 0.0  # of the weights
        self.sums = np.zeros(5)  # weighted, of 1, y, r, y y and y r

    def learn(
        self,
        predicted: NDArray[np.float64],
        rewards: NDArray[np.float64],
        weights: NDArray[np.float64],
    ) -> None:
        sizes = np.abs(weights)
        weighted = sizes * predicted
        self.rows += len(rewards)
        self.total += rewards.sum()
        self.squares += sizes @ sizes
        self.sums += [
            sizes.sum(),
            weighted.sum(),
            sizes @ rewards,
            weighted @ predicted,
            weighted @ rewards,
        ]

    def apply(self, predicted: NDArray[np.float64]) -> NDArray[np.float64]:
        weight, y, r, yy, yr = self.sums.tolist()
        overall = self.total / max(self.rows, 1)
        if not self.squares:
            return np.full_like(predicted, overall)
        # One imagined row of typical weight pulls the line towards the mean of all rewards.
        prior = self.squares / weight
        level = (r + prior * overall) / (weight + prior)
        slope = max(0, yr - y * r / weight) / (yy - y * y / weight + prior / 4)
        return np.asarray(level + slope * (predicted - y / weight)).clip(0, 1)
