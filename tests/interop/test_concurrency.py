"""Threads share one learner, and learners travel to other processes."""

import contextlib
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from catalogue import RECIPES
from tasks import CONTEXTS, matching, pairs, play, skip_baselines, snapshot

import fastcb

PATIENCE = 60  # seconds after which a test counts as hung
forks_with_threads = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


@contextlib.contextmanager
def in_a_long_call(learner):
    """Another thread holds the learner's lock, without the GIL, until the event is set."""
    inside, release = threading.Event(), threading.Event()

    def stall(done):
        inside.set()
        release.wait(PATIENCE)
        raise InterruptedError

    X = np.zeros((500_000, learner.n_features), np.float32)
    rewards = np.zeros((len(X), learner.n_actions), np.float32)

    def work():
        while True:  # only a call that lasts reports its progress
            fastcb.simulate(learner, X, rewards)

    bar = mock.patch(
        "fastcb._experiments.simulate.progress_bar", return_value=contextlib.nullcontext(stall)
    )
    with ThreadPoolExecutor(1) as pool:
        try:
            with bar:
                call = pool.submit(work)
                assert inside.wait(PATIENCE), call.exception(0)
            yield release
        finally:
            release.set()


def slow_learner():
    return fastcb.Exp4(3, 1, policies=fastcb.policies.Table(np.zeros((10_000, 1), int)))


@contextlib.contextmanager
def in_batch_after_batch(learner, size):
    stop, batch = threading.Event(), matching(size)

    def work():
        while not stop.is_set():
            fastcb.simulate(learner, *batch)

    with ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(work) for _ in range(3)]
        try:
            yield
        finally:
            stop.set()
    for worker in workers:
        worker.result()


def succeeds_in_a_fork(check):
    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(PATIENCE)
    return child.exitcode == 0


def test_threads_share_one_learner(make):
    learner = make()

    def work(seed):
        X, rewards = matching(500, seed)
        if seed % 2:
            return pairs(fastcb.simulate(learner, X, rewards))
        return play(learner, X, rewards)

    with ThreadPoolExecutor(8) as pool:
        probs = np.array(list(pool.map(work, range(8))))[..., 1]
    assert ((probs > 0) & (probs <= 1)).all()
    assert learner.rounds == 4000
    skip_baselines(learner)
    assert learner.predict(CONTEXTS).tolist() == [0, 1, 2]


def test_a_threaded_server_learns():
    learner = fastcb.SquareCB(3, 3, seed=0)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda seed: play(learner, *matching(5000, seed)), range(8)))
    assert learner.rounds == 40_000
    assert (learner.probabilities(CONTEXTS).diagonal() > 0.9).all()


def test_a_busy_learner_holds_up_only_its_own_callers():
    busy = slow_learner()
    with ThreadPoolExecutor(1) as pool, in_a_long_call(busy) as release:
        waiting = pool.submit(busy.choose, [0])
        assert len(fastcb.simulate(fastcb.FastCB(3, 3), *matching(1000))) == 1000
        assert not waiting.done()
        release.set()
        assert waiting.result(PATIENCE)[0] == 0


def test_ctrl_c_ends_a_wait_and_gives_up_its_place():
    busy = slow_learner()
    interrupt = (threading.main_thread().ident, signal.SIGUSR1)
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with in_a_long_call(busy):
        threading.Timer(0.2, signal.pthread_kill, interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            busy.choose([0])
    signal.signal(signal.SIGUSR1, before)
    assert busy.choose([0])[0] == 0


def test_threads_wait_safely_once_the_process_has_made_a_subinterpreter():
    module = "_xxsubinterpreters" if sys.version_info < (3, 13) else "_interpreters"
    script = f"""if True:
        import {module} as interpreters
        import concurrent.futures, fastcb, numpy as np
        interpreters.destroy(interpreters.create())
        learner, X = fastcb.FastCB(3, 3), np.zeros((100_000, 3))
        calls = [lambda: learner.choose_batch(X), lambda: learner.choose(X[0])] * 20
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda call: call(), calls))
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=PATIENCE)


@forks_with_threads
def test_a_fork_among_batches_gets_a_whole_learner():
    learner = fastcb.FastCB(3, 3)

    def check():
        assert learner.rounds % 5000 == 0
        assert play(pickle.loads(pickle.dumps(learner)), *matching(9)) == play(
            learner, *matching(9)
        )

    with in_batch_after_batch(learner, 5000):
        assert all(succeeds_in_a_fork(check) for _ in range(5))


@forks_with_threads
def test_a_fork_during_a_long_call_loses_only_that_learner():
    busy, idle = slow_learner(), fastcb.FastCB(3, 3)

    def check():
        idle.choose(CONTEXTS[0])
        with pytest.raises(RuntimeError, match="forked while another thread"):
            busy.choose([0])

    with in_a_long_call(busy):
        assert succeeds_in_a_fork(check)
    assert busy.choose([0])[0] == 0
    idle.choose(CONTEXTS[0])


def simulate_and_return(learner, X, rewards):
    return pairs(fastcb.simulate(learner, X, rewards)), learner


def test_a_spawned_process_plays_as_the_parent_does(monkeypatch):
    # At the end, so that the child imports the same build as its parent.
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path(__file__).parents[2])])
    X, rewards = matching(200)
    learners = [make(seed=seed) for seed, make in enumerate(RECIPES.values())]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        results = [pool.submit(simulate_and_return, learner, X, rewards) for learner in learners]
        results = [result.result() for result in results]
    for learner, (choices, returned) in zip(learners, results, strict=True):
        assert choices == pairs(fastcb.simulate(learner, X, rewards))
        assert snapshot(returned) == snapshot(learner)
