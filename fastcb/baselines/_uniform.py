"""The baseline that never learns."""

from dataclasses import dataclass

from fastcb import _core
from fastcb._learners.learner import Learner


@dataclass(frozen=True, eq=False, kw_only=True)
class Uniform(Learner):
    """Plays every action on offer with the same probability, and learns nothing.

    Its regret is linear, and its logs can evaluate any policy. `predict` names the first action
    on offer.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.

    Examples
    --------
    >>> import fastcb
    >>> fastcb.baselines.Uniform(4, 1).probabilities([0.0], available=[1, 3]).tolist()
    [0.0, 0.5, 0.0, 0.5]
    """

    uses_prob = False
    needs = "nothing"
    accepts_available = True

    def _build(self, settings: _core.Settings) -> _core.Learner:
        return _core.Uniform(settings)
