"""Exp4 and its variants."""

from dataclasses import dataclass
from typing import Literal

from fastcb import _core
from fastcb._learners.over_policies import PolicyLearner
from fastcb.policies import FiniteClass


@dataclass(frozen=True, eq=False, kw_only=True)
class Exp4(PolicyLearner):
    """Exponential weights over every policy of a finite class.

    Its regret is of order sqrt(K T ln N) against any adversary. A round costs O(N), and memory
    does not grow with the rounds.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    policies : Table, LinearSet or Advice
        The N policies.
    form : {"loss", "reward", "p", "ix"}, default "loss"
        "loss" estimates losses and mixes in no uniform play [2]_; it has the least regret.
        "reward" is the original [1]_, whose floor under every probability suits logs.
        "p" (Exp4.P [3]_) and "ix" (Exp4-IX [4]_) have bounds that hold with high probability;
        that of "p" assumes a uniform expert among the policies.
    horizon : int, optional
        The number of rounds T. Without it the rates follow the rounds played so far, except
        that "p" restarts whenever they double.
    eta : float, optional
        A fixed learning rate, in place of the paper's.
    gamma : float, optional
        A fixed share of uniform play, in place of the paper's.
    delta : float, default 0.05
        The probability with which the bound of "p" may fail.

    References
    ----------
    .. [1] Auer, Cesa-Bianchi, Freund and Schapire (2002). The nonstochastic multiarmed bandit
       problem.
    .. [2] Bubeck and Cesa-Bianchi (2012). Regret analysis of stochastic and nonstochastic
       multi-armed bandit problems.
    .. [3] Beygelzimer, Langford, Li, Reyzin and Schapire (2011). Contextual bandit algorithms
       with supervised learning guarantees.
    .. [4] Neu (2015). Explore no more: improved high-probability regret bounds for
       non-stochastic bandits.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.reference()
    >>> learner = fastcb.Exp4(5, 1, policies=problem.policies, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> bool(run.regret(problem.policies, means=problem.means)[-1] < 500)
    True
    """

    policies: FiniteClass
    form: Literal["loss", "reward", "p", "ix"] = "loss"
    horizon: int | None = None
    eta: float | None = None
    gamma: float | None = None
    delta: float = 0.05

    needs = "finite class"

    def _build(self, settings: _core.Settings) -> _core.Learner:
        policies = self.policies._build(settings.shape)
        return _core.Exp4(
            settings, policies, self.form, self.horizon, self.eta, self.gamma, self.delta
        )
