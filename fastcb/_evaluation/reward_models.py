"""Predictions of every action's reward, on the unit scale, for some rows of the log."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from fastcb._evaluation.piece import Floats, Piece
from fastcb._input.actions import ActionNames
from fastcb._input.arrays import first_where, floats
from fastcb._input.containers import take
from fastcb._input.sparse import densified, is_sparse
from fastcb._learners.inverse_gap import FastCB
from fastcb._learners.learner import Learner
from fastcb.models import Logistic, Model


class RewardModel(Protocol):
    def learn(self, head: Piece, known: int) -> None:
        """Learn from no row beyond the first `known`, which never falls."""

    def predict(self, piece: Piece) -> Floats: ...


def reward_model(
    model: Any, head: Piece, like: Learner | None, names: ActionNames | None
) -> RewardModel:
    """The columns are of the kinds that the learner `like` takes them for."""
    if model is None or isinstance(model, Model):
        return OnlineModel(model or Logistic(), head, like)
    if hasattr(model, "fit") and not isinstance(model, type):
        return Regressors(model, head)
    if np.isscalar(model) or not (is_sparse(model) or hasattr(model, "__getitem__")):
        raise TypeError(
            f"model is {model!r}; pass {Model._description}, a scikit-learn regressor, or an "
            "(n, n_actions) matrix of predicted rewards"
        )
    return GivenPredictions(names.in_order("model", model) if names else model, head)


class NoModel:
    """Calibration turns its predictions into the mean reward."""

    def learn(self, head: Piece, known: int) -> None:
        pass

    def predict(self, piece: Piece) -> Floats:
        return np.zeros((len(piece), piece.n_actions))


class OnlineModel:
    """A fastcb model, inside a learner that never gets to choose."""

    def __init__(self, model: Model, first: Piece, like: Learner | None) -> None:
        kinds: dict[str, Any] = {}
        if like is not None and (first.X is not None or first.candidates is not None):
            kinds = {"categorical": like.categorical, "text": like.text}
        # Plain numbers are read faster by a learner that knows their width.
        width = None if any(kinds.values()) else _as_numbers(first).numeric_width()
        n_actions = first.n_actions if first.candidates is None else None
        self.learner = FastCB(n_actions, width, model=model, seed=0, **kinds)

    def learn(self, head: Piece, known: int) -> None:
        if known > self.learner.rounds:
            new = _as_numbers(head.take(slice(self.learner.rounds, known)))
            new.teach(self.learner, new.unit_rewards, None, ordered=True)

    def predict(self, piece: Piece) -> Floats:
        return _as_numbers(piece).ask(self.learner, "scores", available=None)


def _as_numbers(piece: Piece) -> Piece:
    if piece.X is None:  # one constant feature, from which a model learns each action's mean
        return replace(piece, X=np.zeros((len(piece), 1), np.float32))
    if isinstance(piece.X, np.ndarray) and piece.X.ndim > 2:  # the advice of experts
        return replace(piece, X=piece.X.reshape(len(piece), -1))
    return piece


class Regressors:
    """A copy of a scikit-learn regressor for each action, refitted whenever the rows double."""

    # Many regressors refuse a handful of rows. Until then, an action predicts the mean reward.
    FEWEST_ROWS = 16

    def __init__(self, regressor: Any, head: Piece) -> None:
        if head.candidates is not None:
            raise ValueError(
                f"model is {regressor!r:.80}, which is fitted for each action, but action_features "
                "was given; pass a fastcb model, or a prediction for each candidate"
            )
        self.regressor = regressor
        self.fitted: dict[int, Any] = {}
        self.fitted_on = 0
        self.mean = sum(head.reward_range) / 2

    def learn(self, head: Piece, known: int) -> None:
        from sklearn.base import clone

        if known == self.fitted_on or known < min(2 * self.fitted_on, len(head)):
            return
        rewards = head.own_rewards[:known]
        for action in range(head.n_actions):
            played = np.flatnonzero(head.actions[:known] == action)
            if len(played) >= self.FEWEST_ROWS:
                contexts = take(self._contexts(head), played)
                self.fitted[action] = clone(self.regressor).fit(contexts, rewards[played])
        self.fitted_on, self.mean = known, rewards.mean()

    def predict(self, piece: Piece) -> Floats:
        predictions = np.full((len(piece), piece.n_actions), self.mean)
        for action, regressor in self.fitted.items():
            predictions[:, action] = np.ravel(regressor.predict(self._contexts(piece)))
        if (faulty := np.isnan(predictions).any(axis=1)).any():
            raise ValueError(
                f"model predicts NaN in row {piece.index[faulty.argmax()]}; pass a regressor that "
                "gives a number for every context"
            )
        return piece.to_unit(predictions).clip(0, 1)

    @staticmethod
    def _contexts(piece: Piece) -> Any:
        # X keeps its container, so that a pipeline can encode text columns.
        return _as_numbers(piece).X if piece.X is None else piece.X


class GivenPredictions:
    """The caller's own predictions, made without this log."""

    name = "model"

    def __init__(self, predictions: Any, first: Piece) -> None:
        if first.candidates is not None:
            predictions = first.candidates.read_table("model", predictions)
        self.matrix = floats("model", densified("model", predictions))
        if self.matrix.shape[1:] != (first.n_actions,):
            raise ValueError(
                f"model has shape {self.matrix.shape}; pass (n, {first.n_actions}), a predicted "
                "reward for each row and action"
            )
        if (faulty := ~np.isfinite(self.matrix)).any():
            raise ValueError(f"{first_where('model', self.matrix, faulty)}; pass finite rewards")

    def learn(self, head: Piece, known: int) -> None:
        pass

    def predict(self, piece: Piece) -> Floats:
        return piece.to_unit(piece.rows_of(self.matrix)).clip(0, 1)
