"""Network and Ensemble. Each limit comes from the default model, or from the problem itself."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit

import fastcb
from fastcb.models import Ensemble, Logistic, Network

both = pytest.mark.parametrize("cls", [Network, Ensemble])
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(8000, 4))
QUADRANTS = (X[:, 0] * X[:, 1] > 0).astype(int)  # a line gets at most three of the four


def wrong(model, X, labels, rule=fastcb.FastCB, **arguments):
    learner = rule(labels.max() + 1, X.shape[1], model=model, seed=0, **arguments)
    return fastcb.simulate(learner, X, fastcb.problems.from_labels(labels)).actions != labels


def regret(model, means, X=X, seeds=3, scale=1):
    total = 0
    for seed in range(seeds):
        paid = np.random.default_rng(seed).random(means.shape) < means
        learner = fastcb.FastCB(
            means.shape[1], X.shape[1], model=model, reward_range=(0, scale), seed=seed
        )
        actions = fastcb.simulate(learner, X, paid).actions
        total += np.sum(means.max(axis=1) - means[np.arange(len(X)), actions])
    return total / seeds


@both
@pytest.mark.parametrize(
    "rule", [fastcb.FastCB, fastcb.SquareCB, fastcb.LinUCB, fastcb.LinTS, fastcb.OnlineCover]
)
def test_every_rule_beats_any_line(cls, rule, isa):
    assert wrong(cls(), X[:3000], QUADRANTS[:3000], rule)[1000:].mean() < 0.25 / 2


@both
@pytest.mark.parametrize("scale", [1, 1000])
def test_actions_need_not_exclude_one_another(cls, scale):
    means = np.c_[0.6 + 0.3 * QUADRANTS, 0.9 - 0.3 * QUADRANTS, np.full(len(X), 0.7)]
    assert regret(cls(), means, scale=scale) < regret(Logistic(), means, scale=scale) * 3 / 4


@both
def test_where_one_action_pays_each_round_teaches_about_all(cls):
    labels = np.argmax(X @ np.random.default_rng(1).normal(size=(4, 12)), axis=1)
    assert wrong(cls(), X, labels).sum() < wrong(Logistic(), X, labels).sum()


def test_trees_find_thresholds_sooner_than_a_network():
    labels = ((X[:, 0] > 0.3) + (X[:, 1] > -0.5) * (1 + (X[:, 2] > 1))) % 3
    assert wrong(Ensemble(), X, labels).sum() < wrong(Network(effort=1.5), X, labels).sum() / 2


@both
def test_on_noise_it_does_about_as_well_as_the_default(cls):
    means = expit(-1 + np.sin(2 * X[:, :1]) + 0.3 * X[:, 1:2] * [1, -1, 0] + [0, 0, 0.2])
    uniform = np.sum(means.max(axis=1) - means.mean(axis=1))
    assert regret(cls(), means, seeds=4) < regret(Logistic(), means, seeds=4) + uniform / 5


@both
@pytest.mark.parametrize("arguments", [{"memory": 1000}, {"half_life": 300}], ids=str)
def test_it_keeps_adapting(cls, arguments):
    labels = np.where(np.arange(len(X)) < 4000, QUADRANTS, X[:, 2] * X[:, 3] > 0)
    assert wrong(cls(**arguments), X, labels)[-1000:].mean() < 0.25 / 2


@both
def test_it_drops_the_rounds_that_a_change_has_made_false(cls):
    labels = np.where(np.arange(len(X)) < 6000, QUADRANTS, 1 - QUADRANTS)
    assert wrong(cls(), X, labels)[6500:].mean() < 0.25 / 2


@pytest.mark.parametrize("seed", range(3))
def test_a_change_that_the_linear_model_finds_reaches_the_replay(seed):
    """The rewards are noisy and linear, so the advice is ignored and does not fail by itself."""
    means = expit(X[:, :1] * [1, -1])
    means[6000:] = means[6000:, ::-1]
    learner = fastcb.FastCB(2, 4, model=Network(), seed=seed)
    fastcb.simulate(learner, X, np.random.default_rng(seed + 1).random(means.shape) < means)
    # The linear model keeps at most a quarter of its evidence.
    assert learner._native.save_state()["model.advisers.replay.size"] < 2000 + 6000 / 2


def test_a_round_moves_one_leaf_of_each_tree_at_once():
    labels = QUADRANTS[:4000]
    learner = fastcb.FastCB(2, 4, model=Ensemble(), seed=0)
    fastcb.simulate(learner, X[:4000], np.eye(2)[labels])
    leaves = []
    for x, label in zip(X[:3], labels, strict=False):
        learner.update(x, label, 0.0)
        leaves.append(learner._native.save_state()["model.advisers.forest.leaves"].copy())
    moved = np.diff(leaves, axis=0).reshape(2, 64, 64, -1).any(axis=3).sum(axis=2)
    assert [1] * 64 in moved.tolist()  # one of the rounds may also grow some trees anew


def test_a_trained_one_may_be_given_a_shorter_memory():
    learner = fastcb.FastCB(2, 4, model=Network(), seed=0)
    fastcb.simulate(learner, X[:2000], np.eye(2)[QUADRANTS[:2000]])
    changed = learner.with_params(model=Network(half_life=100))
    assert fastcb.simulate(changed, X[-500:], np.eye(2)[QUADRANTS[-500:]]).rewards.mean() > 0.75


@both
def test_its_state_stops_growing(cls):
    learner, sizes = fastcb.FastCB(2, 4, model=cls(memory=100), seed=0), []
    for rows in slice(200), slice(200, 2000):
        fastcb.simulate(learner, X[rows], np.eye(2)[QUADRANTS[rows]])
        sizes.append(sum(array.nbytes for array in learner._native.save_state().values()))
    assert sizes[1] == sizes[0]


def test_rare_columns_interact():
    """The words that decide come after a thousand others have taken the common places."""
    random, rounds = np.random.default_rng(0), 6000
    first, second = random.integers(2, size=(2, rounds))
    columns = np.c_[10_000 + first, 20_000 + second]
    columns[:500] = np.arange(1000).reshape(500, 2)
    rows = sparse.csr_array((np.ones(2 * rounds), columns.ravel(), 2 * np.arange(rounds + 1)))
    assert wrong(Network(), rows, first ^ second)[-1000:].mean() < 0.25 / 2


@pytest.mark.parametrize(("cls", "seed"), [(Ensemble, 0), *((Network, seed) for seed in range(8))])
def test_a_price_as_the_only_action_feature_beats_every_fixed_one(cls, seed):
    prices = np.linspace(10, 100, 10)
    chances = expit((50 + 12 * X[:, :1] - 8 * X[:, 1:2] - prices) / 6)
    paid = prices * (np.random.default_rng(seed).random((len(X), 1)) < chances)
    learner = fastcb.FastCB(
        None, 4, n_action_features=1, model=cls(), reward_range=(0, 100), seed=seed
    )
    run = fastcb.simulate(learner, X, paid, action_features=[prices[:, None]])
    revenue = prices * chances
    assert revenue[np.arange(len(X)), run.actions][2000:].mean() > revenue.mean(axis=0).max()


@both
@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 150), st.floats(0, 0.9))
def test_a_copy_on_sparse_rows_goes_on_as_the_original_on_dense_ones(cls, seed, split, empty):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(200, 5)) * (random.random((200, 5)) > empty)
    rows[random.random(rows.shape) < 0.03] = np.nan
    rewards = random.random((200, 3)) < 0.4
    learner = fastcb.FastCB(3, 5, model=cls(memory=64), seed=0)
    fastcb.simulate(learner, rows[:split], rewards[:split])
    twin = pickle.loads(pickle.dumps(learner))
    ours = fastcb.simulate(learner, rows[split:], rewards[split:])
    theirs = fastcb.simulate(twin, sparse.csr_array(rows[split:]), rewards[split:])
    np.testing.assert_array_equal(ours.probs, theirs.probs)


def test_more_candidates_than_a_batch_score_as_they_do_alone():
    items = np.random.default_rng(1).normal(size=(70, 2))
    learner = fastcb.FastCB(None, 4, n_action_features=2, model=Ensemble(), seed=0)
    fastcb.simulate(learner, X[:300], X[:300, :1] * items[:, 0] > 0, action_features=[items])
    alone = [learner.scores(X[0], action_features=[item])[0] for item in items]
    np.testing.assert_allclose(learner.scores(X[0], action_features=items), alone, rtol=1e-4)


@pytest.mark.parametrize("bad", [{"n_units": 0}, {"memory": 2**21}, {"effort": 0}], ids=str)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} is"):
        fastcb.FastCB(2, 4, model=Network(**bad))


@both
@pytest.mark.parametrize("half_life", [100, 300])
def test_a_half_life_does_not_keep_the_first_search_among_candidates_going(cls, half_life):
    kinds = np.eye(3)[np.random.default_rng(0).integers(3, size=10_000)]
    learner = fastcb.FastCB(None, 3, n_action_features=3, model=cls(half_life=half_life), seed=0)
    run = fastcb.simulate(learner, kinds, 0.1 + 0.5 * kinds, action_features=[np.eye(3)])
    # Half way from uniform play to the best.
    assert np.mean(run.actions == kinds.argmax(axis=1)) > 2 / 3
