"""The base of every learner: construction, batches, seeds and copies."""

import copy
import dataclasses
import os
import sys
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from types import EllipsisType
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core, _saving, _state
from fastcb._arguments import Configured, coerce
from fastcb._arrays import available_mask, indices, one_per_row
from fastcb._contexts import ContextLike, Rows, read_rows
from fastcb._steps import Steps


def _stream_seed(seed: int | None) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(8))
    if seed < 0:
        raise ValueError(f"seed is {seed}; pass a whole number that is not negative, or None")
    return seed


@dataclass(frozen=True, eq=False)
class Learner(Configured, Steps):
    """Chooses an action for a context, and learns from that action's reward alone.

    A learner's arguments are its read-only attributes.

    Parameters
    ----------
    n_actions : int
        K, the number of actions.
    n_features : int
        d, the length of a context.
    reward_range : (float, float), default (0, 1)
        The least and the greatest reward. Higher is better; one outside the range is an error.
    seed : int, optional
        Fixes the actions for the same input, on one version and instruction set.

    Attributes
    ----------
    needs : str
        What the rule works over: "finite class", "oracle", "model", "uncertainty" or "nothing".
    exact_probabilities : bool
        Whether the ``prob`` of `choose` is the true probability, and not an estimate.
    accepts_available : bool
        Whether ``available=`` may restrict the actions.
    """

    n_actions: int
    n_features: int
    _: KW_ONLY
    reward_range: tuple[float, float] = (0.0, 1.0)
    seed: int | None = None

    needs: ClassVar[Literal["finite class", "oracle", "model", "uncertainty", "nothing"]]
    exact_probabilities: ClassVar[bool] = True
    accepts_available: ClassVar[bool] = False

    _family = "learners"
    _native: Any = dataclasses.field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        shape = _core.Shape(self.n_actions, self.n_features)
        native = self._build(_core.Settings(shape, _stream_seed(self.seed), *self.reward_range))
        self._attach(native.capsule())
        self._set("_native", native)

    def _build(self, settings: _core.Settings) -> _core.Learner:
        raise TypeError(f"{type(self).__name__} is a base class; build a learner such as ILTCB")

    @property
    def rounds(self) -> int:
        """The number of updates so far."""
        return int(self._native.rounds())

    def choose_batch(
        self, X: ContextLike, *, available: ArrayLike | None = None
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Draw an action for each context, exactly as `choose` would in order.

        Parameters
        ----------
        X : array_like of shape (n, n_features)
            The contexts. A bad row refuses the whole batch.
        available : array_like, optional
            The actions on offer: one mask or list of indices for all rows, or one for each.

        Returns
        -------
        actions, probs : ndarray of shape (n,)
        """
        rows = self._read_rows("X", X, many=True)
        actions, probs = self._native.choose_batch(self._view(rows, available))
        self._adopt_names(rows.names)
        return actions, probs

    def update_batch(
        self,
        X: ContextLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        probs: ArrayLike,
        *,
        available: ArrayLike | None = None,
    ) -> None:
        """Learn from many rounds, exactly as `update` would in order.

        Parameters
        ----------
        X : array_like of shape (n, n_features)
            The contexts. A bad row, here or in the other arguments, refuses the whole batch.
        actions, rewards, probs : array_like of shape (n,)
            The actions played, their rewards, and the probabilities with which they were drawn.
        available : array_like, optional
            The actions that were on offer.
        """
        rows = self._read_rows("X", X, many=True)
        view = self._view(rows, available)
        played = indices("actions", one_per_row("actions", actions, view.rows), self.n_actions)
        self._train(
            rows,
            self._native.update_batch,
            view,
            np.require(played, np.int64, ["C", "A"]),
            np.require(one_per_row("rewards", rewards, view.rows), np.float64, ["C", "A"]),
            np.require(one_per_row("probs", probs, view.rows), np.float64, ["C", "A"]),
        )

    def reseed(self, seed: int | None) -> None:
        """Start a new random stream and keep what was learned, as replicas of a checkpoint need."""
        seed = coerce("seed", seed, int | None)
        self._native.reseed(_stream_seed(seed))
        self._set("seed", seed)

    def clone(self, *, seed: int | EllipsisType | None = ...) -> Self:
        """Return an untrained learner with the same arguments, or with another ``seed``."""
        return dataclasses.replace(self, seed=self.seed if seed is ... else seed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the learner to a file, from which `fastcb.load` resumes it.

        It is atomic: after a crash or a full disk, the previous file is still whole.

        Raises
        ------
        TypeError
            If the learner holds a Python object of yours, which only pickle can store.
        """
        _saving.save(_state.capture(self), path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _state.restore, (_state.capture(self),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Learner":
        # The captured arrays are already copies; the arguments may hold users' objects.
        state = _state.capture(self)
        return _state.restore({**state, "learner": copy.deepcopy(state["learner"], memo)})

    @property
    def _numba_type_(self) -> Any:
        """numba asks this of any object that it meets, so nothing need be registered beforehand."""
        if "numba" not in sys.modules:
            raise AttributeError("_numba_type_")
        from fastcb._numba import learner_type

        return learner_type

    @property
    def _context_shape(self) -> tuple[int, ...]:
        return (self.n_features,)

    def _read_rows(self, name: str, data: ContextLike, *, many: bool = False) -> Rows:
        return read_rows(name, data, self._context_shape, self.feature_names, many=many)

    def _view(self, rows: Rows, available: ArrayLike | None) -> _core.Contexts:
        view = rows.view()
        if available is None:
            return view
        mask = available_mask(available, self.n_actions, view.rows)
        return view.with_available(mask, self.n_actions)

    def _train(self, rows: Rows, call: Callable[..., Any], *arguments: Any) -> Any:
        """Make a batch call that learns. The names count once it has, even if Ctrl-C ends it."""
        before = self.rounds
        try:
            return call(*arguments)
        finally:
            if rows.names and self.rounds > before:
                self._adopt_names(rows.names)

    def _query(self, call: Callable[..., Any], x: ContextLike, available: ArrayLike | None) -> Any:
        """Make a batch call that changes nothing, on one context or many."""
        rows = self._read_rows("x", x)
        result = call(self._view(rows, available))
        return result[0] if rows.single else result

    def _read_context(self, x: ContextLike, available: ArrayLike | None) -> tuple[Any, ...]:
        """Read what the per-step methods cannot: return its values, indices, mask and names."""
        rows = self._read_rows("x", x)
        if not rows.single and (count := rows.view().rows) != 1:
            raise ValueError(f"x holds {count} contexts; pass one, or use the batch methods")
        mask = None if available is None else available_mask(available, self.n_actions, 1)
        return rows.values.reshape(-1), rows.indices, mask, rows.names
