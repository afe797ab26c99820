"""The second-order and nonlinear models, and the learners that explore by their uncertainty."""

import dataclasses
import time

import fastcb
from benchmarks.workloads.drawn import ODD_SHAPES, SHAPES, problem

from ._base import _Rounds

MODELS = {
    "full": fastcb.models.Logistic(covariance="full"),
    "ridge": fastcb.models.Ridge(),
    "kernel": fastcb.models.Kernel(),
    "network": fastcb.models.Network(),
    "ensemble": fastcb.models.Ensemble(),
}


def short_problem(shape):
    """These models cost the square of the features, or replay many rounds for each."""
    return problem(shape, 300 if max(shape) >= 1000 else 2000)


class FastCBOverModels(_Rounds):
    params = (SHAPES + ODD_SHAPES, list(MODELS))
    param_names = ["(features, actions)", "model"]

    def setup(self, shape, model):
        self.problem = short_problem(shape)
        self.learner = fastcb.FastCB(shape[1], shape[0], model=MODELS[model], seed=0)


class UncertaintyRules(_Rounds):
    params = (SHAPES + ODD_SHAPES, ["LinUCB", "LinTS"])
    param_names = ["(features, actions)", "rule"]

    def setup(self, shape, rule):
        self.problem = short_problem(shape)
        self.learner = getattr(fastcb, rule)(shape[1], shape[0], seed=0)

    def time_python_loop(self, *_):
        learner = self.learner.clone()
        for x, rewards in zip(self.problem.X, self.problem.rewards, strict=True):
            action, prob = learner.choose(x)
            learner.update(x, action, rewards[action], prob)


class Forgetting(_Rounds):
    params = list(MODELS)
    param_names = ["model"]

    def setup(self, model):
        self.problem = fastcb.problems.linear(rounds=5000)
        model = dataclasses.replace(MODELS[model], half_life=500)
        self.learner = fastcb.FastCB(10, 32, model=model, seed=0)


class LongestUpdate:
    params = ["kernel", "network", "ensemble"]
    unit = "seconds"

    def track_with_768_features(self, model):
        played, longest = problem((768, 10), 5000), 0.0  # a full sample is refitted
        learner = fastcb.FastCB(10, 768, model=MODELS[model], seed=0)
        for x, rewards in zip(played.X, played.rewards, strict=True):
            action, prob = learner.choose(x)
            start = time.thread_time()
            learner.update(x, action, rewards[action], prob)
            longest = max(longest, time.thread_time() - start)
        return longest


class Memory:
    """The peak should not depend on the number of passes."""

    params = (list(MODELS), [2, 10])
    param_names = ["model", "passes"]

    def peakmem_passes(self, model, passes):
        played = problem((32, 10), 10_000)
        learner = fastcb.FastCB(10, 32, model=MODELS[model], seed=0)
        for _ in range(passes):
            fastcb.simulate(learner, played.X, played.rewards)
