"""Action features as raw rows, and as sparse ones."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from raw_tables import meanings
from scipy import sparse
from tasks import pairs, snapshot

import fastcb

IDS = ["user", "item"]


def shop(rounds, items=12, offered=4, seed=0):
    """Each of three users buys the items whose id leaves the user's as its remainder."""
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(items, 2))
    users = random.integers(3, size=rounds)
    ids = np.array([random.choice(items, offered, replace=False) for _ in range(rounds)])
    offers = [[{"item": int(i), "embedding": vectors[i]} for i in row] for row in ids]
    return [{"user": int(user)} for user in users], offers, ids % 3 == users[:, None]


def new(rule=fastcb.FastCB):
    return rule(categorical=IDS, seed=0)


def play(learner, users, offers, rewards):
    choices = []
    for x, items, paid in zip(users, offers, rewards, strict=True):
        action, prob = learner.choose(x, action_features=items)
        learner.update(x, action, paid[action], prob, action_features=items)
        choices.append((action, prob))
    return choices


@pytest.mark.parametrize("rule", [fastcb.FastCB, fastcb.LinUCB])
def test_an_items_id_is_learned_against_a_users(rule):
    users, offers, rewards = shop(2000)
    run = fastcb.simulate(new(rule), users, rewards, action_features=offers)
    # Without the product of the ids, no policy beats a third.
    assert run.rewards[1000:].mean() > (1 / 3 + rewards.max(axis=1).mean()) / 2


def test_every_form_of_a_batch_plays_as_the_loop():
    users, offers, rewards = shop(60)
    expected = play(new(), users, offers, rewards)
    flat, offsets = [item for items in offers for item in items], np.arange(0, 241, 4)
    for stack in (offers, list(map(pd.DataFrame, offers))):
        assert pairs(fastcb.simulate(new(), users, rewards, action_features=stack)) == expected
    for rows in (flat, pd.DataFrame(flat), pl.DataFrame(flat)):
        run = fastcb.simulate(new(), users, rewards.ravel(), action_features=(rows, offsets))
        assert pairs(run) == expected
    assert play(new(), users, map(pd.DataFrame, offers), rewards) == expected


def test_only_the_rows_that_an_update_is_given_take_memory():
    learner, catalogue = new(), pd.DataFrame({"item": np.arange(100_000)})
    action, _ = learner.choose({"user": 0}, action_features=catalogue)
    learner.update({"user": 0}, action, 1.0, action_features=catalogue.iloc[action])
    assert meanings(learner._action_schema) == [("item", None), ("item", str(action))]


def test_a_catalogue_of_100_000_ids():
    learner, ids = new(), np.arange(100_000)
    # Every item is seen once, and the last one pays many times.
    ids = np.r_[ids, [99_999] * 50]
    chosen = pd.DataFrame({"item": ids})
    learner.update_batch(None, np.zeros(len(ids)), ids == 99_999, action_features=chosen)
    twin = pickle.loads(pickle.dumps(learner))
    assert twin.predict(action_features=chosen[:100_000]) == 99_999
    assert len(pickle.dumps(learner)) < 1000 * len(ids)


def test_a_refusal_changes_neither_schema():
    users, offers, rewards = shop(20)
    play(learner := new(), users, offers, rewards)
    before, items = snapshot(learner), [{"item": 77}, {"item": 78, "embedding": "none"}]
    with pytest.raises(ValueError, match="'embedding' of action_features is 'none' in row 1"):
        learner.update({"user": 9}, 0, 1.0, action_features=items)
    with pytest.raises(ValueError, match="action"):
        learner.update({"user": 9}, 5, 1.0, action_features=[{"item": 77}, {"item": 78}])
    with pytest.raises(ValueError, match="action_features is missing"):
        learner.choose({"user": 0})
    assert snapshot(learner) == before


def test_contexts_of_numbers_go_with_raw_candidates_and_the_reverse():
    for x, items in [([1.0, 2.0], [{"item": 1}, {"item": 2}]), ({"user": 1}, np.eye(2))]:
        learner = new()
        for _ in range(30):
            learner.update(x, 0, 0.0, action_features=items)
            learner.update(x, 1, 1.0, action_features=items)
        assert copy.deepcopy(learner).predict(x, action_features=items) == 1
        learner.clone().choose(x, action_features=items)


def test_sparse_candidates_stay_sparse_and_mean_what_dense_ones_do():
    random = np.random.default_rng(0)
    X, dense = random.normal(size=(50, 2)), random.integers(3, size=(50 * 4, 5)).astype(float)
    rewards, offsets = random.random(200), np.arange(0, 201, 4)
    narrow = sparse.coo_array(dense)
    # Each value is split in two, and the columns lie far apart.
    twice = np.tile(narrow.data / 2, 2), (np.tile(narrow.row, 2), np.tile(narrow.col, 2) * 2**23)
    wide = sparse.coo_array(twice, (200, 2**26))
    runs = [
        fastcb.simulate(fastcb.FastCB(seed=0), X, rewards, action_features=(rows, offsets))
        for rows in (dense, narrow, wide)
    ]
    for run in runs[1:]:
        np.testing.assert_array_equal(run.actions, runs[0].actions)
        np.testing.assert_allclose(run.probs, runs[0].probs, rtol=1e-3)
