"""LinUCB, LinTS and the quadrature behind Thompson sampling's probabilities."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probes import probe
from scipy.special import ndtr
from tasks import CONTEXTS, matching, state_bytes

import fastcb

both_rules = pytest.mark.parametrize("rule", [fastcb.LinUCB, fastcb.LinTS])


chances = probe(  # of means, and then deviations
    "learners/largest_normal.hpp",
    """
    std::vector<double> p(size / 2);
    LargestNormal largest(p.size());
    for (std::size_t i = 0; i < p.size(); ++i) largest.add(i, in[i], in[p.size() + i]);
    largest.write_chances(p.data());
    for (const double chance : p) put(chance);
    """,
)


def brute_chances(means, deviations):
    """Stieltjes sums on a grid that is fine at the scale of every variable."""
    grid = np.sort((means + deviations * np.linspace(-7, 7, 4001)[:, None]).ravel())
    below = ndtr((grid[:, None] - means) / deviations).clip(1e-300)
    middle = (below[1:] + below[:-1]) / 2
    return (np.diff(below, axis=0) * middle.prod(axis=1, keepdims=True) / middle).sum(axis=0)


def test_chances_of_a_worked_example(isa):
    p = chances([0.5, 0.4, 0.2], [0.1, 0.2, 0.3])
    np.testing.assert_allclose(p, [0.570738, 0.290826, 0.138436], atol=1e-6)


@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(-7, 2)), min_size=1, max_size=8))
def test_chances_equal_brute_force_however_unequal_the_deviations(isa, normals):
    means, exponents = np.array(normals).T
    expected = brute_chances(means, 10**exponents)
    np.testing.assert_allclose(chances(means, 10**exponents), expected, atol=1e-5)


@pytest.mark.parametrize("rivals", [1, 2, 9, 99, 999])
def test_chances_against_many_equal_rivals(isa, rivals):
    z, step = np.linspace(-9, 9, 20_001, retstep=True)
    for mean, deviation in [(0.5, 1), (2, 0.2), (0, 3), (3, 1)]:
        density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        expected = step * density @ ndtr(mean + deviation * z) ** rivals
        p = chances([mean] + [0] * rivals, [deviation] + [1] * rivals)
        assert p[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("means", "deviations", "expected"),
    [
        ([1, 2, 2], [0, 0, 0], [0, 0.5, 0.5]),
        ([1, 0], [0, 1], [ndtr(1), ndtr(-1)]),
        ([0, 0, 1], [0, 0, 1], [ndtr(-1) / 2, ndtr(-1) / 2, ndtr(1)]),
        ([5, 5], [1e-30, 1e20], [0.5, 0.5]),
        ([1e-20, 0], [1e-20, 0], [ndtr(1), ndtr(-1)]),
        ([np.nan, 0], [np.inf, np.nan], [0.5, 0.5]),
    ],
)
def test_chances_at_the_extremes(isa, means, deviations, expected):
    np.testing.assert_allclose(chances(means, deviations), expected, atol=1e-5)


@both_rules
def test_a_model_without_uncertainty_is_refused(rule):
    with pytest.raises(ValueError, match=r"lacks the uncertainty.*Ridge\(\)"):
        rule(3, 3, model=fastcb.models.Logistic())


@both_rules
@pytest.mark.parametrize("alpha", [-1, np.nan, np.inf])
def test_a_bad_alpha_is_refused(rule, alpha):
    with pytest.raises(ValueError, match="alpha is"):
        rule(3, 3, alpha=alpha)


@both_rules
def test_a_new_learner_tries_every_action(rule):
    learner = rule(4, 3, seed=0)
    assert learner.probabilities([1, 0, 0]).tolist() == [0.25] * 4
    assert {learner.choose([1, 0, 0]) for _ in range(200)} == {(a, 0.25) for a in range(4)}


@both_rules
def test_alpha_zero_is_greedy(rule):
    problem = fastcb.problems.linear(rounds=500, n_features=4, n_actions=3)
    learner = rule(3, 4, alpha=0, seed=0)
    fastcb.simulate(learner, problem.X, problem.rewards)
    greedy = np.eye(3)[learner.predict(problem.X)]
    np.testing.assert_array_equal(learner.probabilities(problem.X), greedy)


@both_rules
@pytest.mark.parametrize("noise", [0.1, 0.5])
def test_the_default_width_follows_the_noise(rule, noise):
    random = np.random.default_rng(0)
    X, signs = random.normal(size=(30_000, 3)), random.choice([-1, 1], (30_000, 4))
    learner = rule(4, 3, seed=0)
    fastcb.simulate(learner, X, 0.5 + noise * signs)
    assert learner._native.save_state()["model.rewards.noise"] == pytest.approx(noise**2, rel=0.04)


@pytest.mark.parametrize(("rule", "alpha"), [(fastcb.LinUCB, 0.5), (fastcb.LinTS, 0.25)])
def test_on_precise_rewards_the_default_beats_its_first_width(rule, alpha):
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 8))
    means = 0.5 + 0.005 * X @ random.normal(size=(8, 5))
    means += 0.1 * X[:, :1]  # so that the rewards fill their range
    rewards = np.clip(means + 0.02 * random.normal(size=means.shape), 0, 1)
    default, fixed = (
        fastcb.simulate(rule(5, 8, alpha=each, seed=0), X, rewards).regret(means=means)[-1]
        for each in (None, alpha)
    )
    assert default < 0.6 * fixed


@pytest.mark.parametrize(
    "model", [fastcb.models.Ridge(), fastcb.models.Logistic(covariance="full")]
)
def test_linucb_returns_to_an_unlucky_action(model):
    X, means = np.ones((20_000, 1)), np.tile([0.5, 0.7], (20_000, 1))
    learner = fastcb.LinUCB(2, 1, model=model, seed=0)
    learner.update_batch(X[:104], [0] * 100 + [1] * 4, [0, 1] * 50 + [0] * 4, np.ones(104))
    run = fastcb.simulate(learner, X, np.random.default_rng(0).random(means.shape) < means)
    assert run.actions[10_000:].mean() > 0.95


@both_rules
def test_min_prob_covers_every_action(rule):
    learner = rule(3, 3, min_prob=0.02, seed=0)
    fastcb.simulate(learner, *matching(3000))
    np.testing.assert_allclose(learner.probabilities(CONTEXTS[0]), [0.96, 0.02, 0.02], atol=1e-3)


@both_rules
def test_raw_columns_do_no_harm(rule):
    X, rewards = matching(3000)
    run = fastcb.simulate(rule(3, 3, seed=0), X * [1, 1e3, 1e6], rewards)
    assert run.rewards[2000:].mean() > 0.9


@both_rules
def test_late_rewards_teach_by_their_arguments_alone(rule):
    player, listener = rule(3, 3, seed=0), rule(3, 3, seed=1)
    order, earned = np.random.default_rng(0), []
    for block in range(30):
        X, table = matching(100, seed=block)
        actions, probs = player.choose_batch(X)
        rewards, late = table[np.arange(100), actions], order.permutation(100)
        earned.append(rewards.mean())
        for learner in (player, listener):
            learner.update_batch(X[late], actions[late], rewards[late], probs[late])
    assert np.mean(earned[20:]) > 0.9
    np.testing.assert_array_equal(listener.probabilities(CONTEXTS), player.probabilities(CONTEXTS))


@both_rules
def test_memory_does_not_grow_with_the_rounds(rule):
    psutil = pytest.importorskip("psutil")
    problem = fastcb.problems.linear(rounds=10_000, n_features=8, n_actions=2)
    learner = rule(2, 8, seed=0)
    fastcb.simulate(learner, problem.X, problem.rewards)
    saved, resident = state_bytes(learner), psutil.Process().memory_info().rss
    for _ in range(100):
        fastcb.simulate(learner, problem.X, problem.rewards)
        learner.choose_batch(problem.X)
    assert psutil.Process().memory_info().rss - resident < 10e6
    assert state_bytes(learner) == saved
