"""Merging four shards."""

import numpy as np

import fastcb
from benchmarks.workloads.drawn import problem, word_counts

from ._base import _Timed


class Merge(_Timed):
    params = ["diagonal", "full", "words"]
    param_names = ["case"]

    def setup(self, case):
        X, rewards = (played := problem((128, 32), 20_000)).X, played.rewards
        if case == "words":
            X, labels = word_counts(20_000, 2**20, 10)
            rewards = np.eye(10)[labels]
        model = fastcb.models.Logistic(covariance="full" if case == "full" else "diagonal")
        self.shards = [fastcb.FastCB(rewards.shape[1], model=model, seed=i) for i in range(4)]
        for i, shard in enumerate(self.shards):
            fastcb.simulate(shard, X[i::4], rewards[i::4])

    def time_merge(self, _):
        fastcb.merge(self.shards)
