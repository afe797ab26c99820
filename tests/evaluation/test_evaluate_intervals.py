"""The intervals of `evaluate` hold the truth, and are not much wider than they must be."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fastcb import evaluate
from fastcb._evaluation.betting import Bettor

# The benchmark's simulations, which these tests repeat fewer times.
BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/evaluation/coverage.py"))
SCENARIOS, coverage, width_ratios = map(BENCHMARK.get, ["SCENARIOS", "coverage", "width_ratios"])
INTERVALS = ["betting", "likelihood", "sequence"]


def with_weights(weights, rewards, largest):
    """A log with these importance weights, in which `largest` is the largest that could occur."""
    share = np.asarray(weights) / largest
    target = np.column_stack([share, 1 - share])
    return target, None, np.zeros(len(share)), rewards, np.full(len(share), 1 / largest)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_default_interval_covers(scenario):
    held, width = coverage(scenario, "betting", 60)
    assert held >= 0.93
    assert width < 0.8


def test_an_action_that_is_seldom_played():
    random, held = np.random.default_rng(0), 0
    target = np.eye(2)[[1] * 2000]
    for _ in range(1000):
        actions, rewards = random.random(2000) < 0.02, random.random(2000) < 0.3
        estimate = evaluate(target, None, actions, rewards, np.where(actions, 0.02, 0.98), "ips")
        held += estimate.low <= 0.3 <= estimate.high
    assert held >= 920


@pytest.mark.parametrize("method", ["ips", "dr"])
@pytest.mark.parametrize(("n_actions", "mean"), [(2, 0.1), (10, 0.1), (10, 0.5), (5, 0.9)])
def test_on_uniform_logs_it_is_nearly_as_narrow_as_the_normal_interval(n_actions, mean, method):
    assert width_ratios(n_actions, mean, method, 4).max() <= 1.5


def test_betting_is_a_fair_game_over_every_possible_log():
    """At the true mean, the expected final wealth is 1: that is the whole proof of coverage."""
    # (chance, score, control): the scores' mean is 0.6, and the control's is 0.
    outcomes = [(0.3, 2.0, -1.0), (0.2, 0.0, -1.0), (0.5, 0.0, 1.0)]
    expected, lifts = 0, set()
    for log in itertools.product(outcomes, repeat=6):
        bettor = Bettor(6, 0.9, 1)
        for _, score, control in log:
            bettor.add(np.array([score]), 2, np.array([control]), 1)
        price = np.prod([1 + stake * (0.6 + lift) for _, stake, lift in bettor.bets])
        expected += np.prod([row[0] for row in log]) * np.exp(bettor.log_wealth) / price
        lifts |= {lift for _, _, lift in bettor.bets}
    assert expected == pytest.approx(1, abs=1e-12)
    assert len(lifts) > 1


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
    for seed in range(20):
        log, truth = SCENARIOS["uniform"](seed)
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
        assert 0 <= estimate.low <= np.clip(estimate.value, 0, 1) <= estimate.high <= 1
        assert "nan" not in repr(estimate)
