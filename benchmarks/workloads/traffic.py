"""Traffic in time order, with noise, rare rewards and change. Each gives contexts and means."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

ROUNDS = 60_000
TIME = np.arange(ROUNDS)
Problem = Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]


def driven_by(column_of: Callable[[np.random.Generator], np.ndarray], strength: float) -> Problem:
    """One column moves the best of five actions, beside six ordinary features."""

    def draw(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        column, X = column_of(random), random.normal(size=(ROUNDS, 6))
        effect = strength * (column - column.mean()) / column.std()
        logits = X @ random.normal(0, 0.25, (6, 5)) + np.outer(effect, np.linspace(-1, 1, 5))
        return np.c_[column, X], expit(logits)

    return draw


def two_prices(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """What moves the best action shows only in the difference between two columns."""
    X, means = driven_by(lambda random: random.normal(size=ROUNDS), 1.2)(random)
    price = random.normal(50, 10, ROUNDS)
    return np.c_[price, price + X[:, 0], X[:, 1:]], means


def changing(change: Callable[[np.ndarray], np.ndarray]) -> Problem:
    def draw(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X = random.normal(size=(ROUNDS, 6))
        return X, expit(change(X @ random.normal(0, 0.3, (6, 5)) + random.normal(0, 0.3, 5)))

    return draw


def clicks(n_actions: int, n_features: int, personal: float) -> Problem:
    """About 3%. The first feature moves all actions alike, the second each in its own way."""

    def draw(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X = random.normal(size=(ROUNDS, n_features))
        own = np.outer(X[:, 1], random.normal(0, personal, n_actions))
        return X, expit(-3.7 + 0.7 * X[:, :1] + own + random.normal(0, 0.3, n_actions))

    return draw


LATE = (TIME >= ROUNDS // 2)[:, None]
PROBLEMS: dict[str, Problem] = {
    "the hour matters": driven_by(lambda _: TIME // 350 % 24, 1.2),
    "a growing balance": driven_by(lambda random: random.exponential(1 + TIME / 1000), 1.2),
    "an idle timestamp": driven_by(lambda _: 1.9e9 + 7.0 * TIME, 0),
    "a price and its rival's": two_prices,
    "slow weekends": changing(lambda logits: logits - (TIME // 1200 % 7 > 4)[:, None]),
    "the actions trade places": changing(lambda z: np.where(LATE, np.roll(z, 2, axis=1), z)),
    "clicks, one best action": clicks(8, 20, 0),
    "clicks, by context": clicks(8, 20, 0.4),
    "clicks, 100 items": clicks(100, 20, 0.2),
}
