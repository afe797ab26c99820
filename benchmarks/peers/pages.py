"""A page against Vowpal Wabbit's, and against scoring alone. `quality.pages` races on files."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

import fastcb
from benchmarks.peers._race import Race, fastest
from benchmarks.peers._vw_pages import native_seconds
from benchmarks.workloads.drawn import SHOP_WIDTH, problem, shop, word_counts

SLOTS, ROUNDS = 3, 10_000


def seconds(X: NDArray | csr_array, rewards: NDArray) -> tuple[float, float]:
    """Ours to choose and learn a page, with construction and input checks, and VW's to learn it."""
    ranker = fastcb.Ranker(rewards.shape[1], X.shape[1], slots=SLOTS, seed=0)
    ours = fastest(lambda: fastcb.simulate(ranker.clone(), X, rewards)) / len(rewards)
    few = 20_000 // rewards.shape[1]
    return ours, native_seconds(X[:few], rewards[:few], SLOTS)


def races() -> Iterator[Race]:
    cases = {}
    for shape in [(32, 10), (128, 32)]:
        played = problem(shape, ROUNDS)
        cases[f"{shape}"] = played.X, played.rewards
    X, y = word_counts(ROUNDS, 2**14, 100)
    cases["20 non-zeros of (16384, 100)"] = X, fastcb.problems.from_labels(y)
    for case, rounds in cases.items():
        ours, theirs = seconds(*rounds)
        yield Race("`Ranker`, 3 slots", case, ours, "VW `--ccb_explore_adf`", theirs)

    played = shop(1000, 20)
    ranker = fastcb.Ranker(None, SHOP_WIDTH, n_action_features=SHOP_WIDTH, slots=10, seed=0)
    fastcb.simulate(ranker, played.X, played.rewards, action_features=played.items[played.offered])
    rows = [np.random.default_rng(0).normal(size=(10_000, SHOP_WIDTH)).astype(np.float32)]
    choosing, scoring = (
        fastest(lambda call=call: call(played.X[:100], action_features=rows)) / 100
        for call in (ranker.choose_batch, ranker.scores)
    )
    yield Race(
        "`Ranker`, choosing 10 slots", "10,000 candidates", choosing, "its `scores`", scoring
    )
