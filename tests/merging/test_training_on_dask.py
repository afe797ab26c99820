"""`update_batch` on a Dask dataframe."""

import os
import sys

import cloudpickle
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from tasks import snapshot

import fastcb
from fastcb._input.log import PIECE_ROWS
from fastcb.models import Ensemble, Kernel, Network

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import a test module

ROWS = 2 * PIECE_ROWS + 150_000
VISITS = [{"city": city} for city in ("early", "late", "last")]
MEANS = np.array([[0.2, 0.6], [0.7, 0.3], [0.4, 0.9]])


@pytest.fixture(scope="module")
def frame():
    """The second city first comes after the head, and the third later still."""
    random = np.random.default_rng(0)
    known = 1 + np.searchsorted([PIECE_ROWS, ROWS - 100_000], np.arange(ROWS))
    city, action = random.integers(known), random.integers(2, size=ROWS)
    columns = {"action": action, "reward": random.random(ROWS) < MEANS[city, action], "prob": 0.5}
    columns["noise"] = random.integers(1000, size=ROWS)
    return pd.DataFrame({"city": np.array([x["city"] for x in VISITS])[city]} | columns)


def spread(frame):
    return fastcb.Log(dd.from_pandas(frame, chunksize=50_000))


class Witness(fastcb.FastCB):
    """Notes how many rows each process teaches it."""

    def update_batch(self, X, actions=None, *others, **options):
        if actions is not None:
            with open(f"{os.environ['NOTES']}/{os.getpid()}", "a") as file:
                print(len(actions), file=file)
        super().update_batch(X, actions, *others, **options)


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(tmp_path))
    return tmp_path


def test_the_workers_learn_all_but_the_head_and_a_sample(notes, client, frame, tmp_path_factory):
    paths = [tmp_path_factory.mktemp("log") / "part.parquet" for _ in range(7)]
    for path, rows in zip(paths, np.array_split(frame.index, 7), strict=True):
        frame.loc[rows].to_parquet(path)
    learner = Witness(2)
    log = dd.from_map(pd.read_parquet, paths, meta=frame[:0])
    learner.update_batch(fastcb.Log(log))
    rows = {int(path.name): sum(map(int, path.read_text().split())) for path in notes.iterdir()}
    assert rows.pop(os.getpid()) == PIECE_ROWS + len(range(PIECE_ROWS, ROWS, 8))
    assert sum(rows.values()) == ROWS - PIECE_ROWS
    assert learner.rounds == ROWS
    np.testing.assert_allclose(learner.scores(VISITS), MEANS, atol=0.03)
    with pytest.raises(ValueError, match="trained on"):
        fastcb.evaluate(learner, fastcb.Log(frame[:PIECE_ROWS]))


def test_a_trained_learner_keeps_its_training_and_weights_follow_their_rows(frame):
    learner = fastcb.FastCB(2)
    learner.update_batch([{"city": "before"}] * 1000, [0, 1] * 500, [1, 0] * 500)
    weights = (frame.action == 0) | (frame.reward == (frame.city == "late"))
    learner.update_batch(spread(frame), weights=weights)
    assert learner.rounds == 1000 + weights.sum()
    np.testing.assert_allclose(learner.scores(VISITS)[:, 1], [0, 1, 0], atol=0.1)
    assert learner.predict({"city": "before"}) == 0


@pytest.mark.parametrize("row", [PIECE_ROWS + 80_000, ROWS - 5])
def test_a_fault_is_named_by_its_row_of_the_whole_log_and_changes_nothing(frame, row):
    faulty = frame.assign(reward=frame.reward.astype(int).where(frame.index != row, 3))
    learner = fastcb.FastCB(2, seed=0)
    learner.update(VISITS[0], 0, 1)
    before = snapshot(learner)
    with pytest.raises(ValueError, match=rf"row {row}: reward is 3"):
        learner.update_batch(spread(faulty))
    assert snapshot(learner) == before


@pytest.mark.parametrize(("rows", "ordered"), [(60_000, False), (PIECE_ROWS + 9000, True)])
def test_a_short_or_ordered_log_is_learned_as_any_stream(frame, rows, ordered):
    learner, twin = fastcb.FastCB(2, seed=0), fastcb.FastCB(2, seed=0)
    learner.update_batch(spread(frame[:rows]), ordered=ordered)
    twin.update_batch(fastcb.Log([frame[:rows]]), ordered=ordered)
    assert snapshot(learner) == snapshot(twin)


@pytest.mark.parametrize("model", [Network(), Ensemble(), Kernel()], ids=repr)
def test_a_model_that_does_not_merge_is_taught_in_the_caller(frame, model, monkeypatch):
    for module in ("_input.log", "_learners.from_log"):
        monkeypatch.setattr(f"fastcb.{module}.PIECE_ROWS", 512)  # so that a short log has a tail
    learner, twin = (fastcb.FastCB(2, model=model, seed=0) for _ in range(2))
    learner.update_batch(fastcb.Log(dd.from_pandas(frame[:2000], chunksize=500)))
    twin.update_batch(fastcb.Log([frame[:2000]]))
    assert learner.rounds == 2000
    assert snapshot(learner) == snapshot(twin)
