"""The rest of the learners over policy classes: by class size, by rounds, by class and by offer."""

import time

import numpy as np

import fastcb
from fastcb import baselines, policies

from ._base import _Timed

LEARNERS = {
    cls.__name__: cls
    for cls in [
        fastcb.EpochGreedy,
        fastcb.CtxFTPL,
        fastcb.BISTRO,
        fastcb.MYGA,
        baselines.ABTest,
        baselines.PolicyBandit,
    ]
}


def build(name, problem, contexts):
    known = {"contexts": contexts} if name in ("CtxFTPL", "BISTRO") else {}
    shape = problem.n_actions, problem.n_features
    return LEARNERS[name](*shape, policies=problem.policies, seed=0, **known)


class OnATable(_Timed):
    params = (list(LEARNERS), [30, 1000, 10_000])
    param_names = ["learner", "policies"]

    def setup(self, name, n_policies):
        self.problem = fastcb.problems.stochastic(rounds=10_000, n_policies=n_policies)
        self.learner = build(name, self.problem, np.arange(50))

    def time_simulate(self, *_):
        fastcb.simulate(self.learner, self.problem.X, self.problem.rewards)


class LateRounds:
    """With sufficient statistics, a round costs the same however many came before."""

    params = (["EpochGreedy", "CtxFTPL", "BISTRO"], ["Table", "LinearSet", "Linear"])
    param_names = ["learner", "class"]

    def track_time_of_round_200000_over_round_20000(self, name, kind):
        if kind == "Table":
            problem, contexts = fastcb.problems.stochastic(rounds=200_000), np.arange(50)
        else:
            drawn = fastcb.problems.linear(rounds=200_000, n_actions=4, n_features=8)
            weights = np.random.default_rng(0).normal(size=(100, 4, 8))
            chosen = policies.Linear() if kind == "Linear" else policies.LinearSet(weights)
            problem = fastcb.problems.Problem(drawn.X, drawn.rewards, policies=chosen)
            contexts = drawn.X[:50]
        learner, seconds = build(name, problem, contexts), []
        for part in np.split(np.arange(200_000), 20):
            X, rewards, start = problem.X[part], problem.rewards[part], time.process_time()
            fastcb.simulate(learner, X, rewards)
            seconds.append(time.process_time() - start)
        return np.mean(seconds[-3:]) / np.mean(seconds[1:4])


class OverTrees(_Timed):
    params = (["EpochGreedy", "ILTCB"], [1, 3])
    param_names = ["learner", "depth"]

    def setup(self, name, depth):
        self.problem = fastcb.problems.linear(rounds=20_000, n_actions=4, n_features=8)
        self.learner = getattr(fastcb, name)(4, 8, policies=policies.Trees(depth), seed=0)

    def time_simulate(self, *_):
        fastcb.simulate(self.learner, self.problem.X, self.problem.rewards)


class WithHalfOnOffer(_Timed):
    params = ["ExploreFirst", "ILTCB"]
    param_names = ["learner"]

    def setup(self, name):
        self.problem = fastcb.problems.linear(rounds=100_000, n_actions=10, n_features=32)
        self.mask = np.random.default_rng(0).random((100_000, 10)).argsort() < 5
        self.learner = getattr(fastcb, name)(10, 32, seed=0)

    def time_simulate(self, _):
        fastcb.simulate(self.learner, self.problem.X, self.problem.rewards, available=self.mask)
