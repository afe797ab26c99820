"""A log of past decisions: reading it, checking it, and cutting it in time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._arguments import coerce, real
from fastcb._evaluation.candidates import LoggedCandidates
from fastcb._input.arrays import available_mask, first_where, indices, numeric, one_per_row
from fastcb._input.contexts import ContextLike, Rows, read_rows
from fastcb._input.rounds import ActionFeatures, is_ragged
from fastcb._input.sparse import checked_csr, is_sparse
from fastcb._learners.learner import Learner

# Probabilities that went through float32, or six decimals of text, are off by less than this.
ROUNDING = 1e-4
_LEAST_PROB = 1e-100  # below this, a squared weight could overflow


@dataclass(frozen=True)
class Log:
    """The checked columns of a log, in their own dtypes: a long log is not copied."""

    n_actions: int
    actions: NDArray[Any]
    rewards: NDArray[Any]
    probs: NDArray[Any] | None
    available: NDArray[np.bool_] | None  # of shape (n, n_actions)
    reward_range: tuple[float, float]
    candidates: LoggedCandidates | None = None

    def __len__(self) -> int:
        return len(self.actions)

    def blocks(self) -> Iterator[slice]:
        """Cut the log in order: finely at first, so that what adapts to it can do so early."""
        longest = max(64, min(2**14, 2**18 // self.n_actions))  # keeps a block in cache
        start = 0
        while start < len(self):
            stop = min(len(self), start + min(max(8, start // 3), start + 1, longest))
            yield slice(start, stop)
            start = stop

    def offered(self, rows: Any) -> NDArray[np.bool_] | None:
        return None if self.available is None else self.available[rows]

    def as_read_by(self, learner: Learner) -> "Log":
        """Return the log with its action features in the order that the learner knows."""
        if self.candidates is None:
            return self
        return replace(self, candidates=self.candidates.in_order_of(learner.action_feature_names))

    def offer(self, rows: slice) -> dict[str, Any]:
        """Return the keywords that tell a learner what was on offer in a block."""
        offered = self.offered(rows)
        if self.candidates is None:
            return {"available": offered}
        offered = None if offered is None else self.candidates.unpad(offered, rows)
        return {"available": offered, "action_features": self.candidates.block(rows)}

    def padded(self, values: NDArray[Any], rows: slice) -> NDArray[Any]:
        """Return what a learner answered for a block as a matrix."""
        return values if self.candidates is None else self.candidates.pad(values, rows)

    def to_unit(self, rewards: ArrayLike) -> NDArray[np.float64]:
        low, high = self.reward_range
        return np.asarray(np.subtract(rewards, low, dtype=float) / (high - low))

    def own_rewards(self, rows: Any) -> NDArray[np.float64]:
        # Within the range in its own dtype, a reward can still be a rounding error outside it.
        return np.asarray(self.rewards[rows], float).clip(*self.reward_range)

    def unit_rewards(self, rows: Any) -> NDArray[np.float64]:
        return self.to_unit(self.own_rewards(rows))

    def at_actions(self, matrix: NDArray[np.float64], rows: slice) -> NDArray[np.float64]:
        """Return the logged action's entry in each row of a block's matrix."""
        starts = np.arange(0, matrix.size, self.n_actions)
        return matrix.take(starts + self.actions[rows].astype(np.intp, copy=False))

    def weights(self, policy: NDArray[np.float64], rows: slice) -> NDArray[np.float64]:
        """Return a block's importance weights. Without probabilities, no row has any weight."""
        if self.probs is None:
            return np.zeros(len(policy))
        drawn = np.maximum(self.probs[rows], _LEAST_PROB, dtype=float)
        return np.asarray(self.at_actions(policy, rows) / drawn)

    def floor(self, min_prob: float | None) -> float | None:
        """Return a probability below which the logger put no action on offer, if one is known."""
        if self.probs is None:
            return None
        least = float(self.probs.min())
        if (min_prob := coerce("min_prob", min_prob, float | None)) is not None:
            if not 0 < min_prob <= 1:
                raise ValueError(f"min_prob is {min_prob}; pass a probability above 0, or None")
            if (faulty := self.probs < min_prob * (1 - ROUNDING)).any():
                raise ValueError(
                    f"{first_where('probs', self.probs, faulty)}, below min_prob={min_prob}; "
                    "pass a floor that the logger kept for every action"
                )
            # Weights stop growing at _LEAST_PROB, so a floor below it would only overflow.
            return max(min(min_prob, least), _LEAST_PROB)
        for rows in self.blocks():
            offered = self.n_actions if self.available is None else self.available[rows].sum(axis=1)
            if np.abs(np.multiply(self.probs[rows], offered, dtype=float) - 1).max() > ROUNDING:
                return None
        return least


def count_rows(name: str, data: Any) -> int:
    try:
        return int(data.shape[0] if hasattr(data, "shape") else len(data))
    except (TypeError, IndexError):
        raise TypeError(f"{name} is {data!r}; pass an entry for each row of the log") from None


def require_rows(name: str, found: int, rows: int) -> None:
    if found != rows:
        short = name if found < rows else "actions"
        raise ValueError(
            f"{name} has {found} rows and actions has {rows}, so row {min(found, rows)} is missing "
            f"from {short}; pass the same rows of the log in each"
        )


def _column(name: str, values: Any, rows: int) -> NDArray[Any]:
    require_rows(name, count_rows(name, values), rows)
    return one_per_row(name, values, rows)


def read_candidates(action_features: ActionFeatures, actions: ArrayLike) -> LoggedCandidates | None:
    if action_features is None or not (rows := count_rows("actions", actions)):
        return None
    return LoggedCandidates(action_features, rows)


def count_actions(learner: Learner, candidates: LoggedCandidates | None) -> int:
    learner._expects_candidates(candidates)
    return learner.n_actions if candidates is None else int(candidates.most)


def read_log(
    n_actions: int,
    actions: ArrayLike,
    rewards: ArrayLike,
    probs: ArrayLike | None,
    available: ArrayLike | None,
    reward_range: tuple[float, float],
    candidates: LoggedCandidates | None = None,
    *,
    needs_probs: bool = True,
) -> Log:
    low, high = coerce("reward_range", reward_range, tuple[float, float])
    if not 0 < high - low < np.inf:
        raise ValueError(f"reward_range is {reward_range}; pass finite bounds with low < high")
    if not (rows := count_rows("actions", actions)):
        raise ValueError("actions is empty; pass a log of at least one row")
    actions = indices("actions", _column("actions", actions, rows), n_actions)

    rewards = _column("rewards", rewards, rows)
    if (faulty := ~((rewards >= low) & (rewards <= high))).any():
        raise ValueError(
            f"{first_where('rewards', rewards, faulty)}, outside reward_range={(low, high)}; "
            "pass a finite reward in each row, and a reward_range that holds them all"
        )

    cure = "pass the probability in (0, 1] with which each row's action was drawn"
    if probs is not None:
        probs = _column("probs", probs, rows)
        if (faulty := ~((probs > 0) & (probs <= 1))).any():
            raise ValueError(f"{first_where('probs', probs, faulty)}; {cure}")
    elif needs_probs:
        raise ValueError(f"probs is None; {cure} (only evaluate's method='dm' does without)")

    mask = None
    available = available if candidates is None else candidates.read_available(available)
    if available is not None:
        mask = np.broadcast_to(available_mask(available, n_actions, rows), (rows, n_actions))
        if (faulty := ~mask[np.arange(rows), actions.astype(np.intp)]).any():
            raise ValueError(
                f"{first_where('actions', actions, faulty)}, which available does not offer in "
                "that row; pass the actions that were on offer when it was chosen"
            )
    return Log(n_actions, actions, rewards, probs, mask, (low, high), candidates)


def as_matrix(contexts: Rows, rows: int) -> Any:
    """Return contexts as an array or a CSR matrix, either of which can be sliced."""
    require_rows("X", contexts.n, rows)
    return contexts.matrix()


def read_contexts(X: ContextLike) -> tuple[Rows, int]:
    """Read contexts that no learner has yet given a width, and return that too."""
    if count_rows("X", X) and not hasattr(X, "shape"):
        shape = (len(X[0]),) if hasattr(X[0], "keys") else numeric("X", X).shape[1:]
    else:
        shape = np.shape(X)[1:]
    return read_rows("X", X, shape or (1,), None, many=True), int(np.prod(shape))


@contextmanager
def counting_from(first: int) -> Iterator[None]:
    """Make a learner's complaint about a block name the row of the whole log."""
    try:
        yield
    except ValueError as error:
        row = re.match(r"row (\d+): (.*)", str(error))
        message = f"row {first + int(row[1])}: {row[2]}" if row else f"row {first}: {error}"
        raise ValueError(message) from None


def split_log(*columns: Any, fraction: float = 0.5) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Cut a log in time: earlier rows to learn from, and later ones to judge the result on.

    Every estimator overrates a policy on the rows that it was trained on. The rows are not
    shuffled, because a logger that learns makes later rows depend on earlier ones.

    Parameters
    ----------
    *columns : array_like with n rows each
        Usually ``X, actions, rewards, probs``: arrays, lists, sparse matrices or dataframes.
        Ragged action features are a tuple ``(rows, offsets)``.
    fraction : float, default 0.5
        The share of the rows that goes to the earlier part.

    Returns
    -------
    earlier, later : tuple
        The two parts of each column, in the order given. None stays None.

    Examples
    --------
    >>> import fastcb
    >>> fastcb.split_log([0, 1, 2, 3], [4, 5, 6, 7], fraction=0.75)
    (([0, 1, 2], [4, 5, 6]), ([3], [7]))
    """
    sizes = [
        len(column[1]) - 1 if is_ragged(column) else count_rows(f"columns[{i}]", column)
        for i, column in enumerate(columns)
        if column is not None
    ]
    if len(set(sizes)) != 1:
        raise ValueError(f"the columns have {sizes} rows; pass the same rows of the log in each")
    cut = round(sizes[0] * fraction) if 0 < (fraction := real("fraction", fraction)) < 1 else 0
    if not 0 < cut < sizes[0]:
        raise ValueError(
            f"fraction is {fraction}, which leaves one part of {sizes[0]} rows empty; pass a share "
            "between 0 and 1"
        )

    earlier, later = slice(0, cut), slice(cut, sizes[0])
    return tuple(_part(c, earlier) for c in columns), tuple(_part(c, later) for c in columns)


def _part(column: Any, rows: slice) -> Any:
    if column is None:
        return None
    if is_ragged(column):
        offsets = np.asarray(column[1])[rows.start : rows.stop + 1]
        return _part(column[0], slice(int(offsets[0]), int(offsets[-1]))), offsets - offsets[0]
    if is_sparse(column):
        return checked_csr("a column", column)[rows]
    return getattr(column, "iloc", column)[rows]
