"""Estimates on logs of numbers, against values that are integrated from the true revenue."""

import numpy as np
import pandas as pd
import pytest
from market import HIGH, LOW, Market, seller, trained

import fastcb

RANGES = {"action_range": (LOW, HIGH), "reward_range": (0, HIGH)}
MARKET = Market(8000)
LOG = MARKET.uniform_log()


def value_around(market, centers, bandwidth):
    starts, ends = np.maximum(centers - bandwidth, LOW), np.minimum(centers + bandwidth, HIGH)
    return market.revenue(starts + (ends - starts) * (np.arange(50)[:, None] + 0.5) / 50).mean()


@pytest.mark.parametrize("price", [12, 45, 99])
def test_the_weights_are_those_of_a_kernel_that_stays_in_the_interval(price):
    _, actions, rewards, densities = LOG
    width = min(price + 5, HIGH) - max(price - 5, LOW)
    weights = (np.abs(actions - price) <= 5) / width / densities
    estimate = fastcb.evaluate(price, *LOG, "ips", bandwidth=5, **RANGES)
    assert estimate.value == pytest.approx(np.mean(weights * rewards))
    assert estimate.mean_weight == pytest.approx(weights.mean())
    assert "within 5 of the action given" in repr(estimate)


@pytest.mark.parametrize("interval", ["betting", "asymptotic", "sequence", "likelihood"])
def test_the_interval_is_about_the_smoothed_policy(interval):
    prices = np.clip(0.8 * MARKET.willing, LOW, HIGH)
    estimate = fastcb.evaluate(prices, *LOG, bandwidth=20, interval=interval, **RANGES)
    assert estimate.low < value_around(MARKET, prices, 20) < estimate.high
    assert estimate.high < MARKET.revenue(prices).mean()


def test_a_learner_is_judged_as_it_draws():
    learner, grid = trained(1000, min_prob=0.3), np.linspace(LOW, HIGH, 451)
    densities = learner.density(MARKET.X, grid[None]).T
    truth = np.trapezoid(densities * MARKET.revenue(grid[:, None]), grid, axis=0).mean()
    estimate = fastcb.evaluate(learner, *LOG)
    assert estimate.low < truth < estimate.high < value_around(MARKET, learner.predict(LOG[0]), 3)
    weights = learner.density(*LOG[:2]) / LOG[3]
    assert fastcb.evaluate(learner, *LOG, "ips").value == pytest.approx(np.mean(weights * LOG[2]))


@pytest.mark.parametrize("baseline", [70, "logger"])
def test_a_gain(baseline):
    learner = trained(2000)
    estimate = fastcb.evaluate(learner, *LOG, baseline=baseline, bandwidth=5)
    other = value_around(MARKET, *((70, 5) if baseline == 70 else (55, 45)))
    assert (
        0 < estimate.low < value_around(MARKET, learner.predict(LOG[0]), 5) - other < estimate.high
    )


def test_a_learners_own_log_gives_unbiased_estimates_and_intervals_that_hold():
    errors, misses = {"dr": [], "ips": []}, 0
    for seed in range(30):
        market = Market(1000, seed)
        run = fastcb.simulate(seller(seed, min_prob=0.3), market.X, market.reward)
        log, truth = (
            (market.X, run.actions, run.rewards, run.densities),
            value_around(market, 30, 8),
        )
        for method, each in errors.items():
            estimate = fastcb.evaluate(30, *log, method, bandwidth=8, min_prob=0.3, **RANGES)
            each.append(estimate.value - truth)
            misses += not estimate.low <= truth <= estimate.high
    assert misses <= 0.05 * 60
    assert abs(np.mean(errors["dr"])) < 3 * np.std(errors["dr"]) / 30**0.5
    assert np.std(errors["dr"]) < np.std(errors["ips"])


def test_prices_that_the_logger_never_played_widen_the_interval():
    estimate = fastcb.evaluate(45, *MARKET.uniform_log(10, 42), bandwidth=5, **RANGES)
    assert estimate.low < value_around(MARKET, 45, 5) < estimate.high
    assert "mean weight is far from 1" in repr(estimate)


def test_a_stream_of_frames():
    frame = pd.DataFrame(LOG[0], columns=list("abcd")).assign(
        action=LOG[1], reward=LOG[2], prob=LOG[3]
    )
    streamed = fastcb.evaluate(45, fastcb.Log([frame[:500], frame[500:]]), bandwidth=5, **RANGES)
    assert streamed.value == pytest.approx(fastcb.evaluate(45, *LOG, bandwidth=5, **RANGES).value)


def test_a_learner_is_not_judged_on_its_training():
    (learner := seller()).update_batch(*LOG)
    with pytest.raises(ValueError, match="trained on rows of this log"):
        fastcb.evaluate(learner, *LOG)
    assert fastcb.evaluate(learner, *MARKET.uniform_log(seed=1)).rows == 8000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bandwidth": None}, "bandwidth is missing"),
        ({"bandwidth": 0}, "bandwidth is 0"),
        ({"action_range": None}, "action_range is missing"),
        ({"action_range": (20, 100)}, r"actions\[\d+\] is .* outside action_range"),
        ({"target": 5}, "target is 5, outside"),
        ({"target": np.full(10, 50)}, "target has 10 rows"),
        ({"target": np.full(9000, 50)}, "target has 9000 rows"),
        ({"probs": np.zeros(8000)}, r"probs\[0\] is 0.0; pass positive densities"),
        ({"probs": LOG[3] / 2, "min_prob": 0.9}, "below min_prob"),
        ({"method": "dm"}, "method is 'dm'"),
        ({"available": [0]}, "available was given"),
    ],
)
def test_bad_input(changes, message):
    arguments = dict(zip(["X", "actions", "rewards", "probs"], LOG, strict=True))
    with pytest.raises((TypeError, ValueError), match=message):
        fastcb.evaluate(**{"target": 45, "bandwidth": 5, **arguments, **RANGES, **changes})
