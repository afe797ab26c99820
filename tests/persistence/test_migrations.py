"""Learners that were saved deep into their training score as they did, and go on learning."""

import json
import pickle

import numpy as np
import pytest
from trained_states import FOLDER, MEANS, STATES, TRAINED, offer, record

import fastcb
from fastcb import _migrations, _state
from fastcb._persistence import files

every_file = pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*/*.fastcb")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def later_regret(name, learner):
    _, _, X, rewards = STATES[name]
    actions = fastcb.simulate(learner, X[TRAINED:], rewards[TRAINED:], **offer(learner)).actions
    means = MEANS[TRAINED:]
    return np.sum(means.max(axis=1) - means[np.arange(len(means)), actions])


def as_saved(path, monkeypatch):
    """The state in a file, as a pickle of that release holds it."""
    with monkeypatch.context() as patch:
        patch.setattr(_state, "restore", dict)
        return files.load(path)


@every_file
def test_it_scores_as_it_did(path, isa):
    then = np.array(json.loads(path.with_suffix(".json").read_text()))
    now = record(path.stem, fastcb.load(path))
    np.testing.assert_allclose(now, then, atol=1e-3 * np.ptp(then))


@every_file
def test_it_keeps_its_arguments_rounds_and_random_stream(path, monkeypatch):
    then, now = as_saved(path, monkeypatch), _state.capture(fastcb.load(path))
    for name in "rounds", "random.state":
        np.testing.assert_array_equal(now["arrays"][name], then["arrays"][name])
    arguments = json.loads(json.dumps(now["learner"]["arguments"]))
    assert then["learner"]["arguments"].items() <= arguments.items()


@every_file
def test_it_goes_on_about_as_well_as_a_learner_that_starts_afresh_or_better(path):
    cls, arguments, X, _ = STATES[path.stem]
    fresh = later_regret(path.stem, cls(3, X.shape[1], seed=0, **arguments))
    # A half-life or a trend leaves little of a head start, and two runs differ by chance.
    assert later_regret(path.stem, fastcb.load(path)) < 1.5 * fresh


@every_file
def test_a_pickle_comes_forward_too_and_is_left_as_it_was(path, monkeypatch):
    state = as_saved(path, monkeypatch)
    before = pickle.dumps(state)
    now = record(path.stem, _state.restore(state))
    np.testing.assert_array_equal(now, record(path.stem, fastcb.load(path)))
    assert pickle.dumps(state) == before


def test_each_format_has_its_files():
    formats = {path.name for path in FOLDER.iterdir()}
    assert formats == {f"format-{n + 1}" for n in range(_migrations.FORMAT_VERSION)}


@pytest.mark.parametrize("value", [0.0, 1.0, -1.0])
@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("format-1/loose*.fastcb")), ids=lambda p: p.stem
)
def test_a_damaged_reward_scale_opens_or_is_refused_as_damaged(path, value, monkeypatch):
    state = as_saved(path, monkeypatch)
    names = [name for name in state["arrays"] if name.startswith("reward_scale.")]
    assert names
    for name in names:
        spoiled = {**state["arrays"], name: np.full_like(state["arrays"][name], value)}
        try:
            outcome = _state.restore({**state, "arrays": spoiled}).rounds
        except ValueError as error:
            outcome = str(error)
        assert outcome == TRAINED or "damaged" in outcome
