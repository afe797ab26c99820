"""Extreme but valid input leaves every learner finite, and as right as ordinary input does."""

import pickle

import numpy as np
import pytest
from tasks import CONTEXTS, matching, skip_baselines

import fastcb


def assert_sound(learner, X):
    """Loading refuses any state that is not finite."""
    p = pickle.loads(pickle.dumps(learner)).probabilities(X)
    assert (p >= 0).all()
    np.testing.assert_allclose(p.sum(axis=1), 1, rtol=0, atol=1e-12)


def assert_learns(make, contexts):
    """On the matching task, with its three contexts written another way."""
    known = {"contexts": contexts} if "contexts" in make.keywords else {}
    learner = make.func(3, contexts.shape[1], **{**make.keywords, **known})
    X, rewards = matching(3000)
    run = fastcb.simulate(learner, contexts[X.argmax(axis=1)], rewards)
    assert ((run.probs > 0) & (run.probs <= 1)).all()
    assert_sound(learner, contexts)
    skip_baselines(learner)
    assert learner.predict(contexts).tolist() == [0, 1, 2]


@pytest.mark.parametrize("scales", [1e30, 1e-30, (1e-30, 1, 1e30)], ids=str)
def test_huge_and_tiny_features(make, scales):
    assert_learns(make, CONTEXTS * scales)


def test_constant_columns(make):
    if isinstance(make.keywords.get("policies"), fastcb.policies.LinearSet):
        pytest.skip("its weights fix the columns")
    assert_learns(make, np.hstack([np.tile([0, 0.1, -1e30], (3, 1)), CONTEXTS]))


def test_one_action(make):
    arguments = dict(make.keywords)
    if isinstance(arguments.get("policies"), fastcb.policies.LinearSet):
        arguments["policies"] = fastcb.policies.LinearSet(np.ones((2, 1, 3)))
    learner, (X, rewards) = make.func(1, 3, **arguments), matching(300)
    run = fastcb.simulate(learner, X, rewards[:, :1])
    assert (run.actions == 0).all()
    np.testing.assert_allclose(run.probs, 1, rtol=0, atol=1e-12)
    assert_sound(learner, CONTEXTS)


def test_a_log_of_tiny_probabilities(make):
    learner, (contexts, actions) = make(), np.divmod(np.arange(900) % 9, 3)
    learner.update_batch(CONTEXTS[contexts], actions, actions == contexts, np.full(900, 1e-12))
    assert_sound(learner, CONTEXTS)
    skip_baselines(learner)
    assert learner.predict(CONTEXTS).tolist() == [0, 1, 2]
