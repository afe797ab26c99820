"""Predictions of every action's reward, on the unit scale, for a block of the log."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.log import (
    Log,
    as_matrix,
    count_rows,
    counting_from,
    read_contexts,
    require_rows,
)
from fastcb._input.arrays import first_where, reward_matrix
from fastcb._input.contexts import ContextLike
from fastcb._input.sparse import is_sparse
from fastcb._learners.inverse_gap import FastCB
from fastcb.models import Logistic, Model


class RewardModel(Protocol):
    def predict(self, rows: slice, known: int) -> NDArray[np.float64]:
        """Predict `rows`, having seen no reward beyond the first `known`, which never falls."""


def reward_model(model: Any, X: ContextLike, log: Log) -> RewardModel:
    if X is None:  # one constant feature, from which a model learns each action's mean
        X = np.zeros((len(log), 1), np.float32)
    if model is None or isinstance(model, Model):
        return OnlineModel(model or Logistic(), X, log)
    if hasattr(model, "fit") and not isinstance(model, type):
        return Regressors(model, X, log)
    if np.isscalar(model) or not (is_sparse(model) or hasattr(model, "__getitem__")):
        raise TypeError(
            f"model is {model!r}; pass {Model._description}, a scikit-learn regressor, or an "
            "(n, n_actions) matrix of predicted rewards"
        )
    return GivenPredictions(model, log)


class OnlineModel:
    """A fastcb model, inside a learner that never gets to choose."""

    def __init__(self, model: Model, X: ContextLike, log: Log) -> None:
        contexts, width = read_contexts(X)
        self.contexts = as_matrix(contexts, len(log))
        if log.candidates is None:
            self.learner = FastCB(log.n_actions, width, model=model, seed=0)
        else:
            shared = log.candidates.width
            self.learner = FastCB(None, width, n_action_features=shared, model=model, seed=0)
        self.log = log

    def predict(self, rows: slice, known: int) -> NDArray[np.float64]:
        new, candidates = slice(self.learner.rounds, known), self.log.candidates
        if count := new.stop - new.start:
            actions, rewards = self.log.actions[new], self.log.unit_rewards(new)
            chosen = candidates and candidates.chosen(new, actions)
            with counting_from(new.start):
                self.learner.update_batch(
                    self.contexts[new], actions, rewards, np.ones(count), action_features=chosen
                )
        with counting_from(rows.start):
            block = candidates and candidates.block(rows)
            return self.log.padded(
                self.learner.scores(self.contexts[rows], action_features=block), rows
            )


class Regressors:
    """A copy of a scikit-learn regressor for each action, refitted whenever the rows double."""

    # Many regressors refuse a handful of rows. Until then, an action predicts the mean reward.
    FEWEST_ROWS = 16

    def __init__(self, regressor: Any, X: ContextLike, log: Log) -> None:
        from sklearn.utils import indexable

        if log.candidates is not None:
            raise ValueError(
                f"model is {regressor!r:.80}, which is fitted for each action, but action_features "
                "was given; pass a fastcb model, or a prediction for each candidate"
            )
        require_rows("X", count_rows("X", X), len(log))
        self.regressor, self.log = regressor, log
        # X keeps its container, so that a pipeline can encode text columns.
        self.contexts = indexable(X)[0]
        self.fitted: dict[int, Any] = {}
        self.fitted_on = 0
        self.mean = sum(log.reward_range) / 2

    def predict(self, rows: slice, known: int) -> NDArray[np.float64]:
        from sklearn.utils import _safe_indexing  # documented, despite its name

        if known >= max(1, 2 * self.fitted_on):
            self._fit(known)
        contexts = _safe_indexing(self.contexts, rows)
        predictions = np.full((rows.stop - rows.start, self.log.n_actions), self.mean)
        for action, regressor in self.fitted.items():
            predictions[:, action] = np.ravel(regressor.predict(contexts))
        if (faulty := np.isnan(predictions).any(axis=1)).any():
            raise ValueError(
                f"model predicts NaN in row {rows.start + faulty.argmax()}; pass a regressor that "
                "gives a number for every context"
            )
        return self.log.to_unit(predictions).clip(0, 1)

    def _fit(self, known: int) -> None:
        from sklearn.base import clone
        from sklearn.utils import _safe_indexing

        rewards = self.log.rewards[:known].astype(float)
        for action in range(self.log.n_actions):
            played = np.flatnonzero(self.log.actions[:known] == action)
            if len(played) >= self.FEWEST_ROWS:
                contexts = _safe_indexing(self.contexts, played)
                self.fitted[action] = clone(self.regressor).fit(contexts, rewards[played])
        self.fitted_on, self.mean = known, rewards.mean()


class GivenPredictions:
    """The caller's own predictions, made without this log."""

    def __init__(self, predictions: Any, log: Log) -> None:
        if log.candidates is not None:
            predictions = log.candidates.read_table("model", predictions)
        self.matrix = reward_matrix("model", predictions, len(log), log.n_actions)
        if (faulty := ~np.isfinite(self.matrix)).any():
            raise ValueError(f"{first_where('model', self.matrix, faulty)}; pass finite rewards")
        self.log = log

    def predict(self, rows: slice, known: int) -> NDArray[np.float64]:
        return self.log.to_unit(self.matrix[rows]).clip(0, 1)
