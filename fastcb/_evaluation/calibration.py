"""A straight line from a model's predictions to the rewards, fitted on rows it had not seen."""

import numpy as np
from numpy.typing import NDArray


class Calibration:
    """Fits where the target's weight lies, and gives a model that is no use the slope 0.

    A young model can be far off. Left so, it would add more noise to a doubly robust estimate than
    it removes, and the direct method would report its prior.
    """

    def __init__(self) -> None:
        # The rows, their rewards and their squared weights; then weighted, 1, y, r, y y and y r.
        self.sums = np.zeros(8)

    def learn(
        self,
        predicted: NDArray[np.float64],
        rewards: NDArray[np.float64],
        weights: NDArray[np.float64],
    ) -> None:
        sizes = np.abs(weights)
        weighted = sizes * predicted
        self.sums += np.array(
            [
                len(rewards),
                rewards.sum(),
                sizes @ sizes,
                sizes.sum(),
                weighted.sum(),
                sizes @ rewards,
                weighted @ predicted,
                weighted @ rewards,
            ]
        )

    def line(self) -> tuple[float, float]:
        """Return the intercept and the slope."""
        rows, total, squares, weight, y, r, yy, yr = self.sums.tolist()
        overall = total / max(rows, 1)
        if not squares:
            return overall, 0.0
        # One imagined row of typical weight pulls the line towards the mean of all rewards.
        prior = squares / weight
        level = (r + prior * overall) / (weight + prior)
        slope = max(0, yr - y * r / weight) / (max(0, yy - y * y / weight) + prior / 4)
        return level - slope * y / weight, slope

    def apply(self, predicted: NDArray[np.float64]) -> NDArray[np.float64]:
        intercept, slope = self.line()
        line = slope * predicted
        line += intercept
        return line.clip(0, 1, out=line)
