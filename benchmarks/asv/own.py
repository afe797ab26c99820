"""The rounds of a user's rule, in Python and in numba, and of a user's estimator."""

import numba
import numpy as np
from sklearn.linear_model import Ridge, SGDRegressor

import fastcb

from ._base import _Rounds


def softmax(scores, t):
    weights = np.exp(np.sqrt(t) * (scores - scores.max()))
    return weights / weights.sum()


class OwnRule(_Rounds):
    params = ["python", "numba"]
    param_names = ["language"]

    def setup(self, language):
        self.problem = fastcb.problems.linear(rounds=20_000, n_actions=10, n_features=32)
        rule = numba.njit(softmax) if language == "numba" else softmax
        self.learner = fastcb.Rule(rule, 10, 32, seed=0)


class OwnModel(_Rounds):
    params = ["fit", "partial_fit"]
    param_names = ["method"]

    def setup(self, method):
        self.problem = fastcb.problems.linear(rounds=5000, n_actions=10, n_features=32)
        model = fastcb.models.Sklearn(Ridge() if method == "fit" else SGDRegressor())
        self.learner = fastcb.FastCB(10, 32, model=model, seed=0)
