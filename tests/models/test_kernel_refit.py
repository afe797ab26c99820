"""A refit of Kernel is spread over updates, through which the world goes on."""

import pickle

import numpy as np
import pytest
from saved_models import features, forged, state, taught

from fastcb.models import Kernel

SURVEY, CHOICE, REPLAY = range(3)
START, WIDTH = 512, 150  # a refit starts with this round, and takes about twenty
RANDOM = np.random.default_rng(0)
X = np.c_[RANDOM.normal(size=(START + 200, WIDTH)), np.zeros((START + 200, 60))]
ACTIONS = RANDOM.integers(2, size=len(X))
REWARDS = RANDOM.random(len(X)) < 0.3


@pytest.fixture
def learner():
    """It has done the first slice of a refit."""
    learner = taught(Kernel(), X[:START], ACTIONS[:START], REWARDS[:START])
    assert stage(learner) == SURVEY
    return learner


def stage(learner):
    saved = state(learner)
    return saved["refit.stage"][0] if saved["refitting"] else None


def until(learner, wanted):
    """Yield the number of each later round, until the refit is at this stage."""
    for t in range(START, len(X)):
        if stage(learner) == wanted:
            return
        yield t
    pytest.fail("the refit did not get there")


def reach(learner, wanted):
    for t in until(learner, wanted):
        learner.update(X[t], ACTIONS[t], REWARDS[t], 0.5)


def test_an_update_replays_only_a_few_wide_rounds():
    X = np.random.default_rng(0).normal(size=(300, 768))
    learner, visited = taught(Kernel(), X[:255], ACTIONS[:255], REWARDS[:255]), []
    for t in range(255, 275):
        learner.update(X[t], ACTIONS[t], REWARDS[t], 0.5)
        if (saved := state(learner))["refit.stage"] == REPLAY:
            visited += list(saved["refit.visited"])
    # A round is learned twice, at over a million multiplications each.
    assert 1 < np.diff(visited).max() <= 16


def test_a_copy_goes_on_exactly_from_every_slice_as_columns_and_actions_come(learner):
    copy, stages = pickle.loads(pickle.dumps(learner)), set()
    for t in until(learner, None):
        stages.add(stage(learner))
        x = X[t].copy()
        x[WIDTH + (7 * t) % 60], x[t % WIDTH] = 1, np.nan
        for each in learner, copy:
            action = each.add_action() if t % 8 == 0 else ACTIONS[t]
            each.update(x, action, REWARDS[t], 0.5)
        copy = pickle.loads(pickle.dumps(copy))
    assert stages == {SURVEY, CHOICE, REPLAY}
    np.testing.assert_equal(state(copy), state(learner))


@pytest.mark.parametrize("since", [SURVEY, CHOICE, REPLAY])
def test_what_came_during_a_refit_is_known_after_it(learner, since):
    reach(learner, since)
    new, before = learner.add_action(), state(learner)["contexts.points"]
    x = X[0].copy()
    x[-1] = 1
    learner.update_batch([x], [new], [0.8], [1], weights=[1000])
    reach(learner, None)
    assert not np.array_equal(state(learner)["contexts.points"][:64], before[:64])
    assert learner.scores(x)[new] > 0.6  # the others pay 0.3


def test_landmarks_are_contexts_though_the_columns_drift_during_a_refit(learner):
    reach(learner, REPLAY)
    means = state(learner)["contexts.frames.means"]
    for t in range(START, len(X)):
        learner.update(X[t] + 2 * (X[t] != 0), ACTIONS[t], REWARDS[t], 0.5)
        if stage(learner) is not None:
            np.testing.assert_array_equal(state(learner)["contexts.frames.means"], means)
    saved = state(learner)
    assert np.mean(saved["contexts.frames.means"] - means) > 0.25
    points = np.hstack(saved["contexts.points"].reshape(-1, WIDTH, 64)).T
    rows = features(saved, X)[:, 1:] * saved["contexts.widths"]
    distances = np.array([((rows - point) ** 2).sum(axis=1).min() for point in points[:64]])
    assert np.median(distances) < 1e-6  # two rows lie about 2 apart


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("refitting", lambda a: a + 1),
        ("refit.stage", lambda a: a + 1),
        ("refit.columns", lambda a: a + 1),
        ("refit.columns", lambda a: 0 * a),
        ("refit.heads", lambda a: a + 3),
        ("refit.trials", lambda a: 0 * a),
        ("refit.search.landmarks", lambda a: a + 1),
        ("refit.search.candidates", lambda a: a + 10**9),
        ("refit.trial1.order", lambda a: a + 1),
        ("sample.noises", lambda a: -a),
    ],
)
def test_a_damaged_refit_is_refused(learner, name, damage):
    reach(learner, REPLAY)
    with pytest.raises(ValueError, match="damaged"):
        forged(learner, {name: damage})
