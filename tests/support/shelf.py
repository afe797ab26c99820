"""A problem for pages, whose true means and position weights are known."""

from typing import NamedTuple

import numpy as np

import fastcb

WEIGHTS = (1, 0.6, 0.3)


class Shelf(NamedTuple):
    X: np.ndarray
    means: np.ndarray  # (T, slots, K)
    clicks: np.ndarray


def shelf(rounds, n_actions=8, weights=WEIGHTS, seed=0):
    """The items are the same under every seed, and the visitors differ."""
    tastes = np.random.default_rng(99).normal(size=(4, n_actions)) * 0.7
    random = np.random.default_rng(seed)
    X = random.normal(size=(rounds, 3))
    appeal = 1 / (1 + np.exp(1 - tastes[0] - X @ tastes[1:]))
    means = np.array(weights)[:, None] * appeal[:, None]
    return Shelf(X, means, (random.random(means.shape) < means).astype(np.float32))


def trained(rounds=300, n_actions=8, slots=3, **arguments):
    ranker = fastcb.Ranker(n_actions, 3, slots=slots, seed=0, **arguments)
    X, _, clicks = shelf(rounds, n_actions, 0.7 ** np.arange(slots))
    fastcb.simulate(ranker, X, clicks)
    return ranker
