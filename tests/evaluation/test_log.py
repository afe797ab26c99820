"""`Log`: every source gives what the arrays give, a piece at a time."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from logs import world_log

import fastcb
from fastcb import Log

ROWS, PIECE = 3000, 1024
(TARGET, X, ACTIONS, REWARDS, PROBS), TRUTH = world_log(0, ROWS, [0.1, 0.2, 0.3, 0.4])
ARRAYS = X, ACTIONS, REWARDS, PROBS
FRAME = pd.DataFrame(X, columns=list("abcdefgh")).assign(action=ACTIONS, reward=REWARDS, prob=PROBS)


def chunks(frame=FRAME):
    return (frame.iloc[start:stop] for start, stop in [(0, 5), (5, 5), (5, 2100), (2100, ROWS)])


def parquet(folder):
    FRAME.to_parquet(folder / "log.parquet", row_group_size=700)
    return folder / "log.parquet"


SOURCES = {
    "pandas": lambda _: FRAME,
    "polars": lambda _: pl.from_pandas(FRAME),
    "dicts": lambda _: FRAME.to_dict("records"),
    "table": lambda _: pa.Table.from_pandas(FRAME),
    "lazy": lambda folder: pl.scan_parquet(parquet(folder)),
    "dataset": lambda folder: pyarrow.dataset.dataset(parquet(folder)),
    "list": lambda _: list(chunks()),
    "function": lambda _: chunks,
    "batches": lambda _: pa.Table.from_pandas(FRAME).to_batches(999),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("fastcb._input.log.PIECE_ROWS", PIECE)
    monkeypatch.setattr("fastcb._evaluation.judge.HEAD_ROWS", PIECE)


@pytest.fixture(params=SOURCES)
def log(request, tmp_path):
    return Log(SOURCES[request.param](tmp_path), min_prob=0.1)


def numbers(estimate):
    return [estimate.value, estimate.low, estimate.high, estimate.effective_sample_size]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "dm", "interval": "likelihood"},
        {"baseline": "logger", "interval": "sequence"},
        {"baseline": TARGET[::-1], "interval": "asymptotic"},
    ],
)
def test_every_source_is_evaluated_as_its_arrays(log, options):
    expected = fastcb.evaluate(TARGET, *ARRAYS, min_prob=0.1, **options)
    assert numbers(fastcb.evaluate(TARGET, log, **options)) == pytest.approx(numbers(expected))


def test_every_source_is_replayed_as_its_arrays(log):
    learner = fastcb.FastCB(4, 8)
    assert (
        fastcb.replay(learner, log).kept.tolist() == fastcb.replay(learner, *ARRAYS).kept.tolist()
    )


def test_a_policy_is_learned_from_every_source(log):
    policy = fastcb.learn_policy(log, n_actions=4)
    assert (policy.rounds, policy.feature_names) == (ROWS, tuple("abcdefgh"))
    same = fastcb.learn_policy(*ARRAYS, n_actions=4)
    assert np.mean(policy.predict(X) == same.predict(X)) > 0.7


def test_a_long_stream_is_thinned_evenly_for_the_oracle(monkeypatch):
    monkeypatch.setattr("fastcb._evaluation.learn._MOST_STREAMED", 1000)
    better = np.where(np.arange(ROWS) < 2100, 3, 2)
    policy = fastcb.learn_policy(Log(chunks(FRAME.assign(reward=better == ACTIONS))), n_actions=4)
    assert 500 <= policy.rounds <= 1000
    assert np.mean(policy.predict(X) == 3) > 0.8


def test_memory_does_not_grow_with_the_log():
    def peak(copies):
        tracemalloc.start()
        fastcb.evaluate(fastcb.FastCB(4, 8), Log(FRAME.copy() for _ in range(copies)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(20) < peak(4) + 2 * FRAME.memory_usage().sum()


def test_a_long_read_shows_its_progress(monkeypatch):
    monkeypatch.setattr("fastcb._progress.PATIENCE_SECONDS", 0)
    monkeypatch.setattr("sys.stderr", screen := io.StringIO())
    fastcb.evaluate(TARGET, Log(pl.from_pandas(FRAME).lazy(), progress=False))
    assert not screen.getvalue()
    fastcb.evaluate(TARGET, Log(pl.from_pandas(FRAME).lazy(), progress=True))
    assert "/3.00k" in screen.getvalue()


def test_columns_have_any_names_and_the_rest_is_left_out():
    frame = FRAME.rename(columns={"action": "ad", "reward": "click", "prob": "p"}).assign(id="x")
    log = Log(frame, list("abcdefgh"), "ad", "click", "p")
    assert numbers(fastcb.evaluate(TARGET, log)) == numbers(fastcb.evaluate(TARGET, *ARRAYS))
    bare = fastcb.evaluate(TARGET, Log(frame, [], "ad", "click", None), method="dm")
    assert bare.value == fastcb.evaluate(TARGET, None, ACTIONS, REWARDS, method="dm").value


def test_columns_that_pandas_numbered_are_not_taken_for_positions():
    frame = pd.concat([FRAME[["action", "reward", "prob"]], pd.DataFrame(X)], axis=1)
    expected = fastcb.evaluate(TARGET, *ARRAYS).value
    assert fastcb.evaluate(TARGET, Log(chunks(frame))).value == pytest.approx(expected)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("form", ["indices", "mask"])
def test_it_carries_the_offers(library, form):
    offers = np.column_stack([ACTIONS, (ACTIONS + 1 + np.arange(ROWS) % 3) % 4])
    mask = np.eye(4, dtype=bool)[offers].any(axis=1)
    column = (mask if form == "mask" else offers).tolist()
    log = Log([library(FRAME.to_dict("list") | {"offer": column})], available="offer")
    learner = fastcb.FastCB(4, 8)
    expected = fastcb.evaluate(learner, *ARRAYS, available=mask)
    assert numbers(fastcb.evaluate(learner, log)) == pytest.approx(numbers(expected))


def test_it_carries_the_candidates():
    items = np.random.default_rng(0).normal(size=(4, 2))
    learner = fastcb.FastCB(None, 8, n_action_features=2)
    learner.update_batch(X[::-1], ACTIONS, REWARDS, PROBS, action_features=[items])
    expected = fastcb.evaluate(learner, *ARRAYS, action_features=[items])
    each = FRAME.assign(items=[items.tolist()] * ROWS)
    for log in (Log(chunks(), action_features=items), Log(chunks(each), action_features="items")):
        assert numbers(fastcb.evaluate(learner, log)) == pytest.approx(numbers(expected))


@pytest.mark.parametrize("source", [FRAME, pl.from_pandas(FRAME).lazy()], ids=["frame", "lazy"])
def test_it_is_split_in_time(source):
    _, later = fastcb.split_log(Log(source, min_prob=0.1), fraction=0.4)
    expected = fastcb.evaluate(*(column[1200:] for column in (TARGET, *ARRAYS)), min_prob=0.1)
    assert numbers(fastcb.evaluate(TARGET[1200:], later)) == pytest.approx(numbers(expected))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("reward", 7, r"rewards\[2500\] is 7"),
        ("prob", 0.01, r"probs\[2500\] is 0.01, below min_prob"),
        ("action", 9, r"actions\[2500\] is 9"),
        ("c", np.inf, "row 2500"),
    ],
)
def test_a_fault_is_named_by_its_row_of_the_whole_log(column, value, message):
    frame = FRAME.copy()
    frame.loc[2500, column] = value
    with pytest.raises(ValueError, match=message):
        fastcb.evaluate(TARGET, Log(chunks(frame), min_prob=0.1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Log("log.parquet"), TypeError, "scan_parquet"),
        (lambda: Log(X), TypeError, "source is array"),
        (lambda: Log(FRAME, ["a", "reward"]), ValueError, "features has 'reward'"),
        (lambda: Log(FRAME, min_prob=2), ValueError, "min_prob is 2"),
        (lambda: fastcb.evaluate(TARGET, FRAME), TypeError, r"fastcb.Log\(X, action="),
        (lambda: fastcb.evaluate(TARGET, Log([1, 2])), TypeError, "source holds 1"),
        (lambda: fastcb.evaluate(TARGET, Log(FRAME, ["z"])), ValueError, "features names 'z'"),
        (lambda: fastcb.evaluate(TARGET, Log(FRAME, prob="p")), ValueError, "'p'.*or None"),
        (lambda: fastcb.evaluate(TARGET, Log(FRAME[:0])), ValueError, "source has no rows"),
        (lambda: fastcb.evaluate(TARGET, Log([FRAME[:9], FRAME[["a"]]])), ValueError, "only some"),
        (lambda: fastcb.evaluate(TARGET, Log(FRAME), ACTIONS), TypeError, "beside a Log"),
        (lambda: fastcb.evaluate(TARGET, X), TypeError, "actions is missing"),
        (lambda: fastcb.evaluate(TARGET[:2000], Log(chunks)), ValueError, "row 2000 is missing"),
        (lambda: fastcb.evaluate(TARGET, Log([FRAME[:2000]])), ValueError, "row 2000 is missing"),
        (lambda: fastcb.replay(fastcb.FastCB(4, 8), Log(chunks())), ValueError, "an iterator is"),
        (lambda: fastcb.split_log(Log(chunks)), TypeError, "cannot be cut"),
    ],
)
def test_bad_use_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_dicts_may_differ_in_their_keys_but_each_needs_its_reward():
    contexts, actions, rewards = [{"a": 1.5}, {"b": "x"}] * 20, ["hat", "fan"] * 20, [1, 0] * 20
    columns = zip(contexts, actions, rewards, strict=True)
    rows = [x | {"action": action, "reward": reward} for x, action, reward in columns]
    learner, twin = (fastcb.FastCB(actions=["hat", "fan"], seed=0) for _ in range(2))
    with pytest.raises((TypeError, ValueError), match="reward"):
        learner.update_batch(Log([*rows, {"action": "hat"}], prob=None))
    learner.update_batch(Log(rows, prob=None))
    twin.update_batch(contexts, actions, rewards)
    np.testing.assert_array_equal(learner.scores(contexts), twin.scores(contexts))
