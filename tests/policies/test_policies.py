"""The listed and linear policy classes, reached through the best policy in hindsight."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tasks import matching

import fastcb
from fastcb.policies import Advice, Linear, LinearSet, Table


def best_policys_rewards(policies, X, rewards):
    """What the oracle's choice earns in each round; the rewards may have any sign and size."""
    learner = fastcb.ExploreFirst(
        rewards.shape[1], X.shape[1], policies=policies, reward_range=(-1e9, 1e9), seed=0
    )
    run = fastcb.simulate(learner, X, rewards)
    return np.diff(run.regret(policies), prepend=0) + run.rewards


@given(st.integers(1, 50), st.integers(1, 7), st.integers(1, 60))
def test_finite_oracles_equal_brute_force_whatever_is_added_to_a_row(isa, N, K, T):
    rng = np.random.default_rng([N, K, T])
    table, contexts = rng.integers(K, size=(N, 9)), rng.integers(9, size=(T, 1))
    weights, X = rng.normal(size=(N, K, 5)), rng.normal(size=(T, 5))
    listed = table.T[contexts[:, 0]]
    rewards, offsets = rng.normal(size=(T, K)), rng.normal(size=(T, 1)) * 100
    for policies, inputs, actions in [
        (Table(table), contexts, listed),
        (Advice(N), listed, listed),
        (LinearSet(weights), X, np.einsum("nkd,td->tnk", weights, X).argmax(axis=2)),
    ]:
        best = np.take_along_axis(rewards, actions, axis=1).sum(axis=0).max()
        found = best_policys_rewards(policies, inputs, rewards + offsets)
        assert found.sum() - offsets.sum() == pytest.approx(best, abs=1e-8)


@pytest.mark.parametrize(("K", "d"), [(2, 1), (3, 7), (17, 33), (40, 5)])
def test_the_linear_oracle_plays_as_least_squares_does(isa, K, d):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(5000, d)) * rng.lognormal(size=d) + rng.normal(size=d)
    rewards = (X - X.mean(0)) / X.std(0) @ rng.normal(size=(d, K)) + rng.normal(size=(5000, K))
    design = np.column_stack([X, np.ones(5000)])
    fitted = design @ np.linalg.lstsq(design, rewards)[0]
    expected = rewards[np.arange(5000), fitted.argmax(axis=1)]
    assert np.isclose(best_policys_rewards(Linear(), X, rewards), expected).mean() > 0.95


def test_a_linear_policy_is_shown_in_the_callers_units():
    problem = fastcb.problems.linear(rounds=3000, n_actions=4, n_features=3)
    X = problem.X * np.array([1e-3, 1, 1e4]) + [5, 0, 1e9]
    learner = fastcb.ILTCB(4, 3, seed=0)
    fastcb.simulate(learner, X, problem.rewards)
    weights, intercepts = learner.solution.leader
    assert ((X @ weights.T + intercepts).argmax(axis=1) == learner.predict(X)).mean() > 0.999


def outlier_in(row):
    def spoil(X):
        X[row, 0] = 1e15
        return X

    return spoil


RAW_COLUMNS = {
    "scales": lambda X: X * [1e-30, 1e3, 1e30],
    "timestamp-sized offset": lambda X: X + 1.7e12,
    "timestamp": lambda X: np.column_stack([X, 1.7e9 + np.arange(len(X))]),
    "constant and repeated": lambda X: np.column_stack([X, np.full(len(X), 0.1), X, X.sum(1)]),
    **{f"outlier in row {row}": outlier_in(row) for row in (0, 1, 40, 1500)},
}


@pytest.mark.parametrize("cls", [fastcb.ILTCB, fastcb.ExploreFirst])
@pytest.mark.parametrize("name", RAW_COLUMNS)
def test_raw_columns_do_no_harm(cls, name):
    problem = fastcb.problems.linear(rounds=8000, n_actions=3, n_features=3, noise=0.1)

    def accuracy(X):
        learner = cls(3, X.shape[1], seed=0)
        fastcb.simulate(learner, X, problem.rewards)
        return problem.means[np.arange(8000), learner.predict(X)][-2000:].mean()

    assert accuracy(RAW_COLUMNS[name](problem.X.astype(float))) > accuracy(problem.X) - 0.03


def test_iltcb_masters_one_hot_columns_of_any_scale():
    X, rewards = matching(3000)
    run = fastcb.simulate(fastcb.ILTCB(3, 3, seed=0), X * [1, 1e3, 1e6], rewards)
    assert run.rewards[2000:].mean() > 0.9


@pytest.mark.parametrize(
    ("build", "n_features", "message"),
    [
        (lambda: Table([[0, 1], [3, 0]]), 1, r"table\[1, 0\] is 3, which is no action"),
        (lambda: Table([[0, -1]]), 1, r"table\[0, 1\] is -1, which is no action"),
        (lambda: Table([[0.5]]), 1, "is 0.5, which is no action"),
        (lambda: Table([[np.nan]]), 1, "is nan, which is no action"),
        (lambda: Table([[65536]]), 1, "is 65536, which is no action"),
        (lambda: Table([0, 1]), 1, "shape"),
        (lambda: Table(np.zeros((0, 2))), 1, "shape"),
        (lambda: Table([[0, 1]]), 2, "pass n_features=1"),
        (lambda: LinearSet(np.ones((2, 3))), 3, "shape"),
        (lambda: LinearSet(np.ones((2, 2, 3))), 3, "is for 2 actions and 3 features"),
        (lambda: LinearSet(np.full((1, 3, 1), np.inf)), 1, r"weights\[0, 0, 0\] is inf"),
        (lambda: Advice(0), 1, "number of policies is 0"),
        (lambda: Advice(4), 5, "n_features=4 for experts who name actions, or 12"),
        (lambda: Linear(ridge=0), 1, "ridge is 0"),
        (Linear, 10**6, "at most 16384"),
    ],
)
def test_a_bad_class_is_refused(build, n_features, message):
    with pytest.raises(ValueError, match=message):
        fastcb.ExploreFirst(3, n_features, policies=build())


@pytest.mark.parametrize(
    ("policies", "n_features", "x", "message"),
    [
        *[(Table([[0, 1]]), 1, [c], "no column of the Table") for c in (2, -1, 0.5, 1e30)],
        *[(Advice(2), 2, [0, a], r"x\[1\].*no action") for a in (2, -1, 0.5)],
        (Advice(2), 4, [[1, 0], [0.5, 0.6]], "expert 1 in x sums to 1.1"),
        (Advice(2), 4, [[1.5, -0.5], [1, 0]], "expert 0 in x holds -0.5"),
    ],
)
def test_a_context_outside_the_class_is_refused(policies, n_features, x, message):
    learner = fastcb.Exp4(2, n_features, policies=policies)
    for call in (learner.choose, learner.probabilities, lambda x: learner.update(x, 0, 0, 1)):
        with pytest.raises(ValueError, match=message):
            call(x)
    with pytest.raises(ValueError, match=f"row 0: .*{message}"):
        fastcb.simulate(learner, [x], [[0, 0]])
    assert learner.rounds == 0


def test_a_class_keeps_its_own_copy():
    table = np.array([[0], [1]], np.uint16)
    policies = Table(table)
    table[:] = 0
    assert fastcb.Exp4(2, 1, policies=policies).probabilities([0]).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("policies", [fastcb.policies.Trees(), fastcb.policies.Oracle(print)])
def test_a_class_that_keeps_dense_rows_refuses_very_wide_ones(policies):
    fastcb.ILTCB(2, 16_384, policies=policies)
    with pytest.raises(ValueError, match=r"n_features is 16385.*at most 16384"):
        fastcb.ILTCB(2, 16_385, policies=policies)
