"""Rounds whose actions come as features, are masked, or whose rewards come late."""

import numpy as np

import fastcb


class ActionFeatures:
    params = ([10, 100, 1000], ["diagonal", "full"])
    param_names = ["candidates", "covariance"]

    def setup(self, candidates, covariance):
        random = np.random.default_rng(0)
        self.X = random.normal(size=(1000, 20))
        self.rows = random.standard_normal((1000, candidates, 20), dtype=np.float32)
        self.rewards = np.einsum("td,tkd->tk", self.X, self.rows) > 3
        model = fastcb.models.Logistic(covariance=covariance)
        self.learner = fastcb.FastCB(None, 20, n_action_features=20, model=model, seed=0)

    def time_simulate(self, *_):
        fastcb.simulate(self.learner.clone(), self.X, self.rewards, action_features=self.rows)

    def time_steps(self, *_):
        learner = self.learner.clone()
        for x, rows, rewards in zip(self.X, self.rows, self.rewards, strict=True):
            action, prob = learner.choose(x, action_features=rows)
            learner.update(x, action, rewards[action], prob, action_features=rows[action])


class Feedback:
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
