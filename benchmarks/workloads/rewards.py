"""Problems whose rewards are not one-hot labels, and whose mean rewards are known."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import special

import fastcb

Rounds = tuple[NDArray, NDArray, NDArray]  # contexts, rewards in [0, 1] and mean rewards


def signals(
    random: np.random.Generator, rounds: int, shape: tuple[int, int]
) -> tuple[NDArray, NDArray]:
    """Gaussian contexts, and for each action a linear function of them with variance about 1."""
    X = random.normal(size=(rounds, shape[0]))
    return X, X @ random.normal(size=shape) / np.sqrt(shape[0])


def clicks(random: np.random.Generator, X: NDArray, means: NDArray) -> Rounds:
    return X, (random.random(means.shape) < means) * 1.0, means


def one_better_advert(random: np.random.Generator, n_actions: int) -> Rounds:
    X = random.normal(size=(100_000, 8))
    means = np.full((len(X), n_actions), 0.03)
    means[:, random.integers(n_actions)] = 0.04
    return clicks(random, X, means)


def advert_by_context(random: np.random.Generator) -> Rounds:
    X, signal = signals(random, 100_000, (8, 4))
    return clicks(random, X, 0.03 + 0.01 * fastcb.problems.from_labels(signal.argmax(axis=1), 4))


def varied_clicks(random: np.random.Generator) -> Rounds:
    X, signal = signals(random, 100_000, (16, 10))
    return clicks(random, X, special.expit(0.5 * signal - 3.5))


def continuous(
    random: np.random.Generator, shape: tuple[int, int], spread: float, noise: float
) -> Rounds:
    X, signal = signals(random, 20_000, shape)
    means = 0.5 + spread * signal
    return X, np.clip(means + noise * random.normal(size=means.shape), 0, 1), means


def bad_start(random: np.random.Generator, unlucky_rounds: int) -> Rounds:
    """The best action pays 0.7 against 0.5, but nothing at first. Regret counts from then on."""
    X = random.normal(size=(50_000, 4))
    X, rewards, means = clicks(random, X, np.tile([0.5, 0.7, 0.5], (len(X), 1)))
    rewards[:unlucky_rounds, 1] = means[:unlucky_rounds] = 0
    return X, rewards, means


def small_loss(random: np.random.Generator) -> Rounds:
    X, signal = signals(random, 20_000, (4, 8))
    return clicks(random, X, special.expit(4 + 5 * signal))


def one_sure_action(random: np.random.Generator) -> Rounds:
    X = np.eye(8)[random.integers(8, size=100_000)]
    return clicks(random, X, special.expit(12 * X - 6))


def loose(random: np.random.Generator, level: float, far: float = 0, rate: float = 0) -> Rounds:
    """The problem with noise 0.1, shrunk 100 times around a level. A share of rewards are `far`."""
    X, rewards, means = continuous(random, (8, 4), spread=0.1, noise=0.1)
    rewards = np.where(random.random(means.shape) < rate, far, level + (rewards - 0.5) / 100)
    return X, rewards, means  # regret keeps the units that it had before


def rare_sales(random: np.random.Generator) -> Rounds:
    """Baskets of about 33, in a range up to 10,000. Regret counts sales."""
    X, signal = signals(random, 100_000, (8, 4))
    X, sales, means = clicks(random, X, special.expit(signal - 3))
    return X, sales * np.minimum(random.lognormal(3, 1, sales.shape) / 10_000, 1), means


PROBLEMS: dict[str, Callable[[np.random.Generator], Rounds]] = {
    "clicks, 3% or 4%, 2 actions": partial(one_better_advert, n_actions=2),
    "clicks, 3% or 4%, 10 actions": partial(one_better_advert, n_actions=10),
    "clicks, 4% by context": advert_by_context,
    "clicks, 1% to 8% by context": varied_clicks,
    "continuous, noise 0.1": partial(continuous, shape=(8, 4), spread=0.1, noise=0.1),
    "continuous, noise 0.2": partial(continuous, shape=(32, 10), spread=0.05, noise=0.2),
    "continuous, noise 0.02": partial(continuous, shape=(16, 5), spread=0.02, noise=0.02),
    "bad start of 50 rounds": partial(bad_start, unlucky_rounds=50),
    "bad start of 1,000 rounds": partial(bad_start, unlucky_rounds=1000),
    "small loss, many good actions": small_loss,
    "small loss, one good action": one_sure_action,
    "loose range, at its bottom": partial(loose, level=0.007),
    "loose range, in its middle": partial(loose, level=0.5),
    "loose range, at its top": partial(loose, level=0.993),
    "loose range, 0.1% timeouts": partial(loose, level=0.993, far=0, rate=0.001),
    "loose range, rare sales": rare_sales,
}
