"""Sparse rows and dataframes."""

import pickle

import numpy as np
import pandas as pd
import polars as pl

import fastcb
from benchmarks.workloads.drawn import problem, word_counts

from ._base import _Timed


class Sparse(_Timed):
    params = ([2**11, 2**20, 2**24], [10, 100])
    param_names = ["features", "actions"]

    def setup(self, features, actions):
        self.X, labels = word_counts(20_000, features, actions)
        self.rewards = fastcb.problems.from_labels(labels)
        self.rows = [self.X[[i]] for i in range(1000)]
        self.learner = fastcb.FastCB(actions, features, seed=0)
        fastcb.simulate(self.learner, self.X, self.rewards)
        run = fastcb.simulate(
            fastcb.baselines.Uniform(actions, features, seed=1), self.X, self.rewards
        )
        self.log = run.actions, run.rewards, run.probs

    def time_simulate(self, *_):
        fastcb.simulate(self.learner.clone(), self.X, self.rewards)

    def time_steps(self, *_):
        for x, rewards in zip(self.rows, self.rewards, strict=False):
            action, prob = self.learner.choose(x)
            self.learner.update(x, action, rewards[action], prob)

    def time_save_and_load(self, *_):
        pickle.loads(pickle.dumps(self.learner))

    def time_evaluate(self, *_):
        fastcb.evaluate(self.learner, self.X, *self.log)

    def track_saved_bytes(self, *_):
        return len(pickle.dumps(self.learner))


class Frames(_Timed):
    CONTAINERS = {
        "array": lambda X: X,
        "fortran": np.asfortranarray,
        "pandas": pd.DataFrame,
        "mixed pandas": lambda X: pd.DataFrame(X).astype({0: bool, 1: int, 2: "f4"}),
        "polars": pl.DataFrame,
    }
    params = (list(CONTAINERS), [(8, 4), (32, 10), (128, 32)])
    param_names = ["container", "shape"]

    def setup(self, container, shape):
        played = problem(shape, 50_000)
        self.X, self.rewards = self.CONTAINERS[container](played.X), played.rewards
        self.learner = fastcb.FastCB(shape[1], shape[0], seed=0)

    def time_simulate(self, *_):
        fastcb.simulate(self.learner.clone(), self.X, self.rewards)
