"""Dicts with ever new keys: a row costs its own keys, and a bounded number of gaps."""

import copy
import io

import numpy as np
import pandas as pd
import pytest
from raw_tables import features_of
from tasks import pairs, play, snapshot

import fastcb
from fastcb._input.schema import MOST_ABSENT

FILLERS = [{f"filler {i}, {j}": 1 for j in range(2)} for i in range(MOST_ABSENT)]


def bags(count, seed=0):
    """Words as keys, of which each row has 5, and a number. The words say which action pays."""
    random = np.random.default_rng(seed)
    best = random.integers(2, size=count)
    words = 2 * random.integers(300, size=(count, 5)) + best[:, None]
    rows = [{f"w{word}": 1 for word in each} | {"age": random.normal()} for each in words]
    return rows, np.eye(2)[best]


ROWS, REWARDS = bags(1500)


@pytest.mark.parametrize("count", [300, 3000])
def test_a_row_does_not_grow_with_the_keys_of_the_others(count):
    rows = [{"age": i, f"key {i}": 1.5} for i in range(count)]
    looped, batched = fastcb.FastCB(2), fastcb.FastCB(2)
    play(looped, rows, np.ones((count, 2)))
    batched.update_batch(rows, [0] * count, np.ones(count))
    for learner in (looped, batched):
        assert sorted(learner.feature_names) == sorted(["age", *(f"key {i}" for i in range(count))])
        assert np.diff(learner._read_rows("X", rows).row_starts).max() <= MOST_ABSENT + 2 * 2


def test_a_sparse_column_tells_a_gap_from_zero_and_keeps_its_kind():
    late = [{"n": None, "s": None}, {"n": 0, "s": "a"}, {"n": 2.5}, {"s": ""}]
    found = [
        {feature: value for feature, value in row.items() if feature.column in "ns"}
        for row in features_of(FILLERS + late)[len(FILLERS) :]
    ]
    present = {("n", "present"): 1}
    assert found == [{}, present | {("s", "a"): 1}, present | {("n", None): 2.5}, {}]
    with pytest.raises(ValueError, match=r"'n' of X is 'a' in row .*holds numbers"):
        features_of([*FILLERS, {"n": 1}, {"n": "a"}])


def test_a_wide_table_and_a_column_that_joins_it_are_not_sparse():
    row = {f"column {j}": 1.0 for j in range(3 * MOST_ABSENT)}
    assert features_of([row, row | {"late": None}])[1]["late", None] == "missing"


def test_keys_are_learned_as_well_as_tags():
    tagged = [{"words": [key for key in row if key != "age"], "age": row["age"]} for row in ROWS]
    keys, tags = (fastcb.simulate(fastcb.FastCB(2, seed=0), X, REWARDS) for X in (ROWS, tagged))
    # Two means of 500 rounds differ by a deviation of at most 0.032.
    assert keys.rewards[1000:].mean() > tags.rewards[1000:].mean() - 0.1 > 0.7


def test_a_batch_a_loop_a_frame_and_a_saved_copy_agree():
    looped, batched = fastcb.FastCB(2, seed=0), fastcb.FastCB(2, seed=0)
    choices = play(looped, ROWS[:300], REWARDS[:300])
    assert pairs(fastcb.simulate(batched, ROWS[:300], REWARDS[:300])) == choices
    looped.save(file := io.BytesIO())
    loaded = fastcb.load(io.BytesIO(file.getvalue()))
    assert play(loaded, ROWS[300:400], REWARDS[300:400]) == play(
        batched, ROWS[300:400], REWARDS[300:400]
    )
    assert snapshot(loaded) == snapshot(batched)
    known = ROWS[100:400]
    np.testing.assert_array_equal(loaded.scores(pd.DataFrame(known)), loaded.scores(known))
    before = snapshot(loaded)
    loaded.scores(ROWS[400:]), copy.deepcopy(loaded).choose(ROWS[-1])
    assert snapshot(loaded) == before


def test_a_log_teaches_the_same_in_any_order_and_its_usual_keys_are_not_sparse():
    rows = FILLERS + ROWS[:400]
    actions, scores = np.arange(len(rows)) % 2, []
    rewards = np.r_[np.zeros(len(FILLERS)), REWARDS[np.arange(400), actions[-400:]]]
    for step in (1, -1):
        learner = fastcb.FastCB(2, seed=0)
        learner.update_batch(rows[::step], actions[::step], rewards[::step])
        scores.append(learner.scores(ROWS))
        assert "age" not in learner._schema.sparse
        assert learner._schema.sparse
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("with_base", [False, True])
def test_replicas_merge_though_they_made_other_columns_sparse(with_base):
    base = fastcb.FastCB(2, seed=0)
    if with_base:
        fastcb.simulate(base, ROWS[:10], REWARDS[:10])
    replicas = [base.with_params(seed=seed) for seed in (1, 2)]
    for each in replicas:
        fastcb.simulate(each, *bags(1000, each.seed))
    assert replicas[0]._schema.sparse.keys() != replicas[1]._schema.sparse.keys()
    merged = copy.deepcopy(fastcb.merge(replicas, base if with_base else None))
    assert sorted(merged.feature_names) == sorted({n for r in replicas for n in r.feature_names})
    right = [np.mean(m.predict(ROWS) == REWARDS[:, 1]) for m in (merged, *replicas)]
    assert right[0] > min(right[1:]) - 0.03  # 4 deviations of a mean near 0.9
