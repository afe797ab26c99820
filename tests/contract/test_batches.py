"""The rows of `update_batch` are a set, unless the caller or a half-life says otherwise."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from tasks import matching, snapshot

import fastcb
from fastcb import active
from fastcb.models import Logistic

RULES = [active.ActiveCover, active.IWAL, active.Uncertainty]


def log(rows=200, width=3):
    """Rounds of every kind: some unique, some repeated, and some that differ in one field."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, width)).astype(np.float32).astype(float)
    X[random.random(X.shape) < 0.5] = 0
    X[: rows // 2] = np.eye(width)[random.integers(2, size=rows // 2)]
    feedback = random.integers(3, size=rows), random.integers(2, size=rows)
    return X, *feedback, random.choice([0.25, 0.5], rows)


def taught(learner, *columns, rows=slice(None), **options):
    arrays = {name: value[rows] for name, value in options.items() if np.ndim(value)}
    learner.update_batch(*(column[rows] for column in columns), **options | arrays)
    return learner


def learned(learner):
    return snapshot(learner)[1]


def test_no_order_of_the_rows_changes_the_learner(make):
    columns = log()
    expected = learned(taught(make(), *columns))
    for rows in (np.arange(200)[::-1], np.argsort(columns[2])):
        assert learned(taught(make(), *columns, rows=rows)) == expected


@pytest.mark.parametrize("rule", RULES)
def test_no_order_of_the_labels_changes_an_active_learner(rule):
    X, weights, labels, probs = log()
    first, second = (
        taught(rule(3, seed=0), X, labels, probs, rows=rows, weights=weights)
        for rows in (slice(None), np.argsort(labels))
    )
    assert learned(first) == learned(second)


def test_offers_and_action_features_move_with_their_rows():
    X, actions, rewards, probs = log()
    random, backwards = np.random.default_rng(1), np.arange(200)[::-1]
    mask = (random.random((200, 3)) < 0.5) | np.eye(3, dtype=bool)[actions]
    items = random.normal(size=(200, 3, 2))

    def state(learner, **options):
        return learned(taught(learner.clone(), X, actions, rewards, probs, **options))

    exp4 = fastcb.Exp4(3, 3, policies=fastcb.policies.LinearSet(items[:9] @ items[0].T), seed=0)
    assert state(exp4, available=mask) == state(exp4, available=mask, rows=backwards)
    shared, chosen = fastcb.FastCB(3, 3, n_action_features=2, seed=0), items[range(200), actions]
    assert state(shared, action_features=items) == state(
        shared, action_features=chosen, rows=backwards
    )


@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize(
    "container", [np.float32, np.asfortranarray, pd.DataFrame, scipy.sparse.csr_array]
)
def test_the_order_does_not_depend_on_the_container(container, width, isa):
    X, *feedback = log(width=width)
    learner, twin = (fastcb.FastCB(3, width, seed=0) for _ in range(2))
    learner.update_batch(container(X), *feedback)
    assert learned(learner) == learned(taught(twin, X, *feedback))


def test_a_table_of_columns_too_long_for_one_copy():
    X, *feedback = log(rows=45_000, width=100)  # 36 MB
    learner, twin = (fastcb.FastCB(3, 100, seed=0) for _ in range(2))
    learner.update_batch(np.asfortranarray(X), *feedback)
    assert learned(learner) == learned(taught(twin, X, *feedback))


def test_the_order_depends_neither_on_the_rewards_units_nor_on_unused_probabilities():
    X, actions, _, probs = log()
    rewards = np.random.default_rng(1).integers(11, size=200) / 10
    plain = taught(fastcb.FastCB(3, 3), X, actions, rewards, probs)
    other = fastcb.FastCB(3, 3, reward_range=(-7, 23))
    other.update_batch(X, actions, 30 * rewards - 7, np.ones(200))
    np.testing.assert_allclose(other.scores(X), 30 * plain.scores(X) - 7, atol=1e-4)


def test_each_row_is_learned_once_and_the_random_stream_is_left_alone():
    columns = log(rows=4)
    orders = map(list, itertools.permutations(range(4)))
    in_turn = [taught(fastcb.FastCB(3, 3, seed=0), *columns, rows=o, ordered=True) for o in orders]
    assert learned(taught(fastcb.FastCB(3, 3, seed=0), *columns)) in map(learned, in_turn)


def test_equal_rows_are_spread_through_the_batch():
    """Click rates of 8% and 5%, grouped by outcome, so that there are only four distinct rows."""
    actions = np.repeat([0, 1, 0, 1], [9200, 9500, 800, 500])
    rewards, ones = np.arange(20_000) >= 18_700, np.ones(20_000)
    learner = taught(fastcb.FastCB(2, 1), ones[:, None], actions, rewards, ones)
    # Three standard errors of a rate from 10,000 rows.
    np.testing.assert_allclose(learner.scores([1.0]), [0.08, 0.05], atol=0.008)


@pytest.mark.parametrize(
    "learner",
    [
        fastcb.FastCB(3, 3, model=Logistic(half_life=50), seed=0),
        fastcb.ILTCB(3, 3, reward_model=Logistic(half_life=50), seed=0),
        active.IWAL(3, model=Logistic(half_life=50), seed=0),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_a_half_life_keeps_the_order(learner):
    columns = log()
    if isinstance(learner, active.ActiveLearner):
        columns = columns[0], *columns[2:]
    single = learner.clone()
    for row in zip(*columns, strict=True):
        single.update(*row)
    assert learned(taught(learner.clone(), *columns)) == learned(single)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_weight_of_one_changes_nothing_and_of_zero_leaves_the_row_out(ordered):
    X, actions, labels, probs = log()
    weighted, plain, kept = active.IWAL(3, seed=0), active.IWAL(3, seed=0), actions > 0
    taught(weighted, X, labels, probs, weights=kept, ordered=ordered)
    assert learned(weighted) == learned(taught(plain, X, labels, probs, rows=kept, ordered=ordered))


def test_a_weight_on_a_label_is_an_importance_weight():
    X, _, labels, probs = log()
    weighted = taught(
        active.IWAL(3, seed=0), X, labels, probs * 0 + 1, weights=1 / probs, ordered=True
    )
    assert learned(weighted) == learned(taught(weighted.clone(), X, labels, probs, ordered=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, -1]}, r"weights\[1\] is -1"),
        ({"weights": [np.nan, 1]}, r"weights\[0\] is nan"),
        ({"weights": [1, np.inf]}, r"weights\[1\] is inf"),
        ({"weights": [1]}, r"weights has shape \(1,\)"),
        ({"ordered": "yes"}, "ordered is 'yes'"),
    ],
)
def test_bad_options_are_refused_and_change_nothing(options, message):
    learner = active.IWAL(3)
    before = pickle.dumps(learner)
    with pytest.raises((ValueError, TypeError), match=message):
        learner.update_batch(np.ones((2, 3)), [0, 1], [1, 1], **options)
    assert pickle.dumps(learner) == before


def test_a_learner_that_cannot_use_weights_refuses_them():
    learner = fastcb.ILTCB(3, 3)
    with pytest.raises(ValueError, match="weights was given, but this learner"):
        learner.update_batch(matching(2)[0], [0, 1], [1, 1], [1, 1], weights=[1, 2])
    assert learner.rounds == 0
