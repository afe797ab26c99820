"""Columns that are nearly collinear, where what they leave decides the best action."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import fastcb
from fastcb.models import Linear, Logistic, Network

ROUNDS = 40_000
RANDOM = np.random.default_rng(0)
HIDDEN, OTHERS = RANDOM.normal(size=ROUNDS), RANDOM.normal(size=(ROUNDS, 20))
MEANS = expit(np.outer(HIDDEN, [-1, 0, 1]) + OTHERS[:, -1:] * [0.3, -0.3, 0] + [0, 0.3, 0])
PRICE = 50 + 10 * OTHERS[:, 0]
DESIGNS = {
    "a rival's price": np.c_[PRICE, PRICE + HIDDEN],
    "in other units": np.c_[PRICE, (PRICE + HIDDEN) * -1e4],
    "a total": np.c_[OTHERS[:, :5], OTHERS[:, :5].sum(axis=1) + 0.3 * HIDDEN],
    "far apart": np.c_[PRICE, OTHERS[:, 1:19], PRICE + HIDDEN],
    "with exact copies": np.c_[PRICE, PRICE, 1 - PRICE, PRICE + HIDDEN],
}
LEARNERS = {
    "default": fastcb.FastCB,
    "Linear": partial(fastcb.SquareCB, model=Linear()),
    "Network": partial(fastcb.FastCB, model=Network()),
    "items": partial(fastcb.FastCB, n_action_features=3),
}


def regret(learner, X, rows=slice(None)):
    means = MEANS[rows]
    paid = np.random.default_rng(1).random(means.shape) < means
    offer = {"action_features": [np.eye(3)]} if learner.n_action_features else {}
    actions = fastcb.simulate(learner, X[rows], paid, **offer).actions
    return means.max(axis=1) - means[np.arange(len(means)), actions]


@pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)
@pytest.mark.parametrize("columns", DESIGNS.values(), ids=DESIGNS)
def test_it_ends_far_ahead_of_the_best_policy_that_misses_the_difference(make, columns):
    X = np.c_[columns, OTHERS[:, -1]]
    blind = np.mean(MEANS.max(axis=1)) - MEANS.mean(axis=0).max()
    assert regret(make(3, X.shape[1], seed=0), X)[ROUNDS // 2 :].mean() < blind / 10


@pytest.mark.parametrize("columns", DESIGNS.values(), ids=DESIGNS)
def test_it_does_about_as_well_as_a_full_covariance(columns):
    X = np.c_[columns, OTHERS[:, -1]]
    diagonal, full = (
        sum(regret(fastcb.FastCB(3, X.shape[1], model=model, seed=s), X).sum() for s in range(3))
        for model in (Logistic(), Logistic(covariance="full"))
    )
    assert diagonal < 2 * full


def test_scores_come_to_those_of_least_squares():
    X = DESIGNS["a total"]
    rewards = 0.5 + 0.05 * HIDDEN + 0.01 * OTHERS[:, -1]
    learner = fastcb.EpsilonGreedy(1, X.shape[1], model=Linear())
    learner.update_batch(X, np.zeros(ROUNDS, int), rewards)
    design = np.c_[X, np.ones(ROUNDS)]
    fitted = design @ np.linalg.lstsq(design, rewards)[0]
    # Medians, since the few values beyond a column's clip have errors of their own.
    error, noise = (np.median(abs(each - fitted)) for each in (learner.scores(X)[:, 0], rewards))
    assert error < noise / 10


@pytest.mark.parametrize("n_actions", [2, 200])
def test_a_difference_that_says_nothing_gets_no_weight(n_actions):
    """The rewards are rare and the difference is wild, which would fool a plain chi-square."""
    random = np.random.default_rng(2)
    X = OTHERS[:, :1] + 0.01 * random.standard_t(2, (ROUNDS, 12))
    learner = fastcb.FastCB(n_actions, 12, seed=0)
    rates = random.uniform(0.005, 0.03, n_actions)
    fastcb.simulate(learner, X, random.random((ROUNDS, n_actions)) < rates)
    priors = learner._native.save_state()["model.solver.contrasts.priors"]
    assert len(priors) == 11
    assert not priors.any()


@pytest.mark.parametrize("model", [Logistic(), Linear()], ids=repr)
def test_columns_that_come_apart_do_no_harm(model):
    noise = OTHERS[:, 1] * np.where(np.arange(ROUNDS) < ROUNDS // 2, 0.01, 1)
    X = np.c_[OTHERS[:, 0], OTHERS[:, 0] + noise, HIDDEN, OTHERS[:, -1]]
    each = regret(fastcb.FastCB(3, 4, model=model, seed=0), X)
    assert each[ROUNDS // 2 :].sum() < each[: ROUNDS // 2].sum()


@pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)
def test_columns_that_grow_and_fall_back_again_and_again_leave_it_sound(make):
    growth = 1000 ** (np.arange(ROUNDS) % 500 / 500)
    X = np.c_[OTHERS[:, 0], OTHERS[:, 0] + 0.05 * HIDDEN] * growth[:, None]
    learner = make(3, 2, seed=0)
    regret(learner, X)
    assert all(np.isfinite(each).all() for each in learner._native.save_state().values())


@pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)
@pytest.mark.parametrize("cut", [30, 700, 5000])
def test_a_saved_learner_goes_on_as_it_would_have(make, cut):
    X = DESIGNS["a total"]
    learner = make(3, X.shape[1], seed=0)
    regret(learner, X, slice(cut))
    loaded = pickle.loads(pickle.dumps(learner))
    rest = slice(cut, cut + 5000)
    assert np.array_equal(regret(loaded, X, rest), regret(learner, X, rest))


def test_a_merge_keeps_the_difference_and_goes_on_learning_it():
    X, shards = DESIGNS["a rival's price"], [fastcb.FastCB(3, 2, seed=seed) for seed in range(2)]
    own = [regret(each, X, slice(i, 30_000, 2))[-5000:].mean() for i, each in enumerate(shards)]
    assert regret(fastcb.merge(shards), X, slice(30_000, None)).mean() < 1.5 * max(own)
