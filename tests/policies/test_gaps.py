"""The linear class tells a gap, a code and a far cap from a column's centre."""

import copy

import numpy as np
import pytest
from scipy.special import expit
from tasks import pairs

import fastcb
from fastcb.policies import Linear, Regression

ROWS, D = 6000, 5
RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(size=(ROWS, D))
AGES = 40 + 10 * Z
CHANCES = RANDOM.random(Z.shape)
ROW = np.arange(ROWS)[:, None]
LATE = slice(-1000, None)

# The columns meet their first gaps one by one, and out of order.
GAPS = (CHANCES < 0.2) & (ROW > [200, 400, 0, 300, 100])
# Action 2 is best where the second column has a gap, and otherwise the fourth column decides.
BEST = np.where(GAPS[:, 1], 2, (Z[:, 3] > 0) | GAPS[:, 3])
REWARDS = np.eye(3)[BEST]
marks = pytest.mark.parametrize("mark", [np.nan, -999, 5000], ids=["NaN", "code", "cap"])


def explore_first(*shape, **options):
    return fastcb.ExploreFirst(*shape, explore_rounds=ROWS - 1000, **options)


def learned_from_a_log(X):
    actions = np.random.default_rng(1).integers(3, size=ROWS)
    log = X, actions, REWARDS[np.arange(ROWS), actions], np.full(ROWS, 1 / 3)
    return fastcb.learn_policy(*log, n_actions=3, policies=Linear())


def played(make):
    def learn(X):
        fastcb.simulate(learner := make(3, D, seed=0), X, REWARDS)
        return learner

    return learn


@marks
@pytest.mark.parametrize(
    "learn",
    [*map(played, [fastcb.ILTCB, fastcb.EpochGreedy, explore_first]), learned_from_a_log],
    ids=["ILTCB", "EpochGreedy", "ExploreFirst", "learn_policy"],
)
def test_a_best_action_that_hangs_on_a_gap_is_learned(learn, mark):
    X = np.where(GAPS, mark, AGES)
    right = learn(X).predict(X[LATE]) == BEST[LATE]
    # Without flags, action 2 is never played, and a gap in the fourth column is a toss-up.
    assert right[GAPS[LATE, 1]].mean() > 0.8
    assert right[GAPS[LATE, 3]].mean() > 0.8
    assert right.mean() > 0.8


@pytest.mark.parametrize("masked", [False, True])
def test_the_oracle_is_least_squares_with_a_flag_for_each_column(isa, masked):
    random = np.random.default_rng(2)
    design = np.c_[np.where(GAPS, 0, Z), GAPS, np.ones(ROWS)]
    rewards = design @ random.normal(size=(2 * D + 1, 4)) + random.normal(size=(ROWS, 4))
    offered = (random.random(rewards.shape) < 0.7) | (np.arange(4) == 0) | (not masked)
    fits = [
        np.linalg.lstsq(design[on], r[on])[0] for on, r in zip(offered.T, rewards.T, strict=True)
    ]
    best = np.where(offered, design @ np.transpose(fits), -np.inf).argmax(1)
    learner = fastcb.ExploreFirst(4, D, reward_range=(-99, 99), seed=0)
    offer = {"available": offered} if masked else {}
    run = fastcb.simulate(learner, np.where(GAPS, np.nan, AGES), rewards, **offer)
    earned = np.diff(run.regret(Linear()), prepend=0) + run.rewards
    assert np.isclose(earned, rewards[np.arange(ROWS), best]).mean() > 0.95


@pytest.mark.parametrize("masked", [False, True])
def test_the_equations_keep_their_rows_when_a_flag_is_added(masked):
    offered = (CHANCES[::-1, :3] < 0.7) | (np.arange(3) == 0) | (not masked)
    learner = fastcb.ILTCB(3, D, estimate="ips", seed=0)
    fastcb.simulate(learner, np.where(GAPS, np.nan, AGES), REWARDS, available=offered)
    state = learner._native.save_state()
    rows, width = state["oracle.equations.rows"][0], 2 * D + 1
    z = state["oracle.features"].reshape(ROWS, width)[:rows].astype(float)
    np.testing.assert_array_equal(z[:, D:-1] > 0, GAPS[:rows, state["oracle.flagged"]])
    rewards = state["oracle.rewards"].reshape(ROWS, 3)[:rows]
    np.testing.assert_allclose(state["oracle.equations.moments"], (rewards.T @ z).ravel(), atol=0.1)
    own = state["oracle.equations.own_grams"].reshape(3, -1) if masked else np.zeros((3, 1))
    for on, gram in zip(offered[:rows].T, own + state["oracle.equations.gram"], strict=True):
        np.testing.assert_allclose(gram, np.triu(z[on].T @ z[on]).ravel(), atol=0.1)


def test_a_first_gap_changes_no_policy_in_play():
    learner = fastcb.ILTCB(3, D, refresh_leader=False, seed=0)
    fastcb.simulate(learner, AGES[:1100], REWARDS[:1100])
    before = learner.probabilities(X := np.where(GAPS, np.nan, AGES))
    learner.update([np.nan, 40, np.nan, 40, np.nan], 0, 1, 0.5)
    np.testing.assert_allclose(learner.probabilities(X), before)


@marks
def test_a_policy_is_shown_with_its_gaps_in_the_callers_units(mark):
    X = np.where(GAPS & (np.arange(D) > 0), mark, AGES)
    learner = played(fastcb.ILTCB)(X)
    weights, intercepts = policy = copy.deepcopy(learner.solution.leader)
    np.testing.assert_array_equal(policy.codes, [np.nan] + 4 * [mark])
    X[::7, 0] = np.nan  # this column has no flag
    gaps = np.isnan(X) | (policy.codes == X)
    scores = np.where(gaps, 0, X) @ weights.T + gaps @ policy.gaps.T + intercepts
    assert (scores.argmax(1) == learner.predict(X)).mean() > 0.999


def test_a_policy_is_shown_with_every_code():
    X = np.where(GAPS & (np.arange(D) > 0), np.where(CHANCES[::-1] < 0.5, 0, 9999), 2000 + AGES)
    learner = played(fastcb.ILTCB)(X)
    weights, intercepts = policy = learner.solution.leader
    assert [sorted(each[each == each]) for each in policy.all_codes.T] == [[]] + 4 * [[0, 9999]]
    np.testing.assert_array_equal(policy.codes, policy.all_codes[0])
    gaps = (X[:, None] == policy.all_codes).any(axis=1)
    scores = np.where(gaps, 0, X) @ weights.T + gaps @ policy.gaps.T + intercepts
    assert (scores.argmax(1) == learner.predict(X)).mean() > 0.999


def test_a_shown_policy_keeps_what_is_not_replaced():
    policy = played(fastcb.ILTCB)(np.where(GAPS, np.nan, AGES)).solution.leader
    changed = policy._replace(intercepts=0, codes=1)
    assert (changed.intercepts, changed.codes) == (0, 1)
    assert changed.weights is policy.weights
    assert changed.gaps is policy.gaps
    with pytest.raises((TypeError, ValueError), match="slopes"):
        policy._replace(slopes=0)


@pytest.mark.parametrize("make", [fastcb.ILTCB, fastcb.ExploreFirst])
def test_a_rare_code_that_means_nothing_does_no_harm(make):
    def shortfall(seed, share):
        random = np.random.default_rng(seed)
        means = expit(Z @ random.normal(size=(D, 4)))
        learner = make(4, D, seed=seed)
        X = np.where(share > CHANCES, -999, AGES)
        fastcb.simulate(learner, X, random.random(means.shape) < means)
        best = means.max(1)
        return (best - means[np.arange(ROWS), learner.predict(X)]).sum() / (
            best - means.mean(1)
        ).sum()

    # A tenth of the rows have a code. Were they played at random, that would cost a tenth of what
    # uniform play loses; each has only lost one feature in five.
    assert np.mean([shortfall(seed, 0.02) - shortfall(seed, 0) for seed in range(5)]) < 0.1 / 3


@pytest.mark.parametrize("policies", [Linear(), Regression(fastcb.models.Logistic())], ids=repr)
@pytest.mark.parametrize("split", [1, 250, 1000])
def test_a_copy_goes_on_as_the_original_does(policies, split):
    X = np.where(GAPS, -999, AGES)[:2500]
    learner = fastcb.ILTCB(3, D, policies=policies, seed=0)
    fastcb.simulate(learner, X[:split], REWARDS[:split])
    twins = copy.deepcopy(learner), learner
    first, second = (fastcb.simulate(each, X[split:], REWARDS[split:2500]) for each in twins)
    assert pairs(first) == pairs(second)


@pytest.mark.parametrize("flagged", [[D], [-1], [2, 2]])
def test_forged_flags_are_refused(flagged):
    state = fastcb.ILTCB(3, D)._native.save_state() | {"oracle.flagged": np.int32(flagged)}
    with pytest.raises(ValueError, match="flagged"):
        fastcb.ILTCB(3, D)._native.load_state(state)
