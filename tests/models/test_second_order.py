"""Ridge, the full Logistic and Kernel, against batch solutions and numpy in float64."""

import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from saved_models import (
    assert_parallel,
    features,
    forged,
    full_covariance,
    multiplied_out,
    plain_steps,
    raw_log,
    state,
    taught,
    weights,
)
from scipy.special import expit, ndtr
from tasks import CONTEXTS, matching, pairs

import fastcb
from fastcb.models import Kernel, Logistic, Ridge

FULL = Logistic(covariance="full")
every_model = pytest.mark.parametrize("model", [Ridge(), FULL, Kernel(n_landmarks=32)], ids=repr)


def temper(saved, action):
    """Logits shrink by the variance that an action has lately met (MacKay, 1992)."""
    return 1 / np.sqrt(1 + np.pi / 8 * saved["solver.usual_variances"][action])


def ridge(Z, rewards, penalty, weights=1):
    """Its predictions. The level has no penalty."""
    gram = Z.T * weights @ Z + np.diag([0] + [penalty] * (Z.shape[1] - 1))
    return Z @ np.linalg.solve(gram, Z.T * weights @ rewards)


def tempered(saved, factor, score):
    """Drawn toward 0 for coins, and toward the rewards' level as far as they are more precise."""
    pivot = (1 - saved["rewards.noise"][0]) * saved["rewards.level"][0]
    return pivot + factor * (score - pivot)


@pytest.mark.parametrize("model", [Ridge(), FULL], ids=repr)
@pytest.mark.parametrize("weight", [1, 7])
@pytest.mark.parametrize("n_features", [1, 3, 15, 16, 50])
def test_an_update_is_a_kalman_step(isa, model, weight, n_features):
    log = raw_log(412, n_features, 3)
    log[0][:5, : n_features // 2] = 0  # so that the columns arrive out of order
    learner = taught(model, *(column[:400] for column in log))
    for before, x, a, reward, after in plain_steps(learner, *(c[400:] for c in log), weight):
        (z,), covariance = features(before, x), full_covariance(before, a)
        gain, score = covariance @ z, weights(before, a) @ z
        size = assert_parallel(weights(after, a) - weights(before, a), gain)
        shrunk = assert_parallel(covariance - full_covariance(after, a), np.outer(gain, gain))
        if model is FULL:
            # The likelihood is averaged over the belief, and the step is at most its gradient.
            t = 1 / np.sqrt(1 + np.pi / 8 * before["rewards.noise"][0] * (gain @ z))
            gradient = weight * t * (reward - expit(tempered(before, t, score)))
            assert 1 / (1 + weight * (gain @ z) / 4) - 0.01 < size / gradient < 1.01
            assert 0 < shrunk < 1 / (gain @ z)
        else:
            assert shrunk == pytest.approx(1 / (1 / weight + gain @ z), rel=1e-3)
            assert size == pytest.approx(shrunk * (reward - score), abs=1e-3)
    saved = state(learner)
    for a, found in enumerate(learner.scores(log[0]).T):
        scores = features(saved, log[0]) @ weights(saved, a)
        logits = tempered(saved, temper(saved, a), scores)
        expected = expit(logits) if model is FULL else scores.clip(0, 1)
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_wide_belief_narrows_as_the_exact_posterior_does(isa):
    random = np.random.default_rng(0)
    X, actions = random.normal(size=(500, 100)), random.integers(8, size=500)
    rewards = X[np.arange(500), actions] > 0
    learner, ratios = taught(FULL, X[:300], actions[:300], rewards[:300]), []
    grid = np.linspace(-8, 8, 4001)  # in deviations of the score
    for before, x, a, reward, after in plain_steps(
        learner, X[300:], actions[300:], rewards[300:], 1
    ):
        (z,) = features(before, x)
        old, new = (z @ full_covariance(each, a) @ z for each in (before, after))
        logits = weights(before, a) @ z + np.sqrt(old) * grid
        posterior = np.exp(-(grid**2) / 2) * expit(logits if reward else -logits)
        assert old > 8
        ratios.append((1 - new / old, 1 - np.cov(grid, aweights=posterior, ddof=0)))
    ours, exact = np.mean(ratios, axis=0)
    assert len(ratios) > 100
    assert ours == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize("n_features", [1, 3, 16, 50])
def test_ridge_is_close_to_the_batch_solution(isa, n_features):
    X, actions, rewards = raw_log(3000, n_features, 3)
    learner = taught(Ridge(penalty=500), X, actions, rewards)
    for a in range(3):
        own = actions == a
        Z = features(state(learner), X[own])
        expected, half, double = (ridge(Z, rewards[own], each) for each in (500, 250, 1000))
        # Frames have moved under the penalty, which is renewed only where it is well off.
        error = np.abs(learner.scores(X[own])[:, a] - expected).mean()
        assert error < 0.5 * min(np.abs(other - expected).mean() for other in (half, double))


@pytest.mark.parametrize("n_features", [2, 20])
def test_ridge_with_a_half_life_is_close_to_the_weighted_batch_solution(isa, n_features):
    X, actions, rewards = raw_log(3000, n_features, 1)
    learner = taught(Ridge(half_life=200, penalty=2), X, actions, rewards)
    Z, ages = features(state(learner), X), np.arange(3000)[::-1]
    expected, half, double = (ridge(Z, rewards, 2, 0.5 ** (ages / h)) for h in (200, 100, 400))
    error = np.abs(learner.scores(X)[:, 0] - expected).mean()
    assert error < 0.5 * min(np.abs(other - expected).mean() for other in (half, double))


def test_kernel_is_a_gaussian_process_on_its_landmarks(isa):
    random = np.random.default_rng(0)
    X, actions = random.uniform(-1, 1, (600, 5)), random.integers(2, size=600)
    learner = taught(Kernel(n_landmarks=70), X, actions, X[:, 0] * X[:, 1] > 0)
    saved = state(learner)
    assert saved["contexts.landmarks"] == 70
    points = np.hstack(saved["contexts.points"].reshape(2, 5, 64)).T[:70].astype(float)
    Z = features(saved, X)
    bumps, gram = (
        np.exp(-((rows[:, None] - points) ** 2).sum(axis=2))
        for rows in (Z[:, 1:] * saved["contexts.widths"], points)
    )
    assert bumps.max(axis=0).min() > 0.9999, "each landmark is one of the contexts"
    # Under this prior, the covariance of the logits at the landmarks is the kernel.
    prior = multiplied_out(*(saved[f"solver.untrained.{n}"] for n in ("triangles", "diagonals")))
    assert assert_parallel(gram @ prior[6:, 6:] @ gram, gram) > 0
    for a in range(2):
        expected = expit(temper(saved, a) * np.c_[Z, bumps] @ weights(saved, a))
        np.testing.assert_allclose(learner.scores(X)[:, a], expected, atol=1e-3)


def test_kernel_finds_the_features_that_matter():
    X = np.random.default_rng(0).normal(size=(6000, 10))
    rewards = fastcb.problems.from_labels((X[:, 0] * X[:, 1] > 0).astype(int))
    kernel, linear = (fastcb.FastCB(2, 10, model=m, seed=0) for m in (Kernel(), FULL))
    assert fastcb.simulate(kernel, X, rewards).rewards[-2000:].mean() > 0.93
    assert fastcb.simulate(linear, X, rewards).rewards[-2000:].mean() < 0.7
    scales = state(kernel)["contexts.widths"]
    assert scales[:2].min() > 1.5 * scales[2:].max()


def test_kernel_resumes_across_a_refit_and_its_sample_stops_growing():
    problem = fastcb.problems.linear(rounds=6000, n_features=20, n_actions=3)
    original = fastcb.FastCB(3, 20, model=Kernel(n_landmarks=16), seed=0)
    sizes = []
    for part in np.split(np.arange(6000), [4090, 4100, 5000]):
        saved = pickle.dumps(original)
        sizes.append(len(state(original)["sample.contexts"]))
        X, rewards = problem.X[part], problem.rewards[part]
        resumed = fastcb.simulate(pickle.loads(saved), X, rewards)
        assert pairs(resumed) == pairs(fastcb.simulate(original, X, rewards))
    assert sizes[1] < sizes[2] == sizes[3]


def settled(model):
    """A learner that steps from now on, with no review, and a row that it knows a little."""
    X, actions, rewards = raw_log(80, 4, 2)
    return forged(taught(model, X, actions, rewards > 0.5), {"next_review": lambda _: 1e9}), X[0]


@pytest.mark.parametrize("model", [Ridge(), FULL], ids=repr)
@pytest.mark.parametrize("weight", [2, 9])
@pytest.mark.parametrize("reward", [0, 0.7])
def test_a_weight_counts_as_that_many_rounds(model, weight, reward):
    def score_after(counts):
        learner, x = settled(model)
        for each in counts:
            learner.update_batch([x], [0], [reward], [1], weights=[each])
        saved = state(learner)
        return features(saved, x)[0] @ weights(saved, 0)

    once, repeated, fewer = map(score_after, ([weight], [1] * weight, [1] * (weight // 2)))
    # One logistic step only approximates several, but better than half as many do.
    assert abs(once - repeated) < (abs(fewer - repeated) if model is FULL else 1e-5)


@every_model
@given(st.floats(0.01, 0.99), st.floats(3, 12))
def test_a_huge_weight_settles_the_score_and_does_not_pass_the_reward(model, reward, exponent):
    learner, x = settled(model)
    before = learner.scores(x)[0]
    learner.update_batch([x], [0], [reward], [1], weights=[10**exponent])
    after = learner.scores(x)[0]
    # The temper changes too, which moves a prediction to or from one half.
    assert min(before, reward, 0.5) - 0.01 < after < max(before, reward, 0.5) + 0.01
    if not isinstance(model, Kernel):
        (z,) = features(state(learner), x)
        assert 0 < z @ full_covariance(state(learner), 0) @ z + 1e-6 < 0.2


@every_model
@pytest.mark.parametrize("half_life", [1, 30])
def test_inputs_that_never_return_fall_back_to_the_prior(model, half_life):
    learner = fastcb.FastCB(3, 3, model=dataclasses.replace(model, half_life=half_life), seed=0)
    fastcb.simulate(learner, *matching(1000))
    size = 50_000
    learner.update_batch(CONTEXTS[[0] * size], [0] * size, [1] * size, [1] * size)
    saved = state(learner)
    for action in range(3):
        assert np.linalg.eigvalsh(full_covariance(saved, action)).min() > 0
    # The two actions that are no longer played keep only a level.
    assert np.ptp(learner.scores(CONTEXTS)[:, 1:], axis=0).max() < 0.01
    for name in ("weights", "centers", "triangles"):
        values = np.abs(saved[f"solver.{name}"])
        assert not ((values > 0) & (values < 1e-37)).any(), f"denormal {name} slow each round"


def test_with_a_half_life_the_landmarks_follow_the_features_that_matter():
    X = np.random.default_rng(0).normal(size=(24_000, 8))
    before, after = X[:12_000], X[12_000:]
    labels = np.r_[before[:, 0] * before[:, 1], after[:, 2] * after[:, 3]] > 0
    rewards = fastcb.problems.from_labels(labels.astype(int))
    learner = fastcb.FastCB(2, 8, model=Kernel(n_landmarks=48, half_life=600), seed=0)
    assert fastcb.simulate(learner, X, rewards).rewards[-3000:].mean() > 0.75  # halfway from chance
    scales = state(learner)["contexts.widths"]
    assert scales[2:4].min() > 1.5 * scales[:2].max()


def test_a_long_half_life_remembers_more_than_the_kernels_sample_holds():
    random, size = np.random.default_rng(0), 2**17
    X = random.normal(size=(size, 2))
    means = expit(np.sin(X[:, 0]) * X[:, 1])
    log = np.zeros(size, int), random.random(size) < means, np.ones(size)
    errors = []
    for rounds in (4096, size):
        learner = fastcb.FastCB(1, 2, model=Kernel(n_landmarks=32, half_life=1e6))
        learner.update_batch(X[:rounds], *(column[:rounds] for column in log))
        errors.append(np.abs(learner.scores(X[:2000])[:, 0] - means[:2000]).mean())
    assert errors[1] < 0.7 * errors[0]


@every_model
def test_a_copy_forgets_as_the_original_does(model):
    problem = fastcb.problems.linear(rounds=1500, n_features=4, n_actions=3)
    original = fastcb.FastCB(3, 4, model=dataclasses.replace(model, half_life=40), seed=0)
    for part in np.split(np.arange(1500), [70, 333, 901]):
        X, rewards = problem.X[part], problem.rewards[part]
        resumed = fastcb.simulate(pickle.loads(pickle.dumps(original)), X, rewards)
        assert pairs(resumed) == pairs(fastcb.simulate(original, X, rewards))


@every_model
def test_later_rounds_do_not_change_earlier_choices(model):
    problem = fastcb.problems.linear(rounds=600, n_features=4, n_actions=3)
    altered = problem.X.copy()
    altered[300:] = 1000 * altered[300:] + 50
    runs = [
        pairs(fastcb.simulate(fastcb.FastCB(3, 4, model=model, seed=0), X, problem.rewards))
        for X in (problem.X, altered)
    ]
    assert runs[0][:300] == runs[1][:300]


@every_model
def test_fractional_rewards_are_predicted_in_the_callers_units(model):
    learner = fastcb.FastCB(2, 1, model=model, reward_range=(-10, 10))
    for _ in range(500):
        learner.update([1.0], 0, -1, 0.5)
        learner.update([1.0], 1, 6, 0.5)
    np.testing.assert_allclose(learner.scores([1.0]), [-1, 6], atol=0.1)


@every_model
def test_constant_duplicated_and_collinear_columns_do_no_harm(model):
    random = np.random.default_rng(0)
    learner = fastcb.FastCB(1, 5, model=model)
    size = 250_000
    for _ in range(4):
        u, v = random.uniform(-1, 1, (2, size))
        X = np.column_stack([np.full(size, 7), u, u, v, 3 * u - 2 * v])
        means = 0.5 + 0.1 * u if isinstance(model, Ridge) else expit(u - v)
        learner.update_batch(X, np.zeros(size, int), random.random(size) < means, np.ones(size))
    assert np.linalg.eigvalsh(full_covariance(state(learner), 0)).min() > 0
    assert np.abs(learner.scores(X[:1000])[:, 0] - means[:1000]).mean() < 0.005


@every_model
def test_rare_clicks_are_told_apart(model):
    regrets = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        X, means = random.normal(size=(50_000, 2)), np.roll([0.04, 0.03], seed)
        clicks = random.random((50_000, 2)) < means
        run = fastcb.simulate(fastcb.FastCB(2, 2, model=model, seed=seed), X, clicks)
        regrets.append((0.04 - means[run.actions]).sum())
    uniform_regret = 250
    assert np.mean(regrets) < uniform_regret / 2


@every_model
def test_it_recovers_from_a_bad_start(model):
    learner = fastcb.FastCB(3, 3, model=model, seed=0)
    for x in np.tile(CONTEXTS, (2, 1)):
        learner.update(x, 0, 0.0, 0.5)
    X, _ = matching(150_000)
    run = fastcb.simulate(learner, X, np.tile([0.9, 0.5, 0.5], (len(X), 1)))
    assert (run.actions[-1000:] == 0).mean() > 0.9


@pytest.mark.parametrize("model", [Ridge(), FULL], ids=repr)
def test_the_rules_use_the_models_variances(isa, model):
    X, actions, rewards = raw_log(60, 18, 2)
    log = X[:30], actions[:30], rewards[:30] > 0.5
    ucb, thompson = (taught(model, *log, rule, alpha=1) for rule in (fastcb.LinUCB, fastcb.LinTS))
    saved = state(ucb)
    Z = features(saved, X)
    beliefs = [(temper(saved, a), weights(saved, a), full_covariance(saved, a)) for a in range(2)]
    scores = np.array([t * Z @ mean for t, mean, _ in beliefs])
    deviations = np.array([t * np.sqrt((Z @ P * Z).sum(axis=1)) for t, _, P in beliefs])
    chosen = ucb.probabilities(X).argmax(axis=1)
    np.testing.assert_array_equal(chosen, (scores + deviations).argmax(axis=0))
    assert (chosen != scores.argmax(axis=0)).any()
    first_wins = ndtr((scores[0] - scores[1]) / np.hypot(*deviations))
    np.testing.assert_allclose(thompson.probabilities(X)[:, 0], first_wins, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Kernel(n_landmarks=0), "n_landmarks is 0"),
        (Kernel(n_landmarks=2**40), "n_landmarks is 1099511627776"),
        (Ridge(penalty=0), "penalty is 0"),
        (Ridge(penalty=np.nan), "penalty is nan"),
    ],
)
def test_arguments_past_the_limits_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        fastcb.FastCB(2, 2, model=model)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("sample.actions", lambda a: a + 3),
        ("sample.rows", lambda a: a + 1),
        ("sample.size", lambda a: a + 10**6),
        ("sample.rewards", lambda a: a[1:]),
        ("sample.rewards", lambda a: a + 2),
        ("sample.contexts", lambda a: a[1:]),
        ("sample.importances", lambda a: -a),
        ("sample.times", lambda a: a + 100),
        ("contexts.landmarks", lambda a: a + 100),
        ("contexts.points", lambda a: np.tile(a, 100)),
        ("contexts.points", lambda a: a[1:]),
        ("solver.order", lambda a: 0 * a),
        ("solver.order", lambda a: a + 1),
        ("solver.held", lambda a: -a),
        ("solver.untrained.diagonals", lambda a: -a),
        ("solver.diagonals", lambda a: -a),
        ("solver.usual_variances", lambda a: -a),
    ],
)
def test_a_damaged_kernel_is_refused(name, damage):
    learner = fastcb.FastCB(3, 3, model=Kernel(n_landmarks=8), seed=0)
    fastcb.simulate(learner, *matching(100))
    with pytest.raises(ValueError, match="damaged"):
        forged(learner, {name: damage})
