"""The base of the learners over a model."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._arguments import whole
from fastcb._input.contexts import ContextLike
from fastcb._input.rounds import ActionFeatures
from fastcb._learners.learner import Learner
from fastcb.models import Logistic, Model


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelLearner(Learner):
    """A learner that explores around the rewards that a model predicts.

    Parameters
    ----------
    n_actions : int or None
        With action features, None lets each round bring any number of candidates.
    n_action_features : int, optional
        The length of the row that describes an action. Every call then takes
        ``action_features=``, and one model of the context, the row and their products serves all
        actions, so that it can score one that it has never seen.
    """

    n_actions: int | None = field(kw_only=False)  # type: ignore[assignment]
    n_action_features: int | None = None
    model: Model = field(default_factory=Logistic)
    min_prob: float = 0.0

    needs = "model"
    accepts_available = True

    def _shape(self) -> _core.Shape:
        if self.n_features == 0:
            raise ValueError("n_features is 0; without a context, pass one constant feature")
        if self.n_action_features is not None:
            return _core.Shape(self.n_actions, self.n_features, self.n_action_features)
        if self.n_actions is None:
            raise ValueError("n_actions is None; pass a number, or n_action_features= as well")
        return super()._shape()

    def _build_model(self, shape: _core.Shape) -> _core.Model:
        return (self.model._build_shared if shape.n_action_features else self.model._build)(shape)

    @property
    def _has_half_life(self) -> bool:
        return self.model.half_life is not None

    def scores(
        self,
        x: ContextLike,
        *,
        available: ArrayLike | None = None,
        action_features: ActionFeatures = None,
    ) -> NDArray[np.float64]:
        """Return each action's predicted reward, within ``reward_range``. Changes nothing.

        Parameters
        ----------
        x : array_like of shape (n_features,) or (n, n_features)
            One context, or many.
        available, action_features : array_like, optional
            As for `choose` or `choose_batch`.

        Returns
        -------
        ndarray of shape (n_actions,) or (n, n_actions)
            An action that is retired or not on offer gets minus infinity, so that it ranks last.
            For a ragged batch it is flat.
        """
        rounds = self._read_query(x, available, action_features).without(self.retired_actions)
        scores: NDArray[np.float64] = self._native.scores(rounds.view())
        if rounds.mask is not None:
            np.copyto(scores, -np.inf, where=~rounds.mask)
        return scores[0] if rounds.rows.single else scores

    def add_action(self) -> int:
        """Add an untrained action, keep what was learned of the others, and return its index.

        Whatever the rule, new actions share a fifth of the probability until each has had its
        trial: ``min(sqrt(rounds), 30 * (n_features + 1))`` updates.

        Examples
        --------
        >>> import fastcb
        >>> learner = fastcb.FastCB(2, 1)
        >>> learner.add_action()
        2
        >>> learner.retire_action(0)
        >>> learner.probabilities([1.0])
        array([0. , 0.5, 0.5])
        """
        return int(self._native.add_action())

    def retire_action(self, action: int) -> None:
        """Never offer `action` again. No index changes, and a late reward for it is accepted."""
        self._native.retire_action(whole("action", action))

    @property
    def retired_actions(self) -> tuple[int, ...]:
        """The actions that have been retired, in rising order."""
        return tuple(self._native.retired_actions())
