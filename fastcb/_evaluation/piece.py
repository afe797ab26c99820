"""Some rows of a log, checked and in memory. Every call reads its log as these."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._arguments import coerce
from fastcb._evaluation.candidates import LoggedCandidates
from fastcb._input.actions import ActionNames
from fastcb._input.arrays import available_mask, first_where, indices, one_per_row
from fastcb._input.containers import Selection, count_rows, require_rows, take
from fastcb._input.contexts import ContextLike, read_rows
from fastcb._input.log import Columns, Source, counting_from
from fastcb._input.named import is_record
from fastcb._input.raw import as_raw, without_context
from fastcb._input.sparse import checked_csr, is_sparse
from fastcb._learners import marks
from fastcb._learners.learner import Chooser, Learner

# Probabilities that went through float32, or six decimals of text, are off by less than this.
ROUNDING = 1e-4
LEAST_PROB = 1e-100  # below this, a cubed weight could overflow

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Piece:
    """The columns keep their own containers and dtypes, so a long log is not copied."""

    n_actions: int
    X: ContextLike
    actions: NDArray[Any]
    rewards: NDArray[Any]
    probs: NDArray[Any] | None
    available: NDArray[np.bool_] | None  # of shape (n, n_actions)
    candidates: LoggedCandidates | None
    reward_range: tuple[float, float]
    index: range | NDArray[np.intp]  # where each row lies in the whole log

    def __len__(self) -> int:
        return len(self.actions)

    def take(self, rows: Selection) -> "Piece":
        if isinstance(self.index, range) and not isinstance(rows, slice):
            index: range | NDArray[np.intp] = self.index.start + rows
        else:
            index = take(self.index, rows)
        names = ["X", "actions", "rewards", "probs", "available"]
        columns = {name: take(getattr(self, name), rows) for name in names}
        candidates = self.candidates and self.candidates.take(rows)
        return replace(self, **columns, candidates=candidates, index=index)

    def shuffled(self, most: int | None = None) -> "Piece":
        """Return the rows, or so many of them, in an order that owes nothing to what they hold."""
        return self.take(np.random.default_rng(list(b"shuffled")).permutation(len(self))[:most])

    def blocks(self, *, growing: bool = False) -> Iterator["Piece"]:
        """Cut it to fit the cache; if `growing`, finely at first, so that a model adapts early."""
        longest = max(64, min(2**16, 2**19 // self.n_actions))
        start = 0
        while start < len(self):
            size = min(max(8, start // 3), start + 1, longest) if growing else longest
            yield self.take(slice(start, start + size))
            start += size

    def rows_of(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """Return these rows of a matrix that covers the whole log."""
        if isinstance(self.index, range):
            return matrix[self.index.start : self.index.stop]
        return matrix[self.index]

    def contexts(self, learner: Chooser) -> ContextLike:
        """Return X in a form that the learner cannot take for a single context."""
        X = without_context(len(self)) if self.X is None else self.X
        if learner._schema and (raw := as_raw("X", X, learner._schema, many=True)) is not None:
            return raw
        flat = (
            np.isscalar(X[0]) if isinstance(X, list | tuple) else len(getattr(X, "shape", ())) == 1
        )
        return np.asarray(X)[:, None] if flat and not is_record(next(iter(X))) else X

    def numeric_width(self) -> int | None:
        """Return the length of a context, or None if the contexts are not plain numbers."""
        if self.X is None:
            return None
        if isinstance(self.X, np.ndarray) and self.X.dtype.kind in "biuf":
            return math.prod(self.X.shape[1:])
        try:
            return read_rows("X", self.X, None, None, many=True).width
        except (TypeError, ValueError):
            return None

    def offer(self) -> dict[str, Any]:
        """Return the keywords that tell a learner what was on offer."""
        if self.candidates is None:
            return {"available": self.available}
        mask = None if self.available is None else self.candidates.unpad(self.available)
        return {"available": mask, "action_features": self.candidates.data}

    def ask(self, learner: Learner, method: str, **changes: Any) -> Floats:
        """Return a learner's `probabilities` or `scores`, as a matrix."""
        with counting_from(self.index):
            values = getattr(learner, method)(self.contexts(learner), **self.offer() | changes)
        return np.asarray(values if self.candidates is None else self.candidates.pad(values))

    def teach(self, learner: Learner, rewards: Floats, probs: Any, *, ordered: bool) -> None:
        indices = self.actions.astype(np.int64, copy=False)
        played = indices if learner._actions is None else learner._actions.named(indices)
        with counting_from(self.index):
            X = self.contexts(learner)
            learner.update_batch(X, played, rewards, probs, **self.offer(), ordered=ordered)

    def was_seen_by(self, learner: Chooser) -> bool:
        if self.X is None or self.probs is None:
            return False
        head = self.take(slice(0, marks.SEARCHED_ROWS))
        with counting_from(head.index):
            return marks.has_seen(learner, head.X, head.actions, head.rewards, head.known_probs)

    def to_unit(self, rewards: ArrayLike) -> Floats:
        low, high = self.reward_range
        return np.asarray(np.subtract(rewards, low, dtype=float) / (high - low))

    @cached_property
    def own_rewards(self) -> Floats:
        # Within the range in its own dtype, a reward can still be a rounding error outside it.
        return np.asarray(self.rewards, float).clip(*self.reward_range)

    @cached_property
    def unit_rewards(self) -> Floats:
        return self.own_rewards if self.reward_range == (0, 1) else self.to_unit(self.own_rewards)

    @cached_property
    def _cells(self) -> NDArray[np.intp]:
        starts = np.arange(0, len(self) * self.n_actions, self.n_actions)
        return starts + self.actions.astype(np.intp, copy=False)

    def at_actions(self, matrix: Floats) -> Floats:
        """Return the logged action's entry in each row."""
        return matrix.take(self._cells)

    @property
    def known_probs(self) -> NDArray[Any]:
        """The probabilities, for a caller whose reader needs them."""
        assert self.probs is not None
        return self.probs

    def weights(self, policy: Floats) -> Floats:
        """Return the importance weights. Without probabilities, no row has any weight."""
        if self.probs is None:
            return np.zeros(len(self))
        return np.asarray(self.at_actions(policy) / np.maximum(self.probs, LEAST_PROB, dtype=float))

    @cached_property
    def is_uniform(self) -> bool:
        """Whether every probability is one over the number of actions on offer."""
        if self.probs is None:
            return False
        offered = self.n_actions if self.available is None else self.available.sum(axis=1)
        shares = self.probs if np.ndim(offered) else np.array([self.probs.min(), self.probs.max()])
        return bool(np.abs(np.multiply(shares, offered, dtype=float) - 1).max() <= ROUNDING)


class Reader(NamedTuple):
    """What the columns of a log must agree with."""

    n_actions: int | None  # None if the candidates tell
    reward_range: tuple[float, float]
    min_prob: float | None = None
    needs_probs: bool = True
    names: ActionNames | None = None

    @classmethod
    def of(cls, learner: Learner, source: Source) -> "Reader":
        return cls(learner.n_actions, learner.reward_range, source.min_prob, names=learner._actions)

    def pieces(self, source: Source, skip: int = 0) -> Iterator[Piece]:
        if source.log is None:
            return iter([self.read(source.columns).take(slice(skip, None))])
        return map(self.read, source.log._batches(skip))

    def read(self, columns: Columns) -> Piece:
        if not (rows := count_rows("actions", columns.actions)):
            raise ValueError("actions is empty; pass a log of at least one row")
        with _entries_from(columns.first):
            return self._read(columns, rows)

    def _read(self, columns: Columns, rows: int) -> Piece:
        X, actions, rewards, probs, available, action_features, first = columns
        low, high = coerce("reward_range", self.reward_range, tuple[float, float])
        if not 0 < high - low < np.inf:
            raise ValueError(
                f"reward_range is {self.reward_range}; pass finite bounds with low < high"
            )
        if X is not None:
            require_rows("X", count_rows("X", X), rows)
        candidates = (
            None if action_features is None else LoggedCandidates.read(action_features, rows)
        )
        if (n_actions := candidates.most if candidates else self.n_actions) is None:
            raise ValueError("action_features is missing; pass each row's candidates")
        if self.names is not None:
            actions = self.names.indices("actions", actions)
            if available is not None and (candidates is None or candidates.offsets is None):
                available = self.names.offer(available, n_actions)
        actions = indices("actions", _column("actions", actions, rows), n_actions)

        rewards = _column("rewards", rewards, rows)
        if not low <= rewards.min() <= rewards.max() <= high:
            faulty = ~((rewards >= low) & (rewards <= high))
            raise ValueError(
                f"{first_where('rewards', rewards, faulty)}, outside reward_range={(low, high)}; "
                "pass a finite reward in each row, and a reward_range that holds them all"
            )

        mask = None
        available = candidates.read_available(available) if candidates else available
        if available is not None:
            mask = np.broadcast_to(available_mask(available, n_actions, rows), (rows, n_actions))
            if (faulty := ~mask[np.arange(rows), actions.astype(np.intp)]).any():
                raise ValueError(
                    f"{first_where('actions', actions, faulty)}, which available does not offer in "
                    "that row; pass the actions that were on offer when it was chosen"
                )
        X = checked_csr("X", X) if is_sparse(X) else X
        probs, index = self._read_probs(probs, rows), range(first, first + rows)
        return Piece(n_actions, X, actions, rewards, probs, mask, candidates, (low, high), index)

    def _read_probs(self, values: Any, rows: int) -> NDArray[Any] | None:
        cure = "pass the probability in (0, 1] with which each row's action was drawn"
        if values is None:
            if self.needs_probs:
                raise ValueError(
                    f"probs is None; {cure} (only evaluate's method='dm' does without)"
                )
            return None
        probs = _column("probs", values, rows)
        if not 0 < (least := probs.min()) <= probs.max() <= 1:
            raise ValueError(
                f"{first_where('probs', probs, ~((probs > 0) & (probs <= 1)))}; {cure}"
            )
        if self.min_prob is not None and least < (bound := self.min_prob * (1 - ROUNDING)):
            raise ValueError(
                f"{first_where('probs', probs, probs < bound)}, below min_prob={self.min_prob}; "
                "pass a floor that the logger kept for every action"
            )
        return probs


def _column(name: str, values: Any, rows: int) -> NDArray[Any]:
    require_rows(name, count_rows(name, values), rows)
    return one_per_row(name, values, rows)


@contextmanager
def _entries_from(first: int) -> Iterator[None]:
    """Make a complaint about a column of a piece name the entry of the whole log."""
    try:
        yield
    except ValueError as error:
        message = re.sub(r"^(\w+\[|row )(\d+)", lambda m: f"{m[1]}{first + int(m[2])}", str(error))
        raise ValueError(message) from None
