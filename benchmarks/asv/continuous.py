"""The rounds of `Continuous`, in `simulate` and from Python, and the evaluation of its log."""

import numpy as np

import fastcb
from benchmarks.workloads.numbers import closeness, linear_targets

from ._base import _Timed


class Continuous(_Timed):
    params = [8, 128]
    param_names = ["features"]

    def setup(self, features):
        self.X, y = linear_targets(20_000, features)
        self.reward, self.steps = closeness(y), list(zip(self.X[:5000], y.tolist(), strict=False))
        self.learner = fastcb.Continuous(0, 1, features, reward_range=(-1, 0), seed=0)
        self.run = fastcb.simulate(self.learner.clone(), self.X, self.reward)

    def time_simulate(self, _):
        fastcb.simulate(self.learner.clone(), self.X, self.reward)

    def time_python_loop(self, _):
        learner = self.learner.clone()
        for x, target in self.steps:
            action, density = learner.choose(x)
            learner.update(x, action, -abs(action - target), density)

    def time_evaluate(self, _):
        log = self.X, self.run.actions, self.run.rewards, self.run.densities
        fastcb.evaluate(0.5, *log, bandwidth=0.1, action_range=(0, 1), reward_range=(-1, 0))

    def track_loss(self, _):
        return -np.mean(self.run.rewards)
