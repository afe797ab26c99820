"""Raw rows: what each cell becomes, whatever its container, and what is refused."""

import collections
import dataclasses
import datetime as dt
import enum
import math
import sqlite3
import types
import uuid
import zoneinfo
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_tables import DECLARED, features_of, visits
from tasks import snapshot

import fastcb

MONDAY = dt.datetime(2024, 1, 1, 6)
PARIS = zoneinfo.ZoneInfo("Europe/Paris")
MISSING = {("c", None): "missing"}


class Plan(enum.Enum):
    FREE = 1
    PAID = "paid"


def cell(value, **declared):
    (features,) = features_of([{"c": value}], **declared)
    return features


def in_objects(rows):
    return pd.DataFrame(rows, dtype=object)


def in_chunks(rows):
    table = pa.Table.from_pylist(rows)
    return pa.concat_tables([table[:7], table[7:]])


TABLES = {
    "pandas": pd.DataFrame,
    "pandas of objects": in_objects,
    "pandas, nullable": lambda rows: in_objects(rows).convert_dtypes(),
    "pandas over Arrow": lambda rows: in_chunks(rows).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda rows: pd.DataFrame(rows).astype({"country": "category"}),
    "pandas Series of dicts": pd.Series,
    "polars": pl.DataFrame,
    "polars categories": lambda rows: pl.DataFrame(rows).cast({"country": pl.Categorical}),
    "polars arrays": lambda rows: pl.DataFrame(rows).cast({"taste": pl.Array(pl.Float64, 3)}),
    "polars structs": pl.Series,
    "Arrow table": in_chunks,
    "Arrow batch": pa.RecordBatch.from_pylist,
    "Arrow structs": pa.array,
    "Arrow dictionaries": lambda rows: (t := in_chunks(rows)).set_column(
        0, "country", t["country"].dictionary_encode()
    ),
    "numpy records": lambda rows: pd.DataFrame(rows).to_records(index=False),
    "named tuples": lambda rows: list(pd.DataFrame(rows).itertuples(index=False)),
    "pandas rows": lambda rows: [row for _, row in pd.DataFrame(rows).iterrows()],
    "Arrow scalars": lambda rows: list(pa.array(rows)),
    "namespaces": lambda rows: [types.SimpleNamespace(**row) for row in rows],
    "dataclasses": lambda rows: [
        cls(**row) for cls in [dataclasses.make_dataclass("Visit", rows[0])] for row in rows
    ],
    "ordered dicts": lambda rows: tuple(map(collections.OrderedDict, rows)),
}


@pytest.mark.parametrize("count", [30, 400])  # libraries find the distinct strings of long ones
@pytest.mark.parametrize("container", TABLES)
def test_every_container_gives_the_features_of_the_dicts(container, count):
    rows, _ = visits(count)
    assert features_of(TABLES[container](rows), **DECLARED) == features_of(rows, **DECLARED)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *[(v, {("c", None): 2.5}) for v in (2.5, np.float32(2.5), Decimal("2.5"), np.array(2.5))],
        *[(v, {("c", None): 1}) for v in (True, np.True_, np.uint8(1), pa.scalar(1))],
        (10**30, {("c", None): 1e30}),
        (False, {}),
        *[(v, {("c", None): 90}) for v in (dt.timedelta(seconds=90), np.timedelta64(90, "s"))],
        *[(v, {("c", "paid"): 1}) for v in ("paid", np.str_("paid"), b"paid", Plan.PAID)],
        (pd.Interval(0, 1), {("c", "(0, 1]"): 1}),
        (Plan.FREE, {("c", "FREE"): 1}),
        (uuid.UUID(int=1), {("c", "00000000-0000-0000-0000-000000000001"): 1}),
        *[(v, {("c", "a"): 1, ("c", "b"): 1}) for v in (["b", "a", "b"], {"a", "b"}, ("a", "b"))],
        (np.array(["a"]), {("c", "a"): 1}),
        ([], {}),
        *[(v, {("c", 0): 1, ("c", 2): 3}) for v in ([1, 0, 3.0], np.array([[1, 0, 3]], "f2"))],
        ([1, None], {("c", 0): 1, ("c", 1): "missing"}),
        *[(v, MISSING) for v in (None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"), "", " ")],
        *[(v, MISSING) for v in (np.ma.masked, Decimal("NaN"), np.full(3, np.nan), [None])],
    ],
)
def test_what_a_cell_becomes(value, expected):
    assert cell(value) == expected


@given(st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2200, 1, 1)))
def test_a_time_becomes_its_place_in_the_day_the_week_and_the_year(time):
    features = {detail: value for (_, detail), value in cell(time).items()}
    assert features[f"hour {time.hour}"] == features[f"{time:%A}"] == 1
    day = 2 * math.pi * (time.hour * 3600 + time.minute * 60 + time.second) / 86400
    assert features.get("sine of day", 0) == pytest.approx(math.sin(day), abs=1e-9)
    # Leap years move a date by up to two days.
    year = 2 * math.pi * (time.timetuple().tm_yday - 1) / 365.25
    assert features["cosine of year"] == pytest.approx(math.cos(year), abs=2 * 2 * math.pi / 365)
    assert len(features) <= 6


def test_a_time_is_read_alike_in_any_type_and_zone():
    expected = cell(MONDAY)
    for time in (pd.Timestamp(MONDAY), np.datetime64(MONDAY, "ns"), pd.Period(MONDAY, "h")):
        assert cell(time) == expected
    assert cell(MONDAY.date()) == cell(MONDAY.replace(hour=0))
    in_paris = [{"c": MONDAY.replace(hour=7, tzinfo=PARIS)}]
    for container in (list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist):
        assert features_of(container(in_paris)) == [expected]
        assert features_of(container([{"c": MONDAY.date()}])) == [cell(MONDAY.date())]
    assert ("c", "hour 6") in cell(dt.time(6, 30))


def test_an_id_is_the_same_in_any_type():
    for value in (7, 7.0, "7", np.int8(7), Decimal(7), [7], {7}, np.array([7])):
        assert cell(value, categorical="c") == {("c", "7"): 1}
    assert features_of(pd.DataFrame({"c": pd.Categorical([7, None])})) == [{("c", "7"): 1}, MISSING]


def test_a_gap_does_not_round_large_ids():
    ids = [2**62 + 1, None]
    columns = pd.array(ids, "Int64"), pl.Series(ids), pl.Series(ids, dtype=pl.Int128), pa.array(ids)
    frames = pd.DataFrame, pl.DataFrame, pl.DataFrame, pa.table
    for frame, column in zip(frames, columns, strict=True):
        found = features_of(frame({"c": column}), categorical=["c"])
        assert found == [{("c", str(ids[0])): 1}, MISSING]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Card, CARD lost!", {"card", "lost", "card card", "card lost"}),
        ("Cafe\u0301 \uff14\uff12", {"café", "42", "café 42"}),
        ("हिन्दी", {"हिन्दी"}),
        ("退款 👍", {"退", "款", "👍", "退 款", "款 👍"}),
        ("?", set()),
        (42.0, {"42"}),
    ],
)
def test_text_becomes_its_words_and_their_pairs(text, terms):
    assert cell(text, text=["c"]) == {("c", term): 1 for term in terms}


def test_an_absent_key_is_missing_once_its_column_is_known():
    found = features_of([{"a": 1}, {"c": "x"}, {}])
    a_missing = {("a", None): "missing"}
    assert found == [{("a", None): 1}, a_missing | {("c", "x"): 1}, a_missing | MISSING]


CELLS = {
    "n": st.none() | st.integers(-9, 9) | st.floats(-1e38, 1e38),
    "s": st.none() | st.text("abc", max_size=2),
    "tags": st.none() | st.lists(st.text("abcdefgh", min_size=1, max_size=2), max_size=50),
}


@given(st.lists(st.fixed_dictionaries(CELLS), min_size=1, max_size=8))
def test_rows_agree_with_a_plain_encoding(rows):
    def encode(row):
        features = {(name, None): "missing" for name in row if row[name] in (None, "")}
        features |= {("n", None): row["n"]} if row["n"] else {}
        features |= {("s", row["s"]): 1} if row["s"] else {}
        return features | {("tags", tag): 1 for tag in row["tags"] or []}

    assert features_of(rows) == features_of(in_objects(rows)) == list(map(encode, rows))


GOOD = {"age": 30, "country": "fr", "at": MONDAY, "taste": [1.0, 2.0]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": "30"}, r"'age' of \w is '30'.*holds numbers"),
        ({"age": -np.inf}, r"'age' of \w is -inf.*within"),
        ({"age": 10**400}, r"'age' of \w is 1000.*within"),
        ({"age": 1j}, r"'age' of \w is 1j.*no feature"),
        ({"age": {"years": 3}}, "'age'.*no feature"),
        ({"country": 33}, r"'country' of \w is 33.*holds strings"),
        ({"country": ["fr", 1]}, "'country'.*no feature"),
        ({"country": [["fr"]]}, "'country'.*no feature"),
        ({"at": "2024-01-01"}, "'at'.*holds times"),
        ({"at": MONDAY.replace(tzinfo=PARIS)}, "'at'.*holds times without a zone"),
        ({"taste": [1.0]}, "'taste'.*holds arrays of 2 numbers"),
        ({"taste": [1.0, np.inf]}, "'taste'.*within"),
        *[
            ({"new": text}, r"'new' of \w has numbers as strings.*categorical=\['new'\]")
            for text in ("12", " -1.5e3", "1,234.50", "$5", "12%", "0,5")
        ],
        ({"new": {3, 1}}, "'new'.*categorical="),
        ({"new": "2024-01-01T10:00:00Z"}, "'new'.*dates as strings"),
        ({"age": "x", "country": 1.5, "new": "1"}, "(?s)'age'.*'country'.*'new'"),
        ({1: 0, "1": 0}, "print alike|two columns named"),
    ],
)
def test_a_bad_cell_is_named_and_changes_nothing(change, message):
    learner = fastcb.FastCB(2, seed=0)
    learner.update(GOOD, 0, 1.0)
    before, bad = snapshot(learner), {"also new": "a"} | GOOD | change
    calls = [
        lambda: learner.choose(bad),
        lambda: learner.update(bad, 0, 1.0),
        lambda: learner.update_batch([bad], [0], [1.0]),
        lambda: fastcb.simulate(learner, in_objects([bad]), [[0, 1]]),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=message):
            call()
        assert snapshot(learner) == before
        assert learner.feature_names == tuple(GOOD)


def test_a_fault_in_a_frame_is_named_by_its_row():
    frame = pd.DataFrame({"a": [1.0, 2.0, np.inf], "b": [1, "two", 3]})
    with pytest.raises(
        ValueError, match=r"(?s)'b' of X is 'two' in row 1.*'a' of X is inf in row 2"
    ):
        fastcb.FastCB(2).choose_batch(frame)


def test_numbers_with_a_mark_for_gaps_are_refused_but_a_numeral_among_words_is_a_level():
    with pytest.raises(ValueError, match="numbers as strings, such as '12'"):
        features_of(pd.DataFrame({"c": ["?", "12", "13.5"]}))
    assert features_of(pd.DataFrame({"c": ["S", "M", "10"]}))[2] == {("c", "10"): 1}


def test_a_declared_column_in_another_spelling_is_refused():
    with pytest.raises(ValueError, match="' User' of X is spelled 'user' in categorical"):
        features_of([{" User": 7}], categorical=["user"])


def sql_row(row):
    with sqlite3.connect(":memory:") as database:
        database.row_factory = sqlite3.Row
        found = database.execute("select ? as b, ? as a", (row["b"], row["a"])).fetchone()
    database.close()
    return found


def decimals(row):
    dtype = pd.ArrowDtype(pa.decimal128(5, 2))
    return pd.DataFrame({name: pd.array([Decimal(value)], dtype) for name, value in row.items()})


@pytest.mark.parametrize("n_features", [2, None])
@pytest.mark.parametrize(
    "convert",
    [
        lambda row: pa.RecordBatch.from_pylist([row]),
        lambda row: pl.Series([row]),
        lambda row: pl.DataFrame([row]).cast(pl.Int128),
        lambda row: pl.DataFrame([row]).cast(pl.Decimal(5, 2)),
        lambda row: pd.DataFrame([row]).to_records(index=False)[0],
        sql_row,
        decimals,
        # These have no names, so they come in the learner's order.
        lambda row: pd.DataFrame([[row["a"], row["b"]]]),
        lambda row: pd.Series([row["a"], row["b"]]),
        lambda row: np.array([row["a"], row["b"]]),
    ],
)
def test_columns_are_matched_by_name(convert, n_features):
    X = np.random.default_rng(0).integers(1, 10, (500, 2))
    learner = fastcb.FastCB(2, n_features, seed=0)
    fastcb.simulate(learner, pd.DataFrame(X, columns=["a", "b"]), np.eye(2)[X.argmax(axis=1)])
    assert learner.predict({"b": 9, "a": 1}) == 1
    expected = learner.scores({"a": 1, "b": 9})
    np.testing.assert_array_equal(learner.scores(convert({"b": 9, "a": 1})).ravel(), expected)


def test_a_learner_with_a_width_says_how_to_pass_raw_rows():
    frame = pd.DataFrame({"a": ["x"], "b": [MONDAY], "c": [1]})
    with pytest.raises(ValueError, match=r"'a' of X.*'b' of X.*without n_features"):
        fastcb.FastCB(2, 3).choose_batch(frame)


@pytest.mark.parametrize("n_features", [None, 500])
@pytest.mark.parametrize("cell", [{}, np.inf])
def test_an_error_counts_the_columns_that_it_has_no_room_for(n_features, cell):
    with pytest.raises(ValueError, match="480 more columns"):
        fastcb.FastCB(2, n_features).choose({f"c{j}": cell for j in range(500)})


@pytest.mark.parametrize("actions", [{"n_actions": 2}, {"actions": ["no", "yes"]}])
@pytest.mark.parametrize("labels", [pd.Series(["no", "yes"]), np.array(["no", "yes"])])
def test_labels_in_place_of_rewards_are_named_as_such(actions, labels):
    with pytest.raises(ValueError, match="from_labels"):
        fastcb.simulate(fastcb.FastCB(**actions), [{}, {}], labels)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([{"seen": [3, 5]}, {"seen": [3, 5, 9]}], r"categorical=\['seen'\]"),
        (iter([{"a": 1}]), r"list\(X\)"),
    ],
)
def test_a_newcomers_mistake_gets_its_cure(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fastcb.FastCB(2).choose_batch(X)


@pytest.mark.parametrize("count", range(1, 41))
def test_a_row_of_any_length_is_sorted(count):
    tags = [f"tag {i}" for i in range(count)]
    rows = [{"tags": each} for each in (tags, tags[::-1], [*tags[1:], *tags[:2]])]
    assert features_of(rows) == [{("tags", tag): 1 for tag in tags}] * 3
