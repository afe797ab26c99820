"""FastCB, SquareCB, EpsilonGreedy and Greedy: their probabilities, and how they behave."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from saved_models import state
from scipy.special import expit
from tasks import CONTEXTS, matching, state_bytes, trained

import fastcb
from fastcb.baselines import Greedy
from fastcb.models import Linear, Logistic

EXPLORERS = [fastcb.FastCB, fastcb.SquareCB, fastcb.EpsilonGreedy]
# Each rule, and what it measures a gap against, given the best predicted reward and the round.
GAP_RULES = {
    "square": (fastcb.SquareCB, lambda best, t: 1),
    "auto": (fastcb.FastCB, lambda best, t: max(min(best, 1 - best), t**-0.5)),
    "loss": (partial(fastcb.FastCB, form="loss"), lambda best, t: max(1 - best, t**-0.5)),
    "reward": (partial(fastcb.FastCB, form="reward"), lambda best, t: max(best, t**-0.5)),
}
# On both sides of every width at which the kernels change their path.
ACTION_COUNTS = st.sampled_from([2, 3, 4, 5, 8, 9, 16, 17, 40])


def taught(learner, seed):
    """Teaches each action a random log. Returns a context, a mask, and the scores on offer."""
    random, n_actions = np.random.default_rng(seed), learner.n_actions
    actions = np.tile(np.arange(n_actions), 8)
    X = random.normal(size=(len(actions), learner.n_features))
    learner.update_batch(X, actions, random.random(len(X)), np.ones(len(X)))
    offered = random.random(n_actions) < random.choice([0.5, 1])
    offered[random.integers(n_actions)] = True
    return X[0], offered, learner.scores(X[0])[offered]


def clicks(means, seed):
    return np.random.default_rng(seed).random(means.shape) < means


@pytest.mark.parametrize("form", GAP_RULES)
@given(ACTION_COUNTS, st.floats(0, 1000), st.sampled_from([0, 0.3, 0.5]), st.integers(0, 99))
def test_probabilities_follow_the_papers(isa, form, n_actions, gamma, exponent, seed):
    rule, scale_at = GAP_RULES[form]
    learner = rule(n_actions, 3, gamma=gamma, gamma_exponent=exponent, optimism=0)
    x, offered, y = taught(learner, seed)
    t = learner.rounds + 1
    # The scale is at most the width of the rewards, which is 1 if they fill their range.
    scale = min(scale_at(y.max(), t), float(state(learner)["width"][0]))
    expected = scale / (len(y) * scale + gamma * t**exponent * (y.max() - y))
    expected[y.argmax()] += 1 - expected.sum()
    p = learner.probabilities(x, available=offered)
    np.testing.assert_allclose(p[offered], expected, rtol=1e-5)
    assert p[offered].sum() == pytest.approx(1, abs=1e-12)
    assert not p[~offered].any()
    action, prob = learner.choose(x, available=offered)
    assert prob == p[action]


@given(ACTION_COUNTS, st.floats(0, 1), st.integers(0, 99))
def test_epsilon_is_spread_over_the_actions_on_offer(isa, n_actions, epsilon, seed):
    learner = fastcb.EpsilonGreedy(n_actions, 3, epsilon=epsilon)
    x, offered, y = taught(learner, seed)
    expected = epsilon / len(y) + (1 - epsilon) * (y == y.max())
    np.testing.assert_allclose(learner.probabilities(x, available=offered)[offered], expected)
    assert learner.predict(x, available=offered) == np.flatnonzero(offered)[y.argmax()]


def test_gamma_grows_with_the_candidates_of_a_shared_model():
    items = np.random.default_rng(0).random((30, 2))
    learner = fastcb.SquareCB(30, 1, n_action_features=2, gamma=5, gamma_exponent=0, optimism=0)
    for action, item in enumerate(items):
        learner.update([1], action, item[0], 1, action_features=items)
    y = learner.scores([1], action_features=items)
    p = learner.probabilities([1], action_features=items)
    assert p[y.argmin()] == pytest.approx(1 / (30 + 5 * 30 / 3 * np.ptp(y)), rel=1e-5)


@pytest.mark.parametrize("rule", [*EXPLORERS, Greedy])
@pytest.mark.parametrize("n_actions", [1, 4, 7, 16, 33, 65535])
def test_ties_are_shared_evenly(isa, rule, n_actions):
    learner = rule(n_actions, 3, seed=0)
    np.testing.assert_allclose(learner.probabilities([1, 0, 0]), 1 / n_actions, rtol=1e-15)
    if 1 < n_actions < 100:
        learner.update([1, 0, 0], 0, 0, 1)
        p = learner.probabilities([1, 0, 0])
        assert p[0] < p[1] == p[1:].min() == p[1:].max()
        assert set(learner.choose_batch(np.tile([1, 0, 0], (999, 1)))[0]) >= {*range(1, n_actions)}


def test_the_leader_keeps_its_share_among_very_many_rivals(isa):
    learner = fastcb.SquareCB(65535, 1, gamma=0)
    learner.update([1], 7, 1, 1)
    np.testing.assert_allclose(learner.probabilities([1]), 1 / 65535, rtol=0.01)


@pytest.mark.parametrize("rule", [*EXPLORERS, Greedy])
def test_min_prob_is_a_floor(rule):
    learner = trained(rule(3, 3, min_prob=0.1, seed=0))
    np.testing.assert_allclose(learner.probabilities(CONTEXTS), 0.1 + 0.7 * np.eye(3))
    np.testing.assert_allclose(learner.probabilities(CONTEXTS[0], available=[0, 2]), [0.9, 0, 0.1])


def test_the_first_two_rows_of_a_log_leave_a_distribution():
    learner = fastcb.SquareCB(2, 1)
    for row in [([1.0], 0, 0.2, 0.5), ([0.0], 1, 0.3, 0.5)]:
        learner.update(*row)
        p = learner.probabilities([1.0])
        assert p.min() > 0
        assert p.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("model", [Logistic(), Linear()])
def test_fractional_rewards_are_told_apart(model):
    learner = fastcb.SquareCB(2, 1, model=model)
    for _ in range(500):
        learner.update([1.0], 0, 0.45, 0.5)
        learner.update([1.0], 1, 0.55, 0.5)
    np.testing.assert_allclose(learner.scores([1.0]), [0.45, 0.55], atol=0.002)
    assert learner.probabilities([1.0])[1] > 0.95


def test_each_update_is_one_observation():
    learner = fastcb.SquareCB(2, 1, reward_range=(0, 5))
    scores = []
    for _ in range(2):
        learner.update([1], 0, 5.0, 0.5)
        scores.append(learner.scores([1])[0])
    assert 2.5 < scores[0] < scores[1] < 5


@pytest.mark.parametrize("rule", EXPLORERS)
def test_late_rewards_teach_by_their_arguments_alone(rule):
    learner, reader, random = rule(3, 3, seed=0), rule(3, 3, seed=1), np.random.default_rng(0)
    earned = []
    for block in range(30):
        X, table = matching(100, seed=block)
        actions, probs = learner.choose_batch(X)
        earned.append(table[np.arange(100), actions])
        order = random.permutation(100)
        for each in (learner, reader):
            each.update_batch(X[order], actions[order], earned[-1][order], probs[order])
    assert np.mean(earned[-10:]) > 0.95
    np.testing.assert_array_equal(learner.probabilities(CONTEXTS), reader.probabilities(CONTEXTS))


@pytest.mark.parametrize("form", ["loss", "reward"])
def test_rare_clicks_are_told_apart(form):
    X, means = np.random.default_rng(9).normal(size=(50_000, 8)), np.tile([0.03, 0.04], (50_000, 1))
    runs = [
        fastcb.simulate(fastcb.FastCB(2, 8, form=form, seed=seed), X, clicks(means, seed))
        for seed in range(10)
    ]
    assert np.mean([run.actions[-10_000:] for run in runs]) > 0.85


@pytest.mark.parametrize(("rule", "recovers"), [*((r, True) for r in EXPLORERS), (Greedy, False)])
def test_exploring_repairs_a_bad_start(rule, recovers):
    X, means = np.ones((50_000, 1)), np.tile([0.5, 0.7], (50_000, 1))
    for seed in range(5):
        learner = rule(2, 1, seed=seed)
        learner.update_batch(X[:110], [0] * 100 + [1] * 10, [0, 1] * 50 + [0] * 10, np.ones(110))
        run = fastcb.simulate(learner, X, clicks(means, seed))
        assert (run.actions[-1000:].mean() > 0.9) == recovers


def test_a_sure_model_starves_no_action():
    learner = trained(fastcb.FastCB(3, 3, seed=0), 100_000)
    # These floors add up to infinity over the rounds.
    assert learner.probabilities(CONTEXTS).min() > 0.99 / (learner.gamma * learner.rounds)


def test_fastcb_beats_squarecb_where_little_is_lost():
    regrets = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        X = np.eye(8)[random.integers(8, size=50_000)]
        means = expit(12 * X - 6)
        rules = [rule(8, 8, optimism=0, seed=seed) for rule in (fastcb.FastCB, fastcb.SquareCB)]
        runs = [fastcb.simulate(each, X, clicks(means, 100 + seed)) for each in rules]
        regrets.append([run.regret(means=means)[[5000, -1]] for run in runs])
    (early, fast), (_, square) = np.mean(regrets, axis=0)
    assert fast < square / 2
    assert fast < 10**0.25 * early  # in the exponent, half way from a constant to a square root


@pytest.mark.parametrize("rule", EXPLORERS)
def test_the_state_does_not_grow_with_the_rounds(rule):
    learner = trained(rule(3, 3, seed=0), 100)
    size = state_bytes(learner)
    trained(learner, 200_000).choose_batch(matching(200_000)[0])
    assert state_bytes(learner) <= size  # an early sample may show a contrast that is not there


@pytest.mark.parametrize(
    ("rule", "name", "value"),
    [
        (fastcb.FastCB, "gamma", -1),
        (fastcb.FastCB, "form", "cost"),
        (fastcb.SquareCB, "gamma", np.nan),
        (fastcb.SquareCB, "gamma_exponent", 1.5),
        (fastcb.EpsilonGreedy, "epsilon", 1.1),
        (Greedy, "min_prob", 0.4),
    ],
)
def test_bad_arguments(rule, name, value):
    with pytest.raises(ValueError, match=f"^{name} is"):
        rule(3, 3, **{name: value})
