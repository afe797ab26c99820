"""The single calls read common input by themselves, and must read it as the batch calls do."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tasks import snapshot, trained

import fastcb

NAMES = ["a", "b", "c"]
LEARNER = trained(fastcb.SquareCB(3, 3, gamma=1, seed=0), 30)
LEARNER.choose(dict.fromkeys(NAMES, 0))

cells = st.integers(-2, 2) | st.floats(-2, 2) | st.sampled_from([True, 2**63, np.nan, None, "1"])
contexts = (
    st.lists(cells, min_size=3, max_size=4)
    | st.dictionaries(st.sampled_from([*NAMES, "d"]), cells, min_size=3)
    | st.dictionaries(st.sampled_from([*NAMES, "d"]), cells, min_size=3).map(pd.Series)
    | st.lists(cells, min_size=3, max_size=4).map(pd.Series)
    | st.just(np.array([0.5, 1, 0]))
)
lists = st.lists(st.integers(-1, 3), max_size=3) | st.lists(st.booleans(), min_size=2, max_size=4)
offers = st.none() | lists | lists.map(lambda offer: np.array(offer)[::-1])


@settings(max_examples=500)
@given(contexts, offers)
def test_a_single_call_reads_what_a_batch_reads(x, available):
    try:
        (expected,) = LEARNER.probabilities([x], available=available)
    except (TypeError, ValueError):
        with pytest.raises((TypeError, ValueError)):
            LEARNER.probabilities(x, available=available)
    else:
        np.testing.assert_array_equal(LEARNER.probabilities(x, available=available), expected)


def scorers():
    X = np.random.default_rng(0).normal(size=(200, 3))
    rewards, costs = np.eye(4)[X.argmax(1)], [0, 1, 2, 3]
    for learner in [
        fastcb.FastCB(4, 3, reward_range=(-1, 2)),
        fastcb.FastCB(4, 3, budget=2),
        fastcb.Ranker(4, 3, slots=2),
    ]:
        fastcb.simulate(learner, X, rewards, costs=costs)
        yield learner
        (twin := learner.with_params()).retire_action(1)
        yield twin


amounts = st.none() | st.floats(-1, 9) | st.lists(st.floats(-1, 9), min_size=3, max_size=4)


@given(st.sampled_from(list(scorers())), offers, amounts, amounts)
def test_one_context_has_the_scores_of_a_batch(learner, available, values, costs):
    x, known = np.array([0.5, 1, 0]), {"available": available, "values": values, "costs": costs}
    try:
        (expected,) = learner.scores([x], **known)
    except ValueError:
        with pytest.raises(ValueError, match=r"available|values|costs"):
            learner.scores(x, **known)
    else:
        np.testing.assert_allclose(learner.scores(x, **known), expected, atol=1e-14)


def test_a_series_is_read_by_its_own_labels():
    learner = fastcb.FastCB(2)
    learner.update_batch([{"a": 1, "b": 0}, {"a": 0, "b": 1}] * 20, [0] * 40, [1, 0] * 20)
    for row in [{"a": 1, "b": 0}, {"b": 1, "a": 0}, {"b": np.int64(0), "a": None}]:
        for dtype in [None, object]:
            found = learner.scores(pd.Series(row, dtype=dtype))
            np.testing.assert_array_equal(found, learner.scores([row])[0])
    with pytest.raises(ValueError, match="two columns named 'a'"):
        learner.scores(pd.Series([1, 0], ["a", "a"]))


@given(
    st.lists(st.lists(st.integers(-1, 3), min_size=1, max_size=3), min_size=1, max_size=4),
    st.sampled_from([list, tuple, np.array, np.int32, lambda offer: np.array(offer, object)]),
    st.sampled_from([list, pd.Series]),
)
def test_lists_of_actions_are_their_masks(offers, row, column):
    X, given = np.ones((len(offers), 3)), column([row(offer) for offer in offers])
    if all(len(set(offer) & {0, 1, 2}) == len(offer) for offer in offers):
        masks = np.array([np.isin(range(3), offer) for offer in offers])
        expected = LEARNER.probabilities(X, available=masks)
        np.testing.assert_array_equal(LEARNER.probabilities(X, available=given), expected)
        for names in [["x", "y", "z"], [2, 0, 1]]:
            named = column([[names[action] for action in offer] for offer in offers])
            found = LEARNER.with_params(actions=names).probabilities(X, available=named)
            np.testing.assert_array_equal(found, expected)
    else:
        with pytest.raises(ValueError, match="available"):
            LEARNER.probabilities(X, available=given)


@pytest.mark.parametrize("kind", [bool, int, np.bool_, np.uint8, np.float32, np.array])
@pytest.mark.parametrize("reward", [0, 1])
def test_a_reward_may_be_any_kind_of_number(kind, reward):
    learner, twin = LEARNER.clone(), LEARNER.clone()
    learner.update([1, 0, 0], 0, kind(reward), 0.5)
    twin.update([1, 0, 0], 0, float(reward), 0.5)
    assert snapshot(learner) == snapshot(twin)
