"""The measurements of a benchmark whose `setup` makes a `learner` and a `problem`."""

import fastcb


class _Rounds:
    def time_simulate(self, *_):
        fastcb.simulate(self.learner.clone(), self.problem.X, self.problem.rewards)

    def track_regret(self, *_):
        run = fastcb.simulate(self.learner.clone(), self.problem.X, self.problem.rewards)
        return run.regret(means=self.problem.means)[-1]
