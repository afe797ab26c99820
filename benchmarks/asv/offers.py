"""Rounds whose actions come as features, are masked, or whose rewards come late."""

import fastcb
from benchmarks.workloads.drawn import SHOP_WIDTH, shop

from ._base import _Timed


class ActionFeatures(_Timed):
    params = ([10, 100, 1000], ["diagonal", "full"])
    param_names = ["candidates", "covariance"]

    def setup(self, candidates, covariance):
        played = shop(1000, candidates)
        self.X, self.rows, self.rewards = played.X, played.items[played.offered], played.rewards
        model = fastcb.models.Logistic(covariance=covariance)
        self.learner = fastcb.FastCB(
            None, SHOP_WIDTH, n_action_features=SHOP_WIDTH, model=model, seed=0
        )

    def time_simulate(self, *_):
        fastcb.simulate(self.learner.clone(), self.X, self.rewards, action_features=self.rows)

    def time_steps(self, *_):
        learner = self.learner.clone()
        for x, rows, rewards in zip(self.X, self.rows, self.rewards, strict=True):
            action, prob = learner.choose(x, action_features=rows)
            learner.update(x, action, rewards[action], prob, action_features=rows[action])


class Feedback(_Timed):
    OPTIONS = {
        "at once": {},
        "delay": {"delay": 1000},
        "batch": {"batch": 1000},
        "available": {"available": [0, 2, 4, 6]},
    }
    params = [list(OPTIONS)]
    param_names = ["rounds"]

    def setup(self, kind):
        self.problem = fastcb.problems.linear()

    def time_simulate(self, kind):
        learner = fastcb.FastCB(10, 32, seed=0)
        fastcb.simulate(learner, self.problem.X, self.problem.rewards, **self.OPTIONS[kind])
