"""Past a stated limit, and when memory runs out, there is a clear error and no harm.

Each check caps the address space, so it runs in a process of its own.
"""

import contextlib
import ctypes
import multiprocessing
import pickle
import re
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import scipy.sparse as sp
from tasks import CONTEXTS, matching, play, snapshot

import fastcb

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")

MAX_ACTIONS, MAX_FEATURES = 65_535, 2**26


@pytest.fixture(scope="module")
def elsewhere():
    """Calls a function in another process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2])
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield lambda *call: pool.submit(*call).result(120)


@contextlib.contextmanager
def memory_cap(spare):
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + spare, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


@contextlib.contextmanager
def no_block_of(size):
    """Takes every free block of this size or more, so that the next request for one fails."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    blocks, count = (ctypes.c_void_p * 50_000)(), 0
    requests = [size << shift for shift in range(12, -1, -1)]
    with memory_cap(0):
        for request in requests:
            while block := libc.malloc(request):
                blocks[count], count = block, count + 1
        yield
    for block in blocks[:count]:
        libc.free(block)


def play_short_of_memory(make):
    """Return the messages of the errors that came."""
    X, rewards = matching(600)
    X += np.random.default_rng(0).normal(scale=0.01, size=X.shape)  # so that no rows merge
    play(make(), X, rewards)  # grows the stack and BLAS's buffers, which cannot fail gently
    learner, messages = make(), []
    for start in range(0, len(X), 20):
        rounds = list(X[start : start + 20]), rewards[start : start + 20].tolist()
        error = None
        with no_block_of(max(1024, 16 * start)):
            try:
                play(learner, *rounds)
            except MemoryError as caught:
                error = caught
        if error is not None:
            messages.append(str(error))
            twin = pickle.loads(pickle.dumps(learner))
            np.testing.assert_allclose(learner.probabilities(CONTEXTS).sum(axis=1), 1)
            assert play(learner, *rounds) == play(twin, *rounds)
            assert snapshot(learner) == snapshot(twin)
    return messages


def test_a_learner_goes_on_after_memory_runs_out(make, elsewhere):
    messages = elsewhere(play_short_of_memory, make)
    if make.func is fastcb.ILTCB:
        assert any("fastcb ran out of memory" in message for message in messages)


def fill_the_memory(n_actions, n_features, path):
    """Return how many of the 100 rounds after the first error fail, and whether a save is whole."""
    problem = fastcb.problems.linear(rounds=500, n_actions=n_actions, n_features=n_features)
    learner, rounds = fastcb.ILTCB(n_actions, n_features, seed=0), (problem.X, problem.rewards)
    fastcb.simulate(learner.clone(), *rounds)  # for BLAS's buffers

    def fails(count):
        with contextlib.suppress(MemoryError):
            fastcb.simulate(learner, problem.X[:count], problem.rewards[:count])
            return False
        return True

    with memory_cap(30_000_000):
        while not fails(500):
            pass
        failures = sum(fails(1) for _ in range(100))
        while not (fails(500) and fails(1) and fails(1)):
            pass
        learner.save(path)
    return failures, snapshot(learner) == snapshot(fastcb.load(path))


@pytest.mark.parametrize("shape", [(2, 100), (100, 2)], ids=["the history", "a solve"])
def test_iltcb_learns_and_is_saved_while_memory_is_still_short(shape, elsewhere, tmp_path):
    failures, saved_whole = elsewhere(fill_the_memory, *shape, tmp_path / "saved")
    assert failures <= 2  # one for each of the two histories, or for the solve
    assert saved_whole


def under_cap(call, *arguments):
    fastcb.ILTCB(2, 1)  # loads BLAS
    with memory_cap(100_000_000):
        call(*arguments)


def show_columns(cls, n_actions, count):
    """Return the error that a row of this many columns brings. Nothing may have been learned."""
    learner = cls(n_actions, MAX_FEATURES, seed=0)
    row = sp.csr_array((np.ones(count), np.arange(count), [0, count]), (1, MAX_FEATURES))
    learner.update(sp.csr_array(([1.0], [0], [0, 1]), row.shape), 0, 1, 1)
    before = snapshot(learner)[1]
    with memory_cap(100_000_000), pytest.raises((ValueError, MemoryError)) as caught:
        learner.update(row, 0, 1, 1)
    changed = {name for name, array in snapshot(learner)[1].items() if array != before[name]}
    assert changed <= {"rounds"}
    return f"{caught.type.__name__}: {caught.value}"


@pytest.mark.parametrize(
    ("learner", "n_actions", "count"),
    [
        (fastcb.FastCB, MAX_ACTIONS, 20_000),
        (fastcb.OnlineCover, MAX_ACTIONS, 20_000),
        (fastcb.LinTS, 10_000, 2000),
    ],
)
def test_a_model_is_refused_when_it_would_outgrow_the_limit(learner, n_actions, count, elsewhere):
    error = elsewhere(show_columns, learner, n_actions, count)
    assert re.match("ValueError.*over the limit of 16 GB", error)


def test_a_learner_too_large_for_the_memory_at_hand(elsewhere):
    error = elsewhere(show_columns, fastcb.LinUCB, 100, 2000)
    assert error.startswith("MemoryError: fastcb ran out of memory")


@pytest.mark.parametrize(
    ("learner", "n_actions", "n_features", "message"),
    [
        (fastcb.baselines.Uniform, MAX_ACTIONS + 1, 1, f"n_actions .* to {MAX_ACTIONS}"),
        (fastcb.baselines.Uniform, 2, MAX_FEATURES + 1, f"n_features .* to {MAX_FEATURES}"),
        (fastcb.ILTCB, MAX_ACTIONS, 16_000, "over the limit of 16 GB"),
        (fastcb.ExploreFirst, 2, 1_000_000, "n_features is 1000000"),
    ],
)
def test_a_size_past_a_limit_is_refused_before_it_takes_memory(
    learner, n_actions, n_features, message, elsewhere
):
    with pytest.raises(ValueError, match=message):
        elsewhere(under_cap, learner, n_actions, n_features)


def test_the_limits_themselves_are_allowed():
    assert fastcb.FastCB(MAX_ACTIONS, 1).probabilities([1e38]).sum() == pytest.approx(1)
