"""Uniform play, the A/B test and the bandit over policies."""

import numpy as np
import pytest
from reference_problem import T, mean_regret, problem, pseudo_regret

import fastcb
from fastcb.baselines import ABTest, PolicyBandit, Uniform
from fastcb.policies import Advice, Table


def test_uniform_has_the_regret_of_the_average_action():
    played = problem(0)
    run = fastcb.simulate(Uniform(5, 1, seed=0), played.X, played.rewards)
    assert (run.probs == 0.2).all()
    assert run.regret(means=played.means)[-1] == pytest.approx(9674, abs=3 * 41)


@pytest.mark.parametrize(
    ("cls", "arguments", "top", "mean", "deviation"),
    [
        (ABTest, {"trials": 10}, 0.9, 5832, 608),
        (ABTest, {"trials": 10}, 0.99, 7016, 1185),
        (PolicyBandit, {"horizon": T}, 0.9, 6729, 108),
        (PolicyBandit, {"horizon": T}, 0.99, 7279, 65),
    ],
)
def test_reference_regret(cls, arguments, top, mean, deviation):
    assert mean_regret(cls, top=top, **arguments) == pytest.approx(mean, abs=1.5 * deviation)


def test_an_unshuffled_test_takes_the_policies_in_turn():
    regret, _ = pseudo_regret(ABTest, 0, trials=10, shuffle=False)
    assert regret == pytest.approx(5145.08, abs=0.01)


@pytest.mark.parametrize(("arguments", "trials"), [({"horizon": 1000}, 36), ({"trials": 3}, 3)])
def test_every_policy_gets_the_same_trials_and_the_best_wins(arguments, trials):
    learner = ABTest(6, 1, policies=Table(np.arange(6)[:, None]), seed=0, **arguments)
    run = fastcb.simulate(learner, np.zeros(1000), np.tile([0, 0.2, 0.9, 0.4, 0, 0], (1000, 1)))
    passes = run.actions[: 6 * trials].reshape(trials, 6)
    assert (np.sort(passes) == np.arange(6)).all()
    np.testing.assert_allclose(run.probs[:6], 1 / np.arange(6, 0, -1))
    assert (run.actions[6 * trials :] == 2).all()


def test_without_a_horizon_the_trials_are_topped_up():
    learner = ABTest(2, 1, policies=Table([[0], [1]]), seed=0)
    run = fastcb.simulate(learner, np.zeros(4096), np.tile([0, 1], (4096, 1)))
    assert (run.actions == 0).sum() == int((2048**2 * np.log(2)) ** (1 / 3))


@pytest.mark.parametrize("horizon", [None, 300])
def test_over_constant_policies_the_bandit_is_exp3(isa, horizon):
    rewards = np.random.default_rng(0).random((300, 4))
    learner = PolicyBandit(4, 1, policies=Table(np.arange(4)[:, None]), horizon=horizon, seed=0)
    losses = np.zeros(4)
    for t, row in enumerate(rewards, 1):
        weights = np.exp(-np.sqrt(np.log(4) / (4 * (horizon / 2 if horizon else t))) * losses)
        np.testing.assert_allclose(learner.probabilities([0]), weights / weights.sum(), rtol=1e-5)
        action, prob = learner.choose([0])
        learner.update([0], action, row[action], prob)
        losses[action] += (1 - row[action]) / prob


def test_one_policy_is_charged_and_each_that_agrees_is_as_likely():
    # Context 0 splits 40 policies in two; context 1 tells them all apart.
    policies = Table(np.column_stack([np.arange(40) % 2, np.arange(40)]))
    charged = []
    for seed in range(1000):
        learner = PolicyBandit(40, 1, policies=policies, eta=0.01, seed=seed)
        learner.update([0], 1, 0, 0.5)
        p = learner.probabilities([1])
        charged.append(p.argmin())
        np.testing.assert_allclose(np.sort(p / p.max()), [np.exp(-0.4)] + [1] * 39, rtol=1e-5)
    counts = np.bincount(charged, minlength=40)
    assert (counts[::2] == 0).all()
    assert (abs(counts[1::2] - 50) < 25).all()


@pytest.mark.parametrize("cls", [ABTest, PolicyBandit])
def test_experts_may_give_probabilities(cls):
    advice = np.tile([0.5, 0.5, 0.1, 0.9, 0.8, 0.2], (3000, 1))
    learner = cls(2, 6, policies=Advice(3), horizon=3000, seed=0)
    np.testing.assert_allclose(learner.probabilities(advice[0]), [1.4 / 3, 1.6 / 3])
    fastcb.simulate(learner, advice, np.tile([0, 1], (3000, 1)))
    np.testing.assert_allclose(learner.probabilities(advice[0]), [0.1, 0.9], atol=1e-3)


@pytest.mark.parametrize("cls", [ABTest, PolicyBandit])
def test_an_action_that_no_policy_plays_teaches_nothing(cls):
    learner = cls(3, 1, policies=Table([[0], [1]]), horizon=100)
    learner.update([0], 2, 0.0, 0.1)
    assert learner.probabilities([0]).tolist() == [0.5, 0.5, 0]


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [(ABTest, "trials", 0), (ABTest, "horizon", 0), (PolicyBandit, "eta", -1)],
)
def test_bad_arguments(cls, name, value):
    with pytest.raises(ValueError, match=f"{name} is {value}"):
        cls(2, 1, policies=Table([[0], [1]]), **{name: value})
