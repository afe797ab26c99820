"""The models with a step size for each weight, and the standardiser before them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from tasks import matching

import fastcb
from fastcb.models import Linear, Logistic

both_models = pytest.mark.parametrize("model", [Logistic(), Linear()], ids=["logistic", "linear"])


def teach(learner, X, rewards):
    """Shows action 0 these rounds."""
    learner.update_batch(X, np.zeros(len(X), int), rewards, np.ones(len(X)))
    return learner


def standardised(learner, x):
    state = learner._native.save_state()
    mean, scale, clip = (state[f"model.standardizer.{name}"] for name in ("mean", "scale", "clip"))
    return np.clip((x - mean) * scale, -clip, clip)


class Reference:
    """One regressor, by a Newton step with an explicit covariance of weights and intercept."""

    def __init__(self, n_features, logistic):
        self.logistic = logistic
        self.prior = np.append(
            np.full(n_features, (0.5 if logistic else 8) * n_features**0.5), 1 if logistic else 10
        )
        self.precisions, self.center = self.prior.copy(), np.zeros(n_features)
        self.first_weights = np.append(np.zeros(n_features), 0 if logistic else 0.5)
        self.weights = self.first_weights.copy()

    def predict(self, z):
        score = self.weights @ np.append(z, 1)
        return expit(score) if self.logistic else score

    def learn(self, z, reward, kept):
        self.precisions = self.prior + kept * (self.precisions - self.prior)
        y, row = self.predict(z), np.append(z, 1)
        relaxed = 0.1 * (1 - kept) * self.prior[-1] / self.precisions[-1]
        self.weights += relaxed * (self.first_weights - self.weights)
        up, down = reward * (1 - y), y * (1 - reward)
        curvature = 0.2 * (up + down) + 0.6 * np.sqrt(up * down) if self.logistic else 1
        centring = np.eye(len(row))
        centring[:-1, -1] = -self.center
        inverse = centring.T @ np.diag(self.precisions**-1.0) @ centring
        hessian = np.linalg.inv(inverse) + curvature * np.outer(row, row)
        self.weights += np.linalg.solve(hessian, (reward - y) * row)
        mass = self.precisions[-1]
        pull = curvature / (mass + curvature)
        self.precisions += np.append(pull * mass * (z - self.center) ** 2, curvature)
        self.center += pull * (z - self.center)


@pytest.mark.parametrize("kind", [Logistic, Linear])
@pytest.mark.parametrize("half_life", [None, 15])
@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (5, 3), (8, 5), (9, 2), (16, 4), (35, 19)])
def test_an_update_is_a_newton_step(isa, kind, half_life, shape):
    (n_features, n_actions), random = shape, np.random.default_rng(0)
    learner = fastcb.FastCB(n_actions, n_features, model=kind(half_life=half_life))
    references = [Reference(n_features, kind is Logistic) for _ in range(n_actions)]
    last_update = np.zeros(n_actions)
    for update in range(1, 80):
        x, action = random.normal(5, 3, n_features), random.integers(n_actions)
        z, reward = standardised(learner, x), random.choice([0, 1, random.random()])
        expected = np.clip([each.predict(z) for each in references], 0, 1)
        np.testing.assert_allclose(learner.scores(x), expected, atol=1e-4)
        learner.update(x, action, reward, 1)
        references[action].learn(
            z, reward, 0.5 ** ((update - last_update[action]) / (half_life or np.inf))
        )
        last_update[action] = update


@both_models
@given(st.integers(1, 2000), st.floats(0, 1))
def test_no_step_passes_its_target(model, n_features, reward):
    X = np.random.default_rng(0).normal(size=(50, n_features))
    learner = fastcb.FastCB(2, n_features, model=model)
    learner.update_batch(X, np.ones(50, int), np.zeros(50), np.ones(50))
    learner.update(10 * X[0], 0, reward, 1)
    # The update has also moved the standardiser a little.
    assert min(0.5, reward) - 0.02 <= learner.scores(10 * X[0])[0] <= max(0.5, reward) + 0.02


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


@pytest.mark.parametrize("rows", [5000, 300_000])
@pytest.mark.parametrize("period", [8, 512])
def test_the_standardiser_finds_the_moments_of_a_periodic_stream(rows, period):
    X = np.c_[np.arange(rows) % period, np.random.default_rng(0).normal(3, 10, rows)]
    learner = teach(fastcb.FastCB(1, 2), X, np.zeros(rows))
    np.testing.assert_allclose(standardised(learner, X.mean(0) + X.std(0)), 1, atol=0.06)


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


@pytest.mark.parametrize(
    ("name", "value"), [("precisions", 0), ("masses", -1), ("rows", 2**30), ("faded_at", 10**9)]
)
def test_damaged_regressors_are_refused(name, value):
    restore, (state,) = fastcb.FastCB(2, 2).__reduce__()
    key = f"model.regressors.{name}"
    arrays = {**state["arrays"], key: np.full_like(state["arrays"][key], value)}
    with pytest.raises(ValueError, match=f"damaged.*{name}"):
        restore({**state, "arrays": arrays})
