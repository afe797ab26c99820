"""Explore-First."""

from dataclasses import dataclass
from typing import Literal

from fastcb import _core
from fastcb._learners.over_policies import EstimatingLearner


@dataclass(frozen=True, eq=False, kw_only=True)
class ExploreFirst(EstimatingLearner):
    """Plays uniformly, calls the oracle once, and follows its policy from then on.

    On i.i.d. rounds its regret is of order T^(2/3) (K ln N)^(1/3). A round costs one evaluation
    of a policy. Only rounds with ``prob < 1`` count as exploration and reach the oracle.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    policies : PolicyClass, default Linear()
        The class to compete with.
    horizon : int, optional
        The number of rounds T, for which it explores ceil((T/2)^(2/3) (K ln N)^(1/3)) rounds.
        Without it, it restarts whenever the rounds double: it tops up its uniform rounds to
        the number for the new horizon, and calls the oracle again.
    explore_rounds : int, optional
        The number of uniform rounds, in place of the one tuned to the horizon.
    estimate : {"ips", "dr"}, optional
        Inverse propensity scores, as in the paper, or doubly robust rewards, which vary less.
        The default is "ips", or "dr" over `policies.Regression`, which has a model of its own.
    reward_model : Model, optional
        As for `ILTCB`.

    References
    ----------
    .. [1] Langford and Zhang (2007). The epoch-greedy algorithm for contextual multi-armed
       bandits.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.reference()
    >>> learner = fastcb.ExploreFirst(5, 1, policies=problem.policies, horizon=20_000, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> int((run.probs < 1).sum()), learner.oracle_calls
    (1512, 1)
    """

    horizon: int | None = None
    explore_rounds: int | None = None
    estimate: Literal["ips", "dr"] | None = None

    def _build(self, settings: _core.Settings) -> _core.Learner:
        if self.estimate is None:
            self._set("estimate", "dr" if self.policies.has_model else "ips")
        policies = self.policies._build(settings.shape)
        model = self._build_reward_model(self.estimate, settings.shape)
        return _core.ExploreFirst(settings, policies, self.horizon, self.explore_rounds, model)
