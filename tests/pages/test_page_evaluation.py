"""Estimates of a page's value, against their definitions and against known truths."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom
from shelf import shelf, trained

import fastcb

TARGET, RIVAL = trained(500, 5), trained(5, 5)


def logged(rows, seed=0, floor=0.2):
    X, means, clicks = shelf(rows, 5, seed=seed)
    run = fastcb.simulate(fastcb.Ranker(5, 3, min_prob=floor, seed=seed), X, clicks)
    return (X, run.actions, run.rewards, run.probs), means


def value(ranker, X, means):
    return (ranker.probabilities(X) * means).sum() / len(X)


def at(table, pages):
    return np.take_along_axis(table, pages[..., None], axis=2)[..., 0]


LOG, MEANS = logged(2000, 1, floor=0.05)
UNIFORM, _ = logged(2000, 1)


def test_each_method_is_its_formula():
    X, pages, rewards, probs = LOG
    target = TARGET.probabilities(X)
    weights = at(target, pages) / probs
    direct = (target * MEANS).sum() / len(X)
    expected = {
        "ips": (weights * rewards).sum() / len(X),
        "snips": ((weights * rewards).sum(axis=0) / weights.sum(axis=0)).sum(),
        "dm": direct,
        "dr": direct + (weights * (rewards - at(MEANS, pages))).sum() / len(X),
    }
    for (method, truth), policy in itertools.product(expected.items(), [TARGET, target]):
        model = MEANS if method in ("dm", "dr") else None
        assert fastcb.evaluate(policy, *LOG, method, model=model).value == pytest.approx(truth)


def test_one_slot_is_a_bandits_log():
    X, *columns = LOG
    target = TARGET.probabilities(X)
    page = fastcb.evaluate(target[:, :1], X, *(c[:, :1] for c in columns), min_prob=0.05)
    single = fastcb.evaluate(target[:, 0], X, *(c[:, 0] for c in columns), min_prob=0.05)
    np.testing.assert_allclose(*([e.value, e.low, e.high] for e in (page, single)))


def test_slots_that_move_together_do_not_narrow_the_interval():
    X, *columns = LOG
    target = TARGET.probabilities(X)
    copies = (c[:, [0, 0, 0]] for c in (target, *columns))
    page = fastcb.evaluate(next(copies), X, *copies, "ips")
    single = fastcb.evaluate(target[:, 0], X, *(c[:, 0] for c in columns), "ips")
    assert page.high - page.low == pytest.approx(3 * (single.high - single.low), rel=0.1)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("baseline", [None, RIVAL, "logger"])
def test_intervals_cover_and_say_something(baseline, whole):
    misses, widths, errors, trials = 0, [], [], 24
    for seed in range(1, trials + 1):
        (X, pages, rewards, probs), means = logged(3000, seed, 0.2 if whole else 0.05)
        truth = value(TARGET, X, means)
        if baseline is not None:
            truth -= (
                at(means, pages).sum() / 3000 if baseline == "logger" else value(RIVAL, X, means)
            )
        rewards = rewards.sum(axis=1) if whole else rewards
        method = "dr" if whole or seed % 2 else "ips"
        found = fastcb.evaluate(TARGET, X, pages, rewards, probs, method, baseline=baseline)
        misses += not found.low <= truth <= found.high
        widths.append(found.high - found.low)
        errors.append(found.value - truth)
    assert misses <= binom.isf(0.02, trials, 0.05)
    # The most that a weight's square can have as its mean is 20, or 13 for a whole page.
    assert np.mean(widths) < 3 * 2 * 1.96 * np.sqrt(2 * 20 / 3000)
    assert abs(np.mean(errors)) < 4 * np.std(errors) / np.sqrt(trials)


@pytest.mark.parametrize(("n_actions", "slots"), [(4, 1), (5, 3), (6, 2), (3, 3)])
def test_a_whole_pages_weights_are_the_pseudo_inverse(n_actions, slots):
    pages = np.array(list(itertools.permutations(range(n_actions), slots)))
    random, indicators = np.random.default_rng(0), np.eye(n_actions)[pages].reshape(len(pages), -1)
    target = random.dirichlet(np.full(len(pages), 0.2)) @ indicators
    weights = indicators @ np.linalg.pinv(indicators.T @ indicators / len(pages)) @ target
    rewards = 0.4 + random.random(len(pages)) / 5
    targets = np.tile(target.reshape(slots, -1), (len(pages), 1, 1))
    found = fastcb.evaluate(targets, None, pages, rewards, np.full(pages.shape, 1 / n_actions))
    assert (found.method, found.value) == ("pi", pytest.approx((weights * rewards).mean()))


def test_an_unseen_slot_earned_nothing():
    X, pages, rewards, probs = LOG
    unseen = fastcb.evaluate(TARGET, X, pages, np.where(rewards, 1, np.nan), probs)
    assert repr(unseen) == repr(fastcb.evaluate(TARGET, *LOG))


def test_names_offers_and_a_stream_of_lists():
    X, _, clicks = shelf(600, 5, seed=2)
    names, masks = np.array(list("abcde")), np.random.default_rng(0).random((600, 5)).argsort() < 4
    run = fastcb.simulate(fastcb.Ranker(5, 3, seed=0), X, clicks, available=masks)
    columns = {"action": names[run.actions], "reward": run.rewards, "prob": run.probs}
    frame = pl.DataFrame({name: column.tolist() for name, column in columns.items()})
    frame = frame.hstack(pl.DataFrame(X)).with_columns(
        offer=pl.Series([names[mask].tolist() for mask in masks])
    )
    log = fastcb.Log(iter([frame[:250], frame[250:]]), available="offer")
    found = fastcb.evaluate(TARGET.with_params(actions=list("abcde")), log, method="ips")
    weights = at(TARGET.probabilities(X, available=masks), run.actions) / run.probs
    assert found.value == pytest.approx((weights * run.rewards).sum() / 600)


def test_ragged_candidates():
    random = np.random.default_rng(0)
    offsets = np.r_[0, random.integers(3, 7, 400).cumsum()]
    offer = {"action_features": (rows := random.normal(size=(offsets[-1], 2)), offsets)}
    X, rewards = LOG[0][:400], (rows[:, 0] > 0) * 1.0
    logger = fastcb.Ranker(None, 3, n_action_features=2, min_prob=0.1, seed=0)
    fastcb.simulate(target := logger.clone(seed=1), -X, rewards, **offer)
    run = fastcb.simulate(logger, X, rewards, **offer)
    chances = target.probabilities(X, **offer)
    weights = chances[range(3), offsets[:-1, None] + run.actions] / run.probs
    for policy in (target, chances):
        found = fastcb.evaluate(policy, X, run.actions, run.rewards, run.probs, "ips", **offer)
        assert found.value == pytest.approx((weights * run.rewards).sum() / 400)


def test_what_cannot_be_judged_is_refused():
    X, pages, rewards, probs = UNIFORM
    (student := TARGET.clone()).update_batch(*UNIFORM)
    twice, total = np.tile(np.eye(5)[0], (2000, 3, 1)), rewards.mean(axis=1)
    for message, arguments, options in [
        ("target was trained on rows of this log", (student, *UNIFORM), {}),
        ("probs is not uniform", (TARGET, X, LOG[1], total, LOG[3]), {}),
        ("repeats one within a page", (TARGET, X, pages * 0, total, probs), {}),
        ("more than 1 over the slots", (twice, X, pages, total, probs), {}),
        ("leave out method and model", (TARGET, X, pages, total, probs, "snips"), {}),
        (r"actions has shape \(2000, 2\)", (TARGET, X, pages[:, :2], rewards, probs), {}),
        (r"in slot 2, probs\[0\] is 0", (TARGET, X, pages, rewards, probs * [1, 1, 0]), {}),
        ("other slots or actions", (TARGET, *UNIFORM), {"baseline": trained(0, 5, 2)}),
        ("pass a Ranker, or", (TARGET, *UNIFORM), {"baseline": fastcb.FastCB(5, 3)}),
        ("needs one weight a row", (TARGET, *UNIFORM), {"interval": "likelihood"}),
    ]:
        with pytest.raises(ValueError, match=message):
            fastcb.evaluate(*arguments, **options)


def test_a_report_adds_up():
    report = fastcb.report(TARGET, *UNIFORM)
    slots, actions = report.to_frame(), report.to_frame("actions", "polars")
    assert repr(report.value) == repr(fastcb.evaluate(TARGET, *UNIFORM))
    assert slots.value.sum() == pytest.approx(report.value.value)
    np.testing.assert_allclose(slots.logged_mean, UNIFORM[2].mean(axis=0))
    np.testing.assert_allclose(
        actions["learner_share"], TARGET.probabilities(UNIFORM[0]).sum(1).mean(0)
    )
    np.testing.assert_allclose(actions["logged_share"], np.bincount(UNIFORM[1].ravel()) / 2000)
    for text in (repr(report), report._repr_html_()):
        assert "It beats the logger." in text
        assert "as it stands" in text


@pytest.mark.parametrize("has_seen_it", [False, True])
def test_a_report_judges_no_page_that_it_has_learned(has_seen_it):
    ranker, student = (fastcb.Ranker(actions=[4, 3, 2, 1, 0]) for _ in range(2))
    if has_seen_it:
        ranker.update_batch(*UNIFORM)
    earlier, later = fastcb.split_log(*UNIFORM, fraction=0.5)
    student.update_batch(*earlier)
    report = fastcb.report(ranker, *UNIFORM)
    assert (report.trained_rows, ranker.rounds) == (1000, 2000 * has_seen_it)
    assert repr(report.value) == repr(fastcb.evaluate(student, *later))
