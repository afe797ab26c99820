"""Bad input gets an error that names its cause, and leaves every learner as it was."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tasks import matching, snapshot, trained

import fastcb

GOOD = [1.0, 0.0, 0.0]
BAD_CONTEXTS = [
    ([1.0, 0.0], "n_features=3"),
    (np.zeros(4), "n_features=3"),
    (np.zeros((2, 2, 3)), "n_features=3"),
    (1.0, "n_features=3"),
    (np.array([0, 0, -np.inf], np.float32), r"x\[2\] is -inf"),
    ([1e300, 0, 0], r"x\[0\] is 1e\+300"),
    (["1", "0", "0"], "real numbers"),
    ([1j, 0, 0], "real numbers"),
    (None, "real numbers"),
    ([[1], [0, 0], [0]], "ragged"),
]
BAD_FEEDBACK = [
    *[((action, 1, 0.5), "action") for action in (-1, 3, 2**32, 2**70, 0.5, np.nan, "0", None)],
    *[((0, reward, 0.5), "reward_range") for reward in (-1, 1.5, np.nan, np.inf, 1 + 1e-15)],
    *[((0, reward, 0.5), "reward") for reward in ("1", None, [1, 0], 1j, 10**400)],
    *[((0, 1, prob), "prob") for prob in (0, -0.5, 1.5, np.nan, np.inf, "1")],
]


def refuses(learner, message, call, *arguments):
    before = snapshot(learner)
    with pytest.raises((ValueError, TypeError), match=message):
        call(*arguments)
    assert snapshot(learner) == before


def test_a_bad_context(make):
    learner = trained(make(), 20)
    for x, message in BAD_CONTEXTS:
        for call in (learner.choose, learner.probabilities, learner.predict):
            refuses(learner, message, call, x)
        refuses(learner, message, learner.update, x, 0, 1, 0.5)
    refuses(learner, "2 contexts", learner.choose, np.eye(3)[:2])


def test_bad_feedback(make):
    learner = trained(make(), 20)
    for feedback, message in BAD_FEEDBACK:
        refuses(learner, message, learner.update, GOOD, *feedback)


def test_prob_is_needed_by_the_learners_that_use_it_and_no_others(make):
    given, other = make(), make()
    X, table = matching(200)
    actions = np.arange(200) % 3
    rewards = table[np.arange(200), actions]
    given.update_batch(X, actions, rewards, np.linspace(0.1, 0.9, 200), ordered=True)
    if given.uses_prob:
        refuses(other, "prob is missing", other.update, GOOD, 0, 1)
        refuses(other, "probs is missing", other.update_batch, X, actions, rewards)
    else:
        other.update(X[0], actions[0], rewards[0])
        other.update_batch(X[1:], actions[1:], rewards[1:], ordered=True)
        assert snapshot(other) == snapshot(given)


def test_a_refusal_leaves_no_trace_in_later_rounds(make):
    refused, twin = trained(make(), 20), trained(make(), 20)
    refused.choose(GOOD), twin.choose(GOOD)
    refuses(refused, "inf", refused.choose, np.array([0, 1, np.inf]))
    for learner in (refused, twin):
        learner.update([0, 1, 0], 1, 1, 0.5)
    assert snapshot(refused) == snapshot(twin)


def test_one_bad_row_refuses_a_batch_and_is_named(make):
    learner = trained(make(), 20)
    X, table = matching(50)
    good = {"X": X, "actions": np.zeros(50), "rewards": np.ones(50), "probs": np.full(50, 0.5)}
    for name, value in [("X", np.inf), ("actions", 3), ("rewards", 2), ("probs", 0)]:
        spoiled = {**good, name: good[name].copy()}
        spoiled[name][37] = value
        refuses(learner, r"row 37|\[37\]", learner.update_batch, *spoiled.values())
        refuses(learner, "shape", learner.update_batch, *{**good, name: good[name][1:]}.values())
    holed = X.copy()
    holed[37, 1] = np.inf
    refuses(learner, r"row 37: x\[1\] is inf", learner.choose_batch, holed)
    refuses(learner, r"row 37: x\[1\] is inf", fastcb.simulate, learner, holed, table)
    refuses(learner, "column 'b'", learner.choose_batch, pd.DataFrame(holed, columns=list("abc")))
    table[49, 2] = np.nan
    refuses(learner, "row 49.*reward_range", fastcb.simulate, learner, X, table)
    refuses(learner, "from_labels", fastcb.simulate, learner, X, X.argmax(axis=1))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("reward_range", r) for r in [(1, 0), (0, 0), (0, np.inf), (np.nan, 1), 1, (0, 1, 2)]],
        *[("seed", seed) for seed in [-1, 0.5, "0", 2**64]],
    ],
)
def test_bad_common_arguments(make, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        make(**{name: value})


@pytest.mark.parametrize("size", [0, -1, 2.5, "3", 10**12, 10**30])
def test_bad_sizes(make, size):
    with pytest.raises((ValueError, TypeError), match="n_actions"):
        make.func(size, 3, **make.keywords)
    with pytest.raises((ValueError, TypeError), match="n_features"):
        make.func(3, size, **make.keywords)


def test_a_learner_that_was_never_built_raises(make):
    with pytest.raises(RuntimeError, match="never built"):
        make.func.__new__(make.func).choose(np.ones(3))


@given(
    st.lists(
        st.tuples(
            st.integers(0, 2),
            st.integers(0, 2),
            st.floats(0, 1),
            st.floats(0, 1, exclude_min=True) | st.sampled_from([1e-12, 5e-324]),
        ),
        max_size=40,
    )
)
def test_no_valid_feedback_spoils_the_distribution(make, log):
    learner = make()
    for context, *feedback in log:
        learner.update(np.eye(3)[context], *feedback)
    p = learner.probabilities(np.eye(3))
    assert (p >= 0).all()
    np.testing.assert_allclose(p.sum(axis=1), 1, rtol=0, atol=1e-12)


@pytest.mark.parametrize("n_actions", [3, 7, 10, 49])
def test_a_message_writes_numbers_as_python_does(n_actions):
    with pytest.raises(ValueError, match=f"is {2 / 3}; pass a value from 0 to {1 / n_actions}$"):
        fastcb.FastCB(n_actions, 1, min_prob=2 / 3)
