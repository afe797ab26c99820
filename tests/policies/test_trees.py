"""Stumps against brute force, and trees against rules that they can state exactly."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcb
from fastcb.policies import Oracle, Stumps, Tree, Trees


def best_total(policies, X, rewards):
    """What the oracle's policy earns; the rewards may have any sign."""
    learner = fastcb.baselines.Uniform(rewards.shape[1], X.shape[1], reward_range=(-1e9, 1e9))
    run = fastcb.simulate(learner, X, rewards)
    return run.regret(policies)[-1] + run.rewards.sum()


def all_stumps(X, R):
    for feature, column in enumerate(X.T):
        values = np.unique(column)
        for threshold in [np.inf, *(values[1:] + values[:-1]) / 2]:
            left, right = R[column <= threshold].sum(axis=0), R[column > threshold].sum(axis=0)
            yield left.max() + right.max(), Tree(feature, threshold, left.argmax(), right.argmax())


def play(tree, X):
    if not isinstance(tree, Tree):
        return np.full(len(X), tree)
    return np.where(X[:, tree.feature] <= tree.threshold, play(tree.left, X), play(tree.right, X))


@given(st.integers(1, 50), st.integers(1, 4), st.integers(1, 19), st.sampled_from([1, 3, 1000]))
def test_stumps_equal_brute_force_and_deeper_trees_do_no_worse(isa, n, d, K, levels):
    rng = np.random.default_rng([n, d, K])
    X, R = rng.integers(levels, size=(n, d)) * 1.0, rng.normal(size=(n, K))
    offsets = rng.normal(size=(n, 1)) * 100
    best = max(total for total, _ in all_stumps(X, R))
    for policies in (Stumps(), Trees(1)):
        assert best_total(policies, X, R + offsets) - offsets.sum() == pytest.approx(best, abs=1e-7)
    for depth in (2, 5):
        assert best_total(Trees(depth), X, R) >= best - 1e-7


def test_stumps_equal_brute_force_under_noise_as_the_history_grows(isa):
    def brute_force(X, R):
        _, stump = max(all_stumps(X, R), key=lambda pair: pair[0] + 1e-9 * (pair[1][1] == np.inf))
        return lambda X: play(stump._replace(right=stump.left) if stump[1] == np.inf else stump, X)

    rng = np.random.default_rng(0)
    X, rewards = rng.integers(12, size=(60, 1)), rng.random((60, 3))
    ours, theirs = (
        fastcb.simulate(
            fastcb.CtxFTPL(3, 1, policies=policies, contexts=X[:5], epsilon=0.3, seed=0), X, rewards
        ).actions
        for policies in (Stumps(), Oracle(brute_force))
    )
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("low", [1.0, np.nextafter(1, 2), -1e38, 0.0])
def test_neighbouring_doubles_are_told_apart(low):
    X = np.array([[low], [np.nextafter(low, 2)]])
    assert best_total(Stumps(), X, np.eye(2)) == 2


def test_a_split_that_pays_only_further_down_is_found():
    # Action 0 is the best on each side of every single cut.
    X = np.random.default_rng(0).random((2000, 3))
    rewards = np.eye(2)[(X[:, 0] > 0.7) * (X[:, 2] > 0.7) * 1]
    assert best_total(Stumps(), X, rewards) < 1850
    assert best_total(Trees(2), X, rewards) == 2000


def test_a_shown_tree_plays_as_the_learner_does_and_keeps_to_its_depth():
    def depth(tree):
        return 1 + max(depth(tree.left), depth(tree.right)) if isinstance(tree, Tree) else 0

    played = fastcb.problems.linear(rounds=1500, n_actions=4, n_features=3)
    learner = fastcb.ILTCB(4, 3, policies=Trees(4), seed=0)
    fastcb.simulate(learner, played.X, played.rewards)
    assert depth(learner.solution.leader) == 4
    np.testing.assert_array_equal(
        play(learner.solution.leader, played.X.astype(float)), learner.predict(played.X)
    )


@pytest.mark.parametrize(("position", "value"), [(0, 2), (0, 0.5), (2, 0), (2, 2), (5, 2), (5, -1)])
def test_a_damaged_tree_is_refused(position, value):
    learner = fastcb.ExploreFirst(2, 2, policies=Stumps(), explore_rounds=50, seed=0)
    fastcb.simulate(learner, np.tile(np.eye(2), (30, 1)), np.tile(np.eye(2), (30, 1)))
    restore, (state,) = pickle.loads(pickle.dumps(learner.__reduce__()))
    state["arrays"]["oracle.policies"][position] = value
    with pytest.raises(ValueError, match="damaged"):
        restore(state)


@pytest.mark.parametrize("depth", [0, 13, 1.5])
def test_a_bad_depth_is_refused(depth):
    with pytest.raises(ValueError, match=f"depth is {depth}"):
        fastcb.ExploreFirst(2, 1, policies=Trees(depth))
