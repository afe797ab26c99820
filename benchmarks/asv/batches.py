"""Learning from a log, as a set and in order."""

import numpy as np

import fastcb
from benchmarks.workloads.drawn import SHAPES, uniform_log

from ._base import _Timed


class UpdateBatch(_Timed):
    params = (SHAPES, ["rows", "columns"], [False, True])
    param_names = ["(features, actions)", "layout", "ordered"]

    def setup(self, shape, layout, _):
        X, *self.feedback = uniform_log(50_000, shape[1], shape[0])
        self.X = X if layout == "rows" else np.asfortranarray(X)
        self.learner = fastcb.FastCB(shape[1], shape[0], seed=0)

    def time_update_batch(self, _, __, ordered):
        self.learner.clone().update_batch(self.X, *self.feedback, ordered=ordered)
