"""What every kind of learner shares: a native learner, seeds, copies and saving."""

import copy
import dataclasses
import importlib
import os
import sys
from collections.abc import Callable
from types import EllipsisType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _state
from fastcb._arguments import Configured, coerce
from fastcb._input.arrays import contiguous, one_per_row
from fastcb._input.contexts import ContextLike, Rows, read_rows
from fastcb._input.rounds import Rounds
from fastcb._persistence import files
from fastcb._steps import TableHolder


def stream_seed(seed: int | None) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(8))
    if seed < 0:
        raise ValueError(f"seed is {seed}; pass a whole number that is not negative, or None")
    return seed


def batch_options(
    weights: ArrayLike | None, ordered: bool, count: int
) -> tuple[NDArray[np.float64] | None, bool]:
    """Read the last two arguments of any ``update_batch``."""
    given = None if weights is None else one_per_row("weights", weights, count)
    return None if given is None else contiguous(given, np.float64), coerce(
        "ordered", ordered, bool
    )


class Trainable(Configured, TableHolder):
    """The base of a dataclass that has these fields, and builds a native learner from them."""

    n_features: int
    seed: int | None
    _family = "learners"
    _native: Any
    _numba_module: ClassVar[str]  # which has the `learner_type` of this kind of learner
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def _own(self, native: Any) -> None:
        self._attach(native.capsule())
        self._set("_native", native)

    @property
    def rounds(self) -> int:
        """The number of updates so far."""
        return int(self._native.rounds())

    def reseed(self, seed: int | None) -> None:
        """Start a new random stream and keep what was learned, as replicas of a checkpoint need."""
        seed = coerce("seed", seed, int | None)
        self._native.reseed(stream_seed(seed))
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
        files.save(_state.capture(self), path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _state.restore, (_state.capture(self),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Trainable":
        # The captured arrays are already copies; the arguments may hold users' objects.
        state = _state.capture(self)
        return _state.restore({**state, "learner": copy.deepcopy(state["learner"], memo)})

    @property
    def _numba_type_(self) -> Any:
        """numba asks this of any object that it meets, so nothing need be registered beforehand."""
        if "numba" not in sys.modules:
            raise AttributeError("_numba_type_")
        return importlib.import_module(self._numba_module).learner_type

    @property
    def _context_shape(self) -> tuple[int, ...]:
        return (self.n_features,)

    def _read_rows(self, name: str, data: ContextLike, *, many: bool = False) -> Rows:
        return read_rows(name, data, self._context_shape, self.feature_names, many=many)

    def _read_one(self, x: ContextLike) -> Rows:
        rows = self._read_rows("x", x)
        if not rows.single and (count := rows.n) != 1:
            raise ValueError(f"x holds {count} contexts; pass one, or use the batch methods")
        return rows

    def _progress(self) -> int:
        """Return a count that rises whenever the learner learns."""
        return self.rounds

    def _adopt_names_of(self, rounds: Rounds) -> None:
        self._adopt_names(rounds.rows.names, rounds.candidates and rounds.candidates.names)

    def _train(self, rounds: Rounds, call: Callable[..., Any], *arguments: Any) -> Any:
        """Make a batch call that learns. The names count once it has, even if Ctrl-C ends it."""
        before = self._progress()
        try:
            return call(rounds.view(), *arguments)
        finally:
            if self._progress() > before:
                self._adopt_names_of(rounds)
