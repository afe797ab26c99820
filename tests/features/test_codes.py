"""A code such as -999 does no more harm than NaN, and no measurement is taken for one."""

import copy
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from tasks import pairs

import fastcb
from fastcb import _state
from fastcb._migrations import format_3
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
PICKS = RANDOM.integers(6, size=Z.shape)
# A column's own values, its codes, and where they stand.
KINDS = {
    "both sides": (AGES, [-999, 9999], GAPS["frequent"]),
    "one side": (AGES, [-999, -998], GAPS["frequent"]),
    "three rare": (AGES, [997, 998, 999], CHANCES < 0.06),
    "zero": (1950 + AGES, [0], GAPS["frequent"]),
    "rare zero": (1950 + AGES, [0], GAPS["rare"]),
    "mostly zero": (1950 + AGES, [0], GAPS["most"]),
    "near": (AGES.round().clip(18), [-1], GAPS["frequent"]),
    "ratings": ((3 + Z).round().clip(1, 5), [98, 99], GAPS["frequent"]),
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


def with_codes(kind):
    values, marks, gaps = KINDS[kind]
    return np.where(gaps, np.resize(marks, 6)[PICKS], values)


def trained(X, seed=0):
    learner = fastcb.FastCB(K, X.shape[1], seed=seed)
    fastcb.simulate(learner, X, REWARDS)
    return learner


def codes(X):
    return [set(own) for _, _, own in trained(X)._native.centred_columns()]


@pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)
@pytest.mark.parametrize("gaps", GAPS.values(), ids=GAPS)
def test_a_code_costs_about_what_nan_does(make, gaps):
    coded, marked = (regret(make, np.where(gaps, gap, AGES)) for gap in (-999, np.nan))
    assert coded < 1.25 * marked + 0.03  # two runs differ by chance


@pytest.mark.parametrize("code", [-999, 9999, 1e30])
@pytest.mark.parametrize("gaps", GAPS.values(), ids=GAPS)
def test_the_code_is_found_in_just_the_columns_that_have_it(code, gaps):
    assert codes(np.where(gaps, code, AGES)) == [{code} if has else set() for has in gaps.any(0)]


@pytest.mark.parametrize("make", [fastcb.FastCB, fastcb.ILTCB])
@pytest.mark.parametrize("kind", KINDS)
def test_codes_of_every_kind_cost_about_what_nan_does(make, kind):
    values, _, gaps = KINDS[kind]
    marked = regret(make, np.where(gaps, np.nan, values))
    assert regret(make, with_codes(kind)) < 1.25 * marked + 0.03


@pytest.mark.parametrize("kind", KINDS)
def test_all_of_a_columns_codes_are_found(kind):
    _, marks, gaps = KINDS[kind]
    assert codes(with_codes(kind)) == [set(marks) if has else set() for has in gaps.any(0)]


@pytest.mark.parametrize("marks", [[-999], [0], [-999, 9999]], ids=str)
@pytest.mark.parametrize("make", list(LEARNERS.values())[:3], ids=list(LEARNERS)[:3])
def test_a_code_in_action_features_costs_about_what_nan_does(make, marks):
    means, gaps = expit(2 * Z[:, :K]), GAPS["frequent"][:, :K]
    rewards = CHANCES[::-1, :K] < means

    def lost(gap):
        features = np.where(gaps, gap, 1950 + AGES[:, :K])[:, :, None]
        learner = make(K, 1, n_action_features=1, seed=0)
        actions = fastcb.simulate(learner, Z[:, K:], rewards, action_features=features).actions
        best = means.max(axis=1)
        return (best - means[np.arange(ROWS), actions]).sum() / (best - means.mean(axis=1)).sum()

    assert lost(np.resize(marks, 6)[PICKS[:, :K]]) < 1.25 * lost(np.nan) + 0.03


@pytest.mark.parametrize("items", [3, 12, 200])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("skew", [np.asarray, np.exp], ids=["normal", "heavy tails"])
def test_the_features_of_a_catalogue_are_no_codes(items, seed, skew):
    random = np.random.default_rng(seed)
    features = random.normal(size=(items, 20))
    rewards = random.random((ROWS, items)) < expit(features @ random.normal(0, 0.3, 20) - 1)
    learner = fastcb.FastCB(items, D, n_action_features=20, seed=seed)
    fastcb.simulate(learner, Z, rewards, action_features=[skew(1.5 * features)])
    assert not learner._native.save_state()["model.actions.frames.codes"].size


@pytest.mark.parametrize(
    "X",
    [
        np.exp(2 * Z),
        CHANCES < 0.01,
        np.random.default_rng(1).poisson(3, Z.shape),
        np.random.default_rng(2).choice([5, 10, 20, 100], Z.shape),
        np.where(CHANCES < 0.8, 0, np.exp(0.4 * Z)),
        np.clip(100 + 300 * Z, 0, 255).round(),
        np.where(ROW < 3000, Z, 500),
        np.where(ROW < 3000, Z, 500 + (Z > 0) + (Z > 1)),
        ROW // [50, 100, 300, 1000, 3000],
    ],
    ids=[
        "heavy tails",
        "flags",
        "counts",
        "tiers",
        "amounts",
        "pixels",
        "stuck",
        "jumped",
        "steps",
    ],
)
def test_measurements_are_no_codes(X):
    assert codes(X) == [set()] * D


def test_a_column_of_few_values_has_a_code_only_very_far_off():
    assert codes(np.where(GAPS["frequent"], -999, np.ceil(5 * CHANCES[::-1]))) == [{-999}] * D


def test_far_tiers_stay_apart():
    learner = trained(np.random.default_rng(0).choice([1, 2, 3, 4, 5, 500, 1000], Z.shape))
    for column in np.eye(D):
        assert (learner.scores(497 * column + 3) != learner.scores(997 * column + 3)).any()


def assert_told_apart(learner, one, other):
    for column in np.eye(D, dtype=bool):
        first, second = (learner.scores(np.where(column, value, 50)) for value in (one, other))
        assert (first != second).any()


@pytest.mark.parametrize("start", [0, ROWS / 3], ids=["at once", "late"])
@pytest.mark.parametrize("other", [100, -999, np.nan])
def test_a_near_value_shares_no_flag(other, start):
    X = np.where(CHANCES < 0.15, 0, 50 + 7 * Z)
    assert_told_apart(trained(np.where((CHANCES > 0.85) & (start <= ROW), other, X)), 0, other)


def test_saturation_at_both_ends_is_learned():
    X = np.where(np.abs(Z) > 1, 50 + 50 * np.sign(Z), 50 + 14 * Z)
    for make in fastcb.FastCB, fastcb.ILTCB:
        blurred = regret(make, X + 1e-3 * CHANCES)  # no value recurs
        assert regret(make, X) < 1.25 * blurred + 0.03


def test_tiers_on_both_sides_stay_apart():
    X = np.random.default_rng(0).choice([-50, 49, 50, 51, 52, 53, 150], Z.shape)
    assert_told_apart(trained(X), -50, 150)


def test_a_merge_joins_no_near_values():
    zero, full = (trained(np.where(GAPS["frequent"], end, 50 + 7 * Z), end) for end in (0, 100))
    assert_told_apart(fastcb.merge([zero, full]), 0, 100)
    alone = fastcb.merge([zero, trained(50 + 7 * Z, 1)])
    np.testing.assert_array_equal(alone.scores([0] * D), alone.scores([np.nan] * D))


def test_a_code_is_dropped_once_the_columns_values_surround_it():
    X = np.where(ROW < 2000, np.where(GAPS["frequent"], -99, Z), 20 * Z - 99)
    assert codes(X) == [set()] * D


def test_a_clipped_value_is_no_code_for_the_rare_columns():
    levels = np.random.default_rng(0).integers(400, size=ROWS)
    X = sp.hstack([50 + 2 * Z[:, :1], sp.csr_array(np.eye(400))[levels]], format="lil")
    X[500, 0] = 1
    learner = fastcb.FastCB(2, 401, seed=0)
    fastcb.simulate(learner, X.tocsr(), np.eye(2)[levels % 2])
    assert np.mean(learner.predict(X.tocsr()) == levels % 2) > 0.95


def test_a_merge_keeps_the_codes_that_any_learner_found():
    tables = with_codes("both sides"), np.where(GAPS["frequent"], -9999, AGES), 40 + 15 * Z
    merged = fastcb.merge([trained(X, seed) for seed, X in enumerate(tables)])
    for code in -999, 9999, -9999:
        np.testing.assert_array_equal(merged.scores([code] * D), merged.scores([np.nan] * D))


@pytest.mark.parametrize("kind", ["both sides", "zero", "mostly zero"])
def test_a_code_scores_as_nan_does_in_every_container(kind):
    X, (values, _, gaps) = with_codes(kind), KINDS[kind]
    learner = trained(X)
    expected = learner.scores(np.where(gaps, np.nan, values)[:200])
    for rows in X[:200], sp.csr_array(X[:200]):
        np.testing.assert_array_equal(learner.scores(rows), expected)
    np.testing.assert_array_equal(trained(sp.csr_array(X)).scores(X[:200]), expected)


def test_the_one_code_of_format_3_comes_forward():
    learner = trained(np.where(CHANCES < [0, 0.2, 0, 0.2, 0], -999, AGES))
    state, name = _state.capture(learner), "model.contexts.frames."
    old = {name + "codes": np.array([0, -999, 0, -999, 0, 0, 0.0])}  # two flags follow
    arrays = state["arrays"] | format_3._codes(old)
    assert all(key in state["arrays"] for key in arrays)
    for each in "coded", "codes":
        np.testing.assert_array_equal(arrays[name + each], state["arrays"][name + each])


@pytest.mark.parametrize("split", [5, 30, 100, 4005])
def test_a_copy_finds_codes_as_the_original_does(split):
    X = np.where(np.c_[GAPS["rare"][:, :2], GAPS["late"][:, 2:]], -999, AGES)
    X[:, 2] = with_codes("near")[:, 2]  # which stays a suspect for long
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
