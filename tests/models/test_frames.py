"""What was learned keeps its meaning when a column's frame moves, or when a column arrives."""

import numpy as np
import pytest
from saved_models import features, forged, full_covariance, state, taught
from tasks import pairs

import fastcb
from fastcb.models import Kernel, Linear, Logistic, Ridge

LINEAR = [Logistic(), Linear(), Ridge(), Logistic(covariance="full")]
MODELS = [*LINEAR, Kernel(n_landmarks=24)]

RANDOM = np.random.default_rng(0)
X, ITEMS = RANDOM.uniform(-1, 1, (2, 6000, 2))
ACTIONS = RANDOM.integers(2, size=6000)
NOISE = RANDOM.uniform(-0.2, 0.2, 6000)


def about_to_move(learner, side, due, prefix="model."):
    """Copies that review at their next row. To the second, each column seems to lie elsewhere."""
    review = {due: lambda _: 0}
    move = {
        f"{side}frames.averages": lambda averages: averages + 0.5,
        f"{side}frames.spreads": lambda spreads: spreads * np.repeat([4, 2], len(spreads) // 2),
        f"{side}frames.counts": lambda counts: counts * np.repeat([1, 1, 1, 0], len(counts) // 4),
    }
    return forged(learner, review, prefix), forged(learner, review | move, prefix)


def assert_moved(still, moved, side):
    assert (np.abs(moved[f"{side}frames.means"] - still[f"{side}frames.means"]) > 0.3).all()
    assert (moved[f"{side}frames.scales"] < 0.7 * still[f"{side}frames.scales"]).all()


def assert_alike(expected, found):
    """Unconverted, they would differ by half their deviation. The prior has a few rounds' say."""
    assert np.abs(found - expected).mean() < 0.02 * expected.std()


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_move_changes_no_score(isa, model):
    rewards = 0.5 + 0.15 * X[np.arange(6000), ACTIONS] + 0.15 * X[:, 0] * X[:, 1] + NOISE
    twins = about_to_move(taught(model, X, ACTIONS, rewards), "contexts.", "next_review")
    for each in twins:
        each.update(X[0], 0, 0.5, 1)
    assert_moved(*map(state, twins), "contexts.")
    assert_alike(*(each.scores(X[:200]) for each in twins))


@pytest.mark.parametrize("model", LINEAR, ids=repr)
@pytest.mark.parametrize("side", ["contexts.", "actions."])
def test_a_move_changes_no_candidates_score(isa, model, side):
    learner = fastcb.FastCB(None, 2, n_action_features=2, model=model)
    rewards = 0.5 + 0.1 * (X[:, 0] + ITEMS[:, 1] + X[:, 1] * ITEMS[:, 0]) + NOISE
    learner.update_batch(X, [0] * 6000, rewards, [1] * 6000, action_features=ITEMS)
    twins = about_to_move(learner, side, "next_review")
    for each in twins:
        each.update(X[0], 0, 0.5, 1, action_features=ITEMS[0])
    assert_moved(*map(state, twins), side)
    assert_alike(*(each.scores(X[:20], action_features=[ITEMS[:20]]) for each in twins))


@pytest.mark.parametrize("sides", [["contexts."], ["actions."], ["contexts.", "actions."]])
def test_a_move_changes_no_exact_variance(isa, sides):
    learner = fastcb.FastCB(None, 2, n_action_features=2, model=Ridge(penalty=1))
    learner.update_batch(X, [0] * 6000, 0.5 + X[:, 0] * NOISE, [1] * 6000, action_features=ITEMS)
    still = moved = learner
    for side in sides:
        still = about_to_move(still, side, "next_review")[0]
        moved = about_to_move(moved, side, "next_review")[1]
    variances = []
    for each in still, moved:
        each.update(X[0], 0, 0.5, 1, action_features=ITEMS[0])
        saved = state(each)
        Z = np.array(list(map(np.kron, features(saved, X), features(saved, ITEMS, "actions."))))
        Z = np.insert(Z, 1, 0, axis=1)  # the level stands in for the product of the constants
        variances.append((Z @ full_covariance(saved, 0) * Z).sum(axis=1))
    assert_moved(state(still), state(moved), sides[-1])
    assert_alike(*variances)


def test_a_move_changes_no_policy_of_a_cover(isa):
    learner = taught(Logistic(), X, ACTIONS, X[:, 0] > NOISE, fastcb.OnlineCover)
    twins = about_to_move(learner, "contexts.", "wait", "cover.")
    for each in twins:
        each.update(X[0], 0, 0.5, 1)
    saved = [state(each, "cover.") for each in twins]
    assert_moved(*saved, "contexts.")
    still, moved = (features(each, X) @ each["common"].reshape(3, -1) for each in saved)
    np.testing.assert_allclose(moved, still, atol=1e-4 * np.abs(still).max())


def test_a_move_changes_neither_the_linear_oracles_history_nor_its_policies(isa):
    learner = fastcb.ILTCB(2, 2, seed=0)
    fastcb.simulate(learner, X[:600], 1.0 * (X[:600] > 0))
    twins = about_to_move(learner, "", "next_review", "oracle.")
    for each in twins:
        each.update(X[600], 0, 0.5, 0.5)
    saved = [state(each, "oracle.") for each in twins]
    assert_moved(*saved, "")
    still, moved = (
        each["features"].reshape(601, -1)[:, :2] / each["frames.scales"] + each["frames.means"]
        for each in saved
    )
    np.testing.assert_allclose(moved, still, atol=1e-5)
    np.testing.assert_allclose(*(each.probabilities(X[:500]) for each in twins), atol=1e-6)
    # Nor the equations, from which the next policies come.
    for each in twins:
        each.update_batch(X[601:1300], ACTIONS[601:1300], X[601:1300, 0] > 0, [0.5] * 699)
    assert np.mean(twins[0].predict(X) == twins[1].predict(X)) > 0.98


def untempered(learner):
    """A row with a new column is uncertain, which for a while draws all logits toward 0."""
    name = "solver.usual_variances"
    return forged(learner, {name: np.zeros_like}) if name in state(learner) else learner


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_new_column_changes_no_score(isa, model):
    rows = np.c_[np.zeros(6000), X[:, 0], np.zeros(6000), X[:, 1]]
    rewards = 0.5 + 0.15 * X[np.arange(6000), ACTIONS] + 0.15 * X[:, 0] * X[:, 1] + NOISE
    learner = taught(model, rows, ACTIONS, rewards)
    twins = [forged(learner, {"next_review": lambda _: 0}) for _ in range(2)]
    for each, new in zip(twins, ([0, 0, 0, 0], [1, 0, 1, 0]), strict=True):
        each.update_batch([rows[0] + new], [0], [0.5], [1], weights=[1e-12])
    assert [len(state(each)["contexts.common"]) for each in twins] == [2, 4]
    assert_alike(*(untempered(each).scores(rows[:200]) for each in twins))


@pytest.mark.parametrize("model", LINEAR, ids=repr)
@pytest.mark.parametrize("new", [(1, 0), (0, 1), (1, 1)])
def test_a_new_column_changes_no_candidates_score(isa, model, new):
    contexts, items = (np.insert(rows, 1, 0, axis=1) for rows in (X, ITEMS))
    learner = fastcb.FastCB(None, 3, n_action_features=3, model=model)
    rewards = 0.5 + 0.1 * (X[:, 0] + ITEMS[:, 1] + X[:, 1] * ITEMS[:, 0]) + NOISE
    learner.update_batch(contexts, [0] * 6000, rewards, [1] * 6000, action_features=items)
    twins = [forged(learner, {"next_review": lambda _: 0}) for _ in range(2)]
    for each, (left, right) in zip(twins, [(0, 0), new], strict=True):
        rows = np.array([[0.1, left, 0.2], [0.3, right, 0.4]])
        each.update_batch(rows[:1], [0], [0.5], [1], action_features=rows[1:], weights=[1e-12])
    assert len(state(twins[1])["solver.weights"]) == (3 + new[0]) * (3 + new[1])
    twins = map(untempered, twins)
    assert_alike(*(each.scores(contexts[:20], action_features=[items[:20]]) for each in twins))


@pytest.mark.parametrize("rule", [fastcb.FastCB, fastcb.OnlineCover])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_empty_columns_change_nothing(rule, model):
    wide = np.zeros((300, 5000))
    wide[:, [17, 4321]] = X[:300]
    narrow, padded = (
        fastcb.simulate(rule(2, rows.shape[1], model=model, seed=0), rows, X[:300] > 0)
        for rows in (X[:300], wide)
    )
    assert pairs(narrow) == pairs(padded)


@pytest.mark.parametrize("rows", [5000, 300_000])
@pytest.mark.parametrize("period", [8, 512])
def test_a_periodic_column_is_roughly_standardised(rows, period):
    X = np.c_[np.arange(rows) % period, np.random.default_rng(0).normal(3, 10, rows)]
    Z = features(state(taught(Logistic(), X, [0] * rows, np.zeros(rows))), X)[:, 1:]
    # A frame need only be good enough to set a prior.
    assert (np.abs(Z.mean(axis=0)) < 0.5).all()
    assert (np.abs(np.log2(Z.std(axis=0))) < 1).all()
