"""What every learner promises. The `make` fixture finds them all."""

import copy
import dataclasses
import inspect
import pickle

import numpy as np
import pytest
from tasks import (
    CONTEXTS,
    matching,
    pairs,
    play,
    skip_baselines,
    skip_unless_exact,
    snapshot,
    trained,
)

import fastcb


@pytest.mark.parametrize("rounds", [0, 1, 2, 50, 1000])
def test_probabilities_are_a_distribution(make, rounds):
    p = trained(make(), rounds).probabilities(CONTEXTS)
    assert (p.shape, p.dtype) == ((3, 3), np.float64)
    assert (p >= 0).all()
    np.testing.assert_allclose(p.sum(axis=1), 1, rtol=0, atol=1e-12)


def test_one_context_and_many_agree(make):
    learner = trained(make(), 100)
    np.testing.assert_array_equal(
        [learner.probabilities(x) for x in CONTEXTS], learner.probabilities(CONTEXTS)
    )
    assert [learner.predict(x) for x in CONTEXTS] == learner.predict(CONTEXTS).tolist()
    assert type(learner.predict([1, 0, 0])) is int


def test_choose_reports_the_probability_it_drew_with(make):
    learner = make()
    skip_unless_exact(learner)
    for x, rewards in zip(*matching(300), strict=True):
        p = learner.probabilities(x)
        action, prob = learner.choose(x)
        assert (type(action), type(prob)) == (int, float)
        assert prob == p[action] > 0
        learner.update(x, action, rewards[action], prob)


@pytest.mark.parametrize("rounds", [0, 10, 300])
def test_actions_are_drawn_as_often_as_their_probabilities_say(make, rounds):
    learner = trained(make(), rounds)
    skip_unless_exact(learner)
    actions, _ = learner.choose_batch(np.tile(CONTEXTS[1], (50_000, 1)))
    shares = np.bincount(actions, minlength=3) / len(actions)
    np.testing.assert_allclose(shares, learner.probabilities(CONTEXTS[1]), atol=0.01)


def test_it_learns_the_matching_task(make, isa):
    learner = make()
    skip_baselines(learner)
    assert trained(learner).predict(CONTEXTS).tolist() == [0, 1, 2]
    assert learner.rounds == 3000


def test_it_learns_from_late_and_shuffled_rewards(make):
    learner, order = make(), np.random.default_rng(0)
    skip_baselines(learner)
    for block in range(30):
        X, rewards = matching(100, seed=block)
        actions, probs = learner.choose_batch(X)
        for i in order.permutation(100):
            learner.update(X[i], actions[i], rewards[i, actions[i]], probs[i])
    assert learner.predict(CONTEXTS).tolist() == [0, 1, 2]


def test_the_seed_alone_decides_the_actions(make):
    X, rewards = matching(300)

    def actions(**arguments):
        # A nearly greedy learner is random only until it has learned something.
        learner = make(**arguments)
        return learner.choose_batch(X)[0].tolist(), play(learner, X, rewards)

    first = actions()
    np.random.seed(1)
    assert actions(seed=1) != first
    assert actions() == first
    assert actions(seed=None) != actions(seed=None)


def test_looking_changes_nothing(make):
    looked, twin = trained(make(), 100), trained(make(), 100)
    first = looked.probabilities(CONTEXTS[0])
    for x in matching(20)[0]:
        looked.probabilities(x), looked.predict(x)
    np.testing.assert_array_equal(looked.probabilities(CONTEXTS[0]), first)
    assert snapshot(looked) == snapshot(twin)
    assert play(looked, *matching(100)) == play(twin, *matching(100))


def test_choices_without_rewards_teach_nothing(make):
    learner = trained(make(), 20)
    skip_unless_exact(learner)
    before = learner.probabilities(CONTEXTS)
    learner.choose_batch(matching(10_000)[0])
    np.testing.assert_array_equal(learner.probabilities(CONTEXTS), before)


def test_simulate_equals_the_loop_however_it_is_split(make):
    X, rewards = matching(1000)
    looped, whole, split = make(), make(), make()
    expected = play(looped, X, rewards)
    run = fastcb.simulate(whole, X, rewards)
    parts = [slice(0, 1), slice(1, 500), slice(500, 500), slice(500, 1000)]
    assert pairs(run) == expected
    assert [c for s in parts for c in pairs(fastcb.simulate(split, X[s], rewards[s]))] == expected
    np.testing.assert_array_equal(run.rewards, rewards[np.arange(1000), run.actions])
    assert snapshot(looped) == snapshot(whole) == snapshot(split)


def test_batches_equal_single_calls_in_order(make):
    batched, single = make(), make()
    for block in range(5):
        X, table = matching(40, seed=block)
        actions, probs = batched.choose_batch(X)
        assert [single.choose(x) for x in X] == list(zip(actions, probs, strict=True))
        rewards = table[np.arange(40), actions]
        batched.update_batch(X, actions, rewards, probs, ordered=True)
        for row in zip(X, actions, rewards, probs, strict=True):
            single.update(*row)
    assert snapshot(batched) == snapshot(single)


def test_reward_range_only_changes_the_units(make):
    X, rewards = matching(300)
    rewards = 0.25 + rewards / 2
    plain = fastcb.simulate(make(), X, rewards)
    scaled = fastcb.simulate(make(reward_range=(-100, 0)), X, 100 * rewards - 100)
    assert pairs(scaled) == pairs(plain)
    np.testing.assert_array_equal(scaled.rewards, 100 * plain.rewards - 100)


@pytest.mark.parametrize(
    "duplicate", [lambda learner: pickle.loads(pickle.dumps(learner)), copy.deepcopy, copy.copy]
)
@pytest.mark.parametrize("rounds", [0, 1, 333])
def test_a_copy_goes_on_exactly_as_the_original(make, duplicate, rounds):
    original = trained(make(), rounds)
    twin = duplicate(original)
    assert (type(twin), repr(twin)) == (type(original), repr(original))
    assert play(twin, *matching(300)) == play(original, *matching(300))


def test_reloading_every_few_rounds_changes_nothing(make):
    original, reloaded = make(), make()
    for block in range(40):
        reloaded = pickle.loads(pickle.dumps(reloaded))
        assert play(reloaded, *matching(10, block)) == play(original, *matching(10, block))


def test_damaged_state_is_refused(make):
    restore, (state,) = trained(make(), 100).__reduce__()
    for name, array in state["arrays"].items():
        rest = {other: value for other, value in state["arrays"].items() if other != name}
        for arrays in (rest, {**rest, name: array.astype(np.float16 if array.size < 1 else bool)}):
            with pytest.raises(ValueError, match="damaged"):
                restore({**state, "arrays": arrays})
    with pytest.raises(ValueError, match="upgrade"):
        restore({**state, "format": state["format"] + 1})


def test_clone_is_untrained_and_has_the_same_arguments(make):
    learner = trained(make(reward_range=(0, 2)), 50)
    assert snapshot(learner.clone()) == snapshot(make(reward_range=(0, 2)))
    assert snapshot(learner.clone(seed=7)) == snapshot(make(reward_range=(0, 2), seed=7))
    assert learner.clone(seed=None).seed is None


def test_reseed_starts_the_stream_that_the_seed_names(make):
    learner = make()
    learner.reseed(5)
    assert learner.seed == 5
    assert play(learner, *matching(200)) == play(make(seed=5), *matching(200))
    learner.reseed(6)
    assert learner.rounds == 200


def test_available_is_honoured_or_refused(make):
    learner = trained(make(), 300)
    if not learner.accepts_available:
        with pytest.raises(ValueError, match=r"available.*cannot"):
            learner.choose(CONTEXTS[0], available=[1, 2])
        return
    p = learner.probabilities(CONTEXTS[0], available=[1, 2])
    assert p[0] == 0
    assert p.sum() == pytest.approx(1, abs=1e-12)
    action, prob = learner.choose(CONTEXTS[0], available=[False, True, True])
    assert prob == p[action] > 0
    assert learner.choose(CONTEXTS[0], available=[2]) == (2, 1.0)
    assert learner.predict(CONTEXTS, available=[2]).tolist() == [2, 2, 2]
    with pytest.raises(ValueError, match="available offers no action"):
        learner.choose(CONTEXTS[0], available=[])
    with pytest.raises(ValueError, match="available does not offer"):
        learner.update(CONTEXTS[0], 0, 1, 0.5, available=[1, 2])


def test_arguments_are_read_only_and_documented(make):
    learner = make()
    with pytest.raises(dataclasses.FrozenInstanceError):
        learner.n_actions = 4
    parameters = inspect.signature(type(learner)).parameters
    assert list(parameters)[:2] == ["n_actions", "n_features"]
    assert [name for name in parameters if name not in type(learner).__doc__] == []
