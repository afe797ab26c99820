"""Every learner recovers from spoiled columns, and sound ones get their plain frames."""

import copy
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from tasks import pairs

import fastcb
from fastcb.models import Linear, Logistic

ROWS, K, D, WIDE = 20_000, 4, 5, 4096
RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(size=(ROWS, D))
MEANS = expit(Z @ RANDOM.normal(size=(D, K)))
REWARDS = RANDOM.random(MEANS.shape) < MEANS
CODED = RANDOM.random(Z.shape) < 0.02
ROW = np.arange(ROWS)[:, None]

LEARNERS = {
    "FastCB": fastcb.FastCB,
    "full": partial(fastcb.FastCB, model=Logistic(covariance="full")),
    "LinUCB": fastcb.LinUCB,
    "OnlineCover": fastcb.OnlineCover,
    "ILTCB": fastcb.ILTCB,
    "wide": fastcb.FastCB,
}


def bad_start(X):
    return np.where(ROW < 3, 1e9 * (ROW + 1), X)


SPOILED = {
    "three outliers first": bad_start(Z),
    "zeros first": np.where(ROW < 50, 0, Z + 1000),
    "smaller units": np.where(ROW < 5000, 100 * Z, Z),
    "larger units after a bad start": bad_start(np.where(ROW < 3000, Z, 100 * Z)),
    "jump in level": np.where(ROW < 3000, Z, Z + 1000),
    "sentinels": np.where(CODED, -999, Z),
}


def widen(X):
    X = sp.csr_array(X)
    X.resize(X.shape[0], WIDE)
    return X


def late_regret(run, means, rows=True):
    """In the last quarter, as a share of a uniform player's."""
    late = (np.arange(ROWS) >= 0.75 * ROWS) & rows
    best = means.max(axis=1)
    played = means[np.arange(ROWS), run.actions]
    return (best - played)[late].mean() / (best - means.mean(axis=1))[late].mean()


def moments(X, model=None):
    learner = fastcb.FastCB(1, X.shape[1], model=model or Logistic())
    fastcb.simulate(learner, X, np.zeros((len(X), 1)))
    state = learner._native.save_state()
    own = slice(X.shape[1])  # flags for gaps follow
    return state["model.contexts.frames.means"][own], 1 / state["model.contexts.frames.scales"][own]


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("fault", SPOILED)
def test_a_learner_recovers_from_spoiled_columns(name, fault):
    X = widen(SPOILED[fault]) if name == "wide" else SPOILED[fault]
    run = fastcb.simulate(LEARNERS[name](K, X.shape[1], seed=0), X, REWARDS)
    # A frame takes as many rows to narrow as came before, and an oracle keeps those rows. So that
    # one need only get halfway from uniform play.
    slow = (name, fault) == ("ILTCB", "smaller units")
    assert late_regret(run, MEANS, ~CODED.any(axis=1)) < (0.5 if slow else 0.2)


@pytest.mark.parametrize("model", [Logistic(), Logistic(half_life=2000)], ids=["all", "recent"])
@pytest.mark.parametrize("fault", ["three outliers first", "smaller units", "sentinels"])
def test_the_moments_return_to_those_of_the_bulk(fault, model):
    mean, deviation = moments(SPOILED[fault], model)
    np.testing.assert_allclose(mean / deviation, 0, atol=0.5)
    np.testing.assert_allclose(np.log10(deviation), 0, atol=0.5)  # the spoiled ones give 2 or more


@pytest.mark.parametrize("level", [5, -5, 1e6])
def test_a_number_that_begins_late_is_centred_on_its_own_values(level):
    X = level + np.random.default_rng(0).normal(size=(1200, 40))
    X[:1000] = 0
    mean, _ = moments(X)
    # The mean of two values is off by 0.56 on average, and that of 40 such by 0.07 more or less.
    assert np.abs(mean - level).mean() < 0.56 + 4 * 0.07


def test_flags_counts_and_sparse_columns_are_centred():
    random = np.random.default_rng(0)
    shape = 8000, 20
    flags = random.random(shape) < np.geomspace(0.02, 0.5, 20)
    amounts = (random.random(shape) < np.linspace(0.1, 0.5, 20)) * random.exponential(size=shape)
    X = np.c_[flags, amounts, random.geometric(0.2, shape)]
    mean, deviation = moments(X)
    # A frame moves once it is off by a quarter, and the average under it is a little off too.
    np.testing.assert_allclose((mean - X.mean(axis=0)) / deviation, 0, atol=0.3)
    assert np.all((X.std(axis=0) / 2 < deviation) & (deviation < np.ptp(X, axis=0)))


@pytest.mark.parametrize("container", [np.asarray, widen])
def test_one_hot_columns_recover_from_a_bad_start(container):
    random = np.random.default_rng(0)
    levels = random.integers(20, size=ROWS)
    means = random.random((20, K))[levels]
    X = container(bad_start(np.eye(20)[levels]))
    learner = fastcb.SquareCB(K, X.shape[1], model=Linear(), seed=0)
    run = fastcb.simulate(learner, X, random.random(means.shape) < means)
    assert late_regret(run, means) < 0.2


def test_action_features_recover_from_a_bad_start():
    random = np.random.default_rng(0)
    features = random.normal(size=(ROWS, K, 3))
    means = expit(features @ [2, -1, 1])
    features[:3] = 1e9 * random.normal(size=(3, 1, 3))
    features[3:6] = 1e9 * random.normal(size=(3, 1, 3))
    learner = fastcb.FastCB(K, D, n_action_features=3, seed=0)
    rewards = random.random(means.shape) < means
    assert late_regret(fastcb.simulate(learner, Z, rewards, action_features=features), means) < 0.1


@pytest.mark.parametrize("container", [np.asarray, widen])
@pytest.mark.parametrize("split", [20, 40, 700, 2500])
def test_a_copy_restarts_as_the_original_does(container, split):
    X = container(np.c_[bad_start(SPOILED["sentinels"]), ROW / 100 + Z[:, :1]][:3000])
    learner = fastcb.FastCB(K, X.shape[1], seed=0)
    fastcb.simulate(learner, X[:split], REWARDS[:split])
    twins = copy.deepcopy(learner), learner
    first, second = (fastcb.simulate(each, X[split:], REWARDS[split:3000]) for each in twins)
    assert pairs(first) == pairs(second)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("slope", [30, -30, 300])
def test_the_spread_around_a_trend_counts(name, slope):
    X = slope * ROW / ROWS + Z[:, :2] * [1, 0.1]
    X = widen(X) if name == "wide" else X
    means = expit(3 * Z[:, :1] * [1, -1])
    rewards = np.random.default_rng(0).random(means.shape) < means
    run = fastcb.simulate(LEARNERS[name](2, X.shape[1], seed=0), X, rewards)
    assert late_regret(run, means) < 0.25


@pytest.mark.parametrize("name", ["FastCB", "full", "LinUCB"])
def test_the_newest_candidate_is_found_by_its_timestamp(name):
    random = np.random.default_rng(0)
    published = 1.7e9 + 60 * ROW - 86400 * random.random((ROWS, 10))
    means = expit((published - published.mean(axis=1, keepdims=True)) / 2e4)
    learner = LEARNERS[name](10, D, n_action_features=1, seed=0)
    rewards = random.random(means.shape) < means
    run = fastcb.simulate(learner, Z, rewards, action_features=published[:, :, None])
    assert late_regret(run, means) < 0.15


@pytest.mark.parametrize("container", [np.asarray, widen])
def test_a_jittered_timestamp_leaves_earlier_rows_alone(container):
    X = container(np.c_[Z, ROW + 300 * np.random.default_rng(1).normal(size=(ROWS, 1))])
    learner = fastcb.FastCB(K, X.shape[1], seed=0)
    fastcb.simulate(learner, X, REWARDS)
    early = MEANS[:2000]
    assert (early.max(axis=1) - early[np.arange(2000), learner.predict(X[:2000])]).mean() < 0.02


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
@pytest.mark.parametrize("half_life", [None, 200])
def test_a_column_that_dwindles_for_ever_does_no_harm(covariance, half_life):
    model = Logistic(covariance=covariance, half_life=half_life)
    learner = fastcb.FastCB(K, D + 1, model=model, seed=0)
    run = fastcb.simulate(learner, np.c_[Z, 0.996**ROW], REWARDS)
    assert late_regret(run, MEANS) < 0.2
    assert copy.deepcopy(learner).rounds == ROWS  # which checks the state's ranges
