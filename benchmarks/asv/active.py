"""The active learners' rounds, in `simulate` and from Python, and what their labels buy."""

import numpy as np

import fastcb
from fastcb import active

from ._base import _Timed


class Active(_Timed):
    params = (["ActiveCover", "IWAL", "Uncertainty"], ["diagonal", "full"], [8, 128])
    param_names = ["learner", "covariance", "features"]

    def setup(self, learner, covariance, features):
        problem = fastcb.problems.linear(rounds=20_000, n_features=features, n_actions=2)
        X, y = problem.X, problem.rewards.argmax(axis=1)
        self.stream, self.test = (X[:15_000], y[:15_000]), (X[15_000:], y[15_000:])
        self.steps = list(zip(X[:5000], y[:5000].tolist(), strict=True))
        model = fastcb.models.Logistic(covariance=covariance)
        self.learner = getattr(active, learner)(features, model=model, seed=0)

    def time_simulate(self, *_):
        active.simulate(self.learner.clone(), *self.stream)

    def time_python_loop(self, *_):
        learner = self.learner.clone()
        for x, label in self.steps:
            ask, prob = learner.query(x)
            if ask:
                learner.update(x, label, prob)

    def track_share_of_labels(self, *_):
        return active.simulate(self.learner.clone(), *self.stream).queried.mean()

    def track_test_error(self, *_):
        learner, (X, y) = self.learner.clone(), self.test
        active.simulate(learner, *self.stream)
        return np.mean(learner.predict(X) != y)
