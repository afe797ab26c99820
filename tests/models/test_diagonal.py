"""The models with a step size for each weight."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from saved_models import (
    assert_parallel,
    diagonal_covariance,
    features,
    forged,
    of_head,
    plain_steps,
    raw_log,
    state,
    taught,
    weights,
)
from scipy.special import expit
from tasks import matching, play

import fastcb
from fastcb.models import Linear, Logistic

both_models = pytest.mark.parametrize("model", [Logistic(), Linear()], ids=["logistic", "linear"])


def teach(learner, X, rewards):
    """Shows action 0 these rounds."""
    learner.update_batch(X, np.zeros(len(X), int), rewards, np.ones(len(X)), ordered=True)
    return learner


@both_models
@pytest.mark.parametrize("weight", [1, 7])
@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (5, 3), (8, 5), (9, 2), (16, 4), (35, 19)])
def test_an_update_is_a_newton_step(isa, model, weight, shape):
    log = raw_log(412, *shape)
    learner = taught(model, *(column[:400] for column in log))
    # With the length of each head's slopes known, the diagonal alone steers the step.
    learner = forged(learner, {"solver.stretches": lambda old: old + 1e30})
    link = expit if isinstance(model, Logistic) else lambda score: score
    for before, x, a, reward, after in plain_steps(learner, *(c[400:] for c in log), weight):
        (z,), covariance = features(before, x), diagonal_covariance(before, a)
        gain, error = covariance @ z, reward - link(weights(before, a) @ z)
        size = assert_parallel(weights(after, a) - weights(before, a), gain)
        # The logistic loss has a curvature from 0 to 1/4, and the squared one of 1.
        curvatures = np.array([0, 0.25] if isinstance(model, Logistic) else [1, 1])
        low, high = sorted(weight * error / (1 + weight * curvatures * (gain @ z)))
        assert low - 1e-3 * weight <= size <= high + 1e-3 * weight

        masses = [each["solver.masses"][a] for each in (before, after)]
        offset = z[1:] - of_head(before, "centers", a)
        moved = of_head(after, "centers", a) - of_head(before, "centers", a)
        np.testing.assert_allclose(moved, (1 - masses[0] / masses[1]) * offset, atol=1e-6)
        gained = 1 / of_head(after, "variances", a) - 1 / of_head(before, "variances", a)
        assert np.corrcoef(np.r_[0, gained], np.r_[0, offset**2])[0, 1] > 0.999

        for other in {*range(shape[1])} - {a}:
            np.testing.assert_array_equal(weights(after, other), weights(before, other))
    saved = state(learner)
    scores = features(saved, log[0]) @ np.transpose([weights(saved, a) for a in range(shape[1])])
    np.testing.assert_allclose(learner.scores(log[0]), link(scores).clip(0, 1), atol=1e-5)


@both_models
@given(st.integers(1, 2000), st.floats(0, 1), st.sampled_from([1, 1e3, 1e12]))
def test_no_step_passes_its_target(model, n_features, reward, weight):
    X, actions, rewards = raw_log(50, n_features, 2)
    # A review would move the prior as well.
    learner = forged(taught(model, X, actions, rewards), {"next_review": lambda _: 1e9})
    x = X[0] + 3 * (X[1] - X[2])
    before = learner.scores(x)[0]
    learner.update_batch([x], [0], [reward], [1], weights=[weight])
    assert min(before, reward) - 1e-3 <= learner.scores(x)[0] <= max(before, reward) + 1e-3


@pytest.mark.parametrize(
    ("model", "link"), [(Logistic(), expit), (Linear(), lambda s: 0.5 + s / 20)]
)
def test_it_converges_on_correlated_raw_features(model, link):
    random = np.random.default_rng(0)
    Z = random.normal(size=(100_000, 4)) + random.normal(size=(100_000, 1))
    X, means = Z * [1, 1e-6, 1e6, 50] + [0, 0, 0, 1e9], link(Z @ [1, -1, 0.5, 0])
    learner = teach(fastcb.FastCB(1, 4, model=model), X, random.random(len(X)) < means)
    assert np.abs(learner.scores(X[:1000])[:, 0] - means[:1000]).mean() < 0.01


@both_models
@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: X * [1, 1e3, 1e6],
        lambda X: X * 1e-30,
        lambda X: X + 1e12,
        lambda X: np.c_[X, 1.7e9 + np.arange(len(X))],
        lambda X: np.c_[X, np.full(len(X), 7), X, X.sum(axis=1)],
        lambda X: np.r_[[[1e30, 0, 0]], X[1:]],
        lambda X: np.r_[X[:999], [[0, -1e30, 0]], X[1000:]],
    ],
    ids=["scales", "tiny", "offset", "timestamp", "redundant", "first outlier", "later outlier"],
)
def test_raw_columns_do_no_harm(model, spoil):
    X, rewards = matching(3000)
    X = spoil(X)
    run = fastcb.simulate(fastcb.SquareCB(3, X.shape[1], model=model, seed=0), X, rewards)
    assert run.rewards[2000:].mean() > 0.99


@both_models
def test_later_rounds_do_not_change_earlier_choices(model):
    problem = fastcb.problems.linear(rounds=2000, n_features=5, n_actions=3)
    changed = np.r_[problem.X[:1000], 100 * problem.X[1000:] + 7]
    first, second = (
        fastcb.simulate(fastcb.FastCB(3, 5, model=model, seed=0), X, problem.rewards).probs[:1000]
        for X in (problem.X, changed)
    )
    np.testing.assert_array_equal(first, second)


def test_rounding_does_not_bias_a_rare_reward_over_many_rounds():
    learner, random = fastcb.FastCB(1, 1), np.random.default_rng(0)
    X = random.choice([-1.0, 1.0], size=(1_000_000, 1))
    means = expit(2 * X[:, 0] - 5)
    for _ in range(20):
        teach(learner, X, random.random(len(X)) < means)
    np.testing.assert_allclose(learner.scores([[-1], [1]])[:, 0], expit([-7, -3]), rtol=0.05)


@both_models
def test_a_copy_of_a_learner_that_began_with_one_action_goes_on_as_it_does(model):
    learner = fastcb.FastCB(1, 3, model=model, seed=0)
    learner.add_action(), learner.add_action()
    twin = pickle.loads(pickle.dumps(learner))
    assert play(twin, *matching(100)) == play(learner, *matching(100))


@both_models
def test_heavy_rounds_that_all_pay_in_full_leave_finite_scores(model):
    learner, ones = fastcb.FastCB(2, 1, model=model), np.ones(30_000)
    learner.update_batch(ones[:, None], [0] * len(ones), ones, ones, weights=1e12 * ones)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(learner)).scores([1]), 1, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("solver.variances", 0),
        ("solver.masses", -1),
        ("solver.rows", 2**30),
        ("solver.prior.precisions", 0),
        ("reviewed_at", 1e9),
        ("contexts.common", -1),
        ("contexts.frames.scales", -1),
        ("contexts.frames.counts", -1),
        ("rewards.noise", 0),
    ],
)
def test_a_damaged_state_is_refused(name, value):
    learner = taught(Logistic(), *raw_log(20, 1, 2))
    with pytest.raises(ValueError, match=f"damaged.*{name}"):
        forged(learner, {name: lambda array: np.full_like(array, value)})
