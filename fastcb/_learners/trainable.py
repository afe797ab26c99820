"""What every kind of learner shares: seeds, arguments, copies and saving."""

import copy
import dataclasses
import importlib
import inspect
import os
import sys
from types import EllipsisType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core, _state
from fastcb._arguments import coerce, same
from fastcb._input.arrays import contiguous, one_per_row
from fastcb._learners.holder import Holder
from fastcb._learners.marks import MOST_MARKS, NO_MARKS
from fastcb._persistence import files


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


class Untrained:
    """The last field of a learner. It lets the constructor tell that `dataclasses.replace` is
    about to pass off an untrained learner as a changed copy of a trained one."""

    def __get__(self, learner: "Trainable | None", owner: type) -> bool:
        return learner is None or not learner._progress(learner._native)

    def __set__(self, learner: "Trainable", untrained: bool) -> None:
        if not untrained:
            raise ValueError(
                "dataclasses.replace would drop this learner's training; call with_params() to "
                "keep it, or clone() first to start afresh"
            )


class _PublicSignature:
    """What `help` and `inspect` show of a learner's constructor: all but `Untrained`."""

    def __get__(self, learner: object, owner: type[object]) -> inspect.Signature:
        whole = inspect.signature(owner.__init__)
        _, *parameters = whole.parameters.values()
        return whole.replace(parameters=[each for each in parameters if each.name != "_untrained"])


class Trainable(Holder):
    """The base of a dataclass that has these fields, and builds a native learner from them."""

    seed: int | None
    _numba_module: ClassVar[str]  # which has the `learner_type` of this kind of learner
    _plays_numbers = False  # whether its actions are real numbers, and not indices
    _marks = NO_MARKS  # of the batches that it was trained on
    _most_marks = MOST_MARKS
    _keeps_marks = True  # unless it is a copy that nobody will evaluate
    __dataclass_fields__: ClassVar[dict[str, Any]]
    __signature__ = _PublicSignature()

    @property
    def _merges(self) -> bool:
        """Whether `merge` can add up what it has learned."""
        return False

    @property
    def rounds(self) -> int:
        """The number of updates so far."""
        return int(self._native.rounds())

    def reseed(self, seed: int | None) -> None:
        """Start a new random stream and keep what was learned, as replicas of a checkpoint need."""
        seed = coerce("seed", seed, int | None)
        with self._lock:
            self._native.reseed(stream_seed(seed))
            self._set("seed", seed)

    def clone(self, *, seed: int | EllipsisType | None = ...) -> Self:
        """Return an untrained learner with the same arguments, or with another ``seed``."""
        return self._untrained_with({} if seed is ... else {"seed": seed})

    def get_params(self) -> dict[str, Any]:
        """Return the constructor's arguments by name.

        They hold any actions that were added, and None for a width that the first rows set.
        """
        with self._lock:
            return self._arguments()

    def with_params(self, **changes: Any) -> Self:
        """Return a copy with other arguments, which keeps what was learned.

        A learner over a model can change its rule's settings, its model's ``half_life`` and its
        actions' names. A new ``seed`` starts a new random stream.

        Raises
        ------
        ValueError
            If the learner is trained, and the training would not fit the new arguments.

        Examples
        --------
        >>> import fastcb
        >>> learner = fastcb.EpsilonGreedy(2, epsilon=0.2)
        >>> learner.update({"country": "fr"}, 1, 1.0)
        >>> careful = learner.with_params(epsilon=0.01)
        >>> careful.epsilon, careful.rounds
        (0.01, 1)
        """
        with self._lock:
            twin, state, before = self._untrained_with(changes), _state.capture(self), self.clone()
        changed = [k for k in changes if not same(getattr(before, k), getattr(twin, k))]
        if fixed := [name for name in changed if not self._can_change(name, twin)]:
            if not self._progress(self._native):
                return twin
            raise ValueError(
                f"{', '.join(fixed)} cannot change once {type(self).__name__} has learned; call "
                "clone().with_params() for an untrained learner"
            )
        try:
            _state.fill(twin, state | {"arrays": self._hand_over(state["arrays"], twin)})
        except ValueError as error:
            raise ValueError(
                f"what was learned does not fit the new {', '.join(changed)}; call "
                "clone().with_params() for an untrained learner"
            ) from error
        if "seed" in changes:
            twin.reseed(twin.seed)
        return twin

    def _hand_over(self, arrays: dict[str, Any], twin: Self) -> dict[str, Any]:
        """Return the state that a copy with other arguments starts from."""
        return arrays

    def _untrained_with(self, changes: dict[str, Any]) -> Self:
        params = self.get_params()
        if unknown := sorted(changes.keys() - params.keys()):
            raise TypeError(
                f"{type(self).__name__} has no argument {unknown[0]!r}; pass some of {list(params)}"
            )
        return type(self)(**params | changes)

    def _can_change(self, name: str, twin: Self) -> bool:
        """Whether the training still means the same under the value that `twin` has."""
        if name == "model":
            old, new = getattr(self, name), getattr(twin, name)
            return bool(old and new) and same(
                dataclasses.replace(old, half_life=new.half_life), new
            )
        return name == "seed"

    def save(self, path: files.Place) -> None:
        """Write the learner to a file, from which `fastcb.load` resumes it.

        Given a path, it is atomic: after a crash or a full disk, the previous file is still whole.
        It also takes an open binary file, such as a ``BytesIO``, and leaves it open.

        Raises
        ------
        TypeError
            If the learner holds a Python object of yours, which only pickle can store.
        """
        with files.opened_to_save(path) as file:
            if not isinstance(self._native, _core.OracleLearner):
                files.write(_state.capture(self), file)
                return
            # Its history may fill the memory, so that is written from where it lies.
            with self._lock:
                self._native.lend_state(lambda: files.write(_state.capture(self), file))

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
