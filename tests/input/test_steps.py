"""The single calls read common input by themselves, and must read it as the batch calls do."""

import numpy as np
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


@pytest.mark.parametrize("kind", [bool, int, np.bool_, np.uint8, np.float32, np.array])
@pytest.mark.parametrize("reward", [0, 1])
def test_a_reward_may_be_any_kind_of_number(kind, reward):
    learner, twin = LEARNER.clone(), LEARNER.clone()
    learner.update([1, 0, 0], 0, kind(reward), 0.5)
    twin.update([1, 0, 0], 0, float(reward), 0.5)
    assert snapshot(learner) == snapshot(twin)
