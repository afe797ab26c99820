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
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
import scipy.sparse as sp
from saved_models import state
from tasks import CONTEXTS, matching, play, snapshot

import fastcb
from fastcb.models import Ensemble, Logistic, Network, Ridge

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


def refit_short_of_memory():
    """Return whether a refit was under way before and after an error, and the later landmarks."""
    problem = fastcb.problems.linear(rounds=700, n_features=200, n_actions=3)
    learner = fastcb.FastCB(3, 200, model=fastcb.models.Kernel(), seed=0)
    rounds = list(problem.X), problem.rewards.tolist()
    play(learner, *(each[:256] for each in rounds))
    before = state(learner)["refitting"][0]
    with pytest.raises(MemoryError), no_block_of(300_000):  # a covariance takes more
        play(learner, *(each[256:300] for each in rounds))
    after, twin = state(learner)["refitting"][0], pickle.loads(pickle.dumps(learner))
    assert play(learner, *rounds) == play(twin, *rounds)
    return before, after, state(learner)["contexts.landmarks"][0]


def test_a_kernel_drops_a_refit_that_runs_out_of_memory_and_makes_the_next(elsewhere):
    assert elsewhere(refit_short_of_memory) == (1, 0, 256)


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


def wide_row(count, first=0):
    cells = np.ones(count), first + np.arange(count), [0, count]
    return sp.csr_array(cells, (1, MAX_FEATURES))


def taught(x, n_actions=2, prefix="", **arguments):
    actions = [f"{prefix}{a}" for a in range(n_actions)]
    learner = fastcb.FastCB(actions=actions, **arguments)
    learner.update(x, actions[0], 1)
    return learner


def build_advised(model, **arguments):
    return partial(fastcb.FastCB, 2, 3, model=model(**arguments))


def offer_too_many(method, model):
    ranker = fastcb.Ranker(None, 1, n_action_features=1, slots=128, model=model)
    return partial(getattr(ranker, method), [1], action_features=np.ones((2**20 + 1, 1)))


def merge_apart(n_actions, count, **arguments):
    """One shard has the actions, and the other the columns."""
    shards = [
        taught(wide_row(columns), actions, prefix, n_features=MAX_FEATURES, **arguments)
        for actions, columns, prefix in [(n_actions, 1, "a"), (2, count, "b")]
    ]
    return partial(fastcb.merge, shards)


def merge_covariances():
    rows = [wide_row(1000, first) for first in range(0, 9000, 1000)]
    return partial(
        fastcb.merge, [taught(x, 1, n_features=MAX_FEATURES, model=Ridge()) for x in rows]
    )


# Each makes a call, which must then be refused with the message.
TOO_LARGE = {
    "units": (lambda: build_advised(Network, n_units=10**9), "n_units .* to 4096"),
    "kept rounds": (lambda: build_advised(Ensemble, memory=2**20 + 1), "memory .* to 1048576"),
    "slots": (lambda: partial(fastcb.Ranker, 1000, 3, slots=129), "slots .* to 128"),
    "a page's candidates": (lambda: offer_too_many("choose", Network()), "to 1048576"),
    "their probabilities": (lambda: offer_too_many("probabilities", Logistic()), "to 1048576"),
    "features": (lambda: partial(fastcb.Continuous, 0, 1, MAX_FEATURES + 1), f"to {MAX_FEATURES}"),
    "keys of a dict": (lambda: partial(taught, {f"c{j}": 1 for j in range(16_385)}), "the 16384"),
    "a new key in each dict": (
        lambda: partial(fastcb.FastCB(2).choose_batch, [{f"c{j}": 1} for j in range(16_385)]),
        "'c16384' is one more than the 16384",
    ),
    "a raw array": (lambda: partial(taught, {"v": np.zeros(2**25, np.float32)}), "33554432"),
    "a raw model": (lambda: partial(taught, {"v": np.ones(20_000)}, MAX_ACTIONS), "of 16 GB"),
    "merged actions": (
        lambda: partial(fastcb.merge, [taught({}, 40_000, prefix) for prefix in "ab"]),
        f"to {MAX_ACTIONS}",
    ),
    "merged columns": (
        lambda: partial(fastcb.merge, [taught({f"{i}{j}": 1 for j in range(9000)}) for i in "ab"]),
        "the 16384",
    ),
    "a merged model": (lambda: merge_apart(60_000, 20_000), "19 GB, over the limit of 16 GB"),
    "merged covariances": (lambda: merge_apart(20_000, 1000, model=Ridge()), "of 16 GB"),
    "a merged covariance": (merge_covariances, "9,000 centred columns .* 8,192"),
}


def go_past(limit):
    under_cap(TOO_LARGE[limit][0]())


@pytest.mark.parametrize("limit", TOO_LARGE)
def test_each_feature_refuses_what_is_too_large_before_it_takes_memory(limit, elsewhere):
    with pytest.raises(ValueError, match=TOO_LARGE[limit][1]):
        elsewhere(go_past, limit)


def test_the_limits_themselves_are_allowed():
    assert fastcb.FastCB(MAX_ACTIONS, 1).probabilities([1e38]).sum() == pytest.approx(1)
