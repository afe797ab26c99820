"""SquareCB and FastCB."""

from dataclasses import dataclass
from typing import Literal

from fastcb import _core
from fastcb._learners.over_model import ModelLearner


@dataclass(frozen=True, eq=False, kw_only=True)
class SquareCB(ModelLearner):
    """Plays each action with a probability that falls with its predicted gap to the best.

    With predicted rewards y in [0, 1] and K actions on offer, an action b that is not the best
    gets ``w / (K w + gamma_t (max(y) - y[b]))``, and the best actions share the rest. Here w is 1,
    unless the rewards fill a small part of ``reward_range``: then it is 8 of their deviations.

    If the model can represent the mean rewards, the regret is of order sqrt(K T Reg), where Reg is
    the model's own regret. A round costs one prediction for each action and one step of the model.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    n_action_features : int, optional
        The length of a row of ``action_features=``. With it, ``n_actions`` may be None.
    model : Model, default Logistic()
        Predicts the rewards.
    min_prob : float, default 0
        A floor, of at most 1 / n_actions, under the probability of every action on offer.
    budget : float, optional
        The most that a round may cost on average. Every choice then needs ``costs=``.
    gamma, gamma_exponent : float, default 80 and 0.5
        After t - 1 updates, ``gamma_t = gamma * t ** gamma_exponent``. Larger is greedier.
        If the model has a half-life h, t stops at h / ln 2. With action features, gamma is
        multiplied by ``max(1, K / (n_action_features + 1))``.
        It means the same in a loose ``reward_range``, since w shrinks with the gaps.
    optimism : float, default 1
        Each prediction is first raised by about this many of its standard deviations, and by more
        for an action that has been neglected, so exploration goes where evidence is thin.
        0 gives the paper's rule.

    References
    ----------
    .. [1] Foster and Rakhlin (2020). Beyond UCB: optimal and efficient contextual bandits with
       regression oracles.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.SquareCB(4, 3, seed=0)
    >>> learner.probabilities([1, 0, 0])
    array([0.25, 0.25, 0.25, 0.25])
    >>> learner.update([1, 0, 0], action=2, reward=1, prob=0.25)
    >>> learner.predict([1, 0, 0])
    2
    """

    gamma: float = 80.0
    gamma_exponent: float = 0.5
    optimism: float = 1.0

    def _build(self, settings: _core.Settings) -> _core.Learner:
        return _build(self, settings, _core.GapScale.one)


@dataclass(frozen=True, eq=False, kw_only=True)
class FastCB(ModelLearner):
    """Weighs actions by their gaps as SquareCB does, but explores less where it loses little.

    With predicted rewards y in [0, 1] and K actions on offer, an action b that is not the best
    gets ``c / (K c + gamma_t (max(y) - y[b]))``, and the best actions share the rest. If the model
    can represent the mean rewards, the regret is of order sqrt(K L* Reg) + K Reg, where L* is the
    best policy's total loss and Reg the model's own regret in log loss. A round costs one
    prediction for each action and one step of the model.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    n_action_features : int, optional
        The length of a row of ``action_features=``. With it, ``n_actions`` may be None.
    model : Model, default Logistic()
        Predicts the rewards.
    min_prob : float, default 0
        A floor, of at most 1 / n_actions, under the probability of every action on offer.
    budget : float, optional
        The most that a round may cost on average. Every choice then needs ``costs=``.
    form : {"auto", "loss", "reward"}, default "auto"
        "loss" takes ``c = 1 - max(y)``, and suits a best action that nearly always succeeds.
        "reward" takes ``c = max(y)``, and suits rare rewards such as clicks: its bound has the
        best policy's total reward in place of L*. "auto" takes the lesser of the two. In round t,
        c is at least ``1 / sqrt(t)``, and at most w, the width of the rewards, as in `SquareCB`.
    gamma, gamma_exponent : float, default 80 and 0.5
        After t - 1 updates, ``gamma_t = gamma * t ** gamma_exponent``. Larger is greedier.
        If the model has a half-life h, t stops at h / ln 2. With action features, gamma is
        multiplied by ``max(1, K / (n_action_features + 1))``.
        It means the same in a loose ``reward_range``, since w shrinks with the gaps.
    optimism : float, default 1
        Each prediction is first raised by about this many of its standard deviations, and by more
        for an action that has been neglected, so exploration goes where evidence is thin.
        0 gives the paper's rule.

    References
    ----------
    .. [1] Foster and Krishnamurthy (2021). Efficient first-order contextual bandits: prediction,
       allocation, and triangular discrimination.

    Examples
    --------
    >>> import numpy as np
    >>> import fastcb
    >>> X = np.random.default_rng(0).normal(size=(5000, 4))
    >>> rewards = fastcb.problems.from_labels(X.argmax(axis=1))
    >>> run = fastcb.simulate(fastcb.FastCB(4, 4, seed=0), X, rewards)
    >>> bool(run.rewards.mean() > 0.9)
    True
    """

    form: Literal["auto", "loss", "reward"] = "auto"
    gamma: float = 80.0
    gamma_exponent: float = 0.5
    optimism: float = 1.0

    def _build(self, settings: _core.Settings) -> _core.Learner:
        return _build(self, settings, getattr(_core.GapScale, self.form))


def _build(
    rule: SquareCB | FastCB, settings: _core.Settings, scale: _core.GapScale
) -> _core.Learner:
    model = rule._build_model(settings.shape)
    return _core.InverseGapWeighting(
        settings, model, scale, rule.gamma, rule.gamma_exponent, rule.min_prob, rule.optimism
    )
