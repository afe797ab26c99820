"""Contexts, offers and action features in numba's compiled code, as a C table reads them."""

from typing import Any

import numpy as np
from numba import extending, types
from numba.core.errors import TypingError

from fastcb._interop.numba_tables import DTYPES, TableType, entry, method

_add_action = entry("add_action", gives=(types.int64,))
_retire_action = entry("retire_action", takes=(types.int64,))
_mask_of_indices = entry("mask_of_indices", (types.int64[::1], types.int64, types.boolean[::1]))


def is_row(x: Any, *kinds: type) -> bool:
    if isinstance(x, types.Array):
        return x.ndim == 1 and isinstance(x.dtype, kinds)
    return isinstance(x, types.List | types.UniTuple) and isinstance(x.dtype, kinds)


def as_floats(x: Any) -> Any:
    """Return a context as the contiguous floats that the table reads."""


@extending.overload(as_floats)
def _(x):
    if isinstance(x, types.Array) and (x.ndim, x.layout) == (1, "C") and x.dtype in DTYPES:
        return lambda x: x
    return lambda x: np.asarray(x).astype(np.float64)


def as_candidates(action_features: Any) -> Any:
    """Return action features as contiguous floats, or None."""


@extending.overload(as_candidates)
def _(action_features):
    rows = action_features
    if rows == types.none:
        return lambda action_features: None
    numbers = types.Float | types.Integer | types.Boolean
    if not (
        isinstance(rows, types.Array) and rows.ndim in (1, 2) and isinstance(rows.dtype, numbers)
    ):
        raise TypingError(f"action_features is of type {rows}; pass an array, a row per candidate")
    if rows.layout == "C" and rows.dtype in DTYPES:
        return lambda action_features: action_features
    return lambda action_features: np.ascontiguousarray(action_features).astype(np.float64)


def count_actions(learner: Any, action_features: Any) -> Any:
    """Return the number of actions in this round."""


@extending.overload(count_actions)
def _(learner, action_features):
    if action_features == types.none:
        return lambda learner, action_features: learner.n_actions
    if getattr(action_features, "ndim", 1) == 1:
        return lambda learner, action_features: 1
    return lambda learner, action_features: len(action_features)


def as_offer(available: Any, learner: Any, action_features: Any) -> Any:
    """Return the actions on offer as a contiguous flag for each, as int64 indices, or None."""


@extending.overload(as_offer)
def _(available, learner, action_features):
    def from_flags(available, learner, action_features):
        return np.ascontiguousarray(np.asarray(available))

    def from_indices(available, learner, action_features):
        mask = np.empty(count_actions(learner, action_features), np.bool_)
        given = np.asarray(available)
        arguments = given.astype(np.int64), given.itemsize, mask
        _mask_of_indices(learner, None, None, None, arguments)
        return mask

    def as_indices(available, learner, action_features):
        if len(available) == 0:  # which might have no address
            raise ValueError("available offers no action; offer at least one")
        return np.ascontiguousarray(np.asarray(available, np.int64))

    if available == types.none:
        return lambda available, learner, action_features: None
    if is_row(available, types.Boolean):
        return from_flags
    if is_row(available, types.Integer):
        return from_indices if available.dtype.bitwidth == 8 else as_indices  # bytes may be flags
    raise TypingError(f"available is of type {available}; pass a boolean mask, or indices")


def with_terms(x: Any, values: Any, costs: Any, learner: Any, action_features: Any) -> Any:
    """Return a context as floats, in a tuple with its values and costs if it has either."""


@extending.overload(with_terms)
def _(x, values, costs, learner, action_features):
    def with_both(x, values, costs, learner, action_features):
        count = count_actions(learner, action_features)
        return as_floats(x), _per_action(values, count), _per_action(costs, count)

    if values == costs == types.none:
        return lambda x, values, costs, learner, action_features: as_floats(x)
    return with_both


def _per_action(given: Any, count: int) -> Any:
    """Return values or costs as contiguous float64, or None."""


@extending.overload(_per_action)
def _(given, count):
    def from_row(given, count):
        if len(given) != count:
            raise ValueError("values or costs has the wrong length; pass a number for each action")
        return np.ascontiguousarray(np.asarray(given, np.float64))

    if given == types.none:
        return lambda given, count: None
    if isinstance(given, types.Float | types.Integer):
        return lambda given, count: np.full(count, given, np.float64)
    if not is_row(given, types.Float, types.Integer):
        raise TypingError(f"values or costs is of type {given}; pass a number for each action")
    return from_row


def check_context(x: Any) -> None:
    if not is_row(x, types.Float, types.Integer, types.Boolean):
        raise TypingError(f"x is of type {x}; pass one context, as a row of real numbers")


def check_action(action: Any) -> None:
    if not isinstance(action, types.Integer):
        raise TypingError(f"action is of type {action}; pass an integer")


def expose_catalogue(kind: type[TableType]) -> None:
    """Give a kind of learner `add_action` and `retire_action`."""

    @method(kind)
    def add_action(learner):
        return lambda learner: _add_action(learner, None, None, None, ())[0]

    @method(kind)
    def retire_action(learner, action):
        def compiled(learner, action):
            _retire_action(learner, None, None, None, (action,))

        check_action(action)
        return compiled
