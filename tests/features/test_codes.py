"""A code such as -999 does no more harm than NaN, and no measurement is taken for one."""

import copy
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from tasks import pairs

import fastcb
from fastcb.models import Logistic, Network

ROWS, K, D = 12_000, 4, 5
RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(size=(ROWS, D))
MEANS = expit(Z @ RANDOM.normal(size=(D, K)))
REWARDS = RANDOM.random(MEANS.shape) < MEANS
CHANCES = RANDOM.random(Z.shape)
ROW = np.arange(ROWS)[:, None]
AGES = 40 + 10 * Z

GAPS = {
    "rare": CHANCES < 0.02,
    "frequent": CHANCES < 0.25,
    "most": CHANCES < [0.8, 0, 0, 0, 0],
    "late": (CHANCES < 0.25) & (ROW > ROWS / 3),
}
LEARNERS = {
    "FastCB": fastcb.FastCB,
    "full": partial(fastcb.FastCB, model=Logistic(covariance="full")),
    "Network": partial(fastcb.FastCB, model=Network()),
    "ILTCB": fastcb.ILTCB,
}


def regret(make, X):
    """As a share of uniform play's."""
    actions = fastcb.simulate(make(K, D, seed=0), X, REWARDS).actions
    best = MEANS.max(axis=1)
    return (best - MEANS[np.arange(ROWS), actions]).sum() / (best - MEANS.mean(axis=1)).sum()


def codes(X):
    learner = fastcb.FastCB(K, X.shape[1], seed=0)
    fastcb.simulate(learner, X, REWARDS)
    state = learner._native.save_state()
    own = state["model.contexts.common"] < X.shape[1]
    return state["model.contexts.frames.codes"][own].tolist()


@pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)
@pytest.mark.parametrize("gaps", GAPS.values(), ids=GAPS)
def test_a_code_costs_about_what_nan_does(make, gaps):
    coded, marked = (regret(make, np.where(gaps, gap, AGES)) for gap in (-999, np.nan))
    assert coded < 1.25 * marked + 0.03  # two runs differ by chance


@pytest.mark.parametrize("code", [-999, 9999, 1e30])
@pytest.mark.parametrize("gaps", GAPS.values(), ids=GAPS)
def test_the_code_is_found_in_just_the_columns_that_have_it(code, gaps):
    assert codes(np.where(gaps, code, AGES)) == (code * gaps.any(axis=0)).tolist()


@pytest.mark.parametrize(
    "X",
    [
        np.exp(2 * Z),
        CHANCES < 0.01,
        np.random.default_rng(1).poisson(3, Z.shape),
        np.random.default_rng(2).choice([5, 10, 20, 100], Z.shape),
        np.where(CHANCES < 0.5, 0, 1000 + Z),
        np.where(ROW < 3000, Z, 500),
        np.where(ROW < 3000, Z, 500 + (Z > 0) + (Z > 1)),
        ROW // [50, 100, 300, 1000, 3000],
    ],
    ids=["heavy tails", "flags", "counts", "tiers", "zeros", "stuck", "jumped", "steps"],
)
def test_measurements_are_no_codes(X):
    assert codes(X) == [0] * D


def test_a_column_of_few_values_has_a_code_only_very_far_off():
    assert codes(np.where(GAPS["frequent"], -999, np.ceil(5 * CHANCES[::-1]))) == [-999] * D


def test_a_clipped_value_is_no_code_for_the_rare_columns():
    levels = np.random.default_rng(0).integers(400, size=ROWS)
    X = sp.hstack([50 + 2 * Z[:, :1], sp.csr_array(np.eye(400))[levels]], format="lil")
    X[500, 0] = 1
    learner = fastcb.FastCB(2, 401, seed=0)
    fastcb.simulate(learner, X.tocsr(), np.eye(2)[levels % 2])
    assert np.mean(learner.predict(X.tocsr()) == levels % 2) > 0.95


def test_a_merge_keeps_the_code_that_one_learner_found():
    learners = [fastcb.FastCB(K, D, seed=seed) for seed in range(2)]
    fastcb.simulate(learners[0], np.where(GAPS["frequent"], -999, AGES), REWARDS)
    fastcb.simulate(learners[1], 40 + 15 * Z, REWARDS)
    merged = fastcb.merge(learners)
    np.testing.assert_array_equal(merged.scores([-999] * D), merged.scores([np.nan] * D))


def test_a_code_scores_as_nan_does_in_every_container():
    X, learner = np.where(GAPS["frequent"], -999, AGES), fastcb.FastCB(K, D, seed=0)
    fastcb.simulate(learner, X, REWARDS)
    expected = learner.scores(np.where(X == -999, np.nan, X)[:200])
    for rows in X[:200], sp.csr_array(X[:200]):
        np.testing.assert_array_equal(learner.scores(rows), expected)


@pytest.mark.parametrize("split", [5, 30, 100, 4005])
def test_a_copy_finds_codes_as_the_original_does(split):
    X = np.where(np.c_[GAPS["rare"][:, :2], GAPS["late"][:, 2:]], -999, AGES)
    learner = fastcb.FastCB(K, D, seed=0)
    fastcb.simulate(learner, X[:split], REWARDS[:split])
    twins = copy.deepcopy(learner), learner
    first, second = (fastcb.simulate(each, X[split:], REWARDS[split:]) for each in twins)
    assert pairs(first) == pairs(second)


@pytest.mark.parametrize("make", [fastcb.FastCB, fastcb.ILTCB])
def test_a_learner_can_be_saved_after_any_row_with_a_code(make):
    learner = make(K, D, seed=0)
    for x, rewards in zip(np.where(GAPS["frequent"], -999, AGES)[:200], REWARDS, strict=False):
        action, prob = learner.choose(x)
        learner.update(x, action, float(rewards[action]), prob)
        assert copy.deepcopy(learner).rounds == learner.rounds
