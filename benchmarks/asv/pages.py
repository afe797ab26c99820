"""Pages: few actions and many, from Python and natively, and their evaluation."""

import numpy as np

import fastcb
from benchmarks.workloads.drawn import SHOP_WIDTH, problem, shop

from ._base import _Timed


class Pages(_Timed):
    params = [[1, 3, 10]]
    param_names = ["slots"]

    def setup(self, slots):
        played = problem((128, 32), 5000)
        self.X, self.rewards = played.X, played.rewards
        self.ranker = fastcb.Ranker(32, 128, slots=slots, seed=0)
        run = fastcb.simulate(self.ranker.with_params(min_prob=1 / 32), self.X, self.rewards)
        self.log = self.X, run.actions, run.rewards, run.probs

    def time_simulate(self, _):
        fastcb.simulate(self.ranker.clone(), self.X, self.rewards)

    def time_steps(self, _):
        ranker = self.ranker.clone()
        for x, rewards in zip(self.X, self.rewards, strict=True):
            page, probs = ranker.choose(x)
            ranker.update(x, page, rewards[page], probs)

    def time_evaluate(self, _):
        fastcb.evaluate(self.ranker, *self.log)


class ManyCandidates(_Timed):
    def setup(self):
        played = shop(1000, 20)
        self.ranker = fastcb.Ranker(
            None, SHOP_WIDTH, n_action_features=SHOP_WIDTH, slots=10, seed=0
        )
        offered = played.items[played.offered]
        fastcb.simulate(self.ranker, played.X, played.rewards, action_features=offered)
        self.X = played.X[:100]
        self.rows = [np.random.default_rng(0).normal(size=(10_000, SHOP_WIDTH)).astype(np.float32)]

    def time_choose(self):
        self.ranker.choose_batch(self.X, action_features=self.rows)

    def time_scores(self):
        self.ranker.scores(self.X, action_features=self.rows)
