"""A log that was sorted gives the right answer, or an error that names what it was sorted by."""

import numpy as np
import pytest
from logs import draw_log, world_log

import fastcb
from fastcb._evaluation import judge, order
from fastcb._evaluation.piece import Reader
from fastcb._input.log import Columns

KEYS = {
    "action": lambda actions, rewards, probs: actions,
    "reward": lambda actions, rewards, probs: rewards,
    "reward, falling": lambda actions, rewards, probs: -rewards,
    "probability": lambda actions, rewards, probs: probs,
    "day and reward": lambda actions, rewards, probs: np.arange(len(probs)) // 1000 + rewards / 2,
}


def sorted_by(key, log):
    rows = np.argsort(KEYS[key](*log[-3:]), kind="stable")
    return [column[rows] for column in log]


@pytest.mark.parametrize("interval", ["betting", "asymptotic", "sequence"])
def test_an_a_a_test_that_lists_one_arm_first_finds_nothing(interval):
    actions, rewards = np.repeat([0, 1], 10_000), np.arange(20_000) % 10 == 0
    a, b = np.eye(2)[[0] * 20_000], np.eye(2)[[1] * 20_000]
    gain = fastcb.evaluate(b, None, actions, rewards, [0.5] * 20_000, baseline=a, interval=interval)
    assert -0.03 < gain.low < 0 < gain.high < 0.03
    assert gain.value == pytest.approx(0, abs=0.002)


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("logger", [[0.25] * 4, [0.1, 0.2, 0.3, 0.4]])
@pytest.mark.parametrize("interval", ["betting", "asymptotic"])
def test_sorting_a_log_does_not_move_the_result(key, logger, interval):
    log, _ = world_log(0, 6000, logger, np.eye(4)[np.arange(8) % 4] * 0.5 + [0.1, 0.2, 0.3, 0.4])
    options = {"min_prob": min(logger), "interval": interval}
    honest, found = (fastcb.evaluate(*rows, **options) for rows in (log, sorted_by(key, log)))
    room = (honest.high - honest.low) / 4
    for name in ("value", "low", "high"):
        assert getattr(found, name) == pytest.approx(getattr(honest, name), abs=room)


@pytest.mark.parametrize("key", ["action", "reward"])
def test_a_long_sorted_log_whose_head_is_all_alike(key, monkeypatch):
    monkeypatch.setattr("fastcb._evaluation.judge.HEAD_ROWS", judge.HEAD_ROWS // 256)
    log, truth = world_log(0, 20_000, [0.1, 0.2, 0.3, 0.4])
    for interval in ("betting", "asymptotic"):
        found = fastcb.evaluate(*sorted_by(key, log), min_prob=0.1, interval=interval)
        assert truth - 0.08 < found.low < truth < found.high < truth + 0.08


def test_a_part_of_a_sorted_log_is_not_taken_for_a_uniform_one():
    log = sorted_by("action", draw_log(0, np.full((4000, 2), 0.5), [0.2, 0.8]))
    earlier, _ = fastcb.split_log(*log, fraction=0.4)
    for action, truth in enumerate([0.2, 0.8]):
        found = fastcb.evaluate(np.eye(2)[[action] * 1600], None, *earlier)
        assert found.low <= truth <= found.high


@pytest.mark.parametrize("key", ["action", "reward", "probability"])
def test_replay_names_what_the_log_is_sorted_by(key):
    logger = np.random.default_rng(1).dirichlet([3, 3], 2000)
    log = sorted_by(key, draw_log(0, logger, [0.2, 0.8]))
    with pytest.raises(ValueError, match=f"grouped by {key}.*sort them by time"):
        fastcb.replay(fastcb.FastCB(2, 1), np.zeros(2000), *log)


@pytest.mark.parametrize("logger", [fastcb.FastCB, fastcb.LinUCB, fastcb.ExploreFirst])
def test_a_learners_own_log_is_in_order(logger):
    for seed in range(5):
        rewards = np.random.default_rng(seed).random((3000, 3)) < [0.2, 0.5, 0.6]
        run = fastcb.simulate(logger(3, 1, seed=seed), np.ones((3000, 1)), rewards)
        piece = Reader(3, (0, 1)).read(Columns(None, run.actions, run.rewards, run.probs))
        assert order.order_matters(piece)


@pytest.mark.parametrize("policies", [None, fastcb.policies.Stumps()], ids=repr)
@pytest.mark.parametrize("better", [0, 1])
def test_a_learned_policy_is_the_best_over_the_whole_log(better, policies):
    means = np.roll(np.where(np.arange(10_000)[:, None] < 7000, [0.8, 0.2], [0.2, 0.8]), better, 1)
    X = np.random.default_rng(1).normal(size=(10_000, 2))
    log = draw_log(0, np.full((10_000, 2), 0.5), means)
    policy = fastcb.learn_policy(X, *log, n_actions=2, policies=policies)
    assert np.mean(policy.predict(X) == better) > 0.95
