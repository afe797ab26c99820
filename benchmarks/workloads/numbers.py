"""Problems whose action is a number, and their rewards."""

import math
from collections.abc import Callable

import numba
import numpy as np
from numpy.typing import NDArray


def closeness(y: NDArray) -> Callable[[int, float], float]:
    """The reward of guessing each round's target: minus the distance from it."""
    return numba.njit(lambda t, action: -abs(action - y[t]))


def two_peaks(
    low: float, high: float, has_both: NDArray, coins: NDArray | None
) -> Callable[[int, float], float]:
    """A wide peak at `low`, and in some rounds a higher one at `high`. Coins make them clicks."""
    heights = (0.95 * has_both).tolist()

    def reward(t: int, action: float) -> float:
        wide = 0.6 * math.exp(-(((action - low) / 0.15) ** 2) / 2)
        mean = max(wide, heights[t] * math.exp(-(((action - high) / 0.05) ** 2) / 2))
        return mean if coins is None else float(coins[t] < mean)

    return reward


def linear_targets(rounds: int, n_features: int) -> tuple[NDArray, NDArray]:
    """Gaussian contexts, and noisy targets in [0, 1]."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rounds, n_features)).astype(np.float32)
    signal = X @ random.normal(size=n_features) / np.sqrt(n_features)
    return X, np.clip(0.5 + 0.15 * signal + random.normal(0, 0.05, rounds), 0, 1)


class Pricing:
    """Prices from 10 to 100, and a sale with the chance sigmoid((willingness - price) / 6)."""

    def __init__(self, seed: int, rounds: int = 20_000) -> None:
        random = np.random.default_rng(seed)
        self.X = random.normal(size=(rounds, 4))
        self.willing = 50 + 12 * self.X[:, 0] - 8 * self.X[:, 1]
        self.limits = self.willing + random.logistic(scale=6, size=rounds)

    def reward(self, t: int, price: float) -> float:
        return price if price < self.limits[t] else 0.0

    def revenue(self, prices: NDArray) -> NDArray:
        """The expected reward of a price for each round, or of rows of them."""
        return prices / (1 + np.exp((prices - self.willing) / 6))
