"""Pages are drawn with the probabilities that a ranker states."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from shelf import shelf, trained

import fastcb


def reference(rewards, slots, gamma, root):
    """The rule as the manual gives it, by a list of all shuffles. No two rewards may tie."""
    leaders = np.argsort(-rewards)[:slots]
    gamma, firmness = gamma * root, max(10 * gamma, 4 * np.sqrt(gamma * root))
    count, top, last = len(rewards), rewards[leaders], rewards[leaders[-1]]
    scale = max(1 - last, 1 / root)
    arcs = scale / (count * scale + gamma * np.maximum(last - rewards, 0))
    arcs[leaders] = 0
    before = np.outer(count * scale / (count * scale + gamma * (top - last)), arcs)
    before[range(slots), leaders] = 1 - before.sum(axis=1)
    after = np.zeros_like(before)
    for partners in itertools.product(*(range(i, slots) for i in range(slots))):
        order, chance = list(range(slots)), 1
        for i, k in enumerate(partners):
            swaps = 1 / (slots - i + firmness * (top[i] - top[i + 1 :]))
            chance *= swaps[k - i - 1] if k > i else 1 - swaps.sum()
            order[i], order[k] = order[k], order[i]
        after += chance * before[order]
    return after


def assert_drawn_as_stated(ranker, x, draws, **offer):
    stated = ranker.probabilities(x, **offer)
    if "action_features" in offer:
        offer = offer | {"action_features": [offer["action_features"]]}
    pages, probs = ranker.choose_batch(np.tile(x, (draws, 1)), **offer)
    assert (np.diff(np.sort(pages)) > 0).all()
    np.testing.assert_allclose(probs, stated[range(ranker.slots), pages], rtol=1e-12)
    np.testing.assert_allclose(stated.sum(axis=1), 1, atol=1e-6)
    counts = np.array([np.bincount(column, minlength=stated.shape[1]) for column in pages.T])
    low, high = binom.interval(1 - 1e-5 / stated.size, draws, stated)
    assert ((low <= counts) & (counts <= high)).all()
    return stated


@pytest.mark.parametrize(("n_actions", "slots", "gamma"), [(8, 3, 2), (4, 4, 30), (40, 5, 2)])
def test_the_probabilities_are_those_of_the_rule(n_actions, slots, gamma, isa):
    ranker = trained(600, n_actions, slots, optimism=0, gamma=gamma, form="loss")
    root = np.sqrt(600 * slots + 1)
    for x in shelf(5, seed=1).X:
        page, found = ranker.predict(x), ranker.probabilities(x)
        best_slot_first = np.argsort(-ranker.scores(x)[page])
        expected = reference(ranker.scores(x), slots, gamma, root)
        np.testing.assert_allclose(found[best_slot_first], expected, rtol=1e-3, atol=1e-6)


@given(
    n_actions=st.integers(1, 70),
    slots=st.integers(1, 6),
    rounds=st.sampled_from([0, 1, 3, 200]),
    gamma=st.sampled_from([0, 0.5, 50]),
    floor=st.sampled_from([0, 0, 0.3, 1]),
    seed=st.integers(0, 99),
)
def test_each_share_of_each_slot_is_as_stated(n_actions, slots, rounds, gamma, floor, seed):
    slots, random = min(slots, n_actions), np.random.default_rng(seed)
    ranker = trained(rounds, n_actions, slots, gamma=gamma, min_prob=floor / n_actions)
    offered = random.permutation(n_actions) < random.integers(slots, n_actions + 1)
    stated = assert_drawn_as_stated(ranker, random.normal(size=3), 20_000, available=offered)
    assert not stated[:, ~offered].any()
    assert stated[:, offered].min() >= max(ranker.min_prob * (1 - 1e-12), 1e-300)


@pytest.mark.parametrize("copies", [[1, 4, 1], [2, 2, 30], [3, 1, 1], [1, 1, 9]])
def test_candidates_that_tie_are_drawn_as_stated(copies, isa):
    ranker = fastcb.Ranker(None, 1, n_action_features=1, gamma=0.3, seed=0)
    rows = np.c_[[2.0, 1, 0]]
    for _ in range(30):
        ranker.update([0], [0, 1, 2], [0.9, 0.5, 0.1], action_features=rows)
    candidates = np.random.default_rng(0).permutation(rows.repeat(copies, axis=0))
    assert_drawn_as_stated(ranker, np.zeros(1), 50_000, action_features=candidates)


@pytest.mark.parametrize("ranker", [trained(0, 5), trained(100, 5, min_prob=0.2)])
def test_with_no_preference_every_page_is_as_likely(ranker):
    pages, _ = ranker.choose_batch(np.zeros((60_000, 3)))
    counts = np.unique(pages @ [25, 5, 1], return_counts=True)[1]
    low, high = binom.interval(1 - 1e-7, 60_000, 1 / 60)
    assert len(counts) == 60
    assert low <= counts.min() <= counts.max() <= high


@pytest.mark.parametrize("rounds", [0, 2, 500])
def test_one_slot_is_fastcb(rounds):
    X, _, clicks = shelf(rounds, weights=[1])
    bandit, ranker = fastcb.FastCB(8, 3, seed=0), fastcb.Ranker(8, 3, slots=1)
    run = fastcb.simulate(bandit, X, clicks[:, 0])
    ranker.update_batch(X, *(a[:, None] for a in (run.actions, run.rewards)), ordered=True)
    later = shelf(50, seed=1).X
    np.testing.assert_array_equal(ranker.scores(later), bandit.scores(later))
    np.testing.assert_allclose(
        ranker.probabilities(later)[:, 0], bandit.probabilities(later), atol=1e-6
    )
