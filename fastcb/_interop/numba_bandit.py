"""Bandits in numba's compiled functions. Imported when numba meets one."""

import numpy as np
from numba import types

from fastcb._interop.numba_inputs import (
    as_candidates,
    as_floats,
    as_offer,
    check_action,
    check_context,
    count_actions,
    expose_catalogue,
    with_terms,
)
from fastcb._interop.numba_tables import TableType, entry, method, register


class LearnerType(TableType):
    entries = """choose update probabilities predict add_action retire_action last_error table_size
        mask_of_indices"""


register(LearnerType)
expose_catalogue(LearnerType)
learner_type = LearnerType("fastcb.Learner(abi=1)")

_choose = entry("choose", gives=(types.int64, types.float64))
_update = entry("update", takes=(types.int64, types.float64, types.float64))
_probabilities = entry("probabilities", takes=(types.float64[::1],))
_predict = entry("predict", gives=(types.int64,))


@method(LearnerType)
def choose(learner, x, available=None, action_features=None, values=None, costs=None):
    def compiled(learner, x, available=None, action_features=None, values=None, costs=None):
        offer = as_offer(available, learner, action_features)
        context = with_terms(x, values, costs, learner, action_features)
        return _choose(learner, context, offer, as_candidates(action_features), ())

    check_context(x)
    return compiled


@method(LearnerType)
def update(
    learner, x, action, reward, prob, available=None, action_features=None, values=None, costs=None
):
    def compiled(
        learner,
        x,
        action,
        reward,
        prob,
        available=None,
        action_features=None,
        values=None,
        costs=None,
    ):
        offer = as_offer(available, learner, action_features)
        _update(
            learner, as_floats(x), offer, as_candidates(action_features), (action, reward, prob)
        )

    check_context(x)
    check_action(action)
    return compiled


@method(LearnerType)
def probabilities(learner, x, available=None, action_features=None, values=None, costs=None):
    def compiled(learner, x, available=None, action_features=None, values=None, costs=None):
        offer = as_offer(available, learner, action_features)
        out = np.empty(count_actions(learner, action_features))
        context = with_terms(x, values, costs, learner, action_features)
        _probabilities(learner, context, offer, as_candidates(action_features), (out,))
        return out

    check_context(x)
    return compiled


@method(LearnerType)
def predict(learner, x, available=None, action_features=None, values=None, costs=None):
    def compiled(learner, x, available=None, action_features=None, values=None, costs=None):
        offer = as_offer(available, learner, action_features)
        context = with_terms(x, values, costs, learner, action_features)
        return _predict(learner, context, offer, as_candidates(action_features), ())[0]

    check_context(x)
    return compiled
