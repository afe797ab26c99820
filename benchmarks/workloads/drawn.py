"""Problems that are drawn from a fixed seed, to be timed."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

import fastcb

SHAPES = [(8, 4), (32, 10), (128, 32)]  # (features, actions)
ROUNDS = 100_000
ODD_SHAPES = [(3, 2), (50, 13), (1000, 5), (10, 1000)]
SHOP_WIDTH = 20  # of a context, and of an action's row


@functools.cache
def problem(shape: tuple[int, int], rounds: int = ROUNDS) -> fastcb.problems.Problem:
    """Dense Gaussian contexts and a noisy linear label."""
    return fastcb.problems.linear(rounds=rounds, n_features=shape[0], n_actions=shape[1])


def word_counts(
    rounds: int, width: int, n_actions: int, words: int = 20
) -> tuple[csr_array, NDArray]:
    """Short texts and their labels. Words follow Zipf's law, and half depend on the label."""
    random = np.random.default_rng(0)
    labels = random.integers(n_actions, size=rounds)
    ranks = np.exp(random.uniform(0, np.log(20_000), (rounds, words))).astype(int)
    ranks[:, ::2] += 1009 * labels[:, None] % 20_000
    columns = (ranks * 2_654_435_761 % width).astype(np.int32)
    starts = np.arange(rounds + 1, dtype=np.int32) * words
    X = csr_array((np.ones(columns.size), columns.ravel(), starts), (rounds, width))
    X.sum_duplicates()
    return X, labels


def uniform_log(rows: int, n_actions: int, n_features: int) -> tuple[NDArray, ...]:
    """Contexts, actions, rewards and probabilities of a logger that plays uniformly."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, n_features), dtype=np.float32)
    actions = random.integers(n_actions, size=rows)
    rewards = (actions == X[:, :n_actions].argmax(axis=1)).astype(float)
    return X, actions, rewards, np.full(rows, 1 / n_actions)


class Shop(NamedTuple):
    X: NDArray
    items: NDArray
    offered: NDArray  # each round's candidates, as indices of items
    means: NDArray
    rewards: NDArray

    def regret(self, actions: NDArray) -> float:
        return float(np.mean(self.means.max(1) - self.means[np.arange(len(actions)), actions]))


def shop(rounds: int, candidates: int, seed: int = 0) -> Shop:
    """Clicks whose logit is an item's own appeal plus a bilinear match with the context."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rounds, SHOP_WIDTH), dtype=np.float32)
    items = random.standard_normal((5000, SHOP_WIDTH), dtype=np.float32)
    match = random.normal(size=(SHOP_WIDTH, SHOP_WIDTH)) / SHOP_WIDTH
    slopes = X @ match + random.normal(size=SHOP_WIDTH) / (2 * np.sqrt(SHOP_WIDTH))
    offered = np.array([random.choice(len(items), candidates, replace=False) for _ in X])
    means = expit(np.einsum("tkm,tm->tk", items[offered], slopes.astype(np.float32)) - 1.5)
    return Shop(X, items, offered, means, (random.random(means.shape) < means).astype(np.float32))
