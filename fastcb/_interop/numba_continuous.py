"""`Continuous` in numba's compiled functions, and compiled rewards for its simulations."""

import functools
import math
from typing import Any

import numba
from numba import types
from numba.core.errors import NumbaError

from fastcb._interop.numba_inputs import as_floats, check_context
from fastcb._interop.numba_tables import TableType, entry, method, register


class ContinuousType(TableType):
    entries = "choose update predict density scores"


register(ContinuousType)
learner_type = ContinuousType("fastcb.Continuous(abi=201)")

_choose = entry("choose", gives=(types.float64, types.float64))
_update = entry("update", takes=(types.float64,) * 3)
_predict = entry("predict", gives=(types.float64,))
_density = entry("density", takes=(types.float64,), gives=(types.float64,))
_scores = entry("scores", takes=(types.float64,), gives=(types.float64,))


@method(ContinuousType)
def choose(learner, x):
    check_context(x)
    return lambda learner, x: _choose(learner, as_floats(x), None, None, ())


@method(ContinuousType)
def update(learner, x, action, reward, density):
    def compiled(learner, x, action, reward, density):
        _update(learner, as_floats(x), None, None, (action, reward, density))

    check_context(x)
    return compiled


@method(ContinuousType)
def predict(learner, x):
    check_context(x)
    return lambda learner, x: _predict(learner, as_floats(x), None, None, ())[0]


@method(ContinuousType)
def density(learner, x, action):
    check_context(x)
    return lambda learner, x, action: _density(learner, as_floats(x), None, None, (action,))[0]


@method(ContinuousType)
def scores(learner, x, action):
    check_context(x)
    return lambda learner, x, action: _scores(learner, as_floats(x), None, None, (action,))[0]


@functools.lru_cache(maxsize=16)
def as_c_function(reward: Any) -> Any:
    """Wrap a compiled ``reward(t, action)``, to give NaN where it raises; None if numba cannot."""

    def guarded(t, action):
        try:
            return float(reward(t, action))
        except Exception:
            return math.nan

    try:
        return numba.cfunc("float64(int64, float64)")(guarded)
    except NumbaError:
        return None
