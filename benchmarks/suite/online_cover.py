"""Online Cover's rounds, by shape and by the size of the cover."""

import fastcb


class OnlineCover:
    params = ([(8, 4), (32, 10), (128, 32)], [4, 16])
    param_names = ["(features, actions)", "cover_size"]

    def setup(self, shape, cover_size):
        self.problem = fastcb.problems.linear(n_features=shape[0], n_actions=shape[1])
        self.learner = fastcb.OnlineCover(shape[1], shape[0], cover_size=cover_size, seed=0)

    def time_simulate(self, shape, cover_size):
        fastcb.simulate(self.learner.clone(), self.problem.X, self.problem.rewards)

    def track_regret(self, shape, cover_size):
        run = fastcb.simulate(self.learner.clone(), self.problem.X, self.problem.rewards)
        return run.regret(means=self.problem.means)[-1]
