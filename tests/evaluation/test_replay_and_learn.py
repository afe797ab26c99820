"""Replay, learning from a log, and splitting one."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import ALL_MAPS
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array, csr_array
from tasks import matching, snapshot

import fastcb


def logged(X, table, logger, seed=0):
    actions = np.random.default_rng(seed).choice(len(logger), len(X), p=logger)
    return X, actions, table[np.arange(len(X)), actions], np.take(logger, actions)


def test_replay_teaches_a_copy_the_kept_rows_alone(make):
    learner = make()
    before = snapshot(learner)
    log = logged(*matching(150), [1 / 3] * 3)
    run = fastcb.replay(learner, *log)
    assert snapshot(learner) == before
    assert 30 < run.learner.rounds == len(run.kept) == run.effective_sample_size < 70
    assert run.rewards.tolist() == log[2][run.kept].tolist()
    assert run.low <= run.value == pytest.approx(run.rewards.mean())


@pytest.mark.parametrize("logger", [[1 / 3] * 3, [0.7, 0.2, 0.1]])
def test_replay_earns_what_a_live_run_does(logger):
    replayed, live, held = [], [], 0
    for seed in range(10):
        problem = fastcb.problems.linear(seed, rounds=10_000, n_actions=3, n_features=4)
        learner = fastcb.SquareCB(3, 4, seed=seed)
        run = fastcb.replay(learner, *logged(problem.X, problem.rewards, logger), seed=seed)
        rounds = len(run.kept)
        assert rounds == pytest.approx(10_000 * min(logger), rel=0.12)
        replayed.append(run.value)
        live.append(fastcb.simulate(learner, problem.X[-rounds:], problem.rewards[-rounds:]))
        held += run.low < live[-1].rewards.mean() < run.high
        assert run.high < run.low + 0.2
    assert held >= 8  # the live run has noise of its own
    assert np.mean(replayed) == pytest.approx(np.mean([r.rewards.mean() for r in live]), abs=0.02)


def test_replay_is_not_fooled_by_a_logger_with_the_same_seed():
    learner = fastcb.ExploreFirst(3, 3, explore_rounds=10_000, seed=0)
    X, table = matching(3000)
    actions, probs = learner.clone().choose_batch(X)
    run = fastcb.replay(learner, X, actions, table[np.arange(3000), actions], probs)
    assert len(run.kept) == pytest.approx(1000, abs=100)


def test_replay_claims_nothing_if_the_logger_skips_an_action():
    run = fastcb.replay(fastcb.SquareCB(3, 3), *logged(*matching(3000), [0.5, 0.5, 0]))
    assert (run.low, run.high) == (0, 1)


def test_replay_heeds_available_in_any_container():
    X, *columns = logged(*matching(600), [0.5, 0.5, 0])
    learner = fastcb.SquareCB(3, 3)
    frame = pd.DataFrame(X, columns=list("abc"))
    runs = [fastcb.replay(learner, x, *columns, available=[0, 1]) for x in (X, csr_array(X), frame)]
    assert runs[0].low < 2 / 3 < runs[0].high < 0.9
    assert runs[0].kept.tolist() == runs[1].kept.tolist() == runs[2].kept.tolist()
    assert (learner.feature_names, runs[2].learner.feature_names) == (None, ("a", "b", "c"))


def test_replay_names_a_bad_row():
    X, *columns = logged(*matching(100), [0.9, 0.05, 0.05])
    X[77] = np.inf
    with pytest.raises(ValueError, match="row 77"):
        fastcb.replay(fastcb.SquareCB(3, 3), X, *columns)


@given(st.integers(0, 2**32), st.integers(1, 60))
def test_the_learned_policy_has_the_best_weighted_reward_of_its_class(seed, rows):
    random = np.random.default_rng(seed)
    table = random.integers(3, size=(20, 5))
    contexts, actions = random.integers(5, size=rows), random.integers(3, size=rows)
    rewards, probs = random.uniform(-2, 3, rows), random.choice([0.1, 0.5, 1], rows)
    policy = fastcb.learn_policy(
        contexts,
        actions,
        rewards,
        probs,
        n_actions=3,
        policies=fastcb.policies.Table(table),
        method="ips",
        reward_range=(-2, 3),
    )
    gains = (rewards + 2) / probs
    learned = (policy.predict(contexts[:, None]) == actions) @ gains
    assert learned == pytest.approx(((table[:, contexts] == actions) @ gains).max(), rel=1e-6)
    assert policy.oracle_calls == 1


@pytest.mark.parametrize("policies", [None, ALL_MAPS], ids=repr)
def test_the_learned_policy_undoes_the_loggers_bias_and_then_stays_fixed(policies):
    X, _ = matching(6000)
    X, *columns = logged(X, 0.5 + 0.4 * X, [0.8, 0.1, 0.1])
    frame = pd.DataFrame(X, columns=list("abc"))
    policy = fastcb.learn_policy(frame, *columns, n_actions=3, policies=policies)
    fastcb.simulate(policy, X, 1 - X)
    policy = pickle.loads(pickle.dumps(policy))
    assert policy.probabilities(np.eye(3)).tolist() == np.eye(3).tolist()
    assert policy.choose({"c": 1, "a": 0, "b": 0}) == (2, 1.0)


@pytest.mark.parametrize("bound", [15, 1000])
def test_signed_rewards_in_a_loose_range_are_learned_and_weighted(bound):
    random = np.random.default_rng(0)
    X, actions = random.normal(size=(20_000, 3)), random.integers(4, size=20_000)
    means = X @ random.normal(size=(3, 4))
    rewards = means[np.arange(len(X)), actions] + random.normal(size=len(X))
    log = X, actions, rewards, np.full(len(X), 0.25)
    policy = fastcb.learn_policy(*log, n_actions=4, reward_range=(-bound, bound))
    chosen = policy.predict(X)
    assert means[np.arange(len(X)), chosen].mean() > 0.9 * means.max(axis=1).mean()
    by_hand = np.mean((chosen == actions) * 4 * rewards)
    judged = np.eye(4)[chosen], *log, "ips"
    assert fastcb.evaluate(*judged, reward_range=(-bound, bound)).value == pytest.approx(by_hand)
    gain = fastcb.evaluate(*judged, reward_range=(-bound, bound), baseline="logger")
    assert gain.value == pytest.approx(by_hand - rewards.mean())


def test_a_policy_is_learned_from_a_greedy_log_and_its_offers():
    problem = fastcb.problems.linear(n_actions=4, n_features=8)
    available = np.random.default_rng(0).random(problem.rewards.shape) < [1, 0.7, 0.7, 0.7]
    logger = fastcb.FastCB(4, 8, seed=0)
    run = fastcb.simulate(logger, problem.X, problem.rewards, available=available)
    log = problem.X, run.actions, run.rewards, run.probs
    chosen = fastcb.learn_policy(*log, n_actions=4, available=available).predict(problem.X)
    assert problem.means[np.arange(len(chosen)), chosen].mean() > 0.93 * problem.means.max(1).mean()


def test_a_log_too_greedy_to_replay_says_so():
    with pytest.raises(ValueError, match=r"least probability is 1e-09.*min_prob="):
        fastcb.replay(fastcb.FastCB(2, 1), [[0.0]] * 9, [0] * 9, [1] * 9, [0.99] * 9, min_prob=1e-9)


def test_a_float32_reward_may_round_past_the_end_of_its_range():
    log = [[0.0]] * 20, [0, 1] * 10, np.full(20, 0.1, np.float32), [0.5] * 20
    learner = fastcb.FastCB(2, 1, reward_range=(0, 0.1))
    assert (
        fastcb.replay(learner, *log).value == fastcb.evaluate(learner, *log, "snips").value == 0.1
    )
    assert fastcb.learn_policy(*log, n_actions=2, reward_range=(0, 0.1)).rounds == 20


def test_learning_names_a_bad_row():
    with pytest.raises(ValueError, match=r"probs\[1\] is 1.5"):
        fastcb.learn_policy([[0], [1]], [0, 1], [0, 1], [0.5, 1.5], n_actions=2)


@pytest.mark.parametrize(
    "container", [np.array, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, coo_array]
)
def test_a_split_keeps_the_order(container):
    X = np.arange(20.0).reshape(10, 2)
    rewards = pd.Series(range(10), index=np.linspace(5, 0, 10))
    earlier, later = fastcb.split_log(container(X), None, rewards, fraction=0.7)
    for (contexts, nothing, column), rows in [(earlier, range(7)), (later, range(7, 10))]:
        dense = contexts.toarray() if container is coo_array else np.array(contexts)
        assert (dense.tolist(), nothing, list(column)) == (X[rows].tolist(), None, list(rows))


def test_a_bad_split_is_refused():
    with pytest.raises(ValueError, match=r"\[2, 3\] rows"):
        fastcb.split_log([0, 1], [0, 1, 2])
    for fraction in (0, 0.1, 1, np.nan):
        with pytest.raises(ValueError, match="fraction is"):
            fastcb.split_log([0, 1], fraction=fraction)


def priced_log(rows=6000):
    """Every action pays 1, and the cheaper one changes from row to row."""
    random = np.random.default_rng(0)
    costs = np.array([[0.0, 4.0], [4.0, 0.5]])[random.integers(2, size=rows)]
    return (np.ones((rows, 1)), random.integers(2, size=rows), np.ones(rows), [0.5] * rows), costs


def test_replay_chooses_by_values_and_costs_and_estimates_the_worth():
    log, costs = priced_log()
    run = fastcb.replay(fastcb.FastCB(2, 1), *log, values=3, costs=costs)
    worths = 3 - costs[run.kept, log[1][run.kept]]
    assert (run.rewards == 1).all()
    assert run.value == pytest.approx(worths.mean())
    assert -4 < run.low < run.value < run.high <= 3
    assert run.value > 2.5  # the best is 2.75, and uniform play has 0.875


def test_replay_keeps_to_a_budget_and_estimates_the_plain_reward():
    (X, actions, _, probs), _ = priced_log()
    learner = fastcb.FastCB(2, 1, budget=0.3)
    run = fastcb.replay(learner, X, actions, actions, probs, costs=[0, 1])
    assert run.value == pytest.approx(0.3, abs=0.05)


def test_replay_refuses_costs_that_do_not_fit():
    log, costs = priced_log(100)
    with pytest.raises(ValueError, match=r"costs has shape \(99, 2\)"):
        fastcb.replay(fastcb.FastCB(2, 1), *log, costs=costs[1:])
    with pytest.raises(ValueError, match="predicts no rewards"):
        fastcb.replay(fastcb.ILTCB(2, 1), *log, costs=costs)
