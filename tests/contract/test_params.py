"""A learner's arguments can be read, and changed where its training allows."""

import dataclasses

import numpy as np
import pytest
from tasks import matching, play, snapshot, trained

import fastcb
from fastcb.models import Linear, Logistic

X, REWARDS = matching(50, seed=1)


def test_the_params_build_the_same_learner(make):
    learner = make()
    twin = type(learner)(**learner.get_params())
    assert play(twin, X, REWARDS) == play(learner, X, REWARDS)


def test_a_copy_with_the_same_params_keeps_the_training(make):
    learner = trained(make(), 50)
    params = {name: value for name, value in learner.get_params().items() if name != "seed"}
    twin = learner.with_params(**params)
    assert snapshot(twin) == snapshot(learner)
    twin.update(X[0], 0, 1.0, 0.5)
    assert learner.rounds == 50


def test_a_new_setting_takes_effect_on_what_was_learned():
    learner = fastcb.EpsilonGreedy(actions=["a", "b"], epsilon=0.5)
    for _ in range(20):
        learner.update({"country": "fr"}, "b", 1.0), learner.update({"country": "fr"}, "a", 0.0)
    twin = learner.with_params(epsilon=0.1, actions=["a", "c"])
    np.testing.assert_allclose(twin.probabilities({"country": "fr"}), [0.05, 0.95])
    assert (twin.predict({"country": "fr"}), learner.epsilon) == ("c", 0.5)


def test_a_half_life_can_be_added():
    learner = trained(fastcb.FastCB(3, 3, seed=0))
    forgetful = learner.with_params(model=Logistic(half_life=30))
    np.testing.assert_array_equal(forgetful.scores(X), learner.scores(X))
    contexts, rewards = matching(500)
    runs = [fastcb.simulate(m, contexts, np.roll(rewards, 1, 1)) for m in (forgetful, learner)]
    assert runs[0].rewards.mean() != runs[1].rewards.mean()


def test_a_new_seed_is_a_new_stream():
    learner = trained(fastcb.EpsilonGreedy(3, 3, epsilon=1, seed=0), 50)
    twin = learner.with_params(seed=1)
    learner.reseed(1)
    assert snapshot(twin) == snapshot(learner)


@pytest.mark.parametrize(
    "change",
    [{"n_features": 4}, {"reward_range": (0, 2)}, {"model": Linear()}, {"actions": ["b", "a"]}],
)
def test_a_change_that_would_spoil_the_training_is_refused(change):
    learner = fastcb.FastCB(n_features=1, actions=["a", "b"])
    learner.with_params(**change)
    learner.update([1.0], "a", 1.0)
    with pytest.raises(ValueError, match=f"{next(iter(change))} cannot change"):
        learner.with_params(**change)


def test_an_unknown_argument_is_refused():
    with pytest.raises(TypeError, match="no argument 'epsilon'"):
        fastcb.FastCB(2).with_params(epsilon=0.1)


def test_replace_does_not_drop_training_in_silence():
    bandit, active = fastcb.FastCB(2, 1), fastcb.active.IWAL(1)
    assert dataclasses.replace(bandit, seed=3).seed == dataclasses.replace(active, seed=3).seed == 3
    bandit.update([1.0], 0, 1.0), active.update([1.0], 0, 1.0)
    for learner in (bandit, active):
        with pytest.raises(ValueError, match="with_params"):
            dataclasses.replace(learner, seed=3)
