"""Epoch-Greedy against a few lines of numpy, and against the reference figures."""

import numpy as np
import pytest
from reference_problem import mean_regret, problem, pseudo_regret, regret_with_fixed_draws
from tasks import matching

import fastcb
from fastcb import EpochGreedy


@pytest.mark.parametrize("c", [0, 1, 3])
def test_it_agrees_with_numpy_round_by_round(isa, c):
    played = problem(0, rounds=2000)
    table, learner = played.policies.table, EpochGreedy(5, 1, policies=played.policies, c=c, seed=0)
    run = fastcb.simulate(learner, played.X, played.rewards)
    totals, epochs, greedy = np.zeros(1000), 0, 0
    for x, action, prob, reward in zip(
        played.X[:, 0].astype(int), run.actions, run.probs, run.rewards, strict=True
    ):
        if greedy:
            assert (action, prob) == (table[totals.argmax(), x], 1)
            greedy -= 1
        else:
            assert prob == 0.2
            totals += (table[:, x] == action) * reward * 5
            epochs += 1
            greedy = np.ceil(c * np.sqrt(epochs / (5 * np.log(1000))))
    assert learner.oracle_calls == epochs


def test_reference_figures():
    assert pseudo_regret(EpochGreedy, 0)[1].oracle_calls == 2705
    assert regret_with_fixed_draws(EpochGreedy) == pytest.approx(1523.01, abs=0.01)
    assert mean_regret(EpochGreedy) == pytest.approx(1469, abs=1.5 * 91)
    assert mean_regret(EpochGreedy, top=0.99) == pytest.approx(1637, abs=1.5 * 73)


def test_a_costly_oracle_is_called_as_the_uniform_rounds_grow_by_a_tenth():
    learner = EpochGreedy(3, 3, seed=0)
    epochs = (fastcb.simulate(learner, *matching(20_000)).probs < 1).sum()
    assert epochs > 1000
    assert learner.oracle_calls < 10 + np.log(epochs / 10) / np.log(1.1)


def test_rewards_in_batches_keep_the_share_of_uniform_rounds():
    played, uniform = problem(0), 0
    learner = EpochGreedy(5, 1, policies=played.policies, seed=0)
    for X, rewards in zip(np.split(played.X, 200), np.split(played.rewards, 200), strict=True):
        actions, probs = learner.choose_batch(X)
        learner.update_batch(X, actions, rewards[np.arange(100), actions], probs)
        uniform += (probs < 1).sum()
    assert uniform == pytest.approx(2705, abs=100)


def test_one_action_or_one_policy_is_enough():
    for n_actions in (1, 2):
        learner = EpochGreedy(n_actions, 1, policies=fastcb.policies.Table([[0]]), seed=0)
        run = fastcb.simulate(learner, np.zeros(500), np.ones((500, n_actions)))
        assert run.actions.mean() < 0.1


@pytest.mark.parametrize("name", ["c", "refit_growth"])
@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_bad_arguments(name, value):
    with pytest.raises(ValueError, match=f"{name} is"):
        EpochGreedy(2, 1, **{name: value})
