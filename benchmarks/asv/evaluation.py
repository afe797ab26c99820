"""Off-policy evaluation: time and memory should grow no faster than the log."""

import tracemalloc

import numpy as np

import fastcb
from benchmarks.workloads.drawn import uniform_log

from ._base import _Timed


class InversePropensity(_Timed):
    params = [[1000, 200_000, 2_000_000], ["betting", "sequence", "likelihood"]]
    param_names = ["rows", "interval"]

    def setup(self, rows, interval):
        X, *columns = uniform_log(rows, 2, 2)
        self.arguments = (np.eye(2)[(X[:, 0] > 0).astype(int)], None, *columns)

    def time_evaluate(self, rows, interval):
        fastcb.evaluate(*self.arguments, "ips", interval=interval)

    def track_memory_over_input(self, rows, interval):
        tracemalloc.start()
        self.time_evaluate(rows, interval)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / sum(array.nbytes for array in self.arguments if array is not None)

    track_memory_over_input.unit = "ratio"


class WithContexts(_Timed):
    def setup(self):
        earlier, self.log = fastcb.split_log(*uniform_log(202_000, 10, 32), fraction=1 / 101)
        self.learner = fastcb.FastCB(10, 32, seed=0)
        self.learner.update_batch(*earlier)

    def time_doubly_robust(self):
        fastcb.evaluate(self.learner, *self.log)

    def time_report(self):
        fastcb.report(self.learner, *self.log)

    def time_explain(self):
        self.learner.explain(self.log[0][:100])

    def time_replay(self):
        fastcb.replay(self.learner, *self.log)

    def time_learn_policy(self):
        fastcb.learn_policy(*self.log, n_actions=10)
