"""Learners over a model, when the rewards fill a small part of their range."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import fastcb
from fastcb.models import Kernel, Linear, Logistic, Network, Ridge

ROUNDS, WIDE = 6000, 4096
LATENCIES = (-30_000, 0)
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(ROUNDS, 5))
SIGNAL = X @ RANDOM.normal(size=(5, 4))
USUAL = np.clip(-200 + 15 * SIGNAL + 10 * RANDOM.normal(size=SIGNAL.shape), -400, 0)
TIME = np.arange(ROUNDS)[:, None]
CHANCE = RANDOM.random(SIGNAL.shape)

LEARNERS = {
    "FastCB": partial(fastcb.FastCB, 4, 5),
    "reward form": partial(fastcb.FastCB, 4, 5, form="reward"),
    "linear": partial(fastcb.FastCB, 4, 5, model=Linear()),
    "full": partial(fastcb.FastCB, 4, 5, model=Logistic(covariance="full")),
    "kernel": partial(fastcb.FastCB, 4, 5, model=Kernel(n_landmarks=8)),
    "network": partial(fastcb.FastCB, 4, 5, model=Network(effort=0.2)),
    "forgetting": partial(fastcb.FastCB, 4, 5, model=Logistic(half_life=2000)),
    "wide": partial(fastcb.FastCB, 4, WIDE),
    "SquareCB": partial(fastcb.SquareCB, 4, 5),
    "EpsilonGreedy": partial(fastcb.EpsilonGreedy, 4, 5),
    "OnlineCover": partial(fastcb.OnlineCover, 4, 5),
    "LinUCB": partial(fastcb.LinUCB, 4, 5),
    "LinTS": partial(fastcb.LinTS, 4, 5),
}
every_learner = pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)


def contexts(learner):
    rows = sparse.csr_array(X)
    rows.resize(ROUNDS, learner.n_features)
    return rows


def late_regret(learner, rewards, means=SIGNAL, **keywords):
    """In the second half, as a share of uniform play's."""
    actions = fastcb.simulate(learner, contexts(learner), rewards, **keywords).actions
    gaps = means.max(axis=1, keepdims=True) - means
    return gaps[np.arange(ROUNDS), actions][ROUNDS // 2 :].mean() / gaps.mean()


def teach(learner, actions, rewards):
    learner.update_batch(np.ones((len(rewards), 1)), actions, rewards, np.ones(len(rewards)))
    return learner


@every_learner
@pytest.mark.parametrize("bounds", [LATENCIES, (-400, 30_000), (-1e6, 1e6), (-1e4, 3e4)])
def test_it_learns_wherever_the_rewards_lie(make, bounds):
    learner = make(reward_range=bounds, seed=0)
    assert late_regret(learner, USUAL) < 0.08
    errors = learner.scores(contexts(learner)) - (15 * SIGNAL - 200)
    assert np.median(np.abs(errors)) < 12  # the means vary by about 30


@every_learner
@pytest.mark.parametrize(("bounds", "far"), [(LATENCIES, -30_000), ((-400, 30_000), 30_000)])
def test_a_few_far_rewards_do_little_harm(make, bounds, far):
    rewards = np.where(CHANCE < 0.001, far, USUAL)
    rewards[[0, 40]] = far
    assert late_regret(make(reward_range=bounds, seed=0), rewards) < 0.1


@pytest.mark.parametrize("model", [Logistic(), Logistic(covariance="full"), Ridge()])
def test_shared_models_learn_too(model):
    learner = fastcb.FastCB(4, 5, n_action_features=4, model=model, reward_range=LATENCIES, seed=0)
    assert late_regret(learner, USUAL, action_features=[np.eye(4)]) < 0.08


@every_learner
@pytest.mark.parametrize(
    "rewards",
    [
        np.where(TIME < 1500, -30_000, USUAL),
        np.where(TIME < 50, -5000, USUAL),
        np.where(TIME < 500, 10, 1) * USUAL,
        (1 + 30 * np.exp(-TIME / 20)) * USUAL,
    ],
    ids=["outage", "stall", "cold cache", "warming cache"],
)
def test_an_untypical_start_is_outlived(make, rewards):
    learners = [make(reward_range=LATENCIES, seed=seed) for seed in range(3)]
    regrets = [late_regret(learner, rewards) for learner in learners]
    assert np.median(regrets) < 0.08
    assert max(regrets) < 0.25  # about what giving up on an action costs


def test_a_kernel_never_gives_up_on_an_action_after_a_stall():
    rewards = np.where(TIME < 50, -5000, USUAL)
    learners = (LEARNERS["kernel"](reward_range=LATENCIES, seed=seed) for seed in range(20))
    assert max(late_regret(learner, rewards) for learner in learners) < 0.1


@pytest.mark.parametrize("name", ["full", "kernel"])
def test_rewards_that_never_vary_are_predicted_for_every_action(name):
    learner = LEARNERS[name](reward_range=LATENCIES, seed=0)
    fastcb.simulate(learner, X[:50], np.full((50, 4), -5000))
    np.testing.assert_allclose(learner.scores(X[:50]), -5000, rtol=0.01)


@pytest.mark.parametrize("noise", [0, 0.005, 0.03])
@pytest.mark.parametrize("means", [[0.45, 0.55], [0.9, 0.2, 0.5]])
@pytest.mark.parametrize("order", ["sorted", "mixed, then greedy"])
def test_the_order_of_a_log_forgets_no_action(order, means, noise):
    actions = np.repeat(np.arange(len(means)), 300)
    if order != "sorted":
        actions = np.r_[np.arange(300) % len(means), np.full(700, np.argmax(means))]
    rewards = np.random.default_rng(0).normal(np.take(means, actions), noise).clip(0, 1)
    learner = teach(fastcb.FastCB(len(means), 1), actions, rewards)
    np.testing.assert_allclose(learner.scores([1]), means, atol=0.03)


def test_actions_may_lie_far_apart():
    actions = np.repeat([0, 1], 1024)
    rewards = np.random.default_rng(0).normal(300 + 500 * actions)
    learner = teach(fastcb.FastCB(2, 1, reward_range=(0, 1000)), actions, rewards)
    assert learner.scores([1])[0] == pytest.approx(300, abs=1)


@pytest.mark.parametrize("bounds", [(0, 1000), (-1000, 1000)])
def test_clicks_in_a_loose_range_are_learned_as_in_their_own(bounds):
    means = expit(SIGNAL - 2)
    assert (
        late_regret(fastcb.FastCB(4, 5, reward_range=bounds, seed=0), means > CHANCE, means) < 0.15
    )


@pytest.mark.parametrize("rule", [fastcb.FastCB, fastcb.OnlineCover, fastcb.LinUCB])
def test_rewards_without_noise(rule):
    rewards = np.tile([-200.0, -190, -180, -220], (ROUNDS, 1))
    shares = []
    for seed in range(5):  # a false alarm of change has the others tried again
        X = np.random.default_rng(seed).normal(size=(ROUNDS, 5))
        run = fastcb.simulate(rule(4, 5, reward_range=LATENCIES, seed=seed), X, rewards)
        shares.append(np.mean(-180 - run.rewards[ROUNDS // 2 :]) / np.mean(-180 - rewards))
    assert np.mean(shares) < 0.05


@pytest.mark.parametrize("model", [Logistic(), Linear(), Ridge()])
def test_rewards_without_noise_are_not_unlearned(model):
    rows = np.eye(3)[np.random.default_rng(0).integers(3, size=100_000)]
    rewards = np.tile([0.9, 0.5, 0.5], (len(rows), 1))
    for seed in range(8):
        run = fastcb.simulate(fastcb.FastCB(3, 3, model=model, seed=seed), rows, rewards)
        assert np.mean(run.actions[50_000:] != 0) < 1 / 3 / 2  # one context in three would be lost


@pytest.mark.parametrize("model", [Logistic(), Linear(), Ridge()])
def test_far_rewards_that_recur_count_in_full(model):
    random, actions = np.random.default_rng(0), np.arange(400_000) % 2
    rewards = np.where(actions, -200, -100) + random.normal(0, 10, len(actions))
    rewards[200::200] = -30_000  # the faster action times out once in 100
    learner = teach(fastcb.FastCB(2, 1, model=model, reward_range=LATENCIES), actions, rewards)
    np.testing.assert_allclose(learner.scores([1]), [-399, -200], rtol=0.03)


def test_a_half_life_does_not_erase_rare_sales():
    sales = np.arange(200_000) % 1000 == 0
    learner = fastcb.FastCB(1, 1, model=Linear(half_life=1000), reward_range=(0, 1000))
    teach(learner, np.zeros(len(sales), int), 20.0 * sales)
    faded = 0.5 ** (np.arange(len(sales))[::-1] / 1000)
    # A single sale is half of that average.
    assert learner.scores([1])[0] == pytest.approx(np.average(20 * sales, weights=faded), rel=0.5)


@pytest.mark.parametrize("rule", [fastcb.SquareCB, fastcb.FastCB])
def test_gaps_are_measured_against_the_width_of_the_rewards(rule):
    actions = np.arange(1000) % 2
    learner = teach(
        rule(2, 1, gamma=2, optimism=0, reward_range=(0, 1000)), actions, 50 + 2.0 * actions
    )
    gap, width = np.ptp(learner.scores([1])), 8  # deviations, of 1 each
    expected = 1 / (2 + 2 * np.sqrt(1001) * gap / width)
    assert learner.probabilities([1])[0] == pytest.approx(expected, rel=0.01)


def test_settled_play_leaves_the_others_what_a_whole_ranges_gap_would():
    learner = fastcb.SquareCB(2, 1, reward_range=(0, 1000))
    teach(learner, np.arange(100) % 2, 50 + 2.0 * (np.arange(100) % 2))
    teach(learner, np.ones(9900, int), np.full(9900, 52.0))
    assert learner.probabilities([1])[0] >= 0.999 / (2 + learner.gamma * np.sqrt(10_001))


def test_a_new_action_starts_at_the_level_of_the_others():
    learner = fastcb.FastCB(4, 5, reward_range=LATENCIES, seed=0)
    fastcb.simulate(learner, X, USUAL)
    learner.add_action()
    means = learner.scores(X).mean(axis=0)
    assert USUAL.mean(axis=0).min() < means[4] < USUAL.max(axis=1).mean()


@every_learner
@pytest.mark.parametrize("saved_at", [7, 16, 300])
def test_a_copy_goes_on_as_the_original(make, saved_at):
    learner, rewards = make(reward_range=LATENCIES, seed=0), np.where(CHANCE < 0.01, -3e4, USUAL)
    rows = contexts(learner)
    fastcb.simulate(learner, rows[:saved_at], rewards[:saved_at])
    first, second = (
        fastcb.simulate(each, rows[:500], rewards[:500]).probs
        for each in (pickle.loads(pickle.dumps(learner)), learner)
    )
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("name", "value"), [("total", -1), ("mean", 2), ("spread", 0), ("noise", 0)]
)
def test_a_damaged_scale_is_refused(name, value):
    restore, (state,) = fastcb.FastCB(2, 2).__reduce__()
    key = f"model.rewards.{name}"
    arrays = {**state["arrays"], key: np.full_like(state["arrays"][key], value)}
    with pytest.raises(ValueError, match=f"damaged.*{name}"):
        restore({**state, "arrays": arrays})
