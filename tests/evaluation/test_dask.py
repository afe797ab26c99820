"""`evaluate` on a Dask dataframe, on a cluster of two processes that the tests start."""

import itertools
import os
import sys

import cloudpickle
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from logs import world_log

import fastcb
from fastcb._evaluation.judge import HEAD_ROWS

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import a test module

ROWS = HEAD_ROWS + 60_000
CUTS = [0, 100_000, 100_000, HEAD_ROWS + 777, HEAD_ROWS + 20_000, HEAD_ROWS + 40_000, ROWS]


@pytest.fixture(scope="module")
def frame():
    (_, X, actions, rewards, probs), _ = world_log(0, ROWS, [0.1, 0.2, 0.3, 0.4])
    return pd.DataFrame({"a": X[:, 0], "action": actions, "reward": rewards, "prob": probs})


def partitioned(frame, folder):
    paths = [folder / f"{i}.parquet" for i in range(len(CUTS) - 1)]
    for path, (start, stop) in zip(paths, itertools.pairwise(CUTS), strict=True):
        frame[start:stop].to_parquet(path)
    return dd.from_map(pd.read_parquet, paths, meta=frame[:0])


@pytest.fixture(scope="module")
def spread(frame, tmp_path_factory):
    return partitioned(frame, tmp_path_factory.mktemp("log"))


def numbers(estimate):
    return [estimate.value, estimate.low, estimate.high, estimate.mean_weight, estimate.rows]


class Fatal(fastcb.FastCB):
    """Notes each process that asks it for probabilities, and kills the first worker to do so."""

    def probabilities(self, x, **offer):
        folder, caller = os.environ["FATAL"].split(":")
        if os.getpid() != int(caller):
            open(f"{folder}/{os.getpid()}", "a").close()
            try:
                os.mkdir(f"{folder}/death")
                os._exit(1)
            except FileExistsError:
                pass
        return super().probabilities(x, **offer)


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("FATAL", f"{tmp_path}:{os.getpid()}")
    return tmp_path


def test_the_workers_give_the_figures_of_one_process_though_one_dies(notes, client, frame, spread):
    target = Fatal(4, 1)
    target.update_batch([[1], [0]], [0, 1], [1, 1], [0.5, 0.5])
    found = fastcb.evaluate(target, fastcb.Log(spread, min_prob=0.1), baseline="logger")
    expected = fastcb.evaluate(target, fastcb.Log(frame, min_prob=0.1), baseline="logger")
    assert numbers(found) == pytest.approx(numbers(expected), rel=1e-9)
    assert (notes / "death").exists()
    assert len(list(notes.iterdir())) >= 3


@pytest.mark.parametrize(
    ("method", "interval"), [("dm", "sequence"), ("ips", "asymptotic"), ("snips", "likelihood")]
)
def test_partitions_do_not_matter(frame, spread, method, interval):
    target = np.broadcast_to([0.7, 0.1, 0.1, 0.1], (ROWS, 4))
    found, expected = (
        fastcb.evaluate(
            target, fastcb.Log(source, ["a"], min_prob=0.1), method=method, interval=interval
        )
        for source in (spread, frame)
    )
    assert numbers(found) == pytest.approx(numbers(expected), rel=1e-7)


def test_a_fault_in_a_partition_is_named_by_its_row_of_the_whole_log(frame, tmp_path):
    faulty = frame.assign(reward=frame.reward.where(frame.index != ROWS - 5, 3))
    with pytest.raises(ValueError, match=rf"rewards\[{ROWS - 5}\] is 3"):
        fastcb.evaluate(
            fastcb.FastCB(4, 1), fastcb.Log(partitioned(faulty, tmp_path)), method="ips"
        )
