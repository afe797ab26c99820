"""Active learners in numba's compiled functions. Imported when numba meets one."""

from numba import types

from fastcb._interop.numba_inputs import as_floats, check_context
from fastcb._interop.numba_tables import TableType, entry, method, register


class ActiveLearnerType(TableType):
    entries = "query update predict scores query_probability"


register(ActiveLearnerType)
learner_type = ActiveLearnerType("fastcb.active.ActiveLearner(abi=101)")

_query = entry("query", gives=(types.int64, types.float64))
_update = entry("update", takes=(types.float64, types.float64))
_predict = entry("predict", gives=(types.int64,))
_scores = entry("scores", gives=(types.float64,))
_query_probability = entry("query_probability", gives=(types.float64,))


@method(ActiveLearnerType)
def query(learner, x):
    def compiled(learner, x):
        ask, prob = _query(learner, as_floats(x), None, None, ())
        return ask == 1, prob

    check_context(x)
    return compiled


@method(ActiveLearnerType)
def update(learner, x, label, prob):
    def compiled(learner, x, label, prob):
        _update(learner, as_floats(x), None, None, (label, prob))

    check_context(x)
    return compiled


@method(ActiveLearnerType)
def predict(learner, x):
    check_context(x)
    return lambda learner, x: _predict(learner, as_floats(x), None, None, ())[0]


@method(ActiveLearnerType)
def scores(learner, x):
    check_context(x)
    return lambda learner, x: _scores(learner, as_floats(x), None, None, ())[0]


@method(ActiveLearnerType)
def query_probability(learner, x):
    check_context(x)
    return lambda learner, x: _query_probability(learner, as_floats(x), None, None, ())[0]
