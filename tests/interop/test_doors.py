"""numba, Cython, C and C++ give the rounds and the errors that Python gives."""

import platform
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import doors
import numpy as np
import pytest
from tasks import CONTEXTS, matching, pairs, snapshot, trained

import fastcb


def as_pairs(actions, probs):
    return list(zip(actions.tolist(), probs.tolist(), strict=True))


@pytest.mark.parametrize("door", [doors.through_numba, doors.through_cython, doors.through_c])
def test_a_door_plays_as_simulate_does(make, door):
    X, rewards = matching(300)
    inside, outside = make(), make()
    assert as_pairs(*door(inside, X, rewards)) == pairs(fastcb.simulate(outside, X, rewards))
    assert snapshot(inside) == snapshot(outside)


@pytest.mark.parametrize("name", ["FastCB", "Exp4", "ExploreFirst"])
def test_the_headers_alone_play_as_simulate_does(name, isa):
    X = np.random.default_rng(0).integers(4, size=(2000, 5))
    rewards = np.eye(4)[X[:, 2]]
    twin = doors.cpp_twin(name, 4, 5)
    actions, probs = doors.through_cpp(twin, X, rewards)
    run = fastcb.simulate(twin, X, rewards)
    np.testing.assert_array_equal(actions, run.actions)
    np.testing.assert_allclose(probs, run.probs, rtol=1e-6)


@pytest.mark.parametrize(
    ("door", "error", "message"),
    [
        (doors.through_numba, ValueError, r"reward is 2, outside reward_range"),
        (doors.through_cython, ValueError, r"reward is 2, outside reward_range"),
        (doors.through_c, RuntimeError, "status 1"),
    ],
)
def test_an_error_stops_the_loop_and_leaves_the_learner_usable(door, error, message):
    learner, (X, rewards) = fastcb.FastCB(3, 3), matching(20)
    rewards[10] = 2
    with pytest.raises(error, match=message):
        door(learner, X, rewards)
    assert learner.rounds == 10
    door(learner, *matching(5))
    assert learner.rounds == 15


@pytest.mark.parametrize("door", [doors.through_numba, doors.through_cython, doors.through_c])
def test_a_learner_that_was_never_built_is_refused(door):
    with pytest.raises(RuntimeError, match="never built"):
        door(fastcb.FastCB.__new__(fastcb.FastCB), *matching(1))


def test_cython_looks_as_python_does():
    learner, out = trained(fastcb.FastCB(3, 3, seed=0), 100), np.empty(3)
    assert doors.cython_module().look(learner, CONTEXTS[1], out) == learner.predict(CONTEXTS[1])
    np.testing.assert_array_equal(out, learner.probabilities(CONTEXTS[1]))
    with pytest.raises(ValueError, match="out has room for 2"):
        doors.cython_module().look(learner, CONTEXTS[1], out[:2])


def test_cython_takes_sparse_rows_masks_and_action_features():
    inside, outside = (fastcb.FastCB(None, 3, n_action_features=2, seed=0) for _ in range(2))
    random, columns = np.random.default_rng(0), np.array([2, 0], np.int32)
    for count in random.integers(2, 9, size=100):
        x, items = random.random(3) * [1, 0, 1], random.normal(size=(count, 2))
        mask = np.arange(count) != 1
        action, prob = outside.choose(x, available=mask, action_features=items)
        outside.update(x, action, items[action, 0] > 0, prob, action_features=items)
        play = doors.cython_module().play_items
        assert play(inside, x[columns], columns, mask.view(np.uint8), items) == (action, prob)
    assert snapshot(inside) == snapshot(outside)


def test_cython_adds_and_retires_actions():
    learner = fastcb.FastCB(3, 3)
    assert doors.cython_module().replace_action(learner, 1) == (3, 4)
    assert (learner.n_actions, learner.retired_actions) == (4, (1,))
    with pytest.raises(ValueError, match="action is 9"):
        doors.cython_module().replace_action(learner, 9)


def test_a_call_gets_its_turn_from_a_loop_that_never_pauses():
    learner = fastcb.Exp4(3, 1, policies=fastcb.policies.Table(np.zeros((1_000_000, 1), int)))
    rounds = np.zeros((1500, 1)), np.zeros((1500, 3))
    with ThreadPoolExecutor(1) as pool:
        loop, seen = pool.submit(doors.through_c, learner, *rounds), {0}
        while not loop.done():
            seen.add(learner.rounds)
            time.sleep(0.001)
    # The loop lets go of its turn for nanoseconds only, so nobody gets in by luck.
    assert len(seen) > 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs setarch")
def test_the_core_is_clean_under_thread_sanitizer():
    program = doors.build([*doors.CPP, "-O1", "-fsanitize=thread"], doors.HERE / "threads.cpp")
    # Older sanitizers cannot start under the address randomisation of newer kernels.
    command = ["setarch", platform.machine(), "--addr-no-randomize", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
