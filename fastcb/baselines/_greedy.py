"""The baseline that never explores."""

from dataclasses import dataclass

from fastcb import _core
from fastcb._learners.over_model import ModelLearner


@dataclass(frozen=True, eq=False, kw_only=True)
class Greedy(ModelLearner):
    """Always plays the model's best action, and shares ties evenly.

    It often does well where the contexts vary enough to explore for it, but an action that starts
    badly may never be tried again. Its logs cannot evaluate another policy.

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

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.baselines.Greedy(3, 1)
    >>> learner.update([1], action=0, reward=0, prob=1 / 3)
    >>> learner.probabilities([1])
    array([0. , 0.5, 0.5])
    """

    def _build(self, settings: _core.Settings) -> _core.Learner:
        return _core.EpsilonGreedy(settings, self._build_model(settings.shape), 0.0, self.min_prob)
