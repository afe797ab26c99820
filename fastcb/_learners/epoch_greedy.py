"""Epoch-Greedy."""

from dataclasses import dataclass

from fastcb import _core
from fastcb._learners.over_policies import OracleLearner
from fastcb.policies import FiniteClass


@dataclass(frozen=True, eq=False, kw_only=True)
class EpochGreedy(OracleLearner):
    """Alternates one uniform round with an ever longer stretch of the best policy so far.

    It is the form of `ExploreFirst` that needs no horizon, with the same regret of order
    T^(2/3) (K ln N)^(1/3) on i.i.d. rounds. A greedy round costs one evaluation of a policy.
    Only rounds with ``prob < 1`` count as exploration and reach the oracle. It is given inverse
    propensity scores, or doubly robust rewards over `policies.Regression`.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    policies : PolicyClass, default Linear()
        The class to compete with.
    c : float, default 1
        Epoch j has ceil(c sqrt(j / (K ln N))) greedy rounds.
    refit_growth : float, optional
        The oracle is called once the uniform rounds have grown by this share. The default is 0
        for a finite class, which calls it in every epoch as the paper does, and 0.1 for the
        others, whose calls cost more.

    References
    ----------
    .. [1] Langford and Zhang (2007). The epoch-greedy algorithm for contextual multi-armed
       bandits.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.reference()
    >>> learner = fastcb.EpochGreedy(5, 1, policies=problem.policies, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> learner.oracle_calls
    2705
    """

    c: float = 1.0
    refit_growth: float | None = None

    def _build(self, settings: _core.Settings) -> _core.Learner:
        growth = self.refit_growth
        if growth is None:
            growth = 0.0 if isinstance(self.policies, FiniteClass) else 0.1
        return _core.EpochGreedy(settings, self.policies._build(settings.shape), self.c, growth)
