"""What the native half of `Sklearn` calls: the fitted clones, and the rows that they learn from."""

import pickle
import reprlib
import threading
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastcb import _core
from fastcb._input.contexts import Rows
from fastcb.models._estimators import weight_keyword

Floats: TypeAlias = NDArray[np.float64]
Sparse: TypeAlias = tuple[Any, Any, Any]  # the values, columns and row starts of a CSR matrix

MOST_DENSE_COLUMNS = 4096
MOST_WAITING_ROWS = 32  # of a partial_fit, whose call costs far more than a row does
BLOCK_ROWS = 512
# Raw rows may use any of 2**26 columns. For partial_fit, which fixes its width, they are folded.
FOLDED_COLUMNS = 2**16


class _Upcoming(threading.local):
    blocks: Iterator[Sparse] = iter(())


_upcoming = _Upcoming()


@contextmanager
def expecting(rows: Rows) -> Iterator[None]:
    """Say which rows this thread is about to score, so that one `predict` can serve many.

    It is only a hint: a prediction is looked up by the values of its row.
    """
    before, _upcoming.blocks = _upcoming.blocks, _blocks(rows)
    try:
        yield
    finally:
        _upcoming.blocks = before


def _blocks(rows: Rows) -> Iterator[Sparse]:
    matrix = rows.matrix()
    for start in range(0, rows.n, BLOCK_ROWS):
        block = csr_matrix(matrix[start : start + BLOCK_ROWS], copy=True)
        block.sum_duplicates()
        block.eliminate_zeros()
        yield block.data.astype(np.float64), block.indices.astype(np.int64), block.indptr


def _key(values: Floats, columns: NDArray[np.int64]) -> bytes:
    return values.tobytes() + columns.tobytes()


class Fit:
    """One action's estimator, and the rows that it has yet to learn, or to learn again."""

    def __init__(self) -> None:
        self.estimator: Any = None
        self.kept: NDArray[np.int64] | None = (
            None  # of wide rows, the columns that it was fitted to
        )
        self.rows = self.rows_at_fit = 0
        self.weight = self.reward = 0.0
        self.drop_rows()

    def drop_rows(self) -> None:
        self.values, self.columns, self.starts = array("d"), array("q"), array("q", [0])
        self.rewards, self.weights = array("d"), array("d")

    def add(self, row: Sparse, reward: float, weight: float) -> None:
        # Ctrl-C may have left a row half written.
        count = len(self.starts) - 1
        del self.values[self.starts[-1] :], self.columns[self.starts[-1] :]
        del self.rewards[count:], self.weights[count:]
        self.values.frombytes(row[0].tobytes())
        self.columns.frombytes(row[1].tobytes())
        self.rewards.append(reward)
        self.weights.append(weight)
        self.starts.append(len(self.values))
        self.rows += 1
        self.weight += weight
        self.reward += weight * reward

    @property
    def mean(self) -> float:
        return (self.reward + 0.5) / (self.weight + 1)


class Link:
    """The native learner's lock guards every call."""

    def __init__(self, shape: _core.Shape, estimator: Any, min_rounds: int, growth: float) -> None:
        self.estimator, self.min_rounds, self.growth = estimator, min_rounds, growth
        self.online = hasattr(estimator, "partial_fit")
        self.classifies = is_classifier(estimator)
        self.weight_keyword = weight_keyword(estimator)
        # A pipeline does not say whether it fills gaps.
        self.takes_nan = isinstance(estimator, Pipeline) or get_tags(estimator).input_tags.allow_nan
        self.shared = shape.n_action_features > 0
        self.sides = shape.n_features, shape.n_action_features
        self.fits: list[Fit] = []
        self.predicted: dict[int, Floats] = {}  # for each action, at every row of the block
        self._look_at((np.zeros(0), np.zeros(0, np.int64), np.zeros(1, np.int64)))

    def learn(self, row: Sparse, action: int, reward: float, weight: float) -> None:
        self._check(row, reward, weight)
        self._grow(action + 1)
        fit = self.fits[action]
        fit.add(row, reward, weight)
        due = min(self.growth * fit.rows_at_fit, MOST_WAITING_ROWS if self.online else np.inf)
        if fit.rows >= self.min_rounds and fit.rows - fit.rows_at_fit >= due:
            fit.rows_at_fit = fit.rows  # first, so that a fit that fails is not tried every round
            self.predicted.pop(action, None)
            self._train(fit)

    def score(self, rows: Sparse, count: int) -> Floats:
        """Return the actions' scores, above their variances in rounds."""
        self._grow(1 if self.shared else count)
        both = np.empty((2, count))
        if self.shared:
            fit = self.fits[0]
            both[0], both[1] = self._predict(fit, rows), 1 / (fit.weight + 1)
            return both
        position = self._find(rows)
        for action, fit in enumerate(self.fits[:count]):
            if fit.estimator is not None and action not in self.predicted:
                self.predicted[action] = self._predict(fit, self.block)
            score = fit.mean if fit.estimator is None else self.predicted[action][position]
            both[:, action] = score, 1 / (fit.weight + 1)
        return both

    def dump(self) -> bytes:
        import joblib

        # A pipeline often holds a lambda, which pickle alone refuses.
        return pickle.dumps(joblib.wrap_non_picklable_objects(self.fits, keep_wrapper=False))

    def load(self, pickled: NDArray[np.uint8]) -> None:
        self.fits, self.predicted = pickle.loads(pickled.tobytes()), {}

    def _check(self, row: Sparse, reward: float, weight: float) -> None:
        """Refuse a row that would make every later fit fail."""
        if not self.weight_keyword and (weight != 1 or (self.classifies and 0 < reward < 1)):
            what = "a weight" if weight != 1 else "a reward that is neither the least nor the most"
            raise ValueError(
                f"estimator is {reprlib.repr(self.estimator)}, which takes no sample_weight, so it "
                f"cannot learn from {what}; pass an estimator that takes one"
            )
        if not self.takes_nan and np.isnan(row[0]).any():
            raise ValueError(
                f"x has a missing feature, which {reprlib.repr(self.estimator)} does not take; "
                "put the estimator in a Pipeline behind a SimpleImputer"
            )

    def _grow(self, count: int) -> None:
        self.fits.extend(Fit() for _ in range(count - len(self.fits)))

    def _find(self, row: Sparse) -> int:
        """Return the row's position in a block: this one, one of those to come, or its own."""
        key = _key(*row[:2])
        while key not in self.positions:
            self._look_at(next(_upcoming.blocks, row))
        return self.positions[key]

    def _look_at(self, block: Sparse) -> None:
        values, columns, starts = block
        parts = map(slice, starts[:-1].tolist(), starts[1:].tolist())
        positions = {_key(values[part], columns[part]): i for i, part in enumerate(parts)}
        self.block, self.positions, self.predicted = block, positions, {}

    def _train(self, fit: Fit) -> None:
        rows = np.array(fit.values), np.array(fit.columns), np.array(fit.starts)
        y, weights = np.array(fit.rewards), np.array(fit.weights)
        kept = None
        if self.online:
            fit.drop_rows()  # first, so that a row which the estimator refuses is not met again
        elif self.classifies and (not y.any() or (y == 1).all()):
            return  # a classifier needs both classes
        elif sum(self.sides) > MOST_DENSE_COLUMNS:
            kept = np.union1d(rows[1], [0])
        X = self._matrix(rows, kept)
        if self.classifies:
            shares = np.column_stack([1 - y, y])
            which, y = np.nonzero(shares)
            X, weights = X[which], weights[which] * shares[which, y]
        options: dict[Any, Any] = {self.weight_keyword: weights} if (weights != 1).any() else {}
        estimator = fit.estimator
        if estimator is None or not self.online:
            estimator = clone(self.estimator)
        if self.online:
            estimator.partial_fit(X, y, **options, **{"classes": [0, 1]} if self.classifies else {})
        else:
            estimator.fit(X, y, **options)
        fit.estimator, fit.kept = estimator, kept

    def _predict(self, fit: Fit, rows: Sparse) -> Any:
        if fit.estimator is None:
            return fit.mean
        X = self._matrix(rows, fit.kept)
        if self.classifies:
            scores = np.asarray(fit.estimator.predict_proba(X))[:, -1]
        else:
            scores = np.asarray(fit.estimator.predict(X), float).reshape(-1)
        if len(scores) != X.shape[0] or not np.isfinite(scores).all():
            raise ValueError(
                f"estimator is {reprlib.repr(self.estimator)}, which predicted "
                f"{reprlib.repr(scores)} for {X.shape[0]} rows; it must give each a finite number"
            )
        return scores.clip(-1e30, 1e30)  # they become float32

    def _matrix(self, rows: Sparse, kept: NDArray[np.int64] | None) -> Any:
        """Return the rows as an estimator takes them: dense, unless they are very wide."""
        values, columns, starts = rows
        width = sum(self.sides)
        if kept is not None:
            places = kept.searchsorted(columns).clip(max=len(kept) - 1)
            values, columns, width = np.where(kept[places] == columns, values, 0), places, len(kept)
        elif _core.MAX_FEATURES in self.sides:
            first, second = (FOLDED_COLUMNS if n == _core.MAX_FEATURES else n for n in self.sides)
            beyond = first + (columns - self.sides[0]) % max(second, 1)
            columns = np.where(columns < self.sides[0], columns % first, beyond)
            width = first + second
        matrix = csr_matrix((values, columns, starts), (len(starts) - 1, width), copy=True)
        if width <= MOST_DENSE_COLUMNS:
            return matrix.toarray()
        matrix.sum_duplicates()
        return matrix
