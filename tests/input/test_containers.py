"""The same values give the same result in any container, and names are never read by position."""

import collections
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn import compose, feature_extraction, preprocessing
from tasks import matching, pairs, play, snapshot

import fastcb

NAMES = ["a", "b", "c"]
Record = collections.namedtuple("Record", NAMES)


def untidy_csr(X):
    """Every entry split in two, columns descending, zeros explicit, and 64-bit indices."""
    data = np.repeat(X[:, ::-1].ravel() / 2, 2)
    indices = np.tile(np.repeat([2, 1, 0], 2), len(X))
    return sp.csr_array((data, indices, np.arange(len(X) + 1) * 6), X.shape)


def oversized_csr(X):
    """Its arrays go on past the last row, as SciPy allows."""
    matrix = sp.csr_matrix(X)
    matrix.data, matrix.indices = np.r_[matrix.data, np.inf], np.r_[matrix.indices, 99]
    return matrix


def pandas_of(**dtypes):
    return lambda X: pd.DataFrame(X, columns=NAMES).astype(dtypes)


def chunked_polars(X):
    frame = pl.DataFrame(X, schema=NAMES, orient="row")
    return pl.concat([frame[:7], frame[7:]], rechunk=False)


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
    "named tuples": lambda X: [Record(*x) for x in X],
    "series": lambda X: [pd.Series(x, NAMES) for x in X],
    "fortran bool": lambda X: np.asfortranarray(X, bool),
    "fortran f2": lambda X: np.asfortranarray(X, ">f2"),
    "row-major pandas": lambda X: pd.DataFrame(X, columns=NAMES, copy=False),
    "strided pandas": lambda X: pd.DataFrame(np.repeat(X, 2, axis=0), columns=NAMES)[::2],
    "narrow pandas": pandas_of(a="u8", b="f4", c="i2"),
    "nullable pandas": pandas_of(a="boolean", b="Float32", c=object),
    "sparse pandas": lambda X: pd.DataFrame(X, columns=NAMES).astype(pd.SparseDtype(float, 0)),
    "partly sparse pandas": pandas_of(a=pd.SparseDtype(int, 0)),
    "pandas sparse in ones": pandas_of(b=pd.SparseDtype(int, 1)),
    "chunked polars": chunked_polars,
    "decimal polars": lambda X: chunked_polars(X).cast({"a": pl.Decimal(5, 2), "b": pl.UInt32}),
    "decimals": lambda X: [list(map(decimal.Decimal, x)) for x in X],
    "bool csr": lambda X: sp.csr_matrix(X, dtype=bool),
    "int csr": lambda X: sp.csr_matrix(X, dtype=int),
    "oversized csr": oversized_csr,
    **{form: lambda X, form=form: sp.csr_array(X).asformat(form) for form in ["coo", "lil", "dok"]},
    "csr": sp.csr_array,
    "csc": sp.csc_matrix,
    "untidy csr": untidy_csr,
}


def rows_of(matrix):
    if isinstance(matrix, pd.DataFrame):
        return [row for _, row in matrix.iterrows()]
    if isinstance(matrix, sp.coo_array):  # which older SciPy cannot index
        return [sp.coo_array(row) for row in matrix.toarray()]
    return [matrix[i] for i in range(len(matrix) if isinstance(matrix, list) else matrix.shape[0])]


def learner():
    return fastcb.ExploreFirst(3, 3, seed=0)


def test_each_kind_of_container_gives_every_learner_the_same_run(make):
    X, rewards = matching(200)
    expected = pairs(fastcb.simulate(make(), X, rewards))
    for name in ["f4", "pandas", "polars", "csr", "untidy csr"]:
        assert pairs(fastcb.simulate(make(), MATRICES[name](X), rewards)) == expected, name


@pytest.mark.parametrize("name", MATRICES)
def test_every_container_gives_the_same_run_and_is_left_as_it_was(name):
    X, rewards = matching(300)
    given = MATRICES[name](X)
    before = pickle.dumps(given)
    runs = [fastcb.simulate(fastcb.FastCB(3, 3, seed=0), each, rewards) for each in (X, given)]
    assert pairs(runs[0]) == pairs(runs[1])
    assert isinstance(given, pd.DataFrame) or pickle.dumps(given) == before  # pandas caches
    copied, trees = pickle.loads(pickle.dumps(runs[1])), fastcb.policies.Trees(2)
    for run in (runs[1], copied):
        np.testing.assert_array_equal(run.regret(trees), runs[0].regret(trees))


@given(
    st.integers(0, 2**32), st.integers(2, 2500), st.integers(1, 40), st.sampled_from([0, 3, 200])
)
def test_a_frame_of_any_size_and_types_plays_as_its_array_does(seed, rows, width, most_delay):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(["f8", "f4", "i8", "i4", "i2", "i1", "u1", "u2", "?"], width)
    columns = {f"x{j}": rng.integers(-99, 99, rows).astype(kind) for j, kind in enumerate(kinds)}
    X, rewards = np.column_stack(list(columns.values())), rng.random((rows, 2))
    delay = rng.integers(most_delay + 1, size=rows)
    found = []
    for each in (X, np.asfortranarray(X), pd.DataFrame(columns), pl.DataFrame(columns)):
        player = fastcb.FastCB(2, width, seed=0)
        found.append(pairs(fastcb.simulate(player, each, rewards, delay=delay)))
        found[-1].append(player.scores(each).tolist())
    assert all(each == found[0] for each in found)


@given(
    st.integers(0, 2**32),
    st.sampled_from([9, 5000]),
    st.sampled_from(["f8", "f4", "i8", "i4", "i1", "?"]),
    st.sampled_from(["i4", "i8"]),
)
def test_an_untidy_sparse_matrix_plays_as_its_dense_form_does(seed, width, dtype, index_dtype):
    rng = np.random.default_rng(seed)
    starts = np.r_[0, np.cumsum(rng.choice([0, 1, 3, 30], 60))]
    values = (rng.normal(0, 50, starts[-1]) * (rng.random(starts[-1]) < 0.8)).astype(dtype)
    X = sp.csr_matrix((values, width - 1 - rng.integers(9, size=starts[-1]), starts), (60, width))
    rows = [X[i] for i in range(60)]
    for each in (X, *rows):
        each.indices, each.indptr = (a.astype(index_dtype) for a in (each.indices, each.indptr))
    before, rewards = pickle.dumps([X, rows]), rng.random((60, 3))
    players = [fastcb.FastCB(3, width, seed=0) for _ in range(3)]
    expected = pairs(fastcb.simulate(players[0], X.toarray(), rewards))
    assert pairs(fastcb.simulate(players[1], X, rewards)) == expected
    assert play(players[2], rows, rewards) == expected
    assert snapshot(players[0]) == snapshot(players[1]) == snapshot(players[2])
    assert pickle.dumps([X, rows]) == before


def test_a_sparse_row_is_one_context_and_a_matrix_is_many():
    X, player = sp.csr_array(np.eye(3)), learner()
    assert player.probabilities(X[0]).shape == (3,)
    assert player.probabilities(X[[0]]).shape == (1, 3)
    with pytest.raises(ValueError, match="x holds 3 contexts"):
        player.choose(X)
    with pytest.raises(ValueError, match=r"shape \(1, 2\), but the learner has n_features=3"):
        player.choose(X[[0]][:, :2])


@pytest.mark.parametrize(
    "encoder",
    [
        preprocessing.OneHotEncoder(),
        preprocessing.OneHotEncoder(sparse_output=False).set_output(transform="pandas"),
        preprocessing.OneHotEncoder(sparse_output=False).set_output(transform="polars"),
        preprocessing.FunctionTransformer(lambda frame: pd.get_dummies(frame, sparse=True)),
        compose.make_column_transformer((feature_extraction.text.CountVectorizer(), "word")),
        compose.make_column_transformer((feature_extraction.text.HashingVectorizer(), "word")),
    ],
)
def test_encoded_text_is_learned(encoder):
    X, rewards = matching(500)
    encoded = encoder.fit_transform(
        pd.DataFrame({"word": np.take(["ab", "cd", "ef"], X.argmax(1))})
    )
    run = fastcb.simulate(fastcb.FastCB(3, encoded.shape[1], seed=0), encoded, rewards)
    assert run.rewards[250:].mean() > 0.95


@pytest.mark.parametrize("name", MATRICES)
def test_every_containers_rows_give_the_same_steps(name):
    X, rewards = matching(60)
    assert play(learner(), rows_of(MATRICES[name](X)), rewards) == play(learner(), X, rewards)


@pytest.mark.parametrize("name", ["f4", "bool", "fortran", "lists", "pandas", "polars", "csr"])
def test_rewards_come_in_any_container(name):
    X, rewards = matching(60)
    run = fastcb.simulate(learner(), X, MATRICES[name](rewards))
    assert pairs(run) == pairs(fastcb.simulate(learner(), X, rewards))


@pytest.mark.parametrize(
    "kind",
    [name for name in MATRICES if name.endswith(("pandas", "polars")) and "unnamed" not in name],
)
def test_columns_are_matched_by_name(kind):
    X, rewards = matching(500)
    frame, named = MATRICES[kind](X), learner()
    fastcb.simulate(named, frame, rewards)
    named = pickle.loads(pickle.dumps(named))
    assert named.feature_names == ("a", "b", "c")
    np.testing.assert_array_equal(named.predict(frame[["c", "a", "b"]]), X.argmax(axis=1))
    assert named.predict({"c": 0, "a": 1, "b": 0}) == 0
    assert named.predict(pd.Series({"c": 1, "b": 0, "a": 0})) == 2
    assert named.predict(collections.namedtuple("Turned", "b c a")(1, 0, 0)) == 1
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
        pd.DataFrame({"a": [1, 0], "b": ["0", "1"], "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": pd.Categorical([5, 7]), "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": pd.to_datetime(["2020", "2021"]), "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": [np.inf, 0], "c": [0, 0]}).astype(pd.SparseDtype(float, 0)),
        pd.DataFrame({"a": [1, 0], "b": pd.array([0, "x"], object), "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": [0, 1j], "c": [0, 0]}),
        pd.DataFrame({"a": [1, 0], "b": [0, 1e39], "c": [0, 0]}),
        pl.DataFrame({"a": [1, 0], "b": ["x", "y"], "c": [0, 0]}),
        [{"a": 1, "b": 0, "c": 0}, {"a": 1, "b": "x", "c": 0}],
    ],
)
def test_infinity_or_text_is_refused_by_its_columns_name(X):
    fresh = learner()
    with pytest.raises(ValueError, match="column 'b'"):
        fastcb.simulate(fresh, X, np.ones((2, 3)))
    assert snapshot(fresh) == snapshot(learner())


def test_infinity_in_a_long_frame_is_named_by_column_and_row():
    X = pd.DataFrame(np.ones((5000, 3)), columns=NAMES)
    X.loc[4999, "c"] = np.inf
    with pytest.raises(ValueError, match="column 'c' of X is inf in row 4999; numbers must"):
        learner().choose_batch(X)
    with pytest.raises(ValueError, match=r"row 4999: x\[2\] is inf"):
        learner().choose_batch(np.asfortranarray(X))


def test_a_lazy_frame_is_refused_with_the_cure():
    with pytest.raises(TypeError, match="collect it"):
        learner().choose_batch(pl.LazyFrame({"a": [1], "b": [0], "c": [0]}))


def at_end(value):
    return lambda part: np.r_[part[:-1], value]


DAMAGES = {
    "large": at_end(10**6),
    "negative": at_end(-1),
    "wraps to zero": at_end(2**32),
    "short": lambda part: part[:-1],
    "float": lambda part: part + 0.5,
    "nested": lambda part: part[:, None],
}


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
def test_a_malformed_sparse_matrix_is_refused(form, part, damage, rows):
    X, fresh = sp.csr_array(np.ones((rows, 3))).asformat(form), learner()
    setattr(X, part, DAMAGES[damage](getattr(X, part).astype(np.int64)))
    for call in (fresh.choose_batch, fresh.choose, fresh.predict):
        with pytest.raises(ValueError, match=r"not a valid sparse matrix|a column index of x"):
            call(X)
    assert snapshot(fresh) == snapshot(learner())


def test_other_malformed_sparse_input_is_refused():
    falling, short, outside = sp.csc_array((3, 3)), sp.csr_array(np.eye(3)), sp.coo_array(np.eye(3))
    falling.indptr[1] = 10**6
    short.data = short.data[:2]
    outside.coords[0][1] = 10**6
    # SciPy's own check stops at a last offset of 0.
    unchecked = sp.csr_array(([1.0, 2], [1, 0], [0, 10**8, 0, 0]), (3, 3))
    for X in (falling, short, outside, unchecked):
        with pytest.raises(ValueError, match="X is not a valid sparse matrix"):
            learner().choose_batch(X)
        with pytest.raises(ValueError, match="rewards is not a valid sparse matrix"):
            fastcb.simulate(learner(), np.eye(3), X)


@pytest.mark.parametrize(("column", "value"), [(10**6, 1), (-1, 1), (2, np.inf), (1, 1e38)])
@pytest.mark.parametrize("width", [3, 5000])
def test_a_refused_sparse_row_is_refused_again_and_leaves_no_trace(column, value, width):
    good = sp.csr_array(([1e38, 1.0], [1, 2], [0, 2]), (1, width))
    bad = good.copy()
    bad.indices[1], bad.data[1] = column, value
    player, twin = (fastcb.FastCB(3, width, seed=0) for _ in range(2))
    for x in (good, good.toarray()[0], good):
        for _ in range(2):
            with pytest.raises(ValueError, match=r"a column index of x|x\[\d\] is"):
                player.update(bad, 0, 1, 0.5)
        for each in (player, twin):
            each.update(x, 0, 1, 0.5)
    assert snapshot(player) == snapshot(twin)
