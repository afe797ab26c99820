"""`compare` on a real Dask cluster of two processes, which the tests start on loopback."""

import os
import sys
import tempfile
import time

import cloudpickle
import joblib
import numpy as np
import pytest

import fastcb

# Workers cannot import a test module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

PROBLEM = fastcb.problems.linear(rounds=3000, n_actions=3, n_features=4)
LEARNERS = {"FastCB": fastcb.FastCB(3, 4), "first": fastcb.ExploreFirst(3, 4)}


def on_dask(*arguments, **keywords):
    with joblib.parallel_config("dask"):
        return fastcb.compare(*arguments, **keywords)


def note_process(folder):
    os.close(tempfile.mkstemp(prefix=f"{os.getpid()}-", dir=folder)[0])


def processes(folder):
    return [int(path.name.split("-")[0]) for path in folder.iterdir()]


def arrive(values, folder):
    note_process(folder)
    return Tracked(values, folder)


class Tracked:
    """An array that leaves a note whenever a process unpickles it."""

    def __init__(self, values, folder):
        self.values, self.folder = values, folder

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __reduce__(self):
        return arrive, (self.values, self.folder)


def test_gives_the_same_figures_and_sends_the_data_once(client, tmp_path):
    workers, deadline = sorted(client.run(os.getpid).values()), time.time() + 30

    def once_both_are_at_work(problem):
        while len(processes(tmp_path)) < 2 and time.time() < deadline:
            time.sleep(0.01)
        return LEARNERS["FastCB"]

    learners = {**LEARNERS, "FastCB": once_both_are_at_work}
    result = on_dask(learners, Tracked(PROBLEM.X, tmp_path), PROBLEM.rewards, seeds=12)
    assert list(result) == list(fastcb.compare(LEARNERS, PROBLEM.X, PROBLEM.rewards, seeds=12))
    assert sorted(processes(tmp_path)) == workers


def test_an_error_reaches_the_caller(client):
    with pytest.raises(ValueError, match="reward_range"):
        on_dask(LEARNERS, PROBLEM.X, 2 * PROBLEM.rewards, seeds=2)


class Fatal:
    """Draws problems, and kills one worker: at a seed, or as soon as it arrives there."""

    def __init__(self, moment, folder):
        self.moment, self.folder, self.caller = moment, folder, os.getpid()

    def reach(self, moment):
        if moment == self.moment and os.getpid() != self.caller and not processes(self.folder):
            note_process(self.folder)
            os._exit(1)

    def __setstate__(self, state):
        vars(self).update(state)
        self.reach("arrival")

    def __call__(self, seed):
        self.reach(seed)
        return fastcb.problems.linear(seed, rounds=3000, n_actions=3, n_features=4)


@pytest.mark.parametrize("moment", ["arrival", 9])
def test_survives_the_death_of_a_worker(client, tmp_path, moment):
    draw = Fatal(moment, tmp_path)
    result, expected = on_dask(LEARNERS, draw, seeds=16), fastcb.compare(LEARNERS, draw, seeds=16)
    assert len(processes(tmp_path)) == 1
    for label in LEARNERS:
        assert np.array_equal(result.regrets[label], expected.regrets[label])
