"""A round with values and costs, and under a budget, beside a plain one."""

import numpy as np

import fastcb

from ._base import _Timed


class Costs(_Timed):
    params = (["plain", "costs", "budget"], [4, 32])
    param_names = ["terms", "actions"]

    def setup(self, terms, actions):
        self.problem = fastcb.problems.linear(rounds=20_000, n_features=32, n_actions=actions)
        self.terms = {} if terms == "plain" else {"costs": np.linspace(0, 0.2, actions)}
        budget = 0.05 if terms == "budget" else None
        self.learner = fastcb.FastCB(actions, 32, budget=budget, seed=0)

    def time_simulate(self, *_):
        fastcb.simulate(self.learner.clone(), self.problem.X, self.problem.rewards, **self.terms)

    def time_python_choices(self, *_):
        learner, costs = self.learner.clone(), self.terms.get("costs")
        for x in self.problem.X[:5000]:
            learner.choose(x, costs=costs)
