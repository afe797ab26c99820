"""Single steps from Python, threads, and saved state."""

import copy
import functools
import os
import pickle
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np

import fastcb

from ._base import _Timed


class PythonSteps(_Timed):
    """Ten thousand rounds of `choose` and `update`."""

    params = ["float32", "float64", "list"]
    param_names = ["context"]

    def setup(self, context):
        X = np.random.default_rng(0).normal(size=(10_000, 8))
        self.rows = X.tolist() if context == "list" else list(X.astype(context))
        self.learner = fastcb.FastCB(4, 8, seed=0)

    def time_rounds(self, context):
        learner = self.learner
        for x in self.rows:
            action, prob = learner.choose(x)
            learner.update(x, action, 0.5, prob)

    def time_rounds_with_a_mask(self, context):
        learner, mask = self.learner, np.array([True, False, True, True])
        for x in self.rows:
            action, prob = learner.choose(x, available=mask)
            learner.update(x, action, 0.5, prob, available=mask)


class Threads(_Timed):
    """Each thread has a learner and the same work, so the time should not grow."""

    params = [1, 2]
    param_names = ["threads"]

    def setup(self, threads):
        self.problem = fastcb.problems.linear(rounds=200_000, n_features=32, n_actions=10)

    def time_separate_learners(self, threads):
        def run(seed):
            fastcb.simulate(fastcb.FastCB(10, 32, seed=seed), self.problem.X, self.problem.rewards)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, range(threads)))


class SharedLearner:
    """How many times as many rows two threads get through as one, on one learner."""

    params = ["choose_batch", "probabilities", "predict", "scores", "choose in numba"]
    param_names = ["call"]

    def setup(self, call):
        problem = fastcb.problems.linear(rounds=8000, n_features=32, n_actions=10)
        learner, self.X = fastcb.FastCB(10, 32, seed=0), problem.X
        fastcb.simulate(learner, problem.X, problem.rewards)
        if call == "choose in numba":
            self.call = functools.partial(numba.njit(_choose_each, nogil=True), learner)
        else:
            self.call = getattr(learner, call)

    def track_speedup(self, call):
        return 2 * self._quickest(1) / self._quickest(2)

    def _quickest(self, threads):
        """Trials are short, each thread on a core of its own, so some escape other processes."""
        barrier, cores = threading.Barrier(threads), sorted(os.sched_getaffinity(0))

        def trials(core):
            os.sched_setaffinity(0, {core})
            for _ in range(200):
                time.sleep(0.002)
                barrier.wait()
                start = time.perf_counter()
                self.call(self.X)
                yield start, time.perf_counter()

        if len(cores) < threads:
            return np.nan
        with ThreadPoolExecutor(threads) as pool:
            spans = np.array(list(pool.map(list, map(trials, cores[:threads]))))
        return (spans[..., 1].max(0) - spans[..., 0].min(0)).min()


def _choose_each(learner, X):
    for x in X:
        learner.choose(x)


class SavedState(_Timed):
    """A small learner, and one of about 100 MB."""

    params = [10, 4170]
    param_names = ["n_actions"]

    def setup(self, n_actions):
        self.learner = fastcb.FastCB(n_actions, 2000, seed=0)
        self.learner.update(np.ones(2000), 0, 1)  # a model holds only the columns that it has seen
        self.pickled = pickle.dumps(self.learner)
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "learner.fastcb")
        self.learner.save(self.path)

    def teardown(self, n_actions):
        self.folder.cleanup()

    def time_pickle(self, n_actions):
        pickle.dumps(self.learner)

    def time_unpickle(self, n_actions):
        pickle.loads(self.pickled)

    def time_deepcopy(self, n_actions):
        copy.deepcopy(self.learner)

    def time_save(self, n_actions):
        self.learner.save(self.path)

    def time_load(self, n_actions):
        fastcb.load(self.path)
