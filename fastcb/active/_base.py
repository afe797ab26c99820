"""The base of the active learners: construction and batches."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._input.arrays import contiguous, indices, one_per_row
from fastcb._input.contexts import ContextLike
from fastcb._input.rounds import Rounds
from fastcb._learners.holder import alone
from fastcb._learners.trainable import Trainable, Untrained, batch_options, stream_seed
from fastcb._steps import Queries
from fastcb.models import Logistic, Model

# Up to here a full covariance costs microseconds a query, which is nothing beside a label.
WIDEST_FULL_COVARIANCE = 512


def read_labels(name: str, values: ArrayLike, count: int) -> NDArray[np.bool_]:
    return np.ascontiguousarray(indices(name, one_per_row(name, values, count), 2, "label") == 1)


@dataclass(frozen=True, eq=False)
class ActiveLearner(Queries, Trainable):
    """A binary classifier that learns from a stream, and chooses which labels to ask for.

    Until it has two labels of each class, it may ask about any example. Its arguments are its
    read-only attributes.

    Parameters
    ----------
    n_features : int, optional
        d, the length of an example of numbers. By default the first array sets it, and rows with
        names, such as dicts and dataframes, are taken raw.
    categorical, text : list of str, optional
        The raw columns that hold ids or codes, and those that hold free text.
    model : Model, optional
        The classifier. By default ``Logistic(covariance="full")`` up to 512 features, and the
        diagonal ``Logistic()`` beyond. Raw rows get the first, unless they have `categorical` or
        `text` columns. Its ``half_life`` counts labels.
    seed : int, optional
        Fixes the queries for the same input, on one version and instruction set.
    """

    n_features: int | None = None
    _: KW_ONLY
    categorical: Collection[str] = ()
    text: Collection[str] = ()
    model: Model | None = None
    seed: int | None = None
    _untrained: bool = field(default=True, repr=False)

    _family = "active"
    _numba_module = "fastcb._interop.numba_active"
    _description = "a learner from fastcb.active, such as ActiveCover(n_features)"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._start()
        if self.n_features is not None:
            self._set("model", self._model_for(self.n_features))

    def _model_for(self, n_features: int) -> Model:
        raw = self._schema is not None and n_features == self._schema.width
        narrow = (
            not (self.categorical or self.text) if raw else n_features <= WIDEST_FULL_COVARIANCE
        )
        return self.model or Logistic(covariance="full" if narrow else "diagonal")

    def _build_native(self, n_features: int, n_action_features: int | None) -> _core.ActiveLearner:
        classifier = self._model_for(n_features)._build(_core.Shape(1, n_features))
        return self._build(classifier, stream_seed(self.seed))

    def _settle(self, native: Any, n_features: int, n_action_features: int | None) -> None:
        self._set("model", self._model_for(n_features))
        super()._settle(native, n_features, n_action_features)

    def _can_change(self, name: str, twin: Self) -> bool:
        inherited = name in ActiveLearner.__dataclass_fields__
        return super()._can_change(name, twin) if inherited else name != "cover_size"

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
        ask, probs = self._train(self._read_many(X), "query_batch", None, None)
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
        self._train(rounds, "update_batch", classes, chances, *options, ordered=ordered)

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
        return self._inspect("scores", x)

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
        return self._inspect("query_probability", x)

    def _progress(self, native: Any) -> int:
        return int(native.queries() + native.rounds())

    def _read_many(self, X: ContextLike, name: str = "X") -> Rounds:
        return Rounds(self._read_rows(name, X, many=True), 0)

    # What the per-step methods cannot read becomes a batch.

    def _inspect(self, method: str, x: ContextLike) -> Any:
        """Make a call that changes nothing, on one example or many."""
        rows = self._read_rows("x", x)
        result = self._ask(Rounds(rows, 0), method)
        return result[0] if rows.single else result

    def _query_one(self, x: ContextLike) -> tuple[bool, float]:
        ask, probs = alone(self._train, Rounds(self._read_one(x), 0), "query_batch", None, None)
        return bool(ask[0]), float(probs[0])

    def _update_one(self, x: ContextLike, label: float, prob: float) -> None:
        if label not in (0, 1):
            raise ValueError(f"label is {str(label).removesuffix('.0')}; pass 0 or 1")
        feedback = np.array([label == 1]), np.array([prob]), None, True
        alone(self._train, Rounds(self._read_one(x), 0), "update_batch", *feedback)


ActiveLearner._untrained = Untrained()  # type: ignore[assignment]
