"""The intervals of `evaluate` hold the truth, and are not much wider than they must be."""

import itertools

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from logs import WORLD, draw_log, world_log

import fastcb
from fastcb import evaluate
from fastcb._evaluation.histogram import Histogram
from fastcb._evaluation.intervals import BettingInterval, Facts, Question
from fastcb._evaluation.terms import Reach, Terms

INTERVALS = ["betting", "likelihood", "sequence"]


def with_weights(weights, rewards, largest):
    """A log with these importance weights, in which `largest` is the largest that could occur."""
    share = np.asarray(weights) / largest
    target = np.column_stack([share, 1 - share])
    return target, None, np.zeros(len(share)), rewards, np.full(len(share), 1 / largest)


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize(
    ("rows", "logger", "scale"),
    [(2000, [0.97, 0.01, 0.01, 0.01], 1), (2000, [0.25] * 4, 0.01), (100, [0.25] * 4, 1)],
    ids=["seldom played", "rare rewards", "short"],
)
def test_the_default_interval_covers(rows, logger, scale):
    trials = [world_log(seed, rows, logger, scale * WORLD) for seed in range(40)]
    estimates = [evaluate(*log) for log, _ in trials]
    assert sum(map(holds, estimates, [truth for _, truth in trials])) >= 38
    assert np.mean([e.high - e.low for e in estimates]) < 0.7 * scale**0.5


@pytest.mark.parametrize("floor", [None, 0.02])
def test_the_gain_over_a_logger_that_settles_is_the_average_over_the_log(floor):
    """The gain is 0.2 while the logger explores, and then nothing."""
    rows, held, late = 20_000, 0, floor or 0
    logger = np.where(np.arange(rows)[:, None] < 1000, 0.5, [late, 1 - late])
    truth = 0.4 * logger[:, 0].mean()
    for seed in range(20):
        log = draw_log(seed, logger, [0.3, 0.7])
        gain = evaluate(
            [[0, 1]] * np.ones((rows, 1)), None, *log, baseline="logger", min_prob=floor
        )
        held += holds(gain, truth)
        assert gain.low > 0
    assert held >= 19


@pytest.mark.parametrize("baseline", [None, "logger", "policy"])
@pytest.mark.parametrize("logger", [[0.5, 0.5], [0.8, 0.2]])
def test_it_holds_the_average_of_rewards_that_drift(logger, baseline):
    rows = 4000
    means = np.where(np.arange(rows)[:, None] < 600, [0.1, 0.95], [0.3, 0.05])
    other = {None: [0, 0], "logger": logger, "policy": [1, 0]}[baseline]
    truth = means.mean(axis=0) @ np.subtract([0, 1], other)
    baseline = np.tile(other, (rows, 1)) if baseline == "policy" else baseline
    logs = [draw_log(seed, np.tile(logger, (rows, 1)), means) for seed in range(10)]
    found = [evaluate(np.eye(2)[[1] * rows], None, *log, baseline=baseline) for log in logs]
    assert sum(holds(estimate, truth) for estimate in found) >= 9


@pytest.mark.parametrize("method", ["ips", "dr"])
@pytest.mark.parametrize(("n_actions", "mean"), [(2, 0.1), (10, 0.01), (10, 0.5), (5, 0.9)])
def test_on_uniform_logs_it_is_nearly_as_narrow_as_any_bet_could_be(n_actions, mean, method):
    """With the variance known, the best bet gives sqrt(2 ln 40) standard errors."""
    rows = 50_000
    log = draw_log(0, np.full((rows, n_actions), 1 / n_actions), np.full(n_actions, mean))
    estimate = evaluate(np.eye(n_actions)[[0] * rows], None, *log, method)
    error = np.sqrt(n_actions * mean * (1 - mean) / rows)
    assert (estimate.high - estimate.low) / (2 * np.sqrt(2 * np.log(40)) * error) < 1.2


@pytest.mark.parametrize("floor", [None, 0.25])
def test_betting_is_at_best_a_fair_game_over_every_possible_log(floor):
    """At the true average the expected final wealth is at most 1, which is the proof of coverage.

    The logger learns, the rewards drift, and the model is the last reward.
    """
    target, means, expected = (
        np.array([0.3, 0.7]),
        np.array([[0.2, 0.9], [0.6, 0.5], [0.5, 0.4]]),
        0,
    )
    for log in itertools.product([(0, 0), (0, 1), (1, 0), (1, 1)], repeat=3):
        actions, rewards = np.array(log).T
        before = np.append(1, rewards[:-1])
        probs = np.where(actions == before, 0.75, 0.25)
        paid = means[range(3), actions]
        weights = target[actions] / probs
        robust = before + weights * (rewards - before)
        terms = Terms.of_policy(1.0 * rewards, weights, robust, Reach.of(np.tile(target, (3, 1))))
        interval = BettingInterval(Question(0.95))
        interval.add(terms, 0)
        value = (means @ target).mean()
        sides = zip(
            interval.gamblers(Facts(3, floor, terms.reach, True, 0.05)),
            [value, 1 - value],
            strict=True,
        )
        wealth = np.exp([gambler.log_wealth()(np.array([v]))[0] for gambler, v in sides])
        expected += np.prod(probs * np.where(rewards, paid, 1 - paid)) * wealth
    assert np.all((expected > 0.9) & (expected <= 1))


@given(st.lists(st.floats(-0.5, 1e6), min_size=1, max_size=20), st.floats(0, 1.5))
def test_binning_never_adds_to_the_winnings_and_takes_little(scores, stake):
    histogram = Histogram()
    histogram.add(np.array(scores))
    values, counts = histogram.points()
    loss = np.log1p(stake * np.array(scores)).sum() - np.log1p(stake * values) @ counts
    # A chord over a bin of relative width 1/32 lies at most (3/32)^2 / 8 below this logarithm.
    assert -1e-6 <= loss <= 0.0012 * len(scores)


@pytest.mark.parametrize("baseline", [None, "logger"])
def test_the_asymptotic_interval_is_exact_where_the_default_is_cautious(baseline):
    """The logger bets on the first rewards, so the variance of the scores is itself random."""
    rows, repeats, errors, widths = 1500, 120, [], []
    for seed in range(repeats):
        early = draw_log(seed, np.full((50, 2), 0.5), [0.4, 0.4])
        settled = np.roll([0.9, 0.1], int(early[1] @ (2 * early[0] - 1) > 0))
        late = draw_log([seed, 1], np.tile(settled, (rows - 50, 1)), [0.4, 0.4])
        log = np.eye(2)[[0] * rows], None, *np.hstack([early, late]), "snips"
        found = evaluate(*log, interval="asymptotic", baseline=baseline, min_prob=0.1)
        errors.append((found.low + found.high) / 2 - (0 if baseline else 0.4))
        widths.append(found.high - found.low)
    # The deviation of 120 standard normal draws is within 0.2 of 1, but for one time in 500.
    assert np.std(np.divide(errors, widths) * 3.92) == pytest.approx(1, abs=0.2)
    default = evaluate(*log, baseline=baseline, min_prob=0.1)
    assert widths[-1] < 0.72 * (default.high - default.low)


def test_the_asymptotic_interval_is_the_normal_one_on_a_uniform_log():
    (target, _, actions, rewards, probs), _ = world_log(0, 20_000, [0.25] * 4)
    found = evaluate(target, None, actions, rewards, probs, model=0 * target, interval="asymptotic")
    scores = target[range(20_000), actions] * rewards / probs
    normal = scores.mean() + np.array([0, -1.96, 1.96]) * scores.std() / np.sqrt(20_000)
    assert [found.value, found.low, found.high] == pytest.approx(normal, abs=5e-4)


def test_stabilising_weights_discount_the_rows_in_which_the_target_was_starved():
    rows = 20_000
    logger = np.where(np.arange(rows)[:, None] < rows // 4, [0.6, 0.4], [0.01, 0.99])
    log = np.eye(2)[[0] * rows], None, *draw_log(0, logger, [0.5, 0.5])
    found = evaluate(*log, interval="asymptotic", min_prob=0.01)
    plain = 2 * 1.96 * np.sqrt((0.25 / logger[:, 0]).mean() / rows)
    assert found.high - found.low < 0.9 * plain


@pytest.mark.parametrize(
    ("counts", "expected"),
    [([55, 20, 8, 12, 2, 3], [0.38430, 0.83698]), ([50, 20, 8, 12, 4, 6], [0.45994, 0.79868])],
)
def test_empirical_likelihood_matches_its_authors(counts, expected):
    weights, rewards = np.repeat([[0, 0.5, 2, 2, 5, 5], [0, 1, 0, 1, 0, 1]], counts, axis=1)
    target, *log = with_weights(weights, rewards, 10)
    estimate = evaluate(target, *log, "snips", interval="likelihood", min_prob=0.1)
    assert [estimate.low, estimate.high] == pytest.approx(expected, abs=1e-5)


def test_the_confidence_sequence_matches_a_worked_value():
    log = with_weights([2, 0] * 500, [1, 0, 1, 1, 1, 0, 0, 1] * 125, 2)
    estimate = evaluate(*log, "ips", interval="sequence")
    assert [estimate.low, estimate.high] == pytest.approx([0.63263, 0.82918], abs=1e-5)


def test_the_confidence_sequence_survives_peeking():
    missed = 0
    for seed in range(10):
        log, truth = world_log(seed, 2000, [0.25] * 4)
        looks = [
            evaluate(*(column[:rows] for column in log), "snips", interval="sequence")
            for rows in range(50, 2001, 150)
        ]
        missed += any(not look.low <= truth <= look.high for look in looks)
    assert missed <= 1


@pytest.mark.parametrize("interval", INTERVALS)
@pytest.mark.parametrize("method", ["ips", "snips", "dm", "dr"])
def test_without_overlap_it_holds_whatever_the_unplayed_action_pays(interval, method):
    log = None, [0] * 3000, np.arange(3000) % 2, [1] * 3000
    never = evaluate([[0, 1]] * 3000, *log, method, interval=interval)
    assert (never.low, never.high) == (0, 1)
    half = evaluate([[0.5, 0.5]] * 3000, *log, method, interval=interval)
    assert 0.2 < half.low <= 0.25
    assert 0.75 <= half.high < 0.8


def test_a_logger_uniform_over_some_actions_is_not_taken_for_a_uniform_one():
    estimate = evaluate([[0, 0, 1]] * 1000, None, [0, 1] * 500, [1] * 1000, [0.5] * 1000)
    assert (estimate.low, estimate.high) == (0, 1)


def test_a_known_floor_narrows_it():
    random = np.random.default_rng(0)
    actions = random.choice(3, 10_000, p=[0.1, 0.1, 0.8])
    log = np.eye(3)[[0] * 10_000], None, actions, random.random(10_000) < 0.05
    probs = np.where(actions == 2, 0.8, 0.1)
    unknown, known = (evaluate(*log, probs, min_prob=floor) for floor in (None, 0.1))
    assert known.low < 0.05 < known.high
    assert known.high - known.low < 0.75 * (unknown.high - unknown.low)


@pytest.mark.parametrize("interval", ["betting", "sequence"])
@pytest.mark.parametrize("logger", [[0.5, 0.5], [0.3, 0.7]])
def test_a_pairing_finds_a_gain_that_separate_intervals_hide(interval, logger):
    random, rows = np.random.default_rng(0), 50_000
    actions = random.choice(2, rows, p=logger)
    log = None, actions, random.random(rows) < 0.3 + 0.4 * actions, np.take(logger, actions), "ips"
    old, new = np.eye(2)[[0] * rows], np.eye(2)[1 * (random.random(rows) < 0.025)]
    gain = evaluate(new, *log, baseline=old, interval=interval)
    assert 0 < gain.low < 0.01 < gain.high
    assert evaluate(new, *log, interval=interval).low < evaluate(old, *log, interval=interval).high
    loss = evaluate(old, *log, baseline=new, interval=interval)
    assert [loss.low, loss.high] == pytest.approx([-gain.high, -gain.low])
    over_logger = evaluate(old, *log, baseline="logger", interval=interval)
    assert over_logger.low < -0.4 * logger[1] < over_logger.high < over_logger.low + 0.06


def test_a_pairing_without_overlap_holds_whatever_the_unplayed_action_pays():
    log = None, [0] * 2000, np.arange(2000) % 2, [1] * 2000
    for baseline in ([[1, 0]] * 2000, "logger"):
        gain = evaluate([[0.8, 0.2]] * 2000, *log, baseline=baseline)
        assert -0.13 < gain.low <= -0.1
        assert 0.1 <= gain.high < 0.13


@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.booleans(), st.floats(0, 1), st.floats(5e-324, 1)),
        min_size=1,
        max_size=30,
    ),
    st.sampled_from([0.01, 0.95, 1 - 1e-12]),
)
@example([(0, False, 0, 1), (0, False, 0, 2e-311)], 0.95)
def test_any_log_gives_an_interval_within_the_range(rows, confidence):
    shares, *columns = np.transpose(rows)
    log = np.column_stack([shares, 1 - shares]), None, *columns
    for interval, floor in itertools.product(INTERVALS, [None, columns[-1].min()]):
        estimate = evaluate(*log, interval=interval, confidence=confidence, min_prob=floor)
        assert 0 <= estimate.low <= estimate.high <= 1
        assert 0 <= estimate.value <= 1
        assert "nan" not in repr(estimate)


def test_an_interval_is_not_stretched_to_a_wrong_estimate():
    log, truth = world_log(0, 2000, [0.25] * 4)
    wrong = evaluate(*log, "dm", model=np.full((2000, 4), 0.99))
    assert wrong.low < truth < wrong.high < 0.7 < wrong.value
    assert "outside the interval" in repr(wrong)


@pytest.mark.parametrize("method", ["ips", "dr"])
def test_estimates_stay_within_the_range_whatever_the_weights(method):
    for seed, reward in itertools.product(range(3), [0, 1]):
        actions, rewards, probs = draw_log(seed, np.tile([1 - 1e-5, 1e-5], (1000, 1)), [0.5, 0.5])
        actions[500], rewards[500], probs[500] = 1, reward, 1e-5
        log = np.full((1000, 2), 0.5), None, actions, rewards, probs, method
        assert 0 <= evaluate(*log).value <= 1
        assert -1 <= evaluate(*log, baseline="logger").value <= 1


@pytest.mark.parametrize("model", [None, fastcb.models.Ridge(), fastcb.models.Linear()], ids=repr)
def test_the_direct_method_does_not_report_the_prior_of_actions_seldom_played(model):
    logger = np.tile(np.r_[[0.2475] * 4, [0.01 / 76] * 76], (10_000, 1))
    actions, rewards, _ = draw_log(0, logger, np.full(80, 0.01))
    X = np.random.default_rng(1).normal(size=(10_000, 5))
    direct = evaluate(np.full((10_000, 80), 1 / 80), X, actions, rewards, method="dm", model=model)
    assert direct.value == pytest.approx(0.01, abs=0.004)
