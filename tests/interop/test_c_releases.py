"""A C program works whichever release's header it was compiled against."""

import ctypes
from pathlib import Path

import compiled
import numpy as np
import pytest
from tasks import snapshot

import fastcb

HERE = Path(__file__).parent


def program(headers):
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", f"-I{headers}"]
    built = compiled.build([*compiled.C_LIBRARY, *flags], HERE / "any_release.c")
    return ctypes.CDLL(built.rename(built.with_name(f"{Path(headers).name}.so")))


@pytest.mark.parametrize("headers", [HERE / "first_release", fastcb.get_include()])
def test_it_plays_as_python_does(headers):
    inside, outside = fastcb.FastCB(3, 3, seed=0), fastcb.FastCB(3, 3, seed=0)
    best, p = ctypes.c_int64(), (ctypes.c_double * 4)()
    assert program(headers).play(ctypes.c_void_p(inside.table_address), ctypes.byref(best), p) == 0

    x, offer = [-1, 0, 2], {"available": [0, 2, 3]}
    outside.add_action()
    outside.retire_action(0)
    action, prob = outside.choose(x, **offer)
    outside.update(x, action, 1, prob, **offer)
    assert snapshot(inside) == snapshot(outside)
    assert best.value == outside.predict(x, **offer)
    np.testing.assert_array_equal(p, outside.probabilities(x, **offer))


def test_a_later_caller_can_tell_what_this_release_lacks():
    learner = fastcb.FastCB(3, 3)
    assert program(fastcb.get_include()).play_later(ctypes.c_void_p(learner.table_address)) == 0
