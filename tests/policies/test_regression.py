"""The policies that a model gives."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor

import fastcb
from fastcb.models import Logistic, Network, Sklearn
from fastcb.policies import Correction, Linear, Regression

X = np.random.default_rng(0).normal(size=(5000, 3))
# A line gets at most three of the four quadrants.
REWARDS = fastcb.problems.from_labels((X[:, 0] * X[:, 1] > 0).astype(int))
NETWORKS = Regression(Network())


@pytest.mark.parametrize("rule", [fastcb.ILTCB, fastcb.EpochGreedy, fastcb.ExploreFirst])
def test_a_rule_beats_any_linear_policy(rule):
    run = fastcb.simulate(rule(2, 3, policies=NETWORKS, seed=0), X, REWARDS)
    assert run.rewards[-2000:].mean() > 0.75


def test_the_default_estimate_follows_the_class():
    assert fastcb.ExploreFirst(2, 3).estimate == "ips"
    assert fastcb.ExploreFirst(2, 3, policies=NETWORKS).get_params()["estimate"] == "dr"
    with pytest.raises(ValueError, match='pass estimate="dr"'):
        fastcb.ExploreFirst(2, 3, policies=NETWORKS, estimate="ips")


def test_unbiased_estimates_overrule_a_wrong_model():
    blind = Regression(Sklearn(DummyRegressor(), refit_growth=1))
    learner = fastcb.ILTCB(2, 3, policies=blind, seed=0)
    fastcb.simulate(learner, X[:1500], fastcb.problems.from_labels((X[:1500, 2] > 0).astype(int)))
    assert np.mean(learner.predict(X[-200:]) == (X[-200:, 2] > 0)) > 0.75  # the model gets half


def test_a_policy_is_the_model_plus_its_correction():
    actions = np.random.default_rng(1).integers(2, size=len(X))
    log = X, actions, REWARDS[np.arange(len(X)), actions], np.full(len(X), 0.5)
    learner, model = fastcb.ILTCB(2, 3, policies=NETWORKS), fastcb.FastCB(2, 3, model=Network())
    for each in learner, model:
        each.update_batch(*log, ordered=True)
    assert type(learner.solution.leader) is Correction
    weights, intercepts = learner.solution.leader
    expected = np.argmax(model.scores(X[:500]) + X[:500] @ weights.T + intercepts, axis=1)
    np.testing.assert_array_equal(learner.predict(X[:500]), expected)


def test_hindsight_knows_what_a_line_cannot():
    run = fastcb.simulate(fastcb.baselines.Uniform(2, 3, reward_range=(0, 50)), X, 50 * REWARDS)
    assert run.regret(NETWORKS)[-1] > 50 * 0.25 * len(X) > run.regret(Linear())[-1]


def test_a_policy_is_learned_from_a_log():
    actions = np.random.default_rng(1).integers(2, size=len(X))
    log = X, actions, REWARDS[np.arange(len(X)), actions], np.full(len(X), 0.5)
    policy = fastcb.learn_policy(*log, n_actions=2, policies=NETWORKS)
    assert REWARDS[np.arange(len(X)), policy.predict(X)].mean() > 0.75


def test_what_does_not_suit_it_is_refused():
    with pytest.raises(ValueError, match='pass estimate="dr"'):
        fastcb.ILTCB(2, 3, policies=Regression(Logistic()), estimate="ips")
    with pytest.raises(ValueError, match='method is "ips"; pass method="dr"'):
        fastcb.learn_policy(X[:1], [0], [1], [0.5], n_actions=2, policies=NETWORKS, method="ips")
    with pytest.raises(TypeError, match="CtxFTPL needs fixed ones"):
        fastcb.CtxFTPL(2, 3, policies=NETWORKS, contexts=X[:5])
    with pytest.raises(TypeError, match="model is"):
        Regression("network")
    for build in (Regression, lambda model: fastcb.FastCB(2, model=model)):
        with pytest.raises(TypeError, match=r"model is the class Network; add .* Network\(\)"):
            build(Network)
