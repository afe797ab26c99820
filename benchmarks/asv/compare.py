"""`compare` on one core and on two."""

import functools
import timeit

import fastcb
from benchmarks.workloads.drawn import problem as dense_problem
from benchmarks.workloads.tables import census

from ._base import _Timed


class Compare(_Timed):
    params = ["fixed", "drawn for each seed"]
    param_names = ["problem"]

    def setup(self, problem):
        draw = functools.partial(fastcb.problems.linear, rounds=50_000)
        learners = {
            cls.__name__: cls(10, 32) for cls in [fastcb.FastCB, fastcb.OnlineCover, fastcb.ILTCB]
        }
        data = draw() if problem == "fixed" else draw
        self.compare = functools.partial(fastcb.compare, learners, data, seeds=8, progress=False)

    def time_one_core(self, problem):
        self.compare(n_jobs=1)

    def track_speedup_on_two_cores(self, problem):
        one, two = (
            min(timeit.repeat(functools.partial(self.compare, n_jobs=n), number=1, repeat=2))
            for n in [1, 2]
        )
        return one / two


class ManySeeds(_Timed):
    params = ["numbers", "raw columns"]
    param_names = ["rows"]

    def setup(self, rows):
        frame, labels = census(20_000)
        raw = fastcb.problems.Problem(frame, fastcb.problems.from_labels(labels))
        self.problem = dense_problem((32, 10), 20_000) if rows == "numbers" else raw
        self.learners = {"FastCB": fastcb.FastCB(self.problem.rewards.shape[1])}

    def time_32_seeds(self, _):
        fastcb.compare(self.learners, self.problem, seeds=32, n_jobs=1, progress=False)
