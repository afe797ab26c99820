"""A learner is an ordinary value in numba's compiled functions."""

import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import compiled
import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from tasks import CONTEXTS, matching, snapshot, trained

import fastcb


@numba.njit
def one_round(learner, x, available):
    p = learner.probabilities(x, available=available)
    best = learner.predict(x, available=available)
    action, prob = learner.choose(x, available=available)
    learner.update(x, action, action == 1, prob, available=available)
    return list(p), best, action, prob


def twins():
    return [trained(fastcb.FastCB(3, 3, seed=0), 30) for _ in range(2)]


@pytest.mark.parametrize(
    ("x", "available"),
    [
        (np.array([0.1, 2, -3], np.float32), np.array([True, False, False, 0, True], bool)[::2]),
        (np.arange(6.0)[::-2], np.array([2, 1])),
        (np.broadcast_to(np.int8(1), 3), None),
        ((0.5, 1.0, 0.0), (0, 1)),
    ],
)
def test_any_row_and_offer_give_what_python_gives(x, available):
    inside, outside = twins()
    assert one_round(inside, x, available) == one_round.py_func(outside, x, available)
    assert snapshot(inside) == snapshot(outside)


@pytest.mark.parametrize(
    ("x", "available", "error", "message"),
    [
        (np.zeros(8)[::2], np.array([0]), ValueError, "x has 4 features"),
        (np.full(6, np.inf)[::2], np.array([0]), ValueError, r"x\[0\] is inf"),
        (np.zeros(6)[::2], np.array([3]), ValueError, "which is no action"),
        (np.zeros(6)[::2], np.array([-1]), ValueError, "which is no action"),
        (np.zeros(6)[::2], np.array([], int), ValueError, "available offers no action"),
        (np.zeros(3, np.float32), np.ones(4, bool)[::2], ValueError, "a mask of 2 actions"),
        (np.zeros((1, 3)), None, TypingError, "pass one context"),
        (np.zeros(3, complex), None, TypingError, "real numbers"),
        (np.zeros(3), np.zeros(3), TypingError, "boolean mask, or indices"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(x, available, error, message):
    learner, twin = twins()
    with pytest.raises(error, match=message):
        one_round(learner, x, available)
    assert snapshot(learner) == snapshot(twin)


@pytest.mark.parametrize(
    ("available", "n_actions", "message"),
    [
        (np.uint8([0, 0, 1, 1]), 4, "names an action twice"),
        (np.int8([0, 1, 1]), 3, "names an action twice"),
        (np.int8([1, 0]), 2, "indices or flags"),
        (np.uint8([0, 1]), 2, "indices or flags"),
        (np.int8([1, 0]), 3, None),
        (np.uint8([1]), 2, None),
    ],
)
def test_integers_on_offer_mean_the_same_in_every_call(available, n_actions, message):
    @numba.njit
    def single(learner, x, available):
        return learner.probabilities(x, available=available)

    def batch(learner, x, available):
        return learner.probabilities([x, x], available=available)[1]

    def each_row(learner, x, available):
        return batch(learner, x, [available, available])

    def uneven(learner, x, available):
        return batch(learner, x, [np.arange(len(available) % 2 + 1), available])

    learner = fastcb.FastCB(n_actions, 1)
    for call in (single, single.py_func, batch, each_row, uneven):
        if message:
            with pytest.raises(ValueError, match=message):
                call(learner, np.ones(1), available)
        else:
            assert set(np.flatnonzero(call(learner, np.ones(1), available))) == set(available)


def test_compiled_code_can_catch_an_error():
    @numba.njit
    def accepted(learner, rewards):
        count = 0
        for reward in rewards:
            try:
                learner.update(CONTEXTS[0], 0, reward, 0.5)
                count += 1
            except Exception:
                pass
        return count, learner.n_actions, learner.n_features

    assert accepted(fastcb.FastCB(2, 3), np.array([0.5, 7.0, 1.0])) == (2, 2, 3)


def test_a_global_learner_is_refused():
    learner = fastcb.FastCB(3, 3)
    with pytest.raises(TypingError, match="pass it as an argument"):
        numba.njit(lambda: learner.choose(CONTEXTS[0]))()


def test_a_typed_list_holds_any_learners_and_frees_them():
    @numba.njit
    def teach_all(learners, x):
        for learner in learners:
            learner.update(x, 0, 1, 0.5)
        return learners[-1]

    agents = numba.typed.List([fastcb.FastCB(3, 3), fastcb.ILTCB(2, 3)])
    alive = [weakref.ref(agent) for agent in agents]
    assert teach_all(agents, CONTEXTS[0]) is alive[1]()
    assert [agent.rounds for agent in agents] == [1, 1]
    del agents
    assert [reference() for reference in alive] == [None, None]


def test_threads_without_the_gil_share_one_learner():
    learner = fastcb.SquareCB(3, 3, seed=0)
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda seed: compiled.through_numba(learner, *matching(20_000, seed)), range(8)
            )
        )
    assert learner.rounds == 160_000
    assert (learner.probabilities(CONTEXTS).diagonal() > 0.9).all()


def test_cached_code_serves_a_later_process_whichever_is_imported_first(tmp_path):
    (tmp_path / "cached.py").write_text(
        "import numba\n"
        "@numba.njit(cache=True, nogil=True)\n"
        "def choose(learner, x):\n"
        "    return learner.choose(x)\n"
    )
    script = """if True:
        import {}, numpy as np
        learner, x = fastcb.FastCB(9, 1, seed=0), np.ones(1)
        assert cached.choose(learner.clone(), x) == learner.choose(x)
        try:
            cached.choose(learner, np.ones(2))
        except ValueError:
            print(len(cached.choose.stats.cache_hits))
    """
    for hits, order in enumerate(["fastcb, cached", "cached, fastcb"]):
        command = [sys.executable, "-c", script.format(order)]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == hits
