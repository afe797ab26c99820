"""Online Cover."""

from dataclasses import dataclass

from fastcb import _core
from fastcb._learners.over_model import ModelLearner


@dataclass(frozen=True, eq=False, kw_only=True)
class OnlineCover(ModelLearner):
    """The online form of ILTCB: a few policies vote, each drawn to what the earlier ones neglect.

    Every policy learns the doubly robust estimate of all K rewards, plus a bonus of
    ``psi * mu * sum(m) / m[b]`` for action b, where m is the earlier policies' share of the vote,
    raised to at least mu. A policy's value for an action is the model's prediction plus a linear
    correction, which takes normalised gradient steps at the rate ``0.1 / sqrt(t)``, times
    ``t / (t + 300 K)`` so that the first errors are left to the model. If that has a half-life, the
    root counts only the rounds that it remembers. Importance weights are capped at 4, which pulls
    the estimate for a rarely played action toward the model's.

    It keeps no history and has no regret bound. A round costs one of the model's, and
    ``cover_size * K * d`` more, so it takes at most 65,536 features.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    n_action_features : int, optional
        Not supported: the cover's policies have weights for each action.
    model : Model, default Logistic()
        Predicts the rewards. `predict` and `scores` use it alone.
    min_prob : float, default 0
        A floor, of at most 1 / n_actions, under the probability of every action on offer.
    budget : float, optional
        The most that a round may cost on average. Every choice then needs ``costs=``.
    cover_size : int, default 4
        The number of policies.
    psi : float, default 0.01
        The size of the bonus, as a share of the rewards' width. Larger explores more.
    novelty : float, default 1
        How optimistic the last policy is where the model has little evidence, as `FastCB`'s
        ``optimism``. The papers have no such term, and so may never try a new action.
    mu_scale : float, default 0.05
        In round t, ``mu = mu_scale * min(1 / K, 1 / sqrt(K t))``.
    uniform : bool, default True
        Play every action with probability at least mu, as the paper does [1]_. Without it, only
        actions with a vote are played [2]_: the others can starve, and the logs cannot
        evaluate a policy that plays them.

    References
    ----------
    .. [1] Agarwal, Hsu, Kale, Langford, Li and Schapire (2014). Taming the monster: a fast and
       simple algorithm for contextual bandits.
    .. [2] Bietti, Agarwal and Langford (2018). A contextual bandit bake-off.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.linear(n_actions=4, n_features=8)
    >>> run = fastcb.simulate(fastcb.OnlineCover(4, 8, seed=0), problem.X, problem.rewards)
    >>> bool(run.regret(means=problem.means)[-1] < 0.05 * len(run))
    True
    """

    cover_size: int = 4
    psi: float = 0.01
    novelty: float = 1.0
    mu_scale: float = 0.05
    uniform: bool = True

    uses_prob = True

    @property
    def _merges(self) -> bool:
        return False  # its cover is no sum of evidence

    def _build(self, settings: _core.Settings) -> _core.Learner:
        model = self._build_model(settings.shape)
        options = (
            self.cover_size,
            self.psi,
            self.novelty,
            self.mu_scale,
            self.uniform,
            self.min_prob,
        )
        return _core.OnlineCover(settings, model, *options)
