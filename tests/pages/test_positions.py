"""What a ranker learns of its slots, and of its items through them."""

import numpy as np
import pytest
from shelf import WEIGHTS, shelf, trained

import fastcb


def played(X, rewards, **arguments):
    ranker = fastcb.Ranker(8, 3, seed=0, **arguments)
    return ranker, fastcb.simulate(ranker, X, rewards)


@pytest.mark.parametrize("weights", [WEIGHTS, (1, 1, 1), (0.4, 1, 0.7)])
def test_weights_are_within_a_tenth_and_the_best_item_gets_the_best_slot(weights):
    X, means, clicks = shelf(100_000, weights=weights)
    ranker, _ = played(X, clicks)
    np.testing.assert_allclose(ranker.position_weights, weights, rtol=0.1)
    pages, scores = ranker.predict(X[:200]), ranker.scores(X[:200])
    shown, appeal = (
        np.take_along_axis(a, pages, 1) for a in (scores, means[:200, np.argmax(weights)])
    )
    np.testing.assert_allclose(shown.mean(axis=0), appeal.mean(axis=0), rtol=0.1)
    if len(set(weights)) > 1:
        assert (np.argsort(shown) == np.argsort(weights)).all()


def test_a_models_errors_do_not_pass_for_position_bias():
    """Only the best item pays, which no sum of one term a column can say."""
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    best = (X @ np.random.default_rng(1).normal(size=(3, 8))).argmax(axis=1)
    ranker, _ = played(X, np.eye(8, dtype=np.float32)[best], model=fastcb.models.Linear())
    # The lower slots are clicked under a quarter as often as the first.
    np.testing.assert_allclose(ranker.position_weights, 1, rtol=0.2)


def test_weights_are_learned_from_a_uniform_log_without_probabilities():
    X, _, clicks = shelf(30_000)
    _, run = played(X, clicks, min_prob=1 / 8)
    student = fastcb.Ranker(8, 3)
    student.update_batch(X, run.actions, run.rewards)
    np.testing.assert_allclose(student.position_weights, WEIGHTS, rtol=0.1)


def test_users_who_stop_at_their_first_click_leave_no_bias():
    X, means, clicks = shelf(100_000, weights=[1])
    ranker = fastcb.Ranker(8, 3, seed=0)
    for rows in np.split(np.arange(100_000), 500):
        pages, probs = ranker.choose_batch(X[rows])
        rewards = np.take_along_axis(clicks[rows, 0], pages, axis=1)
        rewards[rewards.cumsum(axis=1) - rewards > 0] = np.nan
        ranker.update_batch(X[rows], pages, rewards, probs)
    np.testing.assert_allclose(ranker.position_weights, 1, rtol=0.1)
    pages = ranker.predict(X[:500])
    errors = np.take_along_axis(ranker.scores(X[:500]) - means[:500, 0], pages, axis=1)
    assert np.abs(errors.mean(axis=0)).max() < 0.05


def test_a_slot_that_was_not_seen_teaches_nothing():
    ranker, X = trained(), shelf(20, seed=1).X
    before = ranker.scores(X)
    for x in X:
        ranker.update(x, [0, 1, 2], [np.nan, None, np.nan])
    np.testing.assert_array_equal(ranker.scores(X), before)


def test_a_half_life_follows_a_new_layout():
    before, after = shelf(10_000), shelf(40_000, weights=WEIGHTS[::-1], seed=1)
    ranker, _ = played(before.X, before.clicks, model=fastcb.models.Logistic(half_life=1000))
    fastcb.simulate(ranker, after.X, after.clicks)
    assert list(np.argsort(ranker.position_weights)) == [0, 1, 2]
    assert ranker.position_weights[0] < 0.45


def regret_of_masked_calls(X, means, clicks):
    bandit, earned = fastcb.FastCB(8, 3, seed=0), 0
    for x, mean, click in zip(X, means, clicks, strict=True):
        left, page = np.ones(8, bool), []
        for _ in WEIGHTS:
            page.append(bandit.choose(x, available=left)[0])
            left[page[-1]] = False
        for slot, action in enumerate(page):
            bandit.update(x, action, click[slot, action])
            earned += mean[slot, action]
    best = np.sort(means[:, 0])[:, :-4:-1] @ WEIGHTS
    return best.sum() - earned


def test_it_beats_masked_calls_of_a_bandit():
    shelves = [shelf(4000, seed=seed) for seed in range(24)]
    ours = sum(played(X, clicks)[1].regret(means=means)[-1] for X, means, clicks in shelves)
    assert ours < sum(regret_of_masked_calls(*each) for each in shelves)
