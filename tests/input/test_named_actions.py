"""A learner with named actions is the numbered one, under other words."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tasks import matching, pairs, play, snapshot

import fastcb

NAMES = ["none", "$5 off", "_ship"]
X, REWARDS = matching(300)


def both(names=NAMES):
    return fastcb.FastCB(actions=names, seed=0), fastcb.FastCB(3, seed=0)


def test_every_learner_takes_names(make):
    named = make.func(None, 3, actions=NAMES, **make.keywords)
    choices = play(named, X[:40], [dict(zip(NAMES, row, strict=True)) for row in REWARDS[:40]])
    assert choices == [(NAMES[a], prob) for a, prob in play(make(), X[:40], REWARDS[:40])]
    assert (named.n_actions, named.actions) == (3, tuple(NAMES))


@pytest.mark.parametrize(
    "names", [NAMES, [2, 0, 1], [9.99, 20, 0.5], [1, "1", "one"], [2**60 + 1, 0.5, 1]]
)
def test_batches_and_queries_use_names(names):
    named, numbered = both(names)
    (actions, probs), (indices, _) = named.choose_batch(X), numbered.choose_batch(X)
    assert actions.tolist() == [names[a] for a in indices]
    rewards = REWARDS[np.arange(300), indices]
    named.update_batch(X, pd.Series(actions), rewards, probs)
    numbered.update_batch(X, indices, rewards, probs)
    assert snapshot(named) == snapshot(numbered)
    assert named.predict(np.eye(3)).tolist() == [named.predict(x) for x in np.eye(3)] == names
    np.testing.assert_array_equal(named.probabilities(X), numbered.probabilities(X))
    np.testing.assert_array_equal(
        named.probabilities(X[0], available=names[:2]),
        numbered.probabilities(X[0], available=[0, 1]),
    )


@pytest.mark.parametrize("size", [5, 100])
def test_an_offer_is_read_alike_from_the_given_names_their_copies_and_later_ones(size):
    names, rng = [f"item {a}" for a in range(3000)], np.random.default_rng(0)
    named = fastcb.FastCB(actions=names[:2900], n_features=3, seed=0)
    assert named.choose_batch(X[:1], available=[names[7:8]])[0].tolist() == ["item 7"]
    for name in names[2900:]:
        named.add_action(name)
    offers = [rng.choice(3000, size, replace=False).tolist() for _ in X]
    given = [[names[a] for a in offer] for offer in offers]
    for lists in (given, json.loads(json.dumps(given)), [[*each, each[0]] for each in given]):
        for x, offer, listed in zip(X[:30], offers, lists, strict=False):
            assert set(named.probabilities(x, available=listed).nonzero()[0]) == set(offer)
        chosen = named.choose_batch(X, available=lists)[0]
        assert all(action in listed for action, listed in zip(chosen, lists, strict=True))
        assert set(chosen) & set(names[2900:])


def test_a_run_keeps_its_names_through_a_pickle():
    run = fastcb.simulate(both()[0], X, REWARDS)
    twin = pickle.loads(pickle.dumps(run))
    assert twin.actions.tolist() == run.actions.tolist()
    np.testing.assert_array_equal(twin.regret(), run.regret())


@pytest.mark.parametrize(
    "offer",
    [
        ["_ship", "none"],
        {"_ship", "none"},
        np.array(["none", "_ship"]),
        pl.Series(["none", "_ship"]),
        [True, False, True],
        np.array([True, False, True]),
        {"_ship": True, "none": True, "$5 off": False},
        pd.Series({"$5 off": False, "_ship": True, "none": True}),
    ],
)
def test_available_takes_names_or_a_mask(offer):
    named, _ = both()
    named.choose(X[0])
    assert named.probabilities(X[0], available=offer).tolist() == [0.5, 0, 0.5]
    assert named.probabilities(X[:2], available=offer).tolist() == [[0.5, 0, 0.5]] * 2


@pytest.mark.parametrize(
    "offers",
    [
        [["none"], {"_ship", "$5 off"}],
        pd.Series([["none"], ["_ship", "$5 off"]]),
        pl.Series([["none"], ["_ship", "$5 off"]]),
        np.array([[True, False, False], [False, True, True]]),
        pd.DataFrame({"_ship": [False, True], "$5 off": [False, True], "none": [True, False]}),
    ],
)
def test_each_round_may_have_its_own_offer(offers):
    assert both()[0].probabilities(X[:2], available=offers).tolist() == [[1, 0, 0], [0, 0.5, 0.5]]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_simulate_matches_rewards_to_actions_by_name(frame):
    named, numbered = both()
    table = frame({NAMES[a]: REWARDS[:, a] for a in (2, 0, 1)})
    run, expected = fastcb.simulate(named, X, table), fastcb.simulate(numbered, X, REWARDS)
    assert pairs(run) == [(NAMES[a], prob) for a, prob in pairs(expected)]
    np.testing.assert_array_equal(run.regret(means=table), expected.regret())
    assert len(fastcb.simulate(both()[0], None, table)) == 300


LABELS = np.array(["yes", "no", "maybe"] * 200)
SAID = [{"said": str(label)} for label in LABELS]


@pytest.mark.parametrize(
    "handle",
    [
        lambda table: table,
        lambda table: table[np.arange(len(table))][:],
        lambda table: 0.1 + 0.8 * table.astype(float).copy(),
        lambda table: pickle.loads(pickle.dumps(table)),
    ],
)
@pytest.mark.parametrize("names", [["yes", "no", "maybe"], ["no", "unsure", "yes", "maybe"]])
def test_rewards_from_labels_find_their_actions(handle, names):
    learner = fastcb.FastCB(actions=names, seed=0)
    fastcb.simulate(learner, SAID, handle(fastcb.problems.from_labels(LABELS)))
    assert list(learner.predict(SAID[:3])) == ["yes", "no", "maybe"]


def test_rewards_from_labels_find_their_actions_in_pages_and_comparisons():
    names, table = ["yes", "no", "maybe"], fastcb.problems.from_labels(LABELS)
    run = fastcb.simulate(fastcb.Ranker(actions=names, slots=1, seed=0), SAID, table)
    assert (run.rewards[:, 0] == (run.actions[:, 0] == LABELS)).all()
    learners = {"named": fastcb.FastCB(actions=names)}
    by_name = pd.DataFrame(np.asarray(table), columns=sorted(names))
    ours, expected = (fastcb.compare(learners, SAID, each, seeds=2) for each in (table, by_name))
    assert ours["named"].reward == expected["named"].reward


@pytest.mark.parametrize(
    "move", [lambda table: table[:, ::-1], lambda table: table.take([2, 1, 0], 1)]
)
def test_rewards_from_labels_are_read_by_position_once_their_columns_have_moved(move):
    learner = fastcb.FastCB(actions=["yes", "no", "maybe"], seed=0)
    fastcb.simulate(learner, SAID, move(fastcb.problems.from_labels(LABELS)))
    assert list(learner.predict(SAID[:3])) == ["yes", "no", "maybe"]


def test_compare_gives_each_learner_the_rewards_of_its_own_actions():
    rows = pd.DataFrame({"segment": np.array(["a", "b", "c"])[X.argmax(axis=1)]})
    learners = {"this way": both()[0], "that way": both(NAMES[::-1])[0]}
    result = fastcb.compare(learners, rows, pd.DataFrame(REWARDS, columns=NAMES), seeds=[0])
    for label, order in {"this way": slice(None), "that way": slice(None, None, -1)}.items():
        run = fastcb.simulate(both()[1], rows, REWARDS[:, order])
        assert result[label].reward == run.rewards.mean()


def test_actions_are_added_retired_and_saved_by_name():
    named, _ = both()
    assert named.add_action("gift") == "gift"
    named.retire_action("none")
    named.update(X[0], "gift", 1.0)
    named.save(file := io.BytesIO())
    for each in (named, fastcb.load(io.BytesIO(file.getvalue()))):
        assert (each.actions, each.retired_actions) == ((*NAMES, "gift"), ("none",))
        assert each.predict(X[0], available=["none", "gift"]) == "gift"
    assert named.clone().actions == named.actions


def test_an_action_that_compiled_code_adds_gets_a_name():
    named = fastcb.FastCB(n_features=3, actions=NAMES)
    named._native.add_action()
    assert named.choose(X[0], available=np.arange(4) == 3)[0] == named.actions[3] == "action 3"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.update(X[0], "gift", 1), r"action is 'gift', which is no action.*'\$5 off'"),
        (lambda m: m.update(X[0], 0, 1), "action is 0, which is no action"),
        (lambda m: m.update(X[0], ["none"], 1), "no action"),
        (lambda m: m.update_batch(X[:2], ["none", None], [1, 1]), r"actions\[1\] is None"),
        (lambda m: m.choose(X[0], available=["gift"]), r"available\[0\] is 'gift'"),
        (lambda m: m.choose(X[0], available=[0, 1]), r"available\[0\] is 0"),
        (lambda m: m.choose(X[0], available="none"), "a list of names"),
        (lambda m: m.retire_action("gift"), "no action"),
        (lambda m: m.add_action("none"), "already"),
        (lambda m: m.add_action(), "name is None"),
        (
            lambda m: fastcb.simulate(m, X, pd.DataFrame(REWARDS, columns=list("abc"))),
            "one for each",
        ),
        (lambda m: fastcb.FastCB(actions=["a", "a"]), "'a' twice"),
        (lambda m: fastcb.FastCB(actions=[]), "empty"),
        (lambda m: fastcb.FastCB(actions={"a", "b"}), "a list"),
        (lambda m: fastcb.FastCB(actions=[None]), "string or number"),
        (lambda m: fastcb.FastCB(2, actions=NAMES), "leave it out"),
        (lambda m: fastcb.FastCB(NAMES), "actions="),
        (lambda m: fastcb.FastCB(2).add_action("gift"), "have none"),
        (lambda m: fastcb.ILTCB(), "n_actions is missing"),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(call, message):
    named, _ = both()
    named.update(X[0], "none", 1.0)
    before = snapshot(named), named.actions
    with pytest.raises((TypeError, ValueError), match=message):
        call(named)
    assert (snapshot(named), named.actions) == before
