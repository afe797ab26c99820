"""What the benchmarks share."""

import fastcb


class _Timed:
    """Three calls, each after its own `setup`. asv's defaults would take hours over this suite."""

    number, repeat, rounds, warmup_time = 1, 3, 1, 0


class _Rounds(_Timed):
    """The measurements of a benchmark whose `setup` makes a `learner` and a `problem`."""

    def time_simulate(self, *_):
        fastcb.simulate(self.learner.clone(), self.problem.X, self.problem.rewards)

    def track_regret(self, *_):
        run = fastcb.simulate(self.learner.clone(), self.problem.X, self.problem.rewards)
        return run.regret(means=self.problem.means)[-1]
