"""Exp4, Explore-First and ILTCB: time through each Python interface, memory and pauses."""

import time
from pathlib import Path

import fastcb

SHAPES = [(3, 2), (8, 4), (32, 10), (128, 32), (500, 5)]  # (features, actions)


def resident_bytes():
    fields = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["VmRSS"].split()[0]) * 1024


class OverLinearPolicies:
    params = (["ExploreFirst", "ILTCB"], SHAPES)
    param_names = ["learner", "shape"]
    number, repeat, warmup_time, rounds = 1, 3, 0, 1

    def setup(self, name, shape):
        self.problem = fastcb.problems.linear(
            rounds=100_000, n_features=shape[0], n_actions=shape[1]
        )
        self.learner = getattr(fastcb, name)(shape[1], shape[0], seed=0)

    def time_simulate(self, *_):
        fastcb.simulate(self.learner, self.problem.X, self.problem.rewards)

    def time_python_loop(self, *_):
        for x, rewards in zip(self.problem.X, self.problem.rewards, strict=True):
            action, prob = self.learner.choose(x)
            self.learner.update(x, action, rewards[action], prob)


class Exp4OnATable:
    params = ([1000, 100_000], [5, 100])
    param_names = ["policies", "actions"]
    number, repeat, warmup_time, rounds = 1, 3, 0, 1

    def setup(self, n_policies, n_actions):
        self.problem = fastcb.problems.reference(
            rounds=10**8 // n_policies, n_policies=n_policies, n_actions=n_actions
        )
        self.learner = fastcb.Exp4(n_actions, 1, policies=self.problem.policies, seed=0)

    def time_simulate(self, *_):
        fastcb.simulate(self.learner, self.problem.X, self.problem.rewards)


class ILTCBHistory:
    """Just before and at the solve that ends an epoch."""

    params = ([(8, 4), (32, 10), (128, 32)], [2**17, 2**20])
    param_names = ["shape", "rounds"]
    timeout = 300

    def setup(self, shape, rounds):
        self.problem = fastcb.problems.linear(rounds=2**14, n_features=shape[0], n_actions=shape[1])
        self.learner = fastcb.ILTCB(shape[1], shape[0], seed=0)
        self.before = resident_bytes()
        for left in range(rounds - 1, 0, -(2**14)):
            fastcb.simulate(self.learner, self.problem.X[:left], self.problem.rewards[:left])

    def track_bytes_per_round(self, _, rounds):
        return (resident_bytes() - self.before) / rounds

    def track_pause_of_a_solve(self, *_):
        start = time.perf_counter()
        fastcb.simulate(self.learner, self.problem.X[-1:], self.problem.rewards[-1:])
        return time.perf_counter() - start

    track_bytes_per_round.unit = "bytes"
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
