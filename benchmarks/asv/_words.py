"""Sparse rows like the word counts of short texts."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def word_counts(
    rounds: int, width: int, n_actions: int, words: int = 20
) -> tuple[csr_array, NDArray]:
    """Return the rows and their labels. Words follow Zipf's law, and half depend on the label."""
    random = np.random.default_rng(0)
    labels = random.integers(n_actions, size=rounds)
    ranks = np.exp(random.uniform(0, np.log(20_000), (rounds, words))).astype(int)
    ranks[:, ::2] += 1009 * labels[:, None] % 20_000
    columns = (ranks * 2_654_435_761 % width).astype(np.int32)
    starts = np.arange(rounds + 1, dtype=np.int32) * words
    X = csr_array((np.ones(columns.size), columns.ravel(), starts), (rounds, width))
    X.sum_duplicates()
    return X, labels
