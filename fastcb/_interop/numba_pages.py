"""Rankers in numba's compiled functions. Imported when numba meets one."""

from typing import Any

import numpy as np
from numba import extending, types
from numba.core.errors import TypingError

from fastcb._interop.numba_inputs import (
    as_candidates,
    as_floats,
    as_offer,
    check_context,
    count_actions,
    expose_catalogue,
    is_row,
    with_terms,
)
from fastcb._interop.numba_tables import TableType, entry, expose_size, method, register


class RankerType(TableType):
    entries = """slots choose update probabilities predict add_action retire_action mask_of_indices
        last_error table_size"""


register(RankerType)
expose_size(RankerType, "slots")
expose_catalogue(RankerType)
learner_type = RankerType("fastcb.Ranker(abi=301)")

_ACTIONS, _REALS = types.CPointer(types.int64), types.CPointer(types.float64)
_choose = entry("choose", takes=(_ACTIONS, _REALS, types.int64))
_update = entry("update", takes=(_ACTIONS, _REALS, _REALS, types.int64))
_probabilities = entry("probabilities", takes=(_REALS, types.int64))
_predict = entry("predict", takes=(_ACTIONS, types.int64))


def _per_slot(values: Any, dtype: type) -> Any:
    """Return a flat row as a contiguous array of this type."""


@extending.overload(_per_slot)
def _(values, dtype):
    if isinstance(values, types.Array) and (values.layout, values.dtype) == ("C", dtype.dtype):
        return lambda values, dtype: values
    return lambda values, dtype: np.asarray(values).astype(dtype)


@method(RankerType)
def choose(ranker, x, available=None, action_features=None, values=None, costs=None):
    def compiled(ranker, x, available=None, action_features=None, values=None, costs=None):
        offer = as_offer(available, ranker, action_features)
        actions, probs = np.empty(ranker.slots, np.int64), np.empty(ranker.slots)
        page = actions, probs, len(actions)
        context = with_terms(x, values, costs, ranker, action_features)
        _choose(ranker, context, offer, as_candidates(action_features), page)
        return actions, probs

    check_context(x)
    return compiled


@method(RankerType)
def update(
    ranker,
    x,
    actions,
    rewards,
    probs,
    available=None,
    action_features=None,
    values=None,
    costs=None,
):
    def compiled(
        ranker,
        x,
        actions,
        rewards,
        probs,
        available=None,
        action_features=None,
        values=None,
        costs=None,
    ):
        if not len(actions) == len(rewards) == len(probs):
            raise ValueError("actions, rewards and probs differ in length; pass one for each slot")
        offer = as_offer(available, ranker, action_features)
        shown, earned = _per_slot(actions, np.int64), _per_slot(rewards, np.float64)
        page = shown, earned, _per_slot(probs, np.float64), len(shown)
        _update(ranker, as_floats(x), offer, as_candidates(action_features), page)

    check_context(x)
    if not is_row(actions, types.Integer):
        raise TypingError(f"actions is of type {actions}; pass a row of integers")
    for name, row in [("rewards", rewards), ("probs", probs)]:
        if not is_row(row, types.Float, types.Integer, types.Boolean):
            raise TypingError(f"{name} is of type {row}; pass a number for each slot")
    return compiled


@method(RankerType)
def probabilities(ranker, x, available=None, action_features=None, values=None, costs=None):
    def compiled(ranker, x, available=None, action_features=None, values=None, costs=None):
        offer = as_offer(available, ranker, action_features)
        out = np.empty((ranker.slots, count_actions(ranker, action_features)))
        context = with_terms(x, values, costs, ranker, action_features)
        _probabilities(ranker, context, offer, as_candidates(action_features), (out, out.size))
        return out

    check_context(x)
    return compiled


@method(RankerType)
def predict(ranker, x, available=None, action_features=None, values=None, costs=None):
    def compiled(ranker, x, available=None, action_features=None, values=None, costs=None):
        offer = as_offer(available, ranker, action_features)
        actions = np.empty(ranker.slots, np.int64)
        page = actions, len(actions)
        context = with_terms(x, values, costs, ranker, action_features)
        _predict(ranker, context, offer, as_candidates(action_features), page)
        return actions

    check_context(x)
    return compiled
