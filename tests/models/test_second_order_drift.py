"""Drift and new actions, for the second-order models and for LinUCB, LinTS and Online Cover."""

import copy
import dataclasses

import numpy as np
import pytest
from tasks import CONTEXTS, matching, trained

import fastcb
from fastcb.models import Kernel, Logistic, Ridge

MODELS = {"Ridge": Ridge(), "full": Logistic(covariance="full"), "Kernel": Kernel(n_landmarks=8)}
RULES = [fastcb.FastCB, fastcb.LinUCB, fastcb.LinTS]
PAIRS = {f"{rule.__name__}-{name}": (rule, MODELS[name]) for rule in RULES for name in MODELS}
PAIRS["SquareCB-Ridge"] = fastcb.SquareCB, Ridge()
PAIRS["OnlineCover"] = fastcb.OnlineCover, Logistic()


@pytest.fixture(params=PAIRS)
def build(request):
    rule, model = PAIRS[request.param]
    return lambda half_life=None: rule(
        3, 3, model=dataclasses.replace(model, half_life=half_life), seed=0
    )


def test_it_follows_a_move_and_outlasts_inputs_that_never_return(build):
    learner = trained(build(half_life=200), 20_000)
    X, rewards = matching(3000)
    assert fastcb.simulate(learner, X, np.roll(rewards, 1, axis=1)).rewards[2000:].mean() > 0.8
    alone = CONTEXTS[[0] * 100_000]
    assert fastcb.simulate(learner, alone, np.roll(alone, 1, axis=1)).rewards.mean() > 0.9
    p = learner.probabilities(CONTEXTS[1])
    assert p.min() >= 0
    assert p.sum() == pytest.approx(1)
    assert fastcb.simulate(learner, X, rewards).rewards[2000:].mean() > 0.8


def test_after_a_million_rounds_it_finds_an_action_that_improved_unseen(build):
    X, best = matching(1_000_000)
    learner = build(half_life=200)
    fastcb.simulate(learner, X, 0.1 + 0.5 * best)
    X, best = matching(10_000, seed=1)
    rewards = 0.1 + 0.5 * best + 0.8 * np.roll(best, 1, axis=1)
    assert fastcb.simulate(learner, X, rewards).rewards[-1000:].mean() > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_refits_on_precise_rewards_do_not_blow_up_the_levels(seed):
    X, best = matching(200_000)
    learner = fastcb.FastCB(3, 3, model=Kernel(n_landmarks=8, half_life=200), seed=seed)
    for rows in np.split(np.arange(len(X)), 100):
        fastcb.simulate(learner, X[rows], 0.1 + 0.5 * best[rows])
        # The true logits are within 3 of 0, and beyond 88 a sigmoid overflows float32.
        assert np.abs(learner._native.save_state()["model.solver.levels"]).max() < 88


def test_a_new_action_is_tried_and_the_old_keep_their_order(build):
    learner = trained(build())
    scores = learner.scores(CONTEXTS)
    assert learner.add_action() == 3
    np.testing.assert_array_equal(learner.scores(CONTEXTS)[:, :3], scores)
    assert learner.probabilities(CONTEXTS[0])[3] > 0
    learner.retire_action(1)
    assert learner.probabilities(CONTEXTS)[:, 1].max() == 0


def test_after_a_million_rounds_a_new_action_wins_its_third_of_the_contexts(build):
    X, best = matching(1_000_000)
    old = build()
    fastcb.simulate(old, X, 0.1 + 0.6 * best)
    X, best = matching(5000, seed=1)
    for home in range(3):
        learner = copy.deepcopy(old)
        learner.add_action()
        run = fastcb.simulate(learner, X, np.c_[0.1 + 0.6 * best, 0.1 + 0.8 * best[:, home]])
        at_home, played = X[4000:, home] == 1, run.actions[4000:] == 3
        assert played[at_home].mean() > 0.8
        assert played[~at_home].mean() < 0.1


@pytest.mark.parametrize("half_life", [50, 200])
@pytest.mark.parametrize("seed", range(3))
def test_forgetting_along_collinear_columns_makes_up_no_evidence(isa, half_life, seed):
    learner = fastcb.FastCB(3, 3, model=Ridge(half_life=half_life), seed=seed)
    run = fastcb.simulate(learner, *matching(100_000, seed=seed))
    assert run.rewards[-10_000:].mean() > 0.9
    # No feature is beyond 5 deviations, and the rows that count are fewer than 2 half-lives.
    assert learner._native.save_state()["model.solver.diagonals"].min() > 1 / (50 * half_life)
