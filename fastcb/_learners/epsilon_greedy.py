"""Epsilon-greedy."""

from dataclasses import dataclass

from fastcb import _core
from fastcb._learners.over_model import ModelLearner


@dataclass(frozen=True, eq=False, kw_only=True)
class EpsilonGreedy(ModelLearner):
    """Plays the model's best action, and in a fixed share of the rounds a uniform one.

    Its regret grows in proportion to the rounds, but its probabilities never fall below
    ``epsilon / K``, so its logs serve evaluation well. A round costs one prediction for each
    action and one step of the model.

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
    epsilon : float, default 0.05
        The probability that is spread over all the actions on offer. The best share the rest.

    References
    ----------
    .. [1] Sutton and Barto (2018). Reinforcement learning: an introduction, chapter 2.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.EpsilonGreedy(4, 1, epsilon=0.2)
    >>> learner.update([1], action=2, reward=1, prob=0.25)
    >>> learner.probabilities([1])
    array([0.05, 0.05, 0.85, 0.05])
    """

    epsilon: float = 0.05

    def _build(self, settings: _core.Settings) -> _core.Learner:
        model = self._build_model(settings.shape)
        return _core.EpsilonGreedy(settings, model, self.epsilon, self.min_prob)
