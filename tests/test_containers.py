"""The same values give the same result in any container, and names are never read by position."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from tasks import matching, pairs, play, snapshot

import fastcb

NAMES = ["a", "b", "c"]


def untidy_csr(X):
    """Every entry split in two, columns descending, zeros explicit, and 64-bit indices."""
    data = np.repeat(X[:, ::-1].ravel() / 2, 2)
    indices = np.tile(np.repeat([2, 1, 0], 2), len(X))
    return sp.csr_matrix((data, indices, np.arange(len(X) + 1) * 6), X.shape)


def misaligned(X):
    array = np.zeros(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    array[:] = X
    return array


MATRICES = {
    **{dtype: lambda X, dtype=dtype: X.astype(dtype) for dtype in ["f2", "f4", ">f8", "g", "i8"]},
    **{dtype: lambda X, dtype=dtype: X.astype(dtype) for dtype in ["u1", "bool", "object"]},
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "misaligned": misaligned,
    "lists": lambda X: X.tolist(),
    "dicts": lambda X: [dict(zip(NAMES, x, strict=True)) for x in X],
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "unnamed pandas": pd.DataFrame,
    "shuffled unnamed pandas": lambda X: pd.DataFrame(X)[[2, 0, 1]],
    "mixed pandas": lambda X: pd.DataFrame(X, columns=NAMES).astype({"a": bool, "b": "Int64"}),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES).cast({"a": pl.Boolean, "b": pl.Int8}),
    "csr": sp.csr_array,
    "csc": sp.csc_matrix,
    "untidy csr": untidy_csr,
}


def rows_of(matrix):
    if isinstance(matrix, pd.DataFrame):
        return [row for _, row in matrix.iterrows()]
    return [matrix[i] for i in range(np.shape(matrix)[0])]


def learner():
    return fastcb.ExploreFirst(3, 3, seed=0)


def test_every_container_gives_every_learner_the_same_run(make):
    X, rewards = matching(200)
    expected = pairs(fastcb.simulate(make(), X, rewards))
    for name, convert in MATRICES.items():
        assert pairs(fastcb.simulate(make(), convert(X), rewards)) == expected, name


@pytest.mark.parametrize("name", MATRICES)
def test_every_containers_rows_give_the_same_steps(name):
    X, rewards = matching(60)
    assert play(learner(), rows_of(MATRICES[name](X)), rewards) == play(learner(), X, rewards)


@pytest.mark.parametrize("name", ["f4", "bool", "fortran", "lists", "pandas", "polars", "csr"])
def test_rewards_come_in_any_container(name):
    X, rewards = matching(60)
    run = fastcb.simulate(learner(), X, MATRICES[name](rewards))
    assert pairs(run) == pairs(fastcb.simulate(learner(), X, rewards))


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_columns_are_matched_by_name(kind):
    X, rewards = matching(500)
    frame, named = MATRICES[kind](X), learner()
    fastcb.simulate(named, frame, rewards)
    named = pickle.loads(pickle.dumps(named))
    assert named.feature_names == ("a", "b", "c")
    np.testing.assert_array_equal(named.predict(frame[["c", "a", "b"]]), X.argmax(axis=1))
    assert named.predict({"c": 0, "a": 1, "b": 0}) == 0
    assert named.predict(pd.Series({"c": 1, "b": 0, "a": 0})) == 2
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        named.predict(frame[["a", "c"]])
    with pytest.raises(ValueError, match=r"unknown columns \['d'\]"):
        named.choose({"a": 1, "b": 0, "c": 0, "d": 0})


def test_names_are_adopted_only_by_a_call_that_plays_or_learns():
    fresh, x = learner(), {"c": 1, "b": 0, "a": 0}
    fresh.probabilities(x)
    with pytest.raises(ValueError, match="reward"):
        fresh.update(x, 0, 7, 0.5)
    with pytest.raises(ValueError, match="reward"):
        fresh.update_batch([x], [0], [7], [0.5])
    assert fresh.feature_names is None
    fresh.choose(x)
    assert fresh.feature_names == ("c", "b", "a")


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"a": [1, 0], "b": [0, np.nan], "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": pd.array([0, None], "Int64"), "c": [True, False]}),
        pd.DataFrame({"a": [1, 0], "b": pd.array([True, None], "boolean"), "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": pd.array([0, None], object), "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": ["0", "1"], "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": pd.Categorical([5, 7]), "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": pd.to_datetime(["2020", "2021"]), "c": [0, 0]}),
        pl.DataFrame({"a": [1, 0], "b": [0, None], "c": [0, 0]}),
        pl.DataFrame({"a": [1, 0], "b": [True, None], "c": [0, 0]}),
        pl.DataFrame({"a": [1, 0], "b": ["x", "y"], "c": [0, 0]}),
        [{"a": 1, "b": 0, "c": 0}, {"a": 1, "b": None, "c": 0}],
        [{"a": 1, "b": 0, "c": 0}, {"a": 1, "b": "x", "c": 0}],
    ],
)
def test_a_hole_or_text_is_refused_by_its_columns_name(X):
    fresh = learner()
    with pytest.raises(ValueError, match="column 'b'"):
        fastcb.simulate(fresh, X, np.ones((2, 3)))
    assert snapshot(fresh) == snapshot(learner())


@pytest.mark.parametrize(
    ("part", "position", "value"), [("indices", 0, 3), ("indices", 1, -1), ("indptr", 1, 99)]
)
def test_a_malformed_sparse_matrix_is_refused(part, position, value):
    X = sp.csr_array(np.eye(3))
    getattr(X, part)[position] = value
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        learner().choose_batch(X)
