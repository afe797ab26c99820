import numpy as np
import pytest
from reference_problem import T, growth_exponent, mean_regret, regret_with_fixed_draws

import fastcb
from fastcb import ExploreFirst
from fastcb.policies import Table


def tau(horizon, K, N):
    return min(horizon, int(np.ceil((horizon / 2) ** (2 / 3) * (K * np.log(N)) ** (1 / 3))))


@pytest.mark.parametrize("horizon", [None, 2000])
def test_it_follows_a_numpy_loop(horizon):
    rng = np.random.default_rng(0)
    table, contexts = rng.integers(4, size=(50, 6)), rng.integers(6, size=2000)
    learner = ExploreFirst(4, 1, policies=Table(table), horizon=horizon, seed=0)
    totals, explored, calls = np.zeros(50), 0, 0
    for t, (c, rewards) in enumerate(zip(contexts, rng.random((2000, 4)), strict=True)):
        quota = tau(horizon or 2 ** t.bit_length(), 4, 50)
        exploring = explored < quota
        p = np.full(4, 0.25) if exploring else np.eye(4)[table[totals.argmax(), c]]
        np.testing.assert_array_equal(learner.probabilities([c]), p)
        action, prob = learner.choose([c])
        learner.update([c], action, rewards[action], prob)
        totals += exploring * 4 * rewards[action] * (table[:, c] == action)
        explored += exploring
        calls += exploring and explored == quota
    assert learner.oracle_calls == calls == (1 if horizon else 12)


def test_late_greedy_rounds_never_count_as_exploration():
    learner = ExploreFirst(2, 1, policies=Table([[0], [1]]), explore_rounds=2)
    for _ in range(10):
        learner.update([0], 0, 1, 1.0)
    learner.update([0], 1, 0.1, 0.5)
    assert learner.probabilities([0]).tolist() == [0.5, 0.5]
    learner.update([0], 1, 0.1, 0.5)
    assert learner.probabilities([0]).tolist() == [0, 1]


def test_one_action_is_played_with_certainty():
    run = fastcb.simulate(ExploreFirst(1, 2), np.ones((50, 2)), np.ones((50, 1)))
    assert (run.actions.tolist(), run.probs.tolist()) == ([0] * 50, [1] * 50)


def test_the_reference_regrets():
    assert mean_regret(ExploreFirst, horizon=T) == pytest.approx(730, abs=1.5 * 7)
    assert mean_regret(ExploreFirst, horizon=T, top=0.99) == pytest.approx(839, abs=1.5 * 8)
    assert regret_with_fixed_draws(ExploreFirst, horizon=T) == pytest.approx(728.56, abs=0.01)


@pytest.mark.parametrize("knows_horizon", [True, False])
def test_regret_grows_as_the_two_thirds_power(knows_horizon):
    slope = growth_exponent(
        ExploreFirst, lambda rounds: {"horizon": rounds} if knows_horizon else {}
    )
    assert slope == pytest.approx(2 / 3, abs=0.08)


def test_a_change_after_exploring_defeats_it_but_not_exp4():
    policies, rounds = Table([[0], [1]]), 20_000
    rewards = np.where(np.arange(rounds)[:, None] < 2000, [0.6, 0.4], [0.0, 1.0])

    def regret(cls):
        learner = cls(2, 1, policies=policies, horizon=rounds, seed=0)
        return fastcb.simulate(learner, np.zeros(rounds), rewards).regret(policies)[-1]

    assert regret(ExploreFirst) > 0.8 * rounds
    assert regret(fastcb.Exp4) < np.sqrt(2 * 2 * rounds * np.log(2))


@pytest.mark.parametrize("name", ["horizon", "explore_rounds"])
def test_bad_arguments(name):
    with pytest.raises(ValueError, match=f"{name} is 0"):
        ExploreFirst(2, 2, **{name: 0})


def test_a_saved_fit_without_its_policy_is_refused():
    restore, (state,) = fastcb.ExploreFirst(3, 3).__reduce__()
    forged = {"fitted_on": np.array([50], np.int64), "quota": np.array([60], np.int64)}
    with pytest.raises(ValueError, match=r"damaged.*fitted_on"):
        restore({**state, "arrays": state["arrays"] | forged})
