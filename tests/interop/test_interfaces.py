"""numba, Cython, C and C++ give the rounds and the errors that Python gives."""

import pickle
import platform
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import compiled
import numba
import numpy as np
import pytest
from tasks import CONTEXTS, matching, pairs, snapshot, trained

import fastcb
from fastcb import active

INTERFACES = [compiled.through_numba, compiled.through_cython, compiled.through_c]


def as_pairs(actions, probs):
    return list(zip(actions.tolist(), probs.tolist(), strict=True))


@pytest.mark.parametrize("interface", INTERFACES)
def test_an_interface_plays_as_simulate_does(make, interface):
    X, rewards = matching(300)
    inside, outside = make(), make()
    assert as_pairs(*interface(inside, X, rewards)) == pairs(fastcb.simulate(outside, X, rewards))
    assert snapshot(inside) == snapshot(outside)


@pytest.mark.parametrize("name", ["FastCB", "Exp4", "ExploreFirst"])
def test_the_headers_alone_play_as_simulate_does(name, isa):
    X = np.random.default_rng(0).integers(4, size=(2000, 5))
    rewards = np.eye(4)[X[:, 2]]
    twin = compiled.cpp_twin(name, 4, 5)
    actions, probs = compiled.through_cpp(twin, X, rewards)
    run = fastcb.simulate(twin, X, rewards)
    np.testing.assert_array_equal(actions, run.actions)
    np.testing.assert_allclose(probs, run.probs, rtol=1e-6)


@pytest.mark.parametrize(
    ("interface", "error", "message"),
    [
        (compiled.through_numba, ValueError, r"reward is 2, outside reward_range"),
        (compiled.through_cython, ValueError, r"reward is 2, outside reward_range"),
        (compiled.through_c, RuntimeError, "status 1"),
    ],
)
def test_an_error_stops_the_loop_and_leaves_the_learner_usable(interface, error, message):
    learner, (X, rewards) = fastcb.FastCB(3, 3), matching(20)
    rewards[10] = 2
    with pytest.raises(error, match=message):
        interface(learner, X, rewards)
    assert learner.rounds == 10
    interface(learner, *matching(5))
    assert learner.rounds == 15


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_learner_that_was_never_built_is_refused(interface):
    with pytest.raises(RuntimeError, match="never built"):
        interface(fastcb.FastCB.__new__(fastcb.FastCB), *matching(1))


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("rule", [active.ActiveCover, active.IWAL, active.Uncertainty])
def test_an_interface_asks_for_labels_as_simulate_does(rule, interface):
    X = np.random.default_rng(0).normal(size=(500, 3))
    inside, outside, y = rule(3, seed=0), rule(3, seed=0), X[:, 0] > 0
    run = active.simulate(outside, X, y)
    assert as_pairs(*interface(inside, X, y)) == as_pairs(run.queried, run.probs)
    assert pickle.dumps(inside) == pickle.dumps(outside)
    with pytest.raises((ValueError, RuntimeError), match=r"label is 0\.5|status 1"):
        interface(rule(3), X, np.full(500, 0.5))


def test_compiled_code_classifies_as_python_does():
    @numba.njit
    def classify(learner, x):
        return learner.predict(x), learner.scores(x), learner.query_probability(x)

    learner, X = active.IWAL(3, seed=0), np.random.default_rng(0).normal(size=(500, 3))
    active.simulate(learner, X, X[:, 0] > 0)
    for x in X[:10]:
        expected = classify.py_func(learner, x)
        assert classify(learner, x) == compiled.cython_module().classify(learner, x) == expected


def test_cython_refuses_the_table_of_another_kind_of_learner():
    with pytest.raises(TypeError, match="IWAL, which has another kind of table"):
        compiled.cython_module().replace_action(active.IWAL(3), 0)


def test_cython_looks_as_python_does():
    learner, out = trained(fastcb.FastCB(3, 3, seed=0), 100), np.empty(3)
    assert compiled.cython_module().look(learner, CONTEXTS[1], out) == learner.predict(CONTEXTS[1])
    np.testing.assert_array_equal(out, learner.probabilities(CONTEXTS[1]))
    with pytest.raises(ValueError, match="out has room for 2"):
        compiled.cython_module().look(learner, CONTEXTS[1], out[:2])


def test_cython_takes_sparse_rows_masks_and_action_features():
    inside, outside = (fastcb.FastCB(None, 3, n_action_features=2, seed=0) for _ in range(2))
    random, columns = np.random.default_rng(0), np.array([2, 0], np.int32)
    for count in random.integers(2, 9, size=100):
        x, items = random.random(3) * [1, 0, 1], random.normal(size=(count, 2))
        mask = np.arange(count) != 1
        action, prob = outside.choose(x, available=mask, action_features=items)
        outside.update(x, action, items[action, 0] > 0, prob, action_features=items)
        play = compiled.cython_module().play_items
        assert play(inside, x[columns], columns, mask.view(np.uint8), items) == (action, prob)
    assert snapshot(inside) == snapshot(outside)


def test_cython_adds_and_retires_actions():
    learner = fastcb.FastCB(3, 3)
    assert compiled.cython_module().replace_action(learner, 1) == (3, 4)
    assert (learner.n_actions, learner.retired_actions) == (4, (1,))
    with pytest.raises(ValueError, match="action is 9"):
        compiled.cython_module().replace_action(learner, 9)


def test_a_call_gets_the_lock_from_a_loop_that_never_pauses():
    learner = fastcb.Exp4(3, 1, policies=fastcb.policies.Table(np.zeros((1_000_000, 1), int)))
    rounds = np.zeros((1500, 1)), np.zeros((1500, 3))
    with ThreadPoolExecutor(1) as pool:
        loop, seen = pool.submit(compiled.through_c, learner, *rounds), {0}
        while not loop.done():
            seen.add(learner.rounds)
            time.sleep(0.001)
    # The loop lets go of the lock for nanoseconds only, so nobody gets in by luck.
    assert len(seen) > 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs setarch")
@pytest.mark.parametrize("source", ["threads.cpp", "readers.cpp"])
def test_the_core_is_clean_under_thread_sanitizer(source):
    program = compiled.build([*compiled.CPP, "-O1", "-fsanitize=thread"], compiled.HERE / source)
    # Older sanitizers cannot start under the address randomisation of newer kernels.
    command = ["setarch", platform.machine(), "--addr-no-randomize", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
