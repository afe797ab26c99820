"""Random sequences of calls, valid and not, against every learner.

The subject gets every call, by any route. Its twin gets only what should count, as plain single
calls, and is never copied. The two must stay exactly equal.
"""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from specimens import OPEN, Active
from tasks import pairs

import fastcb

FEATURES = st.sampled_from([0.0, 1.0, -1.0, 0.5, 1e30, -1e38, 1e-30]) | st.floats(-9, 9)
CONTEXTS = st.lists(FEATURES, min_size=3, max_size=3)
ACTIONS = st.integers(0, 2)
REWARDS = st.floats(0, 1)
PROBS = st.sampled_from([1 / 3, 1.0, 1e-12]) | st.floats(0, 1, exclude_min=True)
ROUNDS = st.tuples(CONTEXTS, ACTIONS, REWARDS, PROBS)
CONTAINERS = st.sampled_from([np.asarray, np.ndarray.tolist, sp.csr_array])
BAD_CONTEXTS = st.sampled_from(
    [[0, 1, -np.inf], [np.inf, 0, 0], [0, 1e39, 0], [1, 2], [1, 2, 3, 4]]
)
# Which argument of `update` to spoil, and with what.
FAULTS = st.one_of(
    st.tuples(st.just(0), BAD_CONTEXTS),
    st.tuples(st.just(1), st.sampled_from([-1, 1000, 0.5])),
    st.tuples(st.just(2), st.sampled_from([-1e-9, 2, np.nan, None])),
    st.tuples(st.just(3), st.sampled_from([0, 1.5, np.nan])),
)


class Twins(RuleBasedStateMachine):
    """What holds for any kind of learner."""

    def __init__(self, specimen, path):
        super().__init__()
        self.specimen, self.path, self.waiting = specimen, path, []

    def widen(self, x):
        """Add zeros to a context of three features, or to many, to fit the learner."""
        zeros = np.zeros((*np.shape(x)[:-1], self.twin.n_features - 3))
        return np.concatenate([x, zeros], axis=-1)

    @initialize(rounds=st.sampled_from([0, 2, 60]))
    def build(self, rounds):
        self.subject = self.specimen.practise(self.specimen.make(), rounds)
        self.twin = self.specimen.practise(self.specimen.make(), rounds)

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
        # By value, since a sparse row drops the sign of a zero.
        ours, theirs = self.subject._native.save_state(), self.twin._native.save_state()
        assert [
            name for name in ours | theirs if not np.array_equal(ours[name], theirs[name])
        ] == []


class BanditTwins(Twins):
    @property
    def one(self):
        """The keywords of a single call."""
        return self.specimen.offer

    @property
    def many(self):
        return {name: [rows] for name, rows in self.one.items()}

    @rule(x=CONTEXTS, container=CONTAINERS, offer=st.none() | st.sets(ACTIONS))
    def choose(self, x, container, offer):
        x, retired = self.widen(x), set(getattr(self.twin, "retired_actions", ()))
        if offer is not None and not (self.twin.accepts_available and offer - retired):
            with pytest.raises(ValueError, match="available"):
                self.subject.choose(x, available=offer, **self.one)
            return
        action, prob = self.subject.choose(container(x), available=offer, **self.one)
        assert (action, prob) == self.twin.choose(x, available=offer, **self.one)
        assert action in (offer or set(range(self.twin.n_actions or 3))) - retired
        assert 0 < prob <= 1
        self.waiting.append((x, action, prob))

    @precondition(lambda self: self.waiting)
    @rule(which=st.integers(0, 9), reward=REWARDS, container=CONTAINERS)
    def reward_an_earlier_choice(self, which, reward, container):
        x, action, prob = self.waiting.pop(which % len(self.waiting))
        self.subject.update(container(x), action, reward, prob, **self.one)
        self.twin.update(x, action, reward, prob, **self.one)

    @rule(log=st.lists(ROUNDS, min_size=1, max_size=4), container=CONTAINERS)
    def learn_from_a_log(self, log, container):
        X, *feedback = zip(*log, strict=True)
        self.subject.update_batch(container(self.widen(X)), *feedback, ordered=True, **self.many)
        for x, *feedback in log:
            self.twin.update(self.widen(x), *feedback, **self.one)

    @rule(rounds=st.integers(1, 20), seed=st.integers(0, 9), container=CONTAINERS)
    def simulate(self, rounds, seed, container):
        random = np.random.default_rng(seed)
        X = self.widen(random.random((rounds, 3)))
        rewards = random.random((rounds, self.twin.n_actions or 3))
        run = fastcb.simulate(self.subject, container(X), rewards, **self.many)
        for x, row, (action, prob) in zip(X, rewards, pairs(run), strict=True):
            assert self.twin.choose(x, **self.one) == (action, prob)
            self.twin.update(x, action, row[action], prob, **self.one)

    @rule(x=CONTEXTS)
    def look(self, x):
        p = self.subject.probabilities(self.widen(x), **self.one)
        assert (p >= 0).all()
        assert p.sum() == pytest.approx(1, abs=1e-12)
        assert self.subject.predict(self.widen(x), **self.one) in range(len(p))

    @rule(good=ROUNDS, fault=FAULTS, in_a_batch=st.booleans())
    def pass_bad_feedback(self, good, fault, in_a_batch):
        position, value = fault
        bad = [*good[:position], value, *good[position + 1 :]]
        good, bad = ([self.widen(x), *feedback] for x, *feedback in (good, bad))
        batch = map(list, zip(good, bad, strict=True))
        call = self.subject.update_batch if in_a_batch else self.subject.update
        arguments, keywords = (batch, self.many) if in_a_batch else (bad, self.one)
        with pytest.raises((ValueError, TypeError), match=r"(?i)\b(x|actions?|rewards?|probs?)\b"):
            call(*arguments, **keywords)

    @rule(x=BAD_CONTEXTS)
    def pass_a_bad_context(self, x):
        with pytest.raises(ValueError, match=r"\bx\b"):
            self.subject.choose(self.widen(x), **self.one)

    @precondition(lambda self: hasattr(self.twin, "add_action") and not self.one)
    @rule(retire=st.none() | ACTIONS)
    def change_the_catalogue(self, retire):
        assert self.subject.add_action() == self.twin.add_action()
        if retire is not None:
            self.subject.retire_action(retire)
            self.twin.retire_action(retire)


class ActiveTwins(Twins):
    @rule(X=st.lists(CONTEXTS, min_size=1, max_size=4), container=CONTAINERS)
    def query(self, X, container):
        answers = self.subject.query_batch(container(np.array(X)))
        for x, ask, prob in zip(X, *answers, strict=True):
            assert self.twin.query(x) == (ask, prob)
            if ask:
                assert 0 < prob <= 1
                self.waiting.append((x, prob))

    @precondition(lambda self: self.waiting)
    @rule(which=st.integers(0, 9), label=st.booleans(), container=CONTAINERS)
    def label_an_earlier_query(self, which, label, container):
        x, prob = self.waiting.pop(which % len(self.waiting))
        self.subject.update(container(np.array(x)), label, prob)
        self.twin.update(x, label, prob)

    @rule(log=st.lists(st.tuples(CONTEXTS, st.booleans(), PROBS), min_size=1, max_size=4))
    def learn_from_a_log(self, log):
        self.subject.update_batch(*map(list, zip(*log, strict=True)))
        for entry in log:
            self.twin.update(*entry)

    @rule(x=CONTEXTS)
    def look(self, x):
        assert 0 <= self.subject.scores(x) <= 1
        assert 0 <= self.subject.query_probability(x) <= 1
        assert self.subject.predict(x) in (0, 1)

    @rule(good=CONTEXTS, feedback=st.sampled_from([(2, 1), (0.5, 1), (1, 0), (0, np.nan)]))
    def pass_bad_feedback(self, good, feedback):
        with pytest.raises(ValueError, match=r"label|prob"):
            self.subject.update(good, *feedback)

    @rule(good=CONTEXTS, bad=BAD_CONTEXTS)
    def pass_a_bad_context(self, good, bad):
        with pytest.raises(ValueError, match=r"(?i)\bx\b"):
            self.subject.query_batch([good, bad])


@pytest.mark.parametrize("name", OPEN)
def test_any_sequence_of_calls(name, tmp_path):
    # Shrinking one fault anew for each learner would take minutes.
    examples = settings().max_examples // 5
    budget = settings(max_examples=examples, stateful_step_count=40, phases=[Phase.generate])
    twins = ActiveTwins if isinstance(OPEN[name], Active) else BanditTwins
    run_state_machine_as_test(lambda: twins(OPEN[name], tmp_path / "file"), settings=budget)
