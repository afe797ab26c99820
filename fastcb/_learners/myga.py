"""MYGA."""

from dataclasses import dataclass
from typing import Literal

from fastcb import _core
from fastcb._learners.over_policies import PolicyLearner
from fastcb.policies import FiniteClass


@dataclass(frozen=True, eq=False, kw_only=True)
class MYGA(PolicyLearner):
    """Exponential weights whose regret follows the best policy's loss instead of the rounds.

    If that loss is at most L*, the regret is of order sqrt(K L* ln(N + T)) + K ln(N + T) against
    any adversary. A round costs O(N), and memory does not grow with the rounds. Unlikely actions
    get probability exactly 0, so its logs cannot evaluate other policies.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    policies : Table, LinearSet or Advice
        The N policies.
    horizon : int, optional
        The number of rounds T. Without it the next power of two stands in.
    best_loss : float, optional
        L*, a bound on the best policy's total loss, where the top of ``reward_range`` is a loss of
        0 and its bottom a loss of 1. Without it, a guess doubles whenever the learner has lost as
        much again.
    grid : {"geometric", "full"}, default "geometric"
        The thresholds of the auxiliary experts. "full" is the paper's, with one at each multiple
        of 1 / (2 T); it needs `horizon` and adds O(T) to a round. "geometric" doubles from one to
        the next; it has no proof, and does as well.

    References
    ----------
    .. [1] Allen-Zhu, Bubeck and Li (2018). Make the minority great again: first-order regret
       bound for contextual bandits.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.reference(top=0.99)
    >>> learner = fastcb.MYGA(5, 1, policies=problem.policies, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> bool(run.regret(means=problem.means)[-1] < 200)
    True
    """

    policies: FiniteClass
    horizon: int | None = None
    best_loss: float | None = None
    grid: Literal["geometric", "full"] = "geometric"

    needs = "finite class"

    def _build(self, settings: _core.Settings) -> _core.Learner:
        policies = self.policies._build(settings.shape)
        return _core.MYGA(settings, policies, self.horizon, self.best_loss, self.grid == "full")
