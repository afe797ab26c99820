"""Calls that learn nothing run beside one another, on one learner."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import chisquare
from tasks import snapshot

import fastcb

PATIENCE = 60  # seconds after which a test counts as hung
K = 400
X = np.random.default_rng(0).normal(size=(50, 2))
LEARNERS = {
    "FastCB": lambda: fastcb.FastCB(K, 2, seed=0),
    "EpsilonGreedy": lambda: fastcb.EpsilonGreedy(K, 2, seed=0),
    "LinUCB": lambda: fastcb.LinUCB(K, 2, seed=0),
    "LinTS": lambda: fastcb.LinTS(K, 2, seed=0),
    "OnlineCover": lambda: fastcb.OnlineCover(K, 2, seed=0),
    "Ranker": lambda: fastcb.Ranker(K, 2, slots=2, seed=0),
}


def train(learner, seed=0):
    rewards = np.random.default_rng(seed).random((len(X), learner.n_actions))
    fastcb.simulate(learner, X, rewards)
    return learner


def during(method, action):
    """Returns `action()`, which runs in this thread from inside a batch call of `method`."""

    def handle(*_):
        raise StopIteration(action())

    rows = np.zeros((2_000_000, 2), np.float32)
    before = signal.signal(signal.SIGVTALRM, handle)
    try:
        # The timer counts processor time, so on a busy machine too the call has begun.
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
        with pytest.raises(StopIteration) as stopped:
            method(rows)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    return stopped.value.value


def beside(method, call):
    """Returns `call()`, which another thread makes while this one is in `method`."""
    with ThreadPoolExecutor(1) as pool:
        return during(method, lambda: pool.submit(call).result(PATIENCE))


def answers(learner):
    calls = learner.probabilities, learner.predict, learner.scores
    return [call(x).tolist() for call in calls for x in (X, X[:1])] + [
        learner.probabilities(X[0]).tolist(),
        learner.rounds,
        learner.retired_actions,
    ]


@pytest.mark.parametrize("name", LEARNERS)
def test_reading_beside_a_choice_gives_what_the_learner_knows_now(name):
    learner = train(LEARNERS[name]())
    for lap in range(2):
        got = beside(learner.choose_batch, lambda: answers(learner))
        assert got == answers(learner.with_params())
        train(learner, lap).add_action()
        learner.retire_action(lap)
        # Single calls on a learner that has just changed use no twin.
        singles = [learner.probabilities(x) for x in X]
        np.testing.assert_array_equal(learner.probabilities(X), singles)


def test_choices_beside_a_choice_follow_their_probabilities_on_a_stream_of_their_own():
    learner = train(fastcb.EpsilonGreedy(K, 2, epsilon=0.5, seed=0))
    rows, p = np.tile(X[0], (8000, 1)), learner.probabilities(X[0])
    draws = [learner.with_params().choose_batch(rows)[0]]
    for _ in range(2):
        actions, probs = beside(learner.choose_batch, lambda: learner.choose_batch(rows))
        np.testing.assert_array_equal(probs, p[actions])
        assert chisquare(np.bincount(actions, minlength=K), p * len(rows)).pvalue > 1e-6
        assert all(np.mean(actions == other) < p @ p + 0.05 for other in draws)
        draws.append(actions)
        snapshot(learner)  # which sends the twins away, and learns nothing


def test_a_lone_chooser_keeps_its_seed_while_another_thread_looks():
    learner, alone = train(LEARNERS["FastCB"]()), train(LEARNERS["FastCB"]())

    def look_and_choose(learner):
        learner.scores(X)
        return [learner.choose(x) for x in X], learner.choose_batch(X)[0].tolist()

    assert beside(learner.predict, lambda: look_and_choose(learner)) == look_and_choose(alone)
    assert snapshot(learner) == snapshot(alone)


def test_a_seed_fixes_the_actions_again_once_threads_have_overlapped():
    learner = train(LEARNERS["FastCB"]())
    with ThreadPoolExecutor(1) as pool:
        during(learner.choose_batch, lambda: pool.submit(learner.choose, X[0]).result(PATIENCE))
        learner.reseed(5)
        copy = learner.with_params()
        actions, _ = pool.submit(learner.choose_batch, X).result(PATIENCE)
    np.testing.assert_array_equal(actions, copy.choose_batch(X)[0])


@pytest.mark.parametrize("method", ["choose_batch", "predict"])
def test_an_update_waits_for_a_reading_call(method):
    learner = LEARNERS["FastCB"]()

    def start_an_update():
        update = pool.submit(learner.update, X[0], 0, 1.0)
        time.sleep(0.05)
        return update, update.done()

    with ThreadPoolExecutor(1) as pool:
        update, done_too_soon = during(getattr(learner, method), start_an_update)
        update.result(PATIENCE)
    assert not done_too_soon
    assert learner.rounds == 1


@pytest.mark.parametrize("name", ["FastCB", "Ranker"])
def test_an_action_may_be_added_between_reading_a_batch_and_playing_it(name):
    learner = LEARNERS[name]()
    view = learner._read_rounds(learner._read_rows("X", X, many=True)).view()
    learner.add_action()
    np.testing.assert_array_equal(learner._native.predict(view), learner.predict(X))
    with pytest.raises(ValueError, match="call again"):
        learner._native.probabilities(view)


def test_choices_under_a_budget_take_turns():
    learner = fastcb.FastCB(K, 2, budget=1.0)

    def start_a_choice():
        choice = pool.submit(learner.choose, X[0], costs=0.0)
        time.sleep(0.05)
        return choice.done()

    with ThreadPoolExecutor(1) as pool:
        assert not during(lambda rows: learner.predict(rows, costs=0.0), start_a_choice)


@pytest.mark.parametrize("method", ["choose_batch", "predict"])
def test_an_update_from_inside_a_reading_call_is_refused(method):
    learner = LEARNERS["FastCB"]()
    with pytest.raises(RuntimeError, match="from inside one of its own calls"):
        during(getattr(learner, method), lambda: learner.update(X[0], 0, 1.0))
    learner.update(X[0], 0, 1.0)
    assert learner.rounds == 1


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_fork_during_a_long_look_gets_a_whole_learner():
    learner = train(LEARNERS["FastCB"]())
    copy = learner.with_params()

    def fork():
        if child := os.fork():
            return os.waitpid(child, 0)[1]
        signal.alarm(PATIENCE)
        try:
            os._exit(answers(train(learner)) != answers(train(copy)))
        finally:
            os._exit(2)

    assert beside(learner.predict, fork) == 0
