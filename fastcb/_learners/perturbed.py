"""Ctx-FTPL and BISTRO, which follow the leader under noise on contexts known beforehand."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from fastcb import _core
from fastcb._learners.over_policies import OracleLearner


@dataclass(frozen=True, eq=False, kw_only=True)
class PerturbedLeader(OracleLearner):
    """A learner that takes ``contexts``, and keeps them as a read-only matrix."""

    contexts: Any = field(repr=False)

    accepts_available = False

    def _start(self, *_: Any, **__: Any) -> None:
        if self.n_features is None:
            raise TypeError(
                "n_features is missing; pass the width of contexts, a matrix of numbers"
            )
        if self.policies.has_model:
            raise TypeError(
                f"policies is {self.policies}, whose policies move as its model learns, but "
                f"{type(self).__name__} needs fixed ones; pass Linear(), or use ILTCB"
            )
        super()._start()

    def _untrained_with(self, changes: dict[str, Any]) -> Self:
        twin = super()._untrained_with(changes)
        # The matrix has lost its column names, which must go on meaning the same columns.
        if "contexts" not in changes:
            twin._adopt_names(self.feature_names)
        return twin

    def _read_known_contexts(self) -> _core.Contexts:
        rows = self._read_rows("contexts", self.contexts, many=True)
        contexts = np.array(rows.dense(), order="C")
        contexts.flags.writeable = False
        self._set("contexts", contexts)
        self._adopt_names(rows.names)
        return _core.Contexts(contexts)


@dataclass(frozen=True, eq=False, kw_only=True)
class CtxFTPL(PerturbedLeader):
    """Follows the leader under Laplace noise, which reaches the policies through the oracle.

    With m distinct contexts known beforehand, its regret is of order m^(1/4) sqrt(K T ln N)
    against an adversary. A round makes at most 1 + K oracle calls on average, each with noise on
    those m contexts.

    Its probabilities have no closed form. `choose` samples again until its action comes up, and
    returns as ``prob`` the reciprocal of that wait: ``1 / prob`` is a nearly unbiased importance
    weight, but ``prob`` is not the probability. `probabilities` is a Monte Carlo estimate.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    policies : PolicyClass, default Linear()
        The class to compete with.
    contexts : array_like of shape (n, n_features)
        Where the noise lies. Other contexts may be played too, but only the separator form's
        guarantee covers them.
    form : {"transductive", "separator", "per_round"}, default "transductive"
        "transductive": `contexts` holds every context that will occur; repeats are dropped.
        "separator": any two policies differ somewhere on `contexts`; the regret is of order
        T^(2/3) m^(3/4) K sqrt(ln N).
        "per_round": `contexts` is the whole run, and each row has its own noise, repeated or
        not; the regret is of order T^(3/4) sqrt(K ln N).
    horizon : int, optional
        The number of rounds T. Without it the rates follow the rounds played so far.
    epsilon : float, optional
        The noise has scale ``1 / epsilon``, in place of the tuned one.
    max_resamples : int, optional
        The cap on the wait, in place of the tuned one.
    n_samples : int, default 256
        The number of policies sampled for `probabilities`. Each costs a call of the oracle that
        `oracle_calls` does not count; one set serves all the contexts of a call.

    References
    ----------
    .. [1] Syrgkanis, Krishnamurthy and Schapire (2016). Efficient algorithms for adversarial
       contextual learning.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.reference()
    >>> learner = fastcb.CtxFTPL(5, 1, policies=problem.policies, contexts=problem.X, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> bool(run.regret(means=problem.means)[-1] < 900)
    True
    """

    form: Literal["transductive", "separator", "per_round"] = "transductive"
    horizon: int | None = None
    epsilon: float | None = None
    max_resamples: int | None = None
    n_samples: int = 256

    exact_probabilities = False

    def _build(self, settings: _core.Settings) -> _core.Learner:
        return _core.CtxFTPL(
            settings,
            self.policies._build(settings.shape),
            self._read_known_contexts(),
            self.form,
            self.horizon,
            self.epsilon,
            self.max_resamples,
            self.n_samples,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class BISTRO(PerturbedLeader):
    """Plays the leader over the past and an imagined future, mixed with uniform play.

    With i.i.d. contexts from a known distribution and rewards from an adversary, its regret is
    of order T^(2/3) (K ln N)^(1/3). A round makes one oracle call, with noise on the distinct
    rows of `contexts`. The probabilities are exact given that noise, which each update renews.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    policies : PolicyClass, default Linear()
        The class to compete with.
    contexts : array_like of shape (n, n_features)
        The distribution of the contexts: future ones are drawn uniformly from these rows, so
        repeats count.
    form : {"improved", "plus"}, default "improved"
        "plus" is BISTRO+ [1]_, with regret of order (K T)^(2/3) (ln N)^(1/3). "improved" [2]_
        gives an imagined round a loss on one action only, and saves a factor K^(1/3).
    horizon : int, optional
        The number of rounds T. Without it the next power of two stands in, and what was learned
        is kept when that doubles.
    gamma : float, optional
        The share of uniform play, K / L in the papers, in place of the tuned one.
    exact_noise : bool, default False
        Whether always to draw the future round by round, at a cost that grows as T^(2/3). By
        default, once the average context and action would get four random signs, their sums are
        drawn from the normal law with the same covariance, at a cost that does not depend on T.

    References
    ----------
    .. [1] Syrgkanis, Luo, Krishnamurthy and Schapire (2016). Improved regret bounds for
       oracle-based adversarial contextual bandits.
    .. [2] Banihashem, Hajiaghayi, Shin and Springer (2023). An improved relaxation for
       oracle-efficient adversarial contextual bandits.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.reference()
    >>> learner = fastcb.BISTRO(5, 1, policies=problem.policies, contexts=problem.X, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> learner.oracle_calls
    20000
    """

    form: Literal["improved", "plus"] = "improved"
    horizon: int | None = None
    gamma: float | None = None
    exact_noise: bool = False

    def _build(self, settings: _core.Settings) -> _core.Learner:
        return _core.BISTRO(
            settings,
            self.policies._build(settings.shape),
            self._read_known_contexts(),
            self.form,
            self.horizon,
            self.gamma,
            self.exact_noise,
        )
