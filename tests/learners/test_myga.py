"""MYGA against a plain numpy statement of its rule, and against the reference figures."""

import numpy as np
import pytest
from reference_problem import T, mean_regret

import fastcb
from fastcb import MYGA
from fastcb.policies import Advice, Table


def cut(q, majority, threshold):
    kept = np.where(majority | (q > threshold), q, 0)
    return np.where(majority, q * (1 - kept[~majority].sum()) / q[majority].sum(), kept)


def mixture(z, real_weight, thresholds, weights):
    """The fixed point, by iterating its very definition from below."""
    order = np.argsort(-z, kind="stable")
    majority = np.isin(np.arange(len(z)), order[: np.searchsorted(z[order].cumsum(), 0.5) + 1])
    q = majority * z / z[majority].sum()
    while True:
        advice = np.array([cut(q, majority, s) for s in thresholds]).reshape(-1, len(z))
        last, q = q, (real_weight * z + weights @ advice) / (real_weight + weights.sum())
        if abs(q - last).max() < 1e-12:
            return q, majority, advice


def test_the_numpy_rule_gives_the_worked_example():
    q, majority, _ = mixture(np.array([0.6, 0.3, 0.1]), 1, [0.08, 0.4], np.ones(2))
    np.testing.assert_allclose(q, [0.816667, 0.15, 0.033333], atol=1e-6)
    np.testing.assert_allclose(cut(q, majority, 0.05), [0.85, 0.15, 0], atol=1e-9)


@pytest.mark.parametrize(("grid", "rounds"), [("geometric", 60), ("full", 10)])
def test_it_agrees_with_numpy_round_by_round(isa, grid, rounds):
    N, K, bound, rng = 7, 5, 1500, np.random.default_rng(0)
    eta = np.sqrt(np.log(N + rounds) / (K * bound))
    first = np.ceil(4 * eta * rounds)
    doubling = np.unique(np.minimum(first * 2.0 ** np.arange(1, 9), rounds))
    thresholds = (doubling if grid == "geometric" else np.arange(first, rounds) + 1) / (2 * rounds)
    gamma, real, auxiliary = first / (2 * rounds), np.zeros(N), np.zeros(len(thresholds))
    learner = MYGA(K, N * K, policies=Advice(N), horizon=rounds, best_loss=bound, grid=grid, seed=0)
    for advice in rng.dirichlet(np.full(K, 0.3), size=(rounds, N)):
        w = np.exp(-eta * real)
        z = w @ advice / w.sum()
        q, majority, cuts = mixture(z, w.sum(), thresholds, np.exp(-eta * auxiliary))
        p = learner.probabilities(advice)
        np.testing.assert_allclose(p, cut(q, majority, gamma), atol=1e-6)
        assert ((p == 0) | (p > gamma))[~majority].all()
        assert (p <= z + 1e-6)[~majority].all()
        assert (p >= np.maximum(z - 1e-6, 1 / (2 * K)))[majority].all()
        # From a log, so that actions which were cut away are charged too.
        action, estimate = rng.integers(K), rng.random() * K
        learner.update(advice, action, 1 - estimate / K, 1 / K)
        real += advice[:, action] * estimate
        auxiliary += cuts[:, action] * estimate


@pytest.mark.parametrize(
    ("grid", "runs", "top", "mean", "deviation"),
    [
        ("geometric", 10, 0.9, 486, 15),
        ("geometric", 10, 0.99, 138, 11),
        ("full", 4, 0.9, 516, 14),
        ("full", 4, 0.99, 150, 13),
    ],
)
def test_reference_regret(grid, runs, top, mean, deviation):
    regret = mean_regret(MYGA, runs, top=top, grid=grid, horizon=T, best_loss=T * (1 - top))
    assert regret == pytest.approx(mean, abs=1.5 * deviation)


def test_with_nothing_known_the_regret_follows_the_best_loss():
    for top in (1, 0.99, 0.9):
        log = np.log(1000 + T)
        assert mean_regret(MYGA, 3, top=top) < 2 * (np.sqrt(5 * T * (1 - top) * log) + 5 * log)


def test_a_policy_left_far_behind_can_recover():
    rewards = np.repeat([[1, 0], [0, 1]], [5000, 15_000], axis=0)
    policies = Table([[0], [1]])
    run = fastcb.simulate(MYGA(2, 1, policies=policies, seed=0), np.zeros(20_000), rewards)
    assert run.regret(policies)[-1] < 500


def test_one_action_and_one_policy_are_enough():
    run = fastcb.simulate(MYGA(1, 1, policies=Table([[0]])), np.zeros(99), np.zeros((99, 1)))
    assert (run.probs == 1).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"best_loss": -1}, "best_loss is -1"), ({"grid": "full"}, "pass a horizon")],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        MYGA(2, 1, policies=Table([[0]]), **arguments)
