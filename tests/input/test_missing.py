"""A missing feature is NaN to every learner, whatever stands for it in its container."""

import pickle

import numba
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from tasks import pairs, snapshot

import fastcb
from fastcb import policies

# The second action pays where the middle feature is missing.
RANDOM = np.random.default_rng(0)
GAPS = RANDOM.random(1500) < 0.5
X = RANDOM.integers(4, size=(1500, 3)).astype(float)
X[GAPS, 1] = np.nan
REWARDS = np.eye(3)[GAPS.astype(int)]
CELLS = np.where(np.isnan(X), None, X).tolist()
RECORDS = [dict(zip("abc", row, strict=True)) for row in CELLS]


@pytest.mark.parametrize(
    "given",
    [
        X.astype(np.float32),
        np.asfortranarray(X),
        np.where(np.isnan(X), -X, X),  # NaN with other bits
        np.ma.masked_invalid(X),
        sparse.csr_array(X),
        CELLS,
        RECORDS,
        pd.DataFrame(X).astype("Int64"),
        pd.DataFrame(X).astype("Int64").astype(object),
        pd.DataFrame(X).astype(pd.SparseDtype(float)),
        pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        pl.DataFrame(RECORDS).cast(pl.Int8),
        pa.Table.from_pylist(RECORDS),
    ],
    ids=lambda given: type(given).__name__,
)
def test_every_container_gives_the_same(given):
    learners = [fastcb.FastCB(3, 3, seed=0) for _ in range(2)]
    runs = [fastcb.simulate(m, each, REWARDS) for m, each in zip(learners, (X, given), strict=True)]
    assert pairs(runs[0]) == pairs(runs[1])
    for learner, each in zip(learners, (X, given), strict=True):
        learner.update_batch(each, runs[0].actions, runs[0].rewards)
    np.testing.assert_array_equal(learners[0].scores(X), learners[1].scores(given))


def test_being_missing_is_a_feature_or_is_refused(make):
    if isinstance(make.keywords.get("policies"), policies.FiniteClass):
        learner = make()
        with pytest.raises(ValueError, match=r"x\[1\] is nan, but LinearSet takes no missing"):
            fastcb.simulate(learner, X, REWARDS)
        assert snapshot(learner) == snapshot(make())
        return
    learner = make(**{"contexts": X[:40]} if "contexts" in make.keywords else {})
    run = fastcb.simulate(learner, X, REWARDS)
    predicted = pickle.loads(pickle.dumps(learner)).predict(X)
    np.testing.assert_array_equal(predicted, learner.predict(X))
    if learner.needs != "nothing" and not isinstance(
        make.keywords.get("policies"), policies.Linear
    ):
        # The other features allow a half. A learner that still explores shows it by predicting.
        assert max(run.rewards[-300:].mean(), np.mean(predicted == GAPS)) > 0.75


def test_the_linear_oracle_reads_a_gap_as_a_typical_value():
    # The middle feature has a mean of 1.5. Were a gap read as 0, both rows would get action 0.
    best = np.nan_to_num(X[:, 1], nan=1.5) + X[:, 0] > 3.1
    learner = fastcb.ExploreFirst(2, 3, explore_rounds=1400, seed=0)
    fastcb.simulate(learner, X, np.eye(2)[best.astype(int)])
    assert learner.predict([[0, np.nan, 0], [3, np.nan, 0]]).tolist() == [0, 1]


def test_compiled_code_passes_gaps():
    learner = fastcb.FastCB(3, 3, seed=0)
    fastcb.simulate(learner, X, REWARDS)
    predict = numba.njit(lambda learner, x: learner.predict(x))
    assert [predict(learner, x) for x in X[:20]] == GAPS[:20].tolist()


@pytest.mark.parametrize(
    ("estimator", "takes_them"),
    [
        (DecisionTreeRegressor(max_depth=1), True),
        (make_pipeline(SimpleImputer(add_indicator=True), Ridge()), True),
        (make_pipeline(StandardScaler(), Ridge()), False),
    ],
)
def test_an_estimator_sees_gaps_only_if_it_takes_them(estimator, takes_them):
    learner = fastcb.ExploreFirst(3, 3, policies=policies.Sklearn(estimator), explore_rounds=1400)
    if takes_them:
        fastcb.simulate(learner, X, REWARDS)
        assert (learner.predict(X) == GAPS).all()
    else:
        with pytest.raises(ValueError, match="without an imputer"):
            fastcb.simulate(learner, X, REWARDS)


@pytest.mark.parametrize("advice", [[0, np.nan], [[0.5, 0.5], [np.nan, 1]]])
def test_missing_advice_is_refused(advice):
    with pytest.raises(ValueError, match="nan"):
        fastcb.Exp4(2, np.size(advice), policies=policies.Advice(2)).choose(advice)
