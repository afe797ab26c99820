"""Online Cover's rounds, by shape and by the size of the cover."""

import fastcb
from benchmarks.workloads.drawn import problem

from ._base import _Rounds


class OnlineCover(_Rounds):
    params = ([(8, 4), (32, 10), (128, 32)], [4, 16])
    param_names = ["(features, actions)", "cover_size"]

    def setup(self, shape, cover_size):
        self.problem = problem(shape, 20_000)
        self.learner = fastcb.OnlineCover(shape[1], shape[0], cover_size=cover_size, seed=0)
