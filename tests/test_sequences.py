"""Random sequences of calls, valid and not, against every learner.

The subject gets every call, by any route. Its twin gets only what should count, as plain single
calls, and is never copied. The two must stay equal to the bit.
"""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from tasks import pairs, play, snapshot, trained

import fastcb

FEATURES = st.sampled_from([0.0, 1.0, -1.0, 0.5, 1e30, -1e38, 1e-30]) | st.floats(-9, 9)
CONTEXTS = st.tuples(FEATURES, FEATURES, FEATURES).map(np.array)
REWARDS = st.floats(0, 1)
PROBS = st.sampled_from([1 / 3, 1.0, 1e-12]) | st.floats(0, 1, exclude_min=True)
ROUNDS = st.tuples(CONTEXTS, st.integers(0, 2), REWARDS, PROBS)
CONTAINERS = st.sampled_from([np.asarray, np.ndarray.tolist, sp.csr_array])
# Which argument of `update` to spoil, and with what.
FAULTS = st.sampled_from(
    [
        *[(0, x) for x in ([0, 1, np.nan], [np.inf, 0, 0], [0, 1e39, 0], [1, 2], "abc")],
        *[(1, action) for action in (-1, 1000, 0.5)],
        *[(2, reward) for reward in (-1e-9, 2, np.nan, None)],
        *[(3, prob) for prob in (0, 1.5, np.nan)],
    ]
)


class Calls(RuleBasedStateMachine):
    def __init__(self, make, path):
        super().__init__()
        self.make, self.path, self.waiting = make, path, []

    @initialize(rounds=st.sampled_from([0, 2, 60]))
    def build(self, rounds):
        self.subject, self.twin = trained(self.make(), rounds), trained(self.make(), rounds)

    @rule(
        x=CONTEXTS, container=CONTAINERS, offer=st.none() | st.sets(st.integers(0, 2), min_size=1)
    )
    def choose(self, x, container, offer):
        if offer and not self.twin.accepts_available:
            with pytest.raises(ValueError, match="available"):
                self.subject.choose(x, available=offer)
            return
        action, prob = self.subject.choose(container(x), available=offer)
        assert (action, prob) == self.twin.choose(x, available=offer)
        assert action in (offer or range(3))
        assert 0 < prob <= 1
        self.waiting.append((x, action, prob))

    @precondition(lambda self: self.waiting)
    @rule(which=st.integers(0, 9), reward=REWARDS, container=CONTAINERS)
    def reward_an_earlier_choice(self, which, reward, container):
        x, action, prob = self.waiting.pop(which % len(self.waiting))
        self.subject.update(container(x), action, reward, prob)
        self.twin.update(x, action, reward, prob)

    @rule(log=st.lists(ROUNDS, min_size=1, max_size=4), container=CONTAINERS)
    def learn_from_a_log(self, log, container):
        X, *feedback = zip(*log, strict=True)
        self.subject.update_batch(container(np.array(X)), *feedback)
        for entry in log:
            self.twin.update(*entry)

    @rule(rounds=st.integers(0, 20), seed=st.integers(0, 9), container=CONTAINERS)
    def simulate(self, rounds, seed, container):
        X, rewards = np.random.default_rng(seed).random((2, rounds, 3))
        run = fastcb.simulate(self.subject, container(X), rewards)
        assert pairs(run) == play(self.twin, X, rewards)

    @rule(x=CONTEXTS)
    def look(self, x):
        p = self.subject.probabilities(x)
        assert (p >= 0).all()
        assert p.sum() == pytest.approx(1, abs=1e-12)
        assert self.subject.predict(x) in range(3)

    @rule(good=ROUNDS, fault=FAULTS, in_a_batch=st.booleans())
    def pass_bad_input(self, good, fault, in_a_batch):
        position, value = fault
        bad = [*good[:position], value, *good[position + 1 :]]
        call = self.subject.update_batch if in_a_batch else self.subject.update
        with pytest.raises((ValueError, TypeError)):
            call(*(map(list, zip(good, bad, strict=True)) if in_a_batch else bad))
        if position == 0:
            with pytest.raises((ValueError, TypeError)):
                self.subject.choose(value)

    @rule(route=st.sampled_from(["pickle", "deepcopy", "file"]))
    def go_on_with_a_copy(self, route):
        if route == "file":
            self.subject.save(self.path)
            self.subject = fastcb.load(self.path)
        elif route == "pickle":
            self.subject = pickle.loads(pickle.dumps(self.subject))
        else:
            self.subject = copy.deepcopy(self.subject)

    @rule(seed=st.integers(0, 2**64 - 1))
    def reseed(self, seed):
        self.subject.reseed(seed)
        self.twin.reseed(seed)

    @invariant()
    def the_two_are_equal(self):
        assert snapshot(self.subject) == snapshot(self.twin)


def test_any_sequence_of_calls(make, tmp_path):
    budget = settings(max_examples=settings().max_examples // 5, stateful_step_count=40)
    run_state_machine_as_test(lambda: Calls(make, tmp_path / "learner.fastcb"), settings=budget)
