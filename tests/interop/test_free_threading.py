"""Single calls from threads that truly run at once, as they do in a CPython without the GIL."""

import contextlib
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from raw_tables import meanings

import fastcb

FREE = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
THREADS = 4
LAPS = 6000 if FREE else 500


def together(work):
    barrier = threading.Barrier(THREADS)

    def start(thread):
        barrier.wait()
        return work(thread)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(start, range(THREADS)))


@pytest.mark.skipif(not FREE, reason="needs a free-threaded CPython")
def test_the_gil_stays_off():
    fastcb.FastCB(2, text=["note"]).update({"note": "two words"}, 0, 1.0)
    assert not sys._is_gil_enabled()


def test_each_thread_gets_the_answer_to_its_own_dict():
    learner = fastcb.FastCB(actions=list("abcd"), seed=0)
    rows = [{"who": f"thread {i}", "size": float(i)} for i in range(THREADS)]
    for i in range(40):
        learner.update(rows[i % THREADS], "abcd"[i % 3], i % 2)
    expected = [dict(zip("abcd", learner.probabilities(row), strict=True)) for row in rows]

    def work(thread):
        return {learner.choose(rows[thread]) for _ in range(LAPS)}

    for choices, p in zip(together(work), expected, strict=True):
        assert all(prob == pytest.approx(p[action]) for action, prob in choices)


def test_threads_teach_new_levels_and_add_actions():
    learner, laps = fastcb.FastCB(actions=["first"], seed=0), LAPS // 10

    def work(thread):
        for lap in range(laps):
            if lap % (laps // 5) == 0:
                learner.add_action(f"{thread} {lap}")
            row = {"level": f"l{thread}-{lap // 2}", f"own {thread}": lap % 7}
            action, prob = learner.choose(row)
            learner.update(row, action, lap % 2, prob)

    together(work)
    assert learner.rounds == THREADS * laps
    assert learner.n_actions == len(set(learner.actions)) == 1 + 5 * THREADS
    features = meanings(learner._schema)
    levels = {each.detail for each in features if each.column == "level"} - {None}
    assert levels == {f"l{thread}-{lap}" for thread in range(THREADS) for lap in range(laps // 2)}
    assert len(set(features)) == len(features)


def test_threads_race_to_give_a_learner_its_width():
    learners = [fastcb.FastCB(3) for _ in range(LAPS // 20)]

    def work(_):
        for learner in learners:
            assert (learner.n_actions, learner.feature_names) == (3, None)
            learner.update(np.ones(2), 0, 1.0)

    together(work)
    assert {(learner.n_features, learner.rounds) for learner in learners} == {(2, THREADS)}


def test_input_that_another_thread_changes_is_read_or_refused():
    learner = fastcb.FastCB(40, seed=0)
    row, offer = {"tags": ["a", "b"], "taste": [1.0, 2.0]}, [1, 2]
    learner.update(row, 1, 1.0)

    def work(thread):
        actions = set()
        for lap in range(LAPS):
            if thread:
                with contextlib.suppress(ValueError, RuntimeError):
                    actions.add(learner.choose(row, available=offer)[0])
            else:
                row["tags"][:] = [f"t{i}" for i in range(lap % 9)]
                row["taste"][:] = [lap / 7] * (2 + 30 * (lap % 2))
                row[f"extra {lap}"] = lap / 3
                row.pop(f"extra {lap - 1}", None)
                offer[:] = range(1 + lap % 5)
        return actions

    assert set().union(*together(work)) <= set(range(5))
    assert learner.rounds == 1
