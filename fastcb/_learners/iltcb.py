"""ILTCB, short for ILOVETOCONBANDITS."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fastcb import _core
from fastcb._learners.over_policies import EstimatingLearner

_EPOCH_GROWTH = {"doubling": 2.0, "squares": None, "every_round": 1.0}


class Solution(NamedTuple):
    """What ILTCB plays from. A finite class's policies are their indices.

    Attributes
    ----------
    support : list of (policy, float)
        The policies to which Q gives weight, and their weights, which sum to at most 1.
    leader : policy or None
        The best policy so far, who takes the rest of the weight; None before the first solve.
    mu : float
        The floor under each action's probability.
    solved_at : int
        The round after which Q was solved for.
    steps : int
        The steps of coordinate descent that it took.
    """

    support: list[tuple[Any, float]]
    leader: Any
    mu: float
    solved_at: int
    steps: int


@dataclass(frozen=True, eq=False, kw_only=True)
class ILTCB(EstimatingLearner):
    """Optimal regret on i.i.d. rounds, with few calls to the class's oracle.

    At the end of each epoch it finds, by coordinate descent, a sparse distribution Q over
    policies whose estimated regret is low and under which every policy's estimate has low
    variance. With the paper's constants and an exact oracle, its regret is of order
    sqrt(K T ln(T N)). A round evaluates Q's support; a solve passes over the history, all of
    which is kept, once for each step.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    policies : PolicyClass, default Linear()
        The class to compete with.
    constants : {"practical", "paper"}, default "practical"
        Sets whichever of the next four arguments are left out. The paper's explore so much that
        their bound says nothing at usual sizes; the practical ones have no proof.
    psi : float, optional
        How much estimated regret may be spent on lowering variance: 0.5, or the paper's 100.
    mu_scale : float or "paper", optional
        The floor under each action's probability is mu = min(1 / 2K, mu_scale / sqrt(K t)). The
        scale is 0.15 sqrt(K), or the paper's sqrt(ln(16 t^2 N / delta)).
    estimate : {"dr", "ips"}, optional
        Doubly robust rewards, or the paper's inverse propensity scores. Both are unbiased.
    refresh_leader : bool, optional
        Whether to ask the oracle for the best policy between solves too. The paper does not.
    reward_model : Model, optional
        The baseline of doubly robust rewards. By default `Logistic`, or average rewards for a
        `Table` or `Advice`, whose contexts are not features.
    epochs : {"doubling", "squares", "every_round"} or float, default "doubling"
        When to solve: after rounds 1, 2, 4, ...; after 3, 5, 9, 16, 25, ...; after each round;
        or whenever the rounds have grown by this factor, from 1 to 2.
    warm_start : bool, optional
        Whether a solve starts from the last Q. By default it does for "squares" and
        "every_round".
    delta : float, default 0.05
        The probability with which the paper's bound may fail.

    References
    ----------
    .. [1] Agarwal, Hsu, Kale, Langford, Li and Schapire (2014). Taming the monster: a fast and
       simple algorithm for contextual bandits.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.reference()
    >>> learner = fastcb.ILTCB(5, 1, policies=problem.policies, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> learner.solution.leader, learner.solution.solved_at
    (617, 16384)
    >>> len(learner.support) < 50 and learner.oracle_calls < 1000
    True
    """

    constants: Literal["practical", "paper"] = "practical"
    psi: float | None = None
    mu_scale: float | Literal["paper"] | None = None
    estimate: Literal["dr", "ips"] | None = None
    refresh_leader: bool | None = None
    epochs: float | Literal["doubling", "squares", "every_round"] = "doubling"
    warm_start: bool | None = None
    delta: float = 0.05

    def _build(self, settings: _core.Settings) -> _core.Learner:
        # Filled in, so that a saved learner keeps its constants when the defaults are tuned.
        paper = self.constants == "paper"
        defaults = {
            "psi": 100.0 if paper else 0.5,
            "mu_scale": "paper" if paper else 0.15 * self.n_actions**0.5,
            "estimate": "ips" if paper else "dr",
            "refresh_leader": not paper,
            "warm_start": self.epochs in ("squares", "every_round"),
        }
        for name, default in defaults.items():
            if getattr(self, name) is None:
                self._set(name, default)
        assert self.psi is not None
        return _core.ILTCB(
            settings,
            self.policies._build(settings.shape),
            self._build_reward_model(self.estimate, settings.shape),
            self.psi,
            None if self.mu_scale == "paper" else self.mu_scale,
            self.delta,
            _EPOCH_GROWTH[self.epochs] if isinstance(self.epochs, str) else self.epochs,
            bool(self.warm_start),
            bool(self.refresh_leader),
        )

    @property
    def solution(self) -> Solution:
        """Q, the leader and the floor, as they stand."""

        def shown(numbers: list[float]) -> Any:
            return self.policies._show_policy(np.array(numbers), self.n_actions)

        leader, policies, weights, *rest = self._native.solution()
        support = list(zip(map(shown, policies), weights, strict=True))
        return Solution(support, None if leader is None else shown(leader), *rest)

    @property
    def support(self) -> list[tuple[Any, float]]:
        """The policies to which Q gives weight, and their weights."""
        return self.solution.support
