"""Actions that are added and retired, through every interface."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest
from tasks import CONTEXTS, matching, pairs, snapshot, trained

import fastcb


@pytest.fixture
def changing(make):
    if not hasattr(learner := make(), "add_action"):
        pytest.skip("its actions are fixed")
    return trained(learner, 300)


def test_a_retired_action_is_one_that_is_never_available(changing):
    twin = pickle.loads(pickle.dumps(changing))
    changing.retire_action(1)
    changing.retire_action(1)
    assert (changing.retired_actions, changing.n_actions) == ((1,), 3)
    X, rewards = matching(100)
    runs = (
        fastcb.simulate(changing, X, rewards),
        fastcb.simulate(twin, X, rewards, available=[0, 2]),
    )
    assert pairs(runs[0]) == pairs(runs[1])
    np.testing.assert_array_equal(runs[0].regret(), runs[1].regret())
    assert changing.predict(CONTEXTS[1]) != 1
    expected = np.where([True, False, True], twin.scores(X), -np.inf)
    np.testing.assert_array_equal(changing.scores(X), expected)
    np.testing.assert_array_equal(twin.scores(X[0], available=[0, 2]), expected[0])
    changing.update(CONTEXTS[1], 1, 1.0, 0.5)
    changing.update(CONTEXTS[1], 1, 1.0, 0.5, available=[1])
    assert changing.rounds == 402


def test_a_copy_keeps_the_catalogue(changing):
    scores = changing.scores(CONTEXTS)
    assert [changing.add_action() for _ in range(15)] == list(range(3, 18))
    # Where just one action pays, a Network gives the newcomers a share of that chance.
    shares = isinstance(changing.model, fastcb.models.Network)
    kept = (lambda each: each.argmax(axis=1)) if shares else np.asarray
    np.testing.assert_array_equal(kept(changing.scores(CONTEXTS)[:, :3]), kept(scores))
    changing.retire_action(0)
    twin = pickle.loads(pickle.dumps(changing))
    assert (twin.n_actions, twin.retired_actions) == (18, (0,))
    X, rewards = matching(100)[0], np.random.default_rng(0).random((100, 18))
    assert pairs(fastcb.simulate(twin, X, rewards)) == pairs(fastcb.simulate(changing, X, rewards))
    assert (twin.clone().n_actions, twin.clone().retired_actions) == (18, ())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.retire_action(3), "action is 3"),
        (lambda m: m.retire_action(2), "the last one"),
        (lambda m: m.choose([1.0], available=[0, 1]), "not retired"),
        (lambda m: m.add_action(), "min_prob is 0.3"),
    ],
)
def test_a_refused_change_changes_nothing(call, message):
    learner = fastcb.FastCB(3, 1, min_prob=0.3)
    learner.retire_action(1)
    learner.retire_action(0)
    before = snapshot(learner)
    with pytest.raises(ValueError, match=message):
        call(learner)
    assert snapshot(learner) == before
    assert learner.choose([1.0]) == (2, 1.0)


def test_the_catalogue_has_a_limit():
    with pytest.raises(ValueError, match="65535 actions"):
        fastcb.FastCB(65_535, 1).add_action()


@numba.njit
def replace_first(learner):
    added = learner.add_action()
    learner.retire_action(0)
    return added, learner.n_actions, list(learner.probabilities(np.ones(1)))


def test_python_sees_what_compiled_code_changed():
    learner = fastcb.FastCB(2, 1)
    assert replace_first(learner) == (2, 3, [0, 0.5, 0.5])
    assert (learner.n_actions, learner.retired_actions) == (3, (0,))
    with pytest.raises(ValueError, match="needs a learner over a model"):
        replace_first(fastcb.ILTCB(2, 1))


def test_calls_that_race_with_add_action_are_whole_or_refused():
    learner, X = fastcb.FastCB(2, 3), matching(200)[0]
    with ThreadPoolExecutor(1) as pool:
        growing, refusals = pool.submit(lambda: [learner.add_action() for _ in range(3000)]), []
        while not growing.done():
            try:
                np.testing.assert_allclose(learner.probabilities(X).sum(axis=1), 1)
            except ValueError as error:
                refusals.append(str(error))
            assert pickle.loads(pickle.dumps(learner)).n_actions <= learner.n_actions
    assert all("call again" in message for message in refusals)
    assert learner.n_actions == 3002


def test_compare_holds_all_learners_to_one_comparator():
    learners = {"retired": fastcb.FastCB(3, 3), "all": fastcb.FastCB(3, 3)}
    learners["retired"].retire_action(2)
    X, rewards = matching(300)
    for order in (learners, dict(reversed(learners.items()))):
        row = fastcb.compare(order, X, rewards, seeds=2)["retired"]
        assert row.regret == pytest.approx(300 * (1 - row.reward))


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, lambda rows: [*map(set, rows)]])
def test_each_round_may_list_its_own_number_of_actions(container):
    offers = [[0], [2, 1], [0, 1, 2]]
    p = fastcb.FastCB(3, 3).probabilities(CONTEXTS, available=container(offers))
    np.testing.assert_allclose(p, [[1, 0, 0], [0, 0.5, 0.5], [1 / 3] * 3], rtol=1e-6)
    with pytest.raises(ValueError, match=r"row 1: available\[0\] is 3"):
        fastcb.FastCB(3, 3).probabilities(CONTEXTS, available=container([[0], [3], [0, 1]]))


@pytest.mark.parametrize("flags", [[[1, 0], [0, 1]], np.array([0, 1], np.uint8)])
def test_whole_numbers_that_could_be_flags_are_refused(flags):
    with pytest.raises(ValueError, match="indices or flags"):
        fastcb.FastCB(2, 1).probabilities([[1.0], [2.0]], available=flags)


def test_a_damaged_count_of_actions_is_refused_before_it_is_allocated():
    restore, (state,) = fastcb.FastCB(3, 3).__reduce__()
    with pytest.raises(ValueError, match=r"damaged.*n_actions"):
        restore({**state, "arrays": state["arrays"] | {"n_actions": np.array([65_535])}})
