"""Traffic as a service sees it: in time order, noisy, with rare rewards and with change.

Each limit comes from a baseline that is spared the difficulty, such as the same rows shuffled.
"""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import fastcb
from fastcb.models import Linear, Logistic, Network, Ridge

FULL = Logistic(covariance="full")
LEARNERS = {
    "FastCB": fastcb.FastCB,
    "full": partial(fastcb.FastCB, model=FULL),
    "Network": partial(fastcb.FastCB, model=Network()),
    "SquareCB": fastcb.SquareCB,
    "LinUCB": fastcb.LinUCB,
    "LinTS": fastcb.LinTS,
    "items": partial(fastcb.FastCB, n_action_features=3),
}
every_learner = pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)
ROUNDS = 30_000
TIME = np.arange(ROUNDS)
NOISE = np.random.default_rng(0).normal(size=(ROUNDS, 3))


def play(learner, X, means, seed):
    """Returns each round's regret."""
    paid = np.random.default_rng(seed).random(means.shape) < means
    offer = {"action_features": [np.eye(3)]} if learner.n_action_features else {}
    actions = fastcb.simulate(learner, X, paid, **offer).actions
    return means.max(axis=1) - means[np.arange(len(X)), actions]


def regrets(make, X, means, seeds=3):
    learners = [make(means.shape[1], X.shape[1], seed=seed) for seed in range(seeds)]
    return np.array([play(each, X, means, seed) for seed, each in enumerate(learners)])


def uniform_regret(means):
    return np.sum(means.max(axis=1) - means.mean(axis=1))


COLUMNS = {
    "weekday": TIME // 700 % 7,
    "balance": np.exp(TIME / 20_000) + NOISE[:, 2] / 5,
    "wandering": np.cumsum(NOISE[:, 2]),
    "wakes late": np.where(TIME < 10_000, 5, 5 + NOISE[:, 2]),
}


@every_learner
@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_time_order_costs_little_more_than_shuffled_rows(make, column):
    X = np.c_[column, NOISE[:, :2]]
    effect = (column - column.mean()) / column.std()
    means = expit(np.outer(effect, [-1, 0, 1]) + NOISE[:, :1] * [0.3, -0.3, 0] + [0, 0.3, 0])
    order = np.random.default_rng(1).permutation(ROUNDS)
    shuffled = regrets(make, X[order], means[order]).sum(axis=1).mean()
    # Each new stretch of the column must be explored, where shuffled rows show all at once.
    limit = 2 * shuffled + 0.03 * uniform_regret(means)
    assert regrets(make, X, means).sum(axis=1).mean() < limit


STEADY = np.tile([-0.6, 0.0, -0.3], (ROUNDS, 1))


@every_learner
def test_a_shift_of_all_the_actions_leaves_their_order(make):
    means = expit(STEADY - 1.2 * (TIME // 1500 % 4 == 3)[:, None])
    learner = make(3, 3, seed=0)
    late = play(learner, NOISE, means, 0)[ROUNDS // 2 :]
    assert late.sum() < 0.25 * uniform_regret(means[ROUNDS // 2 :])


@every_learner
@pytest.mark.parametrize("change", ["the best falls", "the slopes turn"])
def test_a_change_in_the_best_action_is_followed_with_no_half_life(make, change):
    after = (TIME >= ROUNDS // 2)[:, None]
    falls = change == "the best falls"
    means = expit(STEADY - after * [0, 1.2, 0] if falls else np.where(after, -NOISE, NOISE))
    last = slice(-ROUNDS // 6, None)
    assert regrets(make, NOISE, means)[:, last].sum(axis=1).mean() < uniform_regret(means[last]) / 2


def test_columns_that_say_nothing_cost_little():
    X, means = np.random.default_rng(1).normal(size=(ROUNDS, 60)), expit(STEADY - 1)
    with_them, without = (regrets(fastcb.FastCB, each, means, 10) for each in (X, X[:, :1] * 0))
    # Independent weights would pay about this for each column.
    assert with_them.sum() < 3 * without.sum()


def test_a_wide_row_that_says_nothing_costs_little_in_a_short_run():
    X, means = np.random.default_rng(1).normal(size=(3000, 400)), expit(3 * STEADY[:3000] + 2)
    with_it, without = (regrets(fastcb.FastCB, each, means, 20) for each in (X, X[:, :1] * 0))
    assert with_it.sum() < 3 * without.sum()


@pytest.mark.parametrize("model", [Logistic(), Linear(), FULL, Ridge()], ids=repr)
@pytest.mark.parametrize("rate", [0.004, 0.3])
def test_scores_are_about_as_good_as_each_actions_mean(model, rate):
    random = np.random.default_rng(0)
    rates, actions = rate * random.uniform(0.5, 1.5, 40), random.integers(39, size=ROUNDS)
    X = np.c_[NOISE, np.eye(12)[random.integers(12, size=ROUNDS)]]
    clicks = random.random(ROUNDS) < rates[actions]
    learner = fastcb.FastCB(40, X.shape[1], model=model)
    learner.update_batch(X, actions, clicks)
    scores, means = learner.scores(X[:2000]), np.bincount(actions, clicks) / np.bincount(actions)
    # The Brier score of predicting new clicks, but for the part that no one can avoid.
    errors = np.mean((scores[:, :39] - rates[:39]) ** 2), np.mean((means - rates[:39]) ** 2)
    assert errors[0] - errors[1] < 0.01 * rate * (1 - rate)
    assert rates.min() < scores[:, 39].mean() < rates.max()  # which was never played


@every_learner
def test_an_action_that_the_log_lacked_is_found_in_every_seed(make):
    means = np.tile([0.5, 0.55, 0.7], (ROUNDS, 1))
    for seed in range(5):
        random, learner = np.random.default_rng(seed), make(3, 3, seed=seed)
        old = random.integers(2, size=ROUNDS)
        offer = {"action_features": np.eye(3)[old]} if learner.n_action_features else {}
        learner.update_batch(NOISE, old, random.random(ROUNDS) < means[0, old], **offer)
        assert np.mean(play(learner, NOISE[:5000], means[:5000], seed) == 0) > 0.8


@every_learner
@pytest.mark.parametrize("others", [[0.3, 0.3], [0.5, 0.55]], ids=["others fall", "others stay"])
def test_an_action_that_suits_a_new_flag_is_found(make, others):
    flag = (TIME > 20_000) & (NOISE[:, 2] > 0.5)
    means = np.where(flag[:, None], [*others, 0.8], [0.5, 0.55, 0.1])
    late = flag & (TIME > 25_000)
    shares = (regrets(make, np.c_[NOISE[:, :2], flag], means, 8)[:, late] == 0).mean(axis=1)
    assert np.sum(shares < 0.8) <= 1  # it is missed now and then, as docs/limits.md says


def test_rare_clicks_need_no_form():
    means = np.tile([0.01, 0.01, 0.02], (2 * ROUNDS, 1))
    late = regrets(fastcb.FastCB, np.ones((len(means), 1)), means, 20)[:, -5000:]
    assert (late == 0).mean(axis=1).min() > 0.5


def test_a_rare_class_is_learned_from_the_labels_that_are_asked_for():
    X = np.random.default_rng(0).normal(size=(60_000, 5))
    y = X[:, 0] - X[:, 1] > 3.9  # three in a thousand
    learner = fastcb.active.ActiveCover(5, seed=0)
    fastcb.active.simulate(learner, X, y)
    assert np.sum(learner.predict(X) != y) < y.sum() / 2


def test_iltcb_explores_alike_in_a_loose_range():
    rewards = np.clip(0.5 + 0.1 * NOISE, 0, 1)
    tight, loose = (
        fastcb.simulate(fastcb.ILTCB(3, 3, reward_range=(-top, top + 1), seed=0), NOISE, rewards)
        for top in (0, 50)
    )
    assert loose.regret()[-1] < 2 * tight.regret()[-1]
