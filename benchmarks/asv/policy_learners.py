"""Exp4, Explore-First and ILTCB: time through each Python interface, memory and pauses."""

import ctypes
import time
from pathlib import Path

import numpy as np

import fastcb
from benchmarks.workloads.drawn import problem

from ._base import _Timed

SHAPES = [(3, 2), (8, 4), (32, 10), (128, 32), (500, 5)]  # (features, actions)


def resident_bytes(field="VmRSS"):
    """Linux only. What malloc has kept of freed memory is handed back first."""
    ctypes.CDLL(None).malloc_trim(0)
    lines = Path("/proc/self/status").read_text().splitlines()
    return int(dict(line.split(":", 1) for line in lines)[field].split()[0]) * 1024


class OverLinearPolicies(_Timed):
    params = (["ExploreFirst", "ILTCB"], SHAPES)
    param_names = ["learner", "shape"]

    def setup(self, name, shape):
        self.problem = problem(shape, 20_000)
        self.learner = getattr(fastcb, name)(shape[1], shape[0], seed=0)

    def time_simulate(self, *_):
        fastcb.simulate(self.learner, self.problem.X, self.problem.rewards)

    def time_python_loop(self, *_):
        for x, rewards in zip(self.problem.X, self.problem.rewards, strict=True):
            action, prob = self.learner.choose(x)
            self.learner.update(x, action, rewards[action], prob)


class Exp4OnATable(_Timed):
    params = ([1000, 100_000], [5, 100])
    param_names = ["policies", "actions"]

    def setup(self, n_policies, n_actions):
        self.problem = fastcb.problems.reference(
            rounds=10**8 // n_policies, n_policies=n_policies, n_actions=n_actions
        )
        self.learner = fastcb.Exp4(n_actions, 1, policies=self.problem.policies, seed=0)

    def time_simulate(self, *_):
        fastcb.simulate(self.learner, self.problem.X, self.problem.rewards)


class ILTCBHistory:
    """Just before and at the solve that ends an epoch, on freshly drawn contexts."""

    params = (["Linear", "LinearSet", "Advice", "Stumps"], [(32, 10)], [2**14, 2**17])
    param_names = ["class", "shape", "rounds"]

    def setup(self, kind, shape, rounds):
        (n_features, n_actions), random = shape, np.random.default_rng(0)
        weights = random.normal(size=(100, n_actions, n_features))
        arguments = {"LinearSet": [weights], "Advice": [n_features]}.get(kind, [])
        policies = getattr(fastcb.policies, kind)(*arguments)

        def draw(size):
            if kind == "Advice":
                X = random.integers(n_actions, size=(size, n_features))
                return X, np.eye(n_actions)[X[:, 0]]
            X = random.normal(size=(size, n_features))
            scores = X @ weights[0].T + random.normal(size=(size, n_actions))
            return X, np.eye(n_actions)[scores.argmax(axis=1)]

        self.learner = fastcb.ILTCB(n_actions, n_features, policies=policies, seed=0)
        fastcb.simulate(self.learner.clone(), *draw(2**12))  # loads all the code
        self.before, self.last = resident_bytes(), draw(1)
        for left in range(rounds - 1, 0, -(2**12)):
            fastcb.simulate(self.learner, *draw(min(left, 2**12)))

    def track_bytes_per_round(self, kind, shape, rounds):
        return (resident_bytes() - self.before) / rounds

    def track_working_bytes_per_round(self, kind, shape, rounds):
        held = resident_bytes()
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        fastcb.simulate(self.learner, *self.last)
        return (resident_bytes("VmHWM") - held) / rounds

    def track_pause_of_a_solve(self, *_):
        start = time.perf_counter()
        fastcb.simulate(self.learner, *self.last)
        return time.perf_counter() - start

    track_bytes_per_round.unit = track_working_bytes_per_round.unit = "bytes"
    track_pause_of_a_solve.unit = "seconds"


class Exp4Memory:
    params = [10**5, 10**6]
    param_names = ["rounds"]

    def setup(self, _):
        self.problem = fastcb.problems.reference(rounds=10_000)

    def peakmem_play(self, rounds):
        learner = fastcb.Exp4(5, 1, policies=self.problem.policies, seed=0)
        for _ in range(rounds // 10_000):
            fastcb.simulate(learner, self.problem.X, self.problem.rewards)


def timeraw_import():
    return "import fastcb", "import numpy"
