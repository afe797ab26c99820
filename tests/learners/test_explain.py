"""`explain`: the shares add up, are Shapley's, and lie under the user's own names."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_tables import DECLARED, visits
from scipy.sparse import csr_array
from sklearn.tree import DecisionTreeRegressor
from tasks import snapshot

import fastcb
from fastcb._learners import explain
from fastcb.models import Kernel, Linear, Logistic, Network, Ridge


def trained(model, width, rows=1500):
    random = np.random.default_rng(0)
    X, actions = 3 + random.normal(size=(rows, width)), random.integers(2, size=rows)
    learner = fastcb.FastCB(2, width, model=model, seed=0)
    learner.update_batch(X, actions, (X[:, 0] > 3) == actions)
    return learner, X


@pytest.mark.parametrize("model", [Logistic(), Linear(), Ridge(), Kernel()], ids=repr)
def test_the_shares_add_up_and_the_column_that_pays_has_the_largest(model):
    learner, X = trained(model, 6)
    before, found = snapshot(learner), learner.explain(X[:20])
    assert found.typical + found.shares.sum(axis=1) == pytest.approx(
        learner.scores(X[:20]), abs=1e-6
    )
    assert (
        np.abs(learner.explain(X.mean(axis=0)).shares).max()
        < 0.5 * np.abs(found.shares[:, 0]).mean()
    )
    sizes = np.abs(found.shares).mean(axis=(0, 2))
    assert sizes[0] > 3 * sizes[1:].max()
    assert learner.explain(X[3]).shares.tolist() == found.shares[3].tolist()
    assert snapshot(learner) == before


@pytest.fixture(scope="module")
def curved():
    return trained(Kernel(), 3)[0]


@given(st.lists(st.floats(0, 6), min_size=3, max_size=3))
def test_they_are_shapleys_values(curved, x):
    typical, expected = [mean for _, mean, _ in curved._native.centred_columns()], np.zeros((3, 2))
    for column, present in itertools.product(range(3), itertools.product([0, 1], repeat=3)):
        if not present[column]:
            rows = np.where([present, present + np.eye(3)[column]], x, typical)
            expected[column] += np.diff(curved.scores(rows), axis=0)[0] / [3, 6, 3][sum(present)]
    assert curved.explain(x).shares == pytest.approx(expected, abs=1e-6)


def test_raw_columns_keep_their_names_with_gaps_new_levels_and_retired_actions():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"<sky>": random.choice(["sun", "snow"], 900), "age": random.random(900)})
    frame["tags"] = [["a", "b"][: i % 3] for i in range(900)]
    learner, actions = (
        fastcb.FastCB(actions=["coat", "shorts", "hat"]),
        random.integers(2, size=900),
    )
    played = np.take(learner.actions, actions)
    learner.update_batch(frame, played, (frame["<sky>"] == "sun") == actions)
    learner.retire_action("hat")
    x = {"<sky>": "snow", "age": None, "tags": ["new"], "unheard of": 1}
    found = learner.explain(x)
    assert (found.columns, found.actions) == (("<sky>", "age", "tags"), learner.actions)
    assert found.typical + found.shares.sum(axis=0) == pytest.approx(learner.scores(x), abs=1e-6)
    assert found["<sky>"][0] > 0.3 > -0.3 > found["<sky>"][1]
    table = found.to_frame().set_index(["column", "action"])
    assert table.share["<sky>", "shorts"] == found["<sky>"][1]
    assert repr(found).splitlines()[2].split()[0] == "<sky>"
    assert "&lt;sky&gt;" in learner.explain(frame[:3])._repr_html_()


def test_the_absent_columns_of_a_wide_sparse_row_make_one():
    def rows(columns):
        return csr_array(
            (np.ones(len(columns)), columns, range(len(columns) + 1)), (len(columns), 2**20)
        )

    learner = fastcb.FastCB(2, 2**20)
    learner.update_batch(rows([7, 900_000, 12] * 100), [0] * 300, [1, 0, 0] * 100)
    found = learner.explain(rows([7]))
    assert found.columns == (7, "(others)")
    assert found.typical + found.shares.sum(axis=1) == pytest.approx(
        learner.scores(rows([7])), abs=1e-6
    )


def test_a_row_gets_the_same_shares_among_rows_that_have_other_levels():
    rows, rewards = visits(400)
    rows = [row | {"user": i % 150} for i, row in enumerate(rows)]
    learner = fastcb.FastCB(3, seed=0, **DECLARED)
    fastcb.simulate(learner, rows, rewards)
    asked = [*rows[:10], rows[0] | {"user": 999}]
    together = learner.explain(asked)
    alone = [learner.explain(row).shares for row in asked]
    np.testing.assert_allclose(together.shares, alone, atol=1e-6)
    totals = together.typical + together.shares.sum(axis=1)
    np.testing.assert_allclose(totals, learner.scores(asked), atol=1e-6)
    assert together.columns[np.abs(together.shares).sum(axis=(0, 2)).argmax()] == "country"


def test_with_action_features_each_candidate_is_explained():
    random = np.random.default_rng(0)
    X, items, actions = random.normal(size=(900, 2)), [[1.0], [-1.0]], random.integers(2, size=900)
    learner = fastcb.FastCB(None, 2, n_action_features=1)
    learner.update_batch(X, actions, (X[:, 1] < 0) == actions, action_features=[items])
    found = learner.explain([0, 2], action_features=items)
    scores = learner.scores([0, 2], action_features=items)
    assert found.typical + found.shares.sum(axis=0) == pytest.approx(scores, abs=1e-6)
    assert found[1][0] > 0.2 > -0.2 > found[1][1]


def test_a_learner_that_keeps_no_means_is_given_typical_rows():
    own, X = trained(fastcb.models.Sklearn(DecisionTreeRegressor(max_depth=2)), 2, rows=300)
    fastcb.simulate(ranker := fastcb.Ranker(3, 2, slots=2), X, X[:, [0, 1, 1]] > 3)
    X[::2, 1] = np.nan
    for learner in (own, ranker):
        with pytest.raises(ValueError, match="typical is None"):
            learner.explain(X[1])
        found = learner.explain(X[1], typical=X)
        assert found.typical == pytest.approx(learner.scores(np.nanmean(X, axis=0)))
        assert found.typical + found.shares.sum(axis=0) == pytest.approx(learner.scores(X[1]))


def test_bad_use_is_named():
    with pytest.raises(ValueError, match="train it first"):
        fastcb.FastCB(2, 1).explain([1.0])
    with pytest.raises(ValueError, match="n_features=3"):
        trained(Logistic(), 3)[0].explain([1.0])


@pytest.mark.parametrize("model", [Logistic(), Kernel(), Network()], ids=repr)
@pytest.mark.parametrize("container", [np.asarray, csr_array])
@pytest.mark.parametrize("codes", [[-999], [0], [-999, -998, 999]], ids=str)
def test_a_code_among_the_typical_rows_is_a_gap(codes, model, container):
    random = np.random.default_rng(0)
    X, actions = 40 + 10 * random.normal(size=(1500, 3)), random.integers(2, size=1500)
    gaps = random.random(X.shape) < [0.25, 0, 0]
    learner = fastcb.FastCB(2, 3, model=model, seed=0)
    coded = np.where(gaps, random.choice(codes, X.shape), X)
    learner.update_batch(coded, actions, (X[:, 0] > 40) == actions)
    found = learner.explain(X[0], typical=container(coded))
    assert found.typical == pytest.approx(learner.scores(X.mean(axis=0, where=~gaps)))
    only_gaps = learner.explain(X[0], typical=container(coded[gaps[:, 0]][:1]))
    assert only_gaps.typical == pytest.approx(learner.scores(coded[gaps[:, 0]][0]))


def wide_rows(kind, width, rows=2000):
    """A few columns say much and the others a little. Some cells are gaps, codes or far out."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, width))
    if kind == "sparse":  # most of these columns are rare to the model
        X = np.abs(X) * (random.random(X.shape) < 0.02)
    best = X @ (random.normal(size=width) / np.arange(1, width + 1) ** 0.5) > 0
    X[random.random(X.shape) < 0.002] = np.nan
    X[::4, 5] = -999
    X[0] = np.abs(random.normal(size=width))
    X[0, 5], X[0, 100::7], X[0, 101::7] = -999, np.nan, 50
    return (csr_array(X[::-1]) if kind == "sparse" else X[::-1]), best[::-1]


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize(
    "model", [Logistic(), Logistic(covariance="full"), Linear(), Network()], ids=repr
)
def test_teams_give_the_shares_that_single_columns_do(kind, model, monkeypatch):
    (X, best), actions = wide_rows(kind, 300), np.arange(2000) % 2
    learner = fastcb.FastCB(3, 300, model=model, seed=0)
    learner.update_batch(X, actions, best == actions)
    learner.retire_action(2)
    found = learner.explain(x := X[-1:])
    assert found.typical + found.shares.sum(axis=1) == pytest.approx(learner.scores(x), abs=1e-6)
    monkeypatch.setattr(explain, "_NARROW", 300)
    usual = learner.explain(x).shares
    monkeypatch.setattr(explain, "_ORDERS", 100)
    exact = learner.explain(x).shares
    # The yardstick is the error that comes of taking a few orders for all.
    errors = [np.abs(each - exact).sum() for each in (found.shares, usual)]
    assert errors[0] < 2 * errors[1] + 1e-4


def test_the_shares_of_a_wide_linear_function_are_its_terms():
    weights = np.random.default_rng(0).normal(size=(6000, 1))
    task = np.ones(6000), np.zeros(6000), np.arange(6000)
    assert explain._shares_by_teams(lambda X: X @ weights, *task, True) == pytest.approx(weights)


def test_a_wide_row_gets_the_shares_of_a_known_function():
    """A product's factors split it evenly. A step that needs many columns shows in no probe."""

    def scores(X):
        return np.c_[3 * X[:, 7] + X[:, 100] * X[:, 500], X.sum(axis=1) > 500]

    task = np.ones(1000), np.zeros(1000), np.arange(1000)
    shares, expected = explain._shares_by_teams(scores, *task, False), np.zeros(1000)
    expected[[7, 100, 500]] = 3, 0.5, 0.5
    assert shares[:, 0] == pytest.approx(expected)
    assert shares[:, 1].sum() == pytest.approx(1)
