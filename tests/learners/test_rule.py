"""The user's own rule, in Python and in numba."""

import copy
import gc
import pickle
import sys
import weakref

import numba
import numpy as np
import pytest
from catalogue import softmax

import fastcb

PROBLEM = fastcb.problems.linear(rounds=400, n_actions=4, n_features=3)
X, REWARDS = PROBLEM.X, PROBLEM.rewards


def epsilon_greedy(scores, t):
    best = scores == scores.max()
    return 0.2 / len(scores) + 0.8 * best / best.sum()


@numba.njit
def compiled(scores, t):
    if t == 1000:
        raise ZeroDivisionError("in round 1000")
    probs = np.full(len(scores) + (t == 2000), 0.5 / len(scores))
    probs[scores.argmax()] += 0.5
    return probs


def test_a_rule_in_python_gives_what_the_built_in_one_does():
    own, built_in = fastcb.Rule(epsilon_greedy, 4, 3), fastcb.EpsilonGreedy(4, 3, epsilon=0.2)
    offers = np.random.default_rng(0).random((400, 4)) < [1, 0.5, 0.5, 0.5]
    for x, paid, offer in zip(X, REWARDS, offers, strict=True):
        action, prob = own.choose(x, available=offer)
        assert prob == pytest.approx(built_in.probabilities(x, available=offer)[action])
        own.update(x, action, paid[action], prob)
        built_in.update(x, action, paid[action], prob)


def test_it_sees_the_round_and_the_unit_scores_of_the_actions_on_offer():
    calls = []

    def spy(scores, t):
        calls.append((scores, t))
        return [1] + [0] * (len(scores) - 1)

    learner = fastcb.Rule(spy, actions=list("abcd"), reward_range=(0, 10))
    learner.update_batch(X, list("abcd") * 100, 10 * REWARDS[:, 0])
    assert learner.choose(X[0], available=["b", "d"]) == ("b", 1)
    ((scores, t),) = calls
    np.testing.assert_allclose(10 * scores, learner.scores(X[0])[[1, 3]])
    assert t == 401


def test_the_number_of_actions_may_change():
    learner = fastcb.Rule(softmax, None, 3, n_action_features=1)
    for count in (2, 70, 1):
        probs = learner.probabilities(X[0], action_features=np.zeros((count, 1)))
        np.testing.assert_allclose(probs, np.full(count, 1 / count))


def test_a_sum_that_rounding_left_off_is_mended():
    learner = fastcb.Rule(lambda scores, t: [0.50002, 0.50002], 2, 3)
    assert learner.choose(X[0])[1] == 0.5


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([0.5, 0.6], "sums to 1.1"),
        ([1.5, -0.5], r"\[1\] is -0.5"),
        ([np.nan, 1], r"\[0\] is nan"),
        ([np.inf, 0], "sums to inf"),
        ([1], "return 2 probabilities"),
        (1, "return 2 probabilities"),
        (None, "is None"),
        ("ab", r"fn\(scores"),
    ],
)
def test_a_bad_result_is_named_and_leaves_no_trace(result, message):
    results = [result]
    learner = fastcb.Rule(lambda *a: results.pop() if results else softmax(*a), 2, 3, seed=0)
    with pytest.raises((TypeError, ValueError), match=message):
        learner.choose(X[0])
    expected = fastcb.Rule(softmax, 2, 3, seed=0).choose_batch(X)
    np.testing.assert_array_equal(learner.choose_batch(X), expected)


def test_a_missing_function_is_named():
    with pytest.raises(TypeError, match=r"fn is 4.*first argument"):
        fastcb.Rule(4, 3)


def test_numba_plays_the_same_with_no_python_in_the_loop():
    learner, calls = fastcb.Rule(compiled, 4, 3, seed=0), []
    sys.setprofile(lambda frame, event, _: calls.append(event))
    try:
        actions = learner.choose_batch(np.tile(X, (10, 1)))[0]
    finally:
        sys.setprofile(None)
    assert len(calls) < len(actions)
    runs = [
        fastcb.simulate(each, X, REWARDS).actions
        for each in (
            pickle.loads(pickle.dumps(learner.clone())),
            fastcb.Rule(compiled.py_func, 4, 3, seed=0),
        )
    ]
    np.testing.assert_array_equal(*runs)


@pytest.mark.parametrize(("t", "message"), [(1000, "in round 1000"), (2000, "return 4 prob")])
def test_a_failure_in_numba_reaches_the_caller(t, message):
    learner = fastcb.Rule(compiled, 4, 3)
    learner.update_batch(np.zeros((t - 1, 3)), [0] * (t - 1), [0] * (t - 1))
    with pytest.raises((ZeroDivisionError, ValueError), match=message):
        learner.choose(X[0])
    learner.update(X[0], 0, 1)
    assert learner.probabilities(X[0]).max() == 0.625


def test_what_numba_cannot_compile_is_refused_at_once():
    with pytest.raises(TypeError, match="array of one dimension"):
        fastcb.Rule(numba.njit(lambda scores, t: 1.0), 4, 3)


def test_it_is_pickled_but_not_saved(tmp_path):
    learner = fastcb.Rule(softmax, 4, 3, seed=0)
    fastcb.simulate(learner, X, REWARDS)
    for twin in (pickle.loads(pickle.dumps(learner)), copy.deepcopy(learner)):
        np.testing.assert_array_equal(twin.probabilities(X), learner.probabilities(X))
    with pytest.raises(TypeError, match="pickle"):
        learner.save(tmp_path / "learner")


def test_a_rule_that_refers_to_its_learner_is_refused_a_call_and_is_collected():
    def build():
        learner = fastcb.Rule(lambda scores, t: learner.probabilities(X[0]), 4, 3)
        with pytest.raises(RuntimeError, match="inside one of its own calls"):
            learner.choose(X[0])
        return weakref.ref(learner)

    reference = build()
    gc.collect()
    assert reference() is None
