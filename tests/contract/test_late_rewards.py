"""`simulate` with rewards that come late, or in batches."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tasks import matching, pairs, snapshot

import fastcb


def play_late(learner, X, rewards, delays, batch, **offer):
    choices, pending = [], []
    for t, x in enumerate(X):
        choices.append(learner.choose(x, **{name: each[t] for name, each in offer.items()}))
        pending = sorted([*pending, (t + delays[t], t)])
        last = t + 1 == len(X)
        while pending and (last or ((t + 1) % batch == 0 and pending[0][0] <= t)):
            s = pending.pop(0)[1]
            action, prob = choices[s]
            then = {name: each[s] for name, each in offer.items()}
            learner.update(X[s], action, rewards[s, action], prob, **then)
    return choices


def test_every_learner_plays_as_a_loop_with_a_queue_does(make):
    X, rewards = matching(120)
    delays = np.random.default_rng(0).integers(20, size=120)
    native, looped = make(), make()
    run = fastcb.simulate(native, X, rewards, delay=delays, batch=7)
    assert pairs(run) == play_late(looped, X, rewards, delays, 7)
    assert snapshot(native) == snapshot(looped)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(rounds=st.integers(1, 40), delay=st.integers(0, 50), batch=st.integers(1, 50))
def test_an_update_gets_the_offer_of_its_own_round(rounds, delay, batch):
    random = np.random.default_rng(rounds)
    X, rewards = random.normal(size=(rounds, 2)), random.random((rounds, 4))
    offer = {
        "available": random.permuted(np.tile([True, True, True, False], (rounds, 1)), axis=1),
        "action_features": random.normal(size=(rounds, 4, 3)),
    }
    native, looped = (fastcb.SquareCB(4, 2, n_action_features=3, seed=0) for _ in range(2))
    run = fastcb.simulate(native, X, rewards, delay=delay, batch=batch, **offer)
    assert pairs(run) == play_late(looped, X, rewards, [delay] * rounds, batch, **offer)
    assert snapshot(native) == snapshot(looped)


@pytest.mark.parametrize("late", [{"delay": 10**18}, {"delay": np.inf}, {"batch": 2**62}])
def test_rewards_that_outlast_the_run_come_at_its_end(late):
    learner = fastcb.FastCB(3, 3, seed=0)
    run = fastcb.simulate(learner, *matching(50), **late)
    np.testing.assert_allclose(run.probs, 1 / 3)
    assert learner.rounds == 50


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ({"delay": -1}, "delay is -1"),
        ({"delay": 0.5}, "delay is 0.5"),
        ({"delay": [0, np.nan, 0]}, r"delay\[1\] is nan"),
        ({"delay": [1, 2]}, "delay has shape"),
        ({"batch": 0}, "batch is 0"),
    ],
)
def test_a_bad_schedule_is_named(late, message):
    learner = fastcb.FastCB(3, 3)
    with pytest.raises(ValueError, match=message):
        fastcb.simulate(learner, *matching(3), **late)
    assert learner.rounds == 0
