"""FastCB, SquareCB and EpsilonGreedy over the models with a step size for each weight."""

import numpy as np

import fastcb
from benchmarks.workloads.drawn import ODD_SHAPES, SHAPES, problem

from ._base import _Rounds, _Timed

ARGUMENTS = {
    "default": {},
    "Linear": {"model": fastcb.models.Linear()},
    "half_life": {"model": fastcb.models.Logistic(half_life=1000)},
    "min_prob": {"min_prob": 0.001},
}


class Rules(_Rounds):
    params = (SHAPES + ODD_SHAPES, ["FastCB", "SquareCB", "EpsilonGreedy"])
    param_names = ["(features, actions)", "rule"]

    def setup(self, shape, rule):
        self.problem = problem(shape, 5000 if max(shape) >= 1000 else 20_000)
        self.learner = getattr(fastcb, rule)(shape[1], shape[0], seed=0)


class Embeddings(_Rounds):
    params = [[(700, 3), (3072, 8)]]
    param_names = ["(features, actions)"]

    def setup(self, shape):
        self.problem = problem(shape, 5000)
        self.learner = fastcb.FastCB(shape[1], shape[0], seed=0)


class Arguments(_Rounds):
    params = ([(8, 4), (128, 32)], list(ARGUMENTS))
    param_names = ["(features, actions)", "arguments"]

    def setup(self, shape, arguments):
        self.problem = problem(shape, 20_000)
        self.learner = fastcb.FastCB(shape[1], shape[0], seed=0, **ARGUMENTS[arguments])


class PythonLoop(_Timed):
    params = ([(8, 4), (32, 10), (128, 32)], [np.float32, np.float64])
    param_names = ["(features, actions)", "dtype"]

    def setup(self, shape, dtype):
        played = problem(shape, 20_000)
        self.stream = list(zip(played.X.astype(dtype), played.rewards.tolist(), strict=True))
        self.learner = fastcb.FastCB(shape[1], shape[0], seed=0)

    def time_choose_and_update(self, *_):
        learner = self.learner.clone()
        for x, rewards in self.stream:
            action, prob = learner.choose(x)
            learner.update(x, action, rewards[action], prob)


class Memory:
    """The peak should not depend on the number of passes."""

    params = [1, 100]
    param_names = ["passes"]

    def peakmem_passes(self, passes):
        played, learner = problem((32, 10), 20_000), fastcb.FastCB(10, 32, seed=0)
        for _ in range(passes):
            fastcb.simulate(learner, played.X, played.rewards)
