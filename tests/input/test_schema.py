"""Learners on raw rows: how a schema grows, is saved, and settles a learner's width."""

import copy
import functools
import io
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from raw_tables import COUNTRIES, DECLARED, features_of, meanings, visits
from scipy import sparse
from tasks import matching, pairs, play, snapshot

import fastcb
from fastcb import _state, active
from fastcb._input import schema

OPEN = {
    "FastCB": fastcb.FastCB,
    "Kernel": functools.partial(fastcb.FastCB, model=fastcb.models.Kernel()),
    "Ridge": functools.partial(fastcb.SquareCB, model=fastcb.models.Ridge()),
    "LinUCB": fastcb.LinUCB,
    "LinTS": fastcb.LinTS,
    "OnlineCover": fastcb.OnlineCover,
}
ROWS, REWARDS = visits(600)


@pytest.fixture(params=OPEN)
def new(request):
    return lambda: OPEN[request.param](3, seed=0, **DECLARED)


def trained(learner, count=300):
    fastcb.simulate(learner, ROWS[:count], REWARDS[:count])
    return learner


def test_a_frame_plays_as_a_loop_of_dicts_does(new):
    looped = new()
    choices = play(looped, ROWS, REWARDS)
    for frame in (pd.DataFrame, pl.DataFrame):
        learner = new()
        halves = slice(5), slice(5, None)
        runs = [fastcb.simulate(learner, frame(ROWS[half]), REWARDS[half]) for half in halves]
        assert pairs(runs[0]) + pairs(runs[1]) == choices
        assert snapshot(learner) == snapshot(looped)
    best = [COUNTRIES.index(row["country"]) for row in ROWS]
    assert np.mean(looped.predict(ROWS) == best) > 0.9  # chance is a third


def test_one_row_scores_alike_in_any_container_and_order():
    learner, row = trained(fastcb.FastCB(3, **DECLARED)), ROWS[-1] | {"country": "it", "new": 1}
    row = dict(reversed(row.items()))
    for given in (pd.DataFrame([row]), pl.DataFrame([row]), pd.Series(row), [row]):
        np.testing.assert_array_equal(learner.scores(given).ravel(), learner.scores(row))
        assert copy.deepcopy(learner).choose(given) == copy.deepcopy(learner).choose(row)


def test_only_learning_changes_the_schema(new):
    learner, novel = trained(new()), ROWS[0] | {"country": "it", "device": "phone"}
    before = snapshot(learner)
    for x in (novel, pd.DataFrame([novel])):
        learner.predict(x), learner.probabilities(x), learner.scores(x)
    assert snapshot(learner) == before
    learner.choose(novel), learner.choose_batch([novel])
    assert snapshot(learner)[0] == before[0]
    learner.update(novel, 0, 1.0, 0.5)
    assert learner.feature_names[-1] == "device"
    assert ("country", "it") in meanings(learner._schema)


@pytest.mark.parametrize(
    "change",
    [
        lambda row: row.update(age=99),
        lambda row: row.update(device="phone"),
        lambda row: row.update(years=row.pop("age")),
        lambda row: row.get("tags", []).append("app"),
    ],
)
@pytest.mark.parametrize("tags", [{}, {"tags": ["new"]}])
def test_a_dict_that_changed_since_the_choice_is_read_again(change, tags):
    learner, row = fastcb.FastCB(3, seed=0), copy.deepcopy(tags) | {"country": "fr", "age": 30}
    learner.update(row, 0, 1.0)
    learner.choose(row)
    twin = copy.deepcopy(learner)
    change(row)
    learner.update(row, 1, 1.0), twin.update(row, 1, 1.0)
    assert snapshot(learner) == snapshot(twin)


def test_a_refused_update_adds_nothing(new):
    learner, novel = trained(new()), ROWS[0] | {"country": "it", "device": "phone"}
    before = snapshot(learner)
    with pytest.raises(ValueError, match="reward_range"):
        learner.update(novel, 0, 2.0, 0.5)
    with pytest.raises(ValueError, match="reward_range"):
        learner.update_batch([novel, novel], [0, 0], [1, 2], [0.5, 0.5])
    assert snapshot(learner) == before


def test_a_level_that_comes_late_is_learned():
    learner = trained(fastcb.FastCB(3, seed=0, **DECLARED))
    late = [row | {"country": "it"} for row in ROWS]
    fastcb.simulate(learner, late + ROWS[:300], np.r_[np.eye(3)[[2] * 600], REWARDS[:300]])
    assert np.mean(learner.predict(late) == 2) > 0.9


def test_a_batch_of_raw_rows_is_a_set(new):
    actions = np.arange(600) % 3
    log = pd.DataFrame(ROWS).assign(action=actions, reward=REWARDS[np.arange(600), actions])
    scores = []
    for rows in (log, log.sort_values("country").iloc[:, ::-1]):
        learner = new()
        X = rows.drop(columns=["action", "reward"])
        learner.update_batch(X, rows.action, rows.reward, np.full(600, 1 / 3))
        scores.append(learner.scores(ROWS))
    np.testing.assert_array_equal(*scores)


def reloaded(learner):
    learner.save(file := io.BytesIO())
    return fastcb.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("rounds", [0, 300])
@pytest.mark.parametrize("duplicate", [reloaded, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_goes_on_as_the_original(new, duplicate, rounds):
    learner = trained(new(), rounds)
    twin = duplicate(learner)
    assert play(twin, ROWS[300:], REWARDS[300:]) == play(learner, ROWS[300:], REWARDS[300:])
    assert snapshot(twin) == snapshot(learner)


def test_a_schema_does_not_depend_on_the_process():
    code = """import fastcb, sys
learner = fastcb.FastCB(2, seed=0, categorical={"a", "b", "c"})
learner.update({"tags": set("abcdefgh"), "long": "word " * 99}, 0, 1.0)
learner.save(sys.stdout.buffer)"""
    files = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    }
    assert len(files) == 1


def test_a_damaged_schema_is_refused():
    state = _state.capture(trained(fastcb.FastCB(3, **DECLARED)))
    state["inputs"]["schema"]["columns"][0]["own"] = 1
    with pytest.raises(ValueError, match="damaged"):
        _state.restore(state)


def test_memory_for_levels_is_bounded(monkeypatch):
    monkeypatch.setattr(schema, "MAX_LEVELS", 10)
    monkeypatch.setattr(schema, "SHARED_LEVELS", 64)
    learner = fastcb.FastCB(2, seed=0)
    for user in range(2000):
        learner.update({"user": f"u{user}"}, 0, 0.5)
    assert learner._schema.size == 1 + 10 + 64
    for _ in range(200):
        learner.update({"user": "late"}, 1, 1.0), learner.update({"user": "u0"}, 1, 0.0)
    for each in (learner, reloaded(learner)):
        assert each.predict([{"user": "late"}, {"user": "u0"}]).tolist() == [1, 0]


def test_long_strings_are_kept_short_and_apart():
    found = features_of([{"c": "x" * 10_000 + end} for end in "aba"])
    assert found[0] == found[2] != found[1]
    assert all(len(level) < 200 for row in found for _, level in row)


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="in one column, as a list"):
        fastcb.FastCB(2).choose({f"word {i}": 1 for i in range(schema.MAX_COLUMNS + 1)})


def test_threads_never_give_two_levels_one_column():
    learner = fastcb.FastCB(2)

    def work(thread):
        for i in range(200):
            row = {"level": f"level {i}", "own": f"thread {thread}, {i}"}
            learner.choose(row)
            learner.update(row, 0, 1.0) if i % 2 else learner.update_batch([row], [0], [1.0])
            if i % 50 == 0:
                reloaded(learner)  # which checks the numbering

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    features = meanings(reloaded(learner)._schema)
    assert (learner.rounds, len(set(features)), len(features)) == (800, 1002, 1002)


def test_a_bandit_without_context():
    rewards = np.random.default_rng(0).random((2000, 3)) < [0.2, 0.8, 0.3]
    learner, looped = fastcb.FastCB(3, seed=0), fastcb.FastCB(3, seed=0)
    assert pairs(fastcb.simulate(learner, None, rewards)) == play(looped, [None] * 2000, rewards)
    assert learner.predict() == 1
    learner.update_batch(None, [0, 1], [0, 1])
    assert learner.rounds == 2002
    with pytest.raises(TypeError, match=r"\[\{\}\] \* n"):
        learner.choose_batch(None)


def test_the_first_array_sets_the_width(make):
    if "contexts" in make.keywords or isinstance(
        make.keywords.get("policies"), fastcb.policies.FiniteClass
    ):
        with pytest.raises(TypeError, match="n_features is missing"):
            make.func(3, **make.keywords)
        return
    X, rewards = matching(60)
    learner = make.func(3, **make.keywords)
    learner.probabilities(np.ones(5))
    with pytest.raises(ValueError, match="inf"):
        learner.choose([1.0, np.inf])
    assert learner.n_features is None
    assert play(learner, X[:30], rewards[:30]) == play(given := make(), X[:30], rewards[:30])
    assert (learner.n_features, learner.clone().n_features) == (3, None)
    twin = pickle.loads(pickle.dumps(learner))
    assert play(twin, X[30:], rewards[30:]) == play(given, X[30:], rewards[30:])
    with pytest.raises(ValueError, match="n_features=3"):
        learner.choose(np.ones(5))


def test_what_was_done_before_the_first_rows_is_kept():
    learner = fastcb.FastCB(2)
    learner.add_action(), learner.retire_action(0)
    learner.update_batch(sparse.eye_array(5), [1] * 5, np.ones(5))
    assert (learner.n_actions, learner.n_features, learner.retired_actions) == (3, 5, (0,))


def test_compiled_code_waits_for_the_width():
    with pytest.raises(ValueError, match="build it with n_features"):
        fastcb.FastCB(2).capsule  # noqa: B018


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fastcb.FastCB(2, 3, categorical=["a"]), "given its width"),
        (lambda: fastcb.FastCB(2, text=["a"]).choose([1.0]), "rows have no names"),
        (lambda: fastcb.FastCB(2, text=["a"], categorical="a"), "in both"),
        (lambda: fastcb.FastCB(2, text=True), "column names"),
        (lambda: trained(fastcb.FastCB(3, **DECLARED)).choose([1.0]), "reads rows by name"),
        (lambda: fastcb.FastCB(2).choose_batch([{"a": 1}, [1]]), r"X\[1\]"),
        (lambda: fastcb.FastCB(2).choose_batch({"a": [1, 2]}), "one row"),
        (lambda: fastcb.FastCB(2).choose([]), "None for no context"),
        (lambda: fastcb.FastCB(2).choose(pl.LazyFrame({"a": [1]})), "collect"),
        (lambda: fastcb.ILTCB(3).choose({"country": "fr"}), "begin with choose_batch"),
    ],
)
def test_misuse_says_what_to_pass(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("rule", [fastcb.ILTCB, fastcb.ExploreFirst])
def test_a_learner_over_policies_fixes_its_columns_from_the_first_batch(rule):
    frame = pd.DataFrame(ROWS)[["country", "age"]]
    learner = rule(3, seed=0)
    learner.predict(frame[:2])
    run = fastcb.simulate(learner, frame, REWARDS)
    encoded = pd.get_dummies(frame).to_numpy(float)
    plain = fastcb.simulate(rule(3, seed=0), encoded, REWARDS)
    # Two runs' means differ by a deviation of at most sqrt(2 * 0.25 / 600), or 0.03.
    assert run.rewards.mean() > plain.rewards.mean() - 0.09
    width = learner._widths
    for each in (learner, reloaded(learner)):
        each.update({"country": "it", "age": 30}, 0, 1.0, 0.5)
        assert each._widths == width
        with pytest.raises(ValueError, match="'device' of x is unknown"):
            each.choose({"country": "fr", "age": 30, "device": "phone"})


@pytest.mark.parametrize("rule", [active.ActiveCover, active.IWAL, active.Uncertainty])
@pytest.mark.parametrize("declared", [{}, DECLARED])
def test_an_active_learner_takes_raw_rows(rule, declared):
    labels = REWARDS[:, 1]
    looped, learner = rule(seed=0, **declared), rule(seed=0, **declared)
    for row, label in zip(ROWS, labels, strict=True):
        ask, prob = looped.query(row)
        if ask:
            looped.update(row, label, prob)
    active.simulate(learner, pd.DataFrame(ROWS), labels)
    assert snapshot(reloaded(learner)) == snapshot(looped)
    assert np.mean(learner.predict(ROWS) == labels) > 5 / 6  # halfway from always saying 0
    curve = active.label_curves({"it": learner}, ROWS, labels, ROWS, labels, checkpoints=3)["it"]
    assert curve.errors[-1] == np.mean(learner.predict(ROWS) != labels)


def test_a_vast_frame_of_sparse_columns_is_refused_with_the_cure():
    frame = pd.DataFrame.sparse.from_spmatrix(sparse.eye_array(10**6, 300, dtype=int))
    with pytest.raises(ValueError, match="n_features=300"):
        fastcb.FastCB(2).choose_batch(frame)


def test_regret_against_a_policy_class_reads_raw_rows():
    run = fastcb.simulate(fastcb.FastCB(3, seed=0), pd.DataFrame(ROWS)[["country"]], REWARDS)
    for each in (run, pickle.loads(pickle.dumps(run))):
        np.testing.assert_array_equal(each.regret(fastcb.policies.Linear()), run.regret())


def test_a_full_covariance_keeps_what_it_learned_from_noiseless_wide_rows():
    frame = pd.DataFrame(ROWS)
    for seed in range(20):
        run = fastcb.simulate(fastcb.LinUCB(3, seed=seed, **DECLARED), frame, REWARDS)
        assert run.rewards[300:].mean() > 0.9, seed
