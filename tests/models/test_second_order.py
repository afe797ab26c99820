"""Ridge, the full Logistic and Kernel, against batch solutions and numpy in float64."""

import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probes import probe
from scipy.special import expit, ndtr
from tasks import CONTEXTS, matching, pairs

import fastcb
from fastcb.models import Kernel, Logistic, Ridge

FULL = Logistic(covariance="full")
every_model = pytest.mark.parametrize("model", [Ridge(), FULL, Kernel(n_landmarks=32)], ids=repr)


def state(learner):
    return {k.removeprefix("model."): v for k, v in learner._native.save_state().items()}


def linear_features(learner, X):
    """The rows as the learner would now standardise them, and a 1 for the intercept."""
    mean, scale, clip = (state(learner)[f"standardizer.{n}"] for n in ("mean", "scale", "clip"))
    Z = np.clip((np.atleast_2d(X) - mean) * scale, -clip, clip)
    return np.column_stack([Z, np.ones(len(Z))])


def posterior(learner, action):
    """An action's mean and covariance, multiplied out from the saved factors."""
    mean, triangle, diagonal = (
        state(learner)[f"posteriors.{name}"].reshape(learner.n_actions, -1)[action]
        for name in ("means", "triangles", "diagonals")
    )
    lower = np.eye(len(mean))
    lower[np.tril_indices(len(mean), -1)] = triangle
    return mean, lower.T * diagonal @ lower


def teach(learner, X, actions, rewards):
    """Update row by row, and return the features that each update saw."""
    seen = []
    for x, action, reward in zip(X, actions, rewards, strict=True):
        seen.append(linear_features(learner, x)[0])
        learner.update(x, action, reward, 0.5)
    return np.array(seen)


def raw_log(rounds, n_features, n_actions):
    random = np.random.default_rng(n_features)
    Z = random.normal(size=(rounds, n_features)) + random.normal(size=(rounds, 1))
    X = 100 + Z * 10.0 ** random.integers(-2, 4, n_features)
    return X, random.integers(n_actions, size=rounds), expit(Z[:, 0] + random.normal(size=rounds))


def temper(variance):
    return 1 / np.sqrt(1 + np.pi / 8 * variance)


def logistic_filter(Z, rewards, prior):
    """The mean, covariance and temper of one action, by the textbook rank-one update."""
    mean, covariance, usual = np.zeros(len(prior)), prior.copy(), 10
    for z, reward in zip(Z, rewards, strict=True):
        gain = covariance @ z
        t = temper(z @ gain)
        mean += t * (reward - expit(t * mean @ z)) * gain
        p = expit(t * mean @ z)
        covariance -= t * t * p * (1 - p) * np.outer(gain, gain)
        usual += 0.1 * (z @ gain - usual)
    return mean, covariance, temper(usual)


@pytest.mark.parametrize(("n_features", "penalty"), [(1, 1), (3, None), (15, 1), (16, 5), (50, 1)])
def test_ridge_equals_the_batch_solution(isa, n_features, penalty):
    X, actions, rewards = raw_log(400, n_features, 5)
    learner = fastcb.FastCB(5, n_features, model=Ridge(penalty=penalty))
    seen = teach(learner, X, actions, rewards)
    for action in range(5):
        Z, r = seen[actions == action], rewards[actions == action]
        gram = Z.T @ Z + np.diag([penalty or n_features] * n_features + [1])
        weights = np.linalg.solve(gram, Z.T @ (r - 0.5))
        mean, covariance = posterior(learner, action)
        np.testing.assert_allclose(mean, weights, atol=1e-5)
        np.testing.assert_allclose(covariance, np.linalg.inv(gram), atol=1e-5)
        expected = np.clip(0.5 + linear_features(learner, X) @ weights, 0, 1)
        np.testing.assert_allclose(learner.scores(X)[:, action], expected, atol=1e-4)


@pytest.mark.parametrize("n_features", [1, 15, 16, 50])
def test_full_logistic_equals_the_textbook_update(isa, n_features):
    X, actions, rewards = raw_log(400, n_features, 5)
    learner = fastcb.FastCB(5, n_features, model=FULL)
    seen = teach(learner, X, actions, rewards)
    prior = np.diag([50 / n_features] * n_features + [4])
    for a in range(5):
        mean, covariance, t = logistic_filter(seen[actions == a], rewards[actions == a], prior)
        np.testing.assert_allclose(posterior(learner, a)[1], covariance, atol=1e-4)
        expected = expit(t * linear_features(learner, X) @ mean)
        np.testing.assert_allclose(learner.scores(X)[:, a], expected, atol=1e-4)


@pytest.mark.parametrize(("signal", "variance"), [(True, 100), (False, 0.3)])
def test_kernel_equals_a_filter_on_nystroem_features(isa, signal, variance):
    random = np.random.default_rng(0)
    X, actions = random.normal(size=(512, 5)), random.integers(2, size=512)
    rewards = 1.0 * (X[:, 0] * X[:, 1] > 0 if signal else random.random(512) < 0.3)
    learner = fastcb.FastCB(2, 5, model=Kernel(n_landmarks=70))
    learner.update_batch(X, actions, rewards, np.full(512, 0.5), ordered=True)

    scales = state(learner)["landmarks.scales"]
    points = state(learner)["landmarks.scaled_points"].reshape(70, 5).astype(float)
    Z = linear_features(learner, X)
    bumps, gram = (
        np.exp(-((rows[:, None] - points) ** 2).sum(axis=2)) for rows in (Z[:, :5] * scales, points)
    )
    assert bumps.max(axis=0).min() > 0.9999, "each landmark is one of the contexts"
    values, vectors = np.linalg.eigh(gram)
    Z = np.column_stack([Z, bumps @ vectors / np.sqrt(values)])
    prior = np.diag([10 / 5] * 5 + [4] + [variance] * 70)
    for a in range(2):
        mean, _, t = logistic_filter(Z[actions == a], rewards[actions == a], prior)
        np.testing.assert_allclose(learner.scores(X)[:, a], expit(t * Z @ mean), atol=2e-3)


def test_kernel_finds_the_features_that_matter():
    X = np.random.default_rng(0).normal(size=(6000, 10))
    rewards = fastcb.problems.from_labels((X[:, 0] * X[:, 1] > 0).astype(int))
    kernel, linear = (fastcb.FastCB(2, 10, model=m, seed=0) for m in (Kernel(), FULL))
    assert fastcb.simulate(kernel, X, rewards).rewards[-2000:].mean() > 0.93
    assert fastcb.simulate(linear, X, rewards).rewards[-2000:].mean() < 0.7
    scales = state(kernel)["landmarks.scales"]
    assert scales[:2].min() > 1.5 * scales[2:].max()


def test_kernel_resumes_across_its_last_refit_and_then_drops_its_memory():
    problem = fastcb.problems.linear(rounds=6000, n_features=20, n_actions=3)
    original = fastcb.FastCB(3, 20, model=Kernel(n_landmarks=16), seed=0)
    sizes = []
    for part in np.split(np.arange(6000), [4090, 4100, 5000]):
        saved = pickle.dumps(original)
        sizes.append(len(saved))
        X, rewards = problem.X[part], problem.rewards[part]
        resumed = fastcb.simulate(pickle.loads(saved), X, rewards)
        assert pairs(resumed) == pairs(fastcb.simulate(original, X, rewards))
    assert sizes[1] > 10 * sizes[2]
    assert sizes[2] == sizes[3]


_learn_weighted = probe(
    "models/kernel.hpp models/second_order.hpp",
    """
    const Shape shape(1, in[1]);
    std::unique_ptr<Model> model;
    if (in[0] == 0) model = std::make_unique<FullLogistic>(shape, HalfLife());
    if (in[0] == 1) model = std::make_unique<Ridge>(shape, std::nullopt, HalfLife());
    if (in[0] == 2) model = std::make_unique<KernelModel>(shape, in[2], HalfLife());
    const int width = shape.n_features;
    Row row(width);
    for (const double* x = in + 3; x < in + size; x += width + 2) {
      row.read(dense(x, width));
      model->learn(row, 0, x[width], x[width + 1]);
      put(model->scores(row)[0]);
      put(model->variance(row, 0));
    }
    """,
)


def learn_weighted(model, rounds):
    """The score and variance after each (x, reward, weight)."""
    kind, landmarks = [Logistic, Ridge, Kernel].index(type(model)), getattr(model, "n_landmarks", 0)
    numbers = np.hstack([np.hstack(each) for each in rounds])
    return _learn_weighted(kind, len(rounds[0][0]), landmarks, numbers).reshape(-1, 2)


@every_model
@pytest.mark.parametrize(("weight", "tolerance"), [(0, 1e-6), (2, 1e-5), (9, 0.05), (1000, 0.12)])
@pytest.mark.parametrize("reward", [0, 0.7])
def test_a_weight_counts_as_that_many_rounds(model, weight, tolerance, reward):
    if isinstance(model, Kernel) and weight == 1000:
        pytest.skip("the repeats would pass a refit")
    first = [([1.0], 0.4, 1)]
    once = learn_weighted(model, [*first, ([1.0], reward, weight)])[-1]
    repeated = learn_weighted(model, first + [([1.0], reward, 1)] * weight)[-1]
    # Their ratio is free of the temper.
    assert once[0] / once[1] ** 0.5 == pytest.approx(repeated[0] / repeated[1] ** 0.5, tolerance)


@every_model
@given(st.floats(0.01, 0.99), st.floats(3, 30), st.integers(20, 200))
def test_a_huge_weight_reaches_the_reward_and_does_not_pass_it(model, reward, exponent, rounds):
    X = np.random.default_rng(rounds).normal(size=(rounds, 4))
    earlier = [(x, float(x[0] > 0), 1) for x in X]
    probe = [(X[0], reward, 0)]
    # Rounds of no weight let the standardiser settle, and end short of a refit.
    settled = [(x, 0, 0) for x in X[np.arange(600 - rounds) % rounds]]
    beliefs = learn_weighted(model, earlier + settled + probe + [(X[0], reward, 10**exponent)])
    before, after = beliefs[-2:, 0] if isinstance(model, Ridge) else expit(beliefs[-2:, 0])
    # The temper holds a prediction back toward one half.
    assert min(before, reward, 0.5) - 0.01 < after < max(before, reward, 0.5) + 0.01
    assert 0 < beliefs[-1, 1] < 0.2


@pytest.mark.parametrize("n_features", [2, 20])
def test_ridge_with_a_half_life_equals_the_weighted_batch_solution(isa, n_features):
    half_life, rounds = 49.5, 400  # so the prior is restored every 50 rounds
    X, actions, rewards = raw_log(rounds, n_features, 3)
    learner = fastcb.FastCB(4, n_features, model=Ridge(half_life=half_life, penalty=2))
    seen = teach(learner, X, actions, rewards)
    weights = 0.5 ** ((rounds - np.arange(rounds)) / half_life)
    for action in range(4):
        Z, r, w = (values[actions == action] for values in (seen, rewards, weights))
        gram = Z.T * w @ Z + np.diag([2] * n_features + [1])
        mean, covariance = posterior(learner, action)
        np.testing.assert_allclose(mean, np.linalg.solve(gram, Z.T * w @ (r - 0.5)), atol=1e-5)
        np.testing.assert_allclose(covariance, np.linalg.inv(gram), atol=1e-5)


@every_model
@pytest.mark.parametrize("half_life", [1, 30])
def test_inputs_that_never_return_fall_back_to_the_prior(model, half_life):
    learner = fastcb.FastCB(3, 3, model=dataclasses.replace(model, half_life=half_life), seed=0)
    fastcb.simulate(learner, *matching(1000))
    size = 50_000
    learner.update_batch(CONTEXTS[[0] * size], [0] * size, [1] * size, [1] * size)
    for action in range(3):
        variances = np.linalg.eigvalsh(posterior(learner, action)[1])
        assert 0 < variances.min() <= variances.max() < 101
    np.testing.assert_allclose(learner.scores(CONTEXTS)[:, 1:], 0.5, atol=0.01)
    for name in ("means", "triangles"):
        values = np.abs(state(learner)[f"posteriors.{name}"])
        assert not ((values > 0) & (values < 1e-37)).any(), "denormals would slow each round"


def test_with_a_half_life_the_landmarks_follow_the_features_that_matter():
    X = np.random.default_rng(0).normal(size=(24_000, 8))
    before, after = X[:12_000], X[12_000:]
    labels = np.r_[before[:, 0] * before[:, 1], after[:, 2] * after[:, 3]] > 0
    rewards = fastcb.problems.from_labels(labels.astype(int))
    learner = fastcb.FastCB(2, 8, model=Kernel(n_landmarks=48, half_life=600), seed=0)
    assert fastcb.simulate(learner, X, rewards).rewards[-3000:].mean() > 0.88
    scales = state(learner)["landmarks.scales"]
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
    assert np.linalg.eigvalsh(posterior(learner, 0)[1]).min() > 0
    assert np.abs(learner.scores(X[:1000])[:, 0] - means[:1000]).mean() < 0.005


@every_model
def test_rare_clicks_are_told_apart(model):
    regrets = []
    for seed in range(4):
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
    ucb, thompson = (rule(2, 18, model=model, alpha=1) for rule in (fastcb.LinUCB, fastcb.LinTS))
    for learner in (ucb, thompson):
        teach(learner, X[:30], actions[:30], rewards[:30])
    Z = linear_features(ucb, X)
    tempers = temper(state(ucb)["posteriors.usual_variances"]) if model is FULL else [1, 1]
    beliefs = [(tempers[a], *posterior(ucb, a)) for a in range(2)]
    scores = np.array([t * Z @ mean for t, mean, _ in beliefs])
    deviations = np.array([t * np.sqrt((Z @ P * Z).sum(axis=1)) for t, _, P in beliefs])
    chosen = ucb.probabilities(X).argmax(axis=1)
    np.testing.assert_array_equal(chosen, (scores + deviations).argmax(axis=0))
    assert (chosen != scores.argmax(axis=0)).any()
    first_wins = ndtr((scores[0] - scores[1]) / np.hypot(*deviations))
    np.testing.assert_allclose(thompson.probabilities(X)[:, 0], first_wins, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "model", "message"),
    [
        ((1000, 4000), Ridge(), "over the limit"),
        ((2, 4097), FULL, r"at most 4096.*model=Logistic\(\)"),
        ((2, 50_000_000), Kernel(), "at most 4096"),
        ((2, 2), Kernel(n_landmarks=0), "n_landmarks is 0"),
        ((2, 2), Kernel(n_landmarks=2**40), "n_landmarks is 1099511627776"),
        ((2, 2), Ridge(penalty=0), "penalty is 0"),
        ((2, 2), Ridge(penalty=np.nan), "penalty is nan"),
    ],
)
def test_sizes_and_arguments_past_the_limits_are_refused(shape, model, message):
    with pytest.raises(ValueError, match=message):
        fastcb.FastCB(*shape, model=model)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("actions", lambda a: a + 3),
        ("rewards", lambda a: a[1:]),
        ("rewards", lambda a: a + 2),
        ("contexts", lambda a: a + 1e300),
        ("weights", lambda a: -a),
        ("times", lambda a: a + 100),
        ("prior.diagonals", lambda a: -a),
        ("posteriors.inflation", lambda a: 0 * a),
        ("landmarks.scaled_points", lambda a: np.tile(a, 100)),
        ("landmarks.scaled_points", lambda a: a[1:]),
        ("posteriors.diagonals", lambda a: -a),
        ("posteriors.usual_variances", lambda a: -a),
    ],
)
def test_a_damaged_kernel_is_refused(name, damage):
    learner = fastcb.FastCB(3, 3, model=Kernel(n_landmarks=8), seed=0)
    fastcb.simulate(learner, *matching(100))
    restore, (saved,) = learner.__reduce__()
    arrays = {**saved["arrays"], f"model.{name}": damage(saved["arrays"][f"model.{name}"])}
    with pytest.raises(ValueError, match="damaged"):
        restore({**saved, "arrays": arrays})
