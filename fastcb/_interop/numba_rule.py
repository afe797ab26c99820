"""A rule that numba compiled, as a C function for the native learner to call."""

import functools
from typing import Any

import numba
from numba import types


@functools.lru_cache(maxsize=128)  # every copy of a learner asks again
def compile_rule(fn: Any) -> Any:
    """Return a ``cfunc`` that writes the probabilities, and returns 0 unless `fn` failed."""

    def call(scores, size, t, out):
        try:
            probs = fn(numba.carray(scores, size), t)
        except Exception:
            return 1
        if len(probs) != size:
            return 1
        for i in range(size):
            out[i] = probs[i]
        return 0

    doubles = types.CPointer(types.float64)
    try:
        return numba.cfunc(types.int32(doubles, types.int64, types.int64, doubles))(call)
    except numba.TypingError as error:
        raise TypeError(
            f"fn is {fn.__name__}, which numba cannot compile as a rule; let it take a float64 "
            "array and an int, and return an array of one dimension"
        ) from error
