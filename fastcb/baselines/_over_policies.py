"""The baselines that try policies one at a time, and so share nothing between them."""

from dataclasses import dataclass

from fastcb import _core
from fastcb._learners.over_policies import PolicyLearner
from fastcb.policies import FiniteClass


@dataclass(frozen=True, eq=False, kw_only=True)
class ABTest(PolicyLearner):
    """Gives every policy the same number of trials, then follows the one with the best total.

    On i.i.d. rounds its regret is of order N^(1/3) T^(2/3), where `Exp4` pays only ln N. A round
    of the test costs O(N). An update counts as the trial of one policy, drawn among those that
    await theirs and agree with the action; if there is none, it is dropped.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    policies : Table, LinearSet or Advice
        The N policies.
    horizon : int, optional
        The number of rounds T, for which each policy gets (T/N)^(2/3) (ln N)^(1/3) trials.
        Without it, the trials are topped up whenever the rounds double.
    trials : int, optional
        The number of trials of each policy, in place of the one tuned to the horizon.
    shuffle : bool, default True
        Whether each pass takes the policies in a random order; ``prob`` is then the share of
        those still waiting that play the action. Otherwise they take turns by index.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.reference()
    >>> learner = fastcb.baselines.ABTest(5, 1, policies=problem.policies, trials=10, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> bool((run.probs[10_000:] == 1).all())
    True
    """

    policies: FiniteClass
    horizon: int | None = None
    trials: int | None = None
    shuffle: bool = True

    needs = "finite class"

    def _build(self, settings: _core.Settings) -> _core.Learner:
        policies = self.policies._build(settings.shape)
        return _core.ABTest(settings, policies, self.horizon, self.trials, self.shuffle)


@dataclass(frozen=True, eq=False, kw_only=True)
class PolicyBandit(PolicyLearner):
    """Exp3 with each policy an arm.

    Its regret is at most sqrt(2 N T ln N) against any adversary: `Exp4`'s bound with N in place
    of K. A round costs O(N). An update charges one policy, drawn by weight among those that agree
    with the action.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    policies : Table, LinearSet or Advice
        The N policies.
    horizon : int, optional
        The number of rounds T, which sets the learning rate to sqrt(2 ln N / (N T)). Without it,
        the rate in round t is sqrt(ln N / (N t)).
    eta : float, optional
        A fixed learning rate, in place of those.

    References
    ----------
    .. [1] Auer, Cesa-Bianchi, Freund and Schapire (2002). The nonstochastic multiarmed bandit
       problem.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.reference()
    >>> learner = fastcb.baselines.PolicyBandit(5, 1, policies=problem.policies, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> bool(run.regret(means=problem.means)[-1] > 4000)
    True
    """

    policies: FiniteClass
    horizon: int | None = None
    eta: float | None = None

    needs = "finite class"

    def _build(self, settings: _core.Settings) -> _core.Learner:
        policies = self.policies._build(settings.shape)
        return _core.PolicyBandit(settings, policies, self.horizon, self.eta)
