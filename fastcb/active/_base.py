"""The base of the active learners: construction and batches."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._input.arrays import contiguous, indices, one_per_row
from fastcb._input.contexts import ContextLike
from fastcb._input.rounds import Rounds
from fastcb._learners.trainable import Trainable, batch_options, stream_seed
from fastcb._steps import Queries
from fastcb.models import Logistic, Model

# Up to here a full covariance costs microseconds a query, which is nothing beside a label.
WIDEST_FULL_COVARIANCE = 512


def read_labels(name: str, values: ArrayLike, count: int) -> NDArray[np.bool_]:
    return np.ascontiguousarray(indices(name, one_per_row(name, values, count), 2, "label") == 1)


@dataclass(frozen=True, eq=False)
class ActiveLearner(Queries, Trainable):
    """A binary classifier that learns from a stream, and chooses which labels to ask for.

    It asks for every label until it has two of each class. Its arguments are its read-only
    attributes.

    Parameters
    ----------
    n_features : int
        d, the length of an example.
    model : Model, optional
        The classifier. By default ``Logistic(covariance="full")`` up to 512 features, and the
        diagonal ``Logistic()`` beyond. Its ``half_life`` counts labels.
    seed : int, optional
        Fixes the queries for the same input, on one version and instruction set.
    """

    n_features: int
    _: KW_ONLY
    model: Model | None = None
    seed: int | None = None

    _family = "active"
    _numba_module = "fastcb._interop.numba_active"
    _description = "a learner from fastcb.active, such as ActiveCover(n_features)"

    def __post_init__(self) -> None:
        super().__post_init__()
        narrow = self.n_features <= WIDEST_FULL_COVARIANCE
        model = self.model or Logistic(covariance="full" if narrow else "diagonal")
        self._set("model", model)
        classifier = model._build(_core.Shape(1, self.n_features))
        self._own(self._build(classifier, stream_seed(self.seed)))

    def _build(self, classifier: _core.Model, seed: int) -> _core.ActiveLearner:
        raise TypeError(f"{type(self).__name__} is a base class; build {self._description}")

    @property
    def queries(self) -> int:
        """The number of examples that `query` has seen. `rounds` counts the labels learned."""
        return int(self._native.queries())

    def query_batch(self, X: ContextLike) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Decide about each example, exactly as `query` would in order.

        No label arrives in between, so an untrained learner asks for them all.

        Parameters
        ----------
        X : array_like of shape (n, n_features)
            The examples. A bad row refuses the whole batch.

        Returns
        -------
        ask : ndarray of bool, shape (n,)
        probs : ndarray of shape (n,)
        """
        ask, probs = self._train(self._read_many(X), self._native.query_batch, None, None)
        return ask, probs

    def update_batch(
        self,
        X: ContextLike,
        labels: ArrayLike,
        probs: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        ordered: bool = False,
    ) -> None:
        """Learn many labels. However they are sorted, the result is the same.

        Parameters
        ----------
        X : array_like of shape (n, n_features)
            The examples. A bad row, here or in the other arguments, refuses the whole batch.
        labels, probs : array_like of shape (n,)
            Their labels, 0 or 1, and the probabilities with which they were asked for.
        weights : array_like of shape (n,), optional
            How many examples each row stands for; 0 leaves it out.
        ordered : bool, default False
            Whether the rows are in time order, to be learned exactly as `update` would learn
            them. A model with a ``half_life`` always takes them so.
        """
        rounds = self._read_many(X)
        classes = read_labels("labels", labels, rounds.n)
        chances = contiguous(one_per_row("probs", probs, rounds.n), np.float64)
        options = batch_options(weights, ordered, rounds.n)
        self._train(rounds, self._native.update_batch, classes, chances, *options)

    def scores(self, x: ContextLike) -> Any:
        """Return the predicted probability of label 1. Changes nothing.

        Parameters
        ----------
        x : array_like of shape (n_features,) or (n, n_features)
            One example, or many.

        Returns
        -------
        float, or ndarray of shape (n,)
        """
        return self._inspect(self._native.scores, x)

    def query_probability(self, x: ContextLike) -> Any:
        """Return the probability with which `query` would now ask. Changes nothing.

        Parameters
        ----------
        x : array_like of shape (n_features,) or (n, n_features)
            One example, or many.

        Returns
        -------
        float, or ndarray of shape (n,)
        """
        return self._inspect(self._native.query_probability, x)

    def _progress(self) -> int:
        return self.queries + self.rounds

    def _read_many(self, X: ContextLike, name: str = "X") -> Rounds:
        return Rounds(self._read_rows(name, X, many=True), 0)

    def _inspect(self, call: Callable[[_core.Contexts], Any], x: ContextLike) -> Any:
        """Make a batch call that changes nothing, on one example or many."""
        rows = self._read_rows("x", x)
        result = call(rows.view())
        return result[0] if rows.single else result

    def _read_context(self, x: ContextLike, *_: None) -> tuple[Any, ...]:
        """Read what the per-step methods cannot, in the form that `TableHolder` takes."""
        rows = self._read_one(x)
        return rows.values.reshape(-1), rows.indices, None, None, rows.names, None
