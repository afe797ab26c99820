"""LinUCB and linear Thompson sampling."""

from dataclasses import dataclass, field

from fastcb import _core
from fastcb._learners.over_model import ModelLearner
from fastcb.models import Model, Ridge


@dataclass(frozen=True, eq=False, kw_only=True)
class LinUCB(ModelLearner):
    """Plays the action with the highest score plus `alpha` standard deviations.

    Ties are shared evenly. Otherwise it is deterministic and reports a probability of 1, so its
    logs can evaluate another policy only if `min_prob` is set. A round needs every action's
    variance, and costs O(K d^2).

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    n_action_features : int, optional
        The length of a row of ``action_features=``. With it, ``n_actions`` may be None.
    model : Model, default Ridge()
        One that has uncertainty. Over a logistic model, the bound is on the logit.
    min_prob : float, default 0
        A floor, of at most 1 / n_actions, under the probability of every action on offer.
    budget : float, optional
        The most that a round may cost on average. Every choice then needs ``costs=``.
    alpha : float, optional
        Larger explores more, and 0 is greedy. It does not depend on ``reward_range``. By default
        the width follows the noise that the rewards show, and a neglected action's margin grows,
        but only as ``sqrt(log t)``, so its next try may be far off. A given value does neither.

    References
    ----------
    .. [1] Li, Chu, Langford and Schapire (2010). A contextual-bandit approach to personalized
       news article recommendation.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.LinUCB(3, 2, seed=0)
    >>> learner.update([0.3, 1.0], 0, 0.0, 1 / 3)
    >>> learner.probabilities([0.3, 1.0])
    array([0. , 0.5, 0.5])
    """

    model: Model = field(default_factory=Ridge)
    alpha: float | None = None

    needs = "uncertainty"

    def _build(self, settings: _core.Settings) -> _core.Learner:
        return _core.LinUCB(settings, self._build_model(settings.shape), self.alpha, self.min_prob)


@dataclass(frozen=True, eq=False, kw_only=True)
class LinTS(ModelLearner):
    """Thompson sampling: plays each action with the probability that it is the best.

    Each action's score is taken as normal, with `alpha` times the model's standard deviation.
    The chances of being the largest are integrated to about 1e-5 and the action is drawn from
    them, so the reported probability is exact. A chance below 3e-7 can become 0: set
    `min_prob` for logs that must cover every action. A round costs O(K d^2).

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    n_action_features : int, optional
        The length of a row of ``action_features=``. With it, ``n_actions`` may be None.
    model : Model, default Ridge()
        One that has uncertainty. Over a logistic model, the normal score is the logit.
    min_prob : float, default 0
        A floor, of at most 1 / n_actions, under the probability of every action on offer.
    budget : float, optional
        The most that a round may cost on average. Every choice then needs ``costs=``.
    alpha : float, optional
        The paper's v. Larger explores more, and 0 is greedy. It does not depend on
        ``reward_range``. The default follows the noise and grows with neglect, as in `LinUCB`.

    References
    ----------
    .. [1] Agrawal and Goyal (2013). Thompson sampling for contextual bandits with linear payoffs.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.LinTS(2, 2, seed=0)
    >>> learner.update([0.3, 1.0], 0, 1.0, 0.5)
    >>> learner.update([0.3, 1.0], 1, 0.0, 0.5)
    >>> first, second = learner.probabilities([0.3, 1.0])
    >>> bool(first > second > 0)
    True
    """

    model: Model = field(default_factory=Ridge)
    alpha: float | None = None

    needs = "uncertainty"

    def _build(self, settings: _core.Settings) -> _core.Learner:
        return _core.LinTS(settings, self._build_model(settings.shape), self.alpha, self.min_prob)
