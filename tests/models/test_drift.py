"""A world that changes under the diagonal models: rewards, features and new actions."""

import copy
import functools

import numpy as np
import pytest
from tasks import CONTEXTS, matching, play, trained

import fastcb
from fastcb.models import Linear, Logistic

both_kinds = pytest.mark.parametrize("kind", [Logistic, Linear])
EXPLORERS = [fastcb.FastCB, fastcb.SquareCB, fastcb.EpsilonGreedy]


def after_a_move(learner, rounds, seed):
    """Trains the learner. Returns what a copy earns once the paying action has moved on by one."""
    X, rewards = matching(rounds + 3000, seed)
    fastcb.simulate(learner, X[:rounds], rewards[:rounds])
    return fastcb.simulate(copy.copy(learner), X[rounds:], np.roll(rewards[rounds:], 1, 1)).rewards


@both_kinds
@pytest.mark.parametrize("rule", EXPLORERS)
def test_recovery_is_as_quick_after_a_million_rounds(kind, rule):
    make = functools.partial(rule, 3, 3, model=kind(half_life=200))
    veteran = trained(make(seed=0), 1_000_000)
    young = [after_a_move(make(seed=seed), 20_000, seed) for seed in range(50)]
    old = [after_a_move(veteran, 20_000, seed) for seed in range(50)]
    assert min(earned[2000:].mean() for earned in young + old) > 0.8
    # Both lose about 20 rounds, and the veteran is one draw.
    assert 1 - np.mean(old) < 1.5 * (1 - np.mean(young))


@both_kinds
def test_exploration_forgets_along_with_the_model(kind):
    model = kind(half_life=200)
    learner = trained(fastcb.SquareCB(3, 3, model=model, optimism=0, seed=0), 100_000)
    y = learner.scores(CONTEXTS[0])
    gamma = learner.gamma * np.sqrt(200 / np.log(2))
    scale = min(max(learner._native.save_state()["model.width"][0], y[0] - y[1]), 1)
    expected = scale / (3 * scale + gamma * (y[0] - y[1]))
    assert learner.probabilities(CONTEXTS[0])[1] == pytest.approx(expected)


@both_kinds
def test_inputs_that_stay_away_do_no_harm(isa, kind):
    learner = trained(fastcb.SquareCB(3, 3, model=kind(half_life=200), seed=0), 20_000)
    alone = np.tile(CONTEXTS[0], (100_000, 1))
    usual = fastcb.simulate(learner, *matching(5000)).rewards.mean()
    assert fastcb.simulate(learner, alone, alone).rewards.mean() > usual - 0.01
    assert learner.probabilities(CONTEXTS[1]).sum() == pytest.approx(1)
    assert fastcb.simulate(learner, *matching(500)).rewards.mean() > 0.9


@both_kinds
def test_nothing_decays_into_the_denormals(isa, kind):
    learner = trained(fastcb.SquareCB(3, 3, model=kind(half_life=5), seed=0), 500)
    X = np.c_[np.arange(300_000), np.zeros(300_000), np.exp(np.arange(300_000) / 4000)]
    fastcb.simulate(learner, X, np.tile([1, 0, 0], (len(X), 1)))
    for name, array in learner._native.save_state().items():
        if array.dtype.kind == "f":
            assert np.isfinite(array).all(), name
            power = 1 if name.endswith("drift.slopes") else 0.5  # the others may be squared
            assert (np.abs(array[array != 0]) > np.finfo(array.dtype).tiny ** power).all(), name


@both_kinds
@pytest.mark.parametrize(("scale", "offset"), [(1000, 0), (0.01, 0), (1, 50)])
def test_the_frames_follow_a_change_of_units(kind, scale, offset):
    learner = trained(fastcb.SquareCB(3, 3, model=kind(half_life=200), seed=0), 100_000)
    X, rewards = matching(8000)
    usual = fastcb.simulate(copy.copy(learner), X, rewards).rewards[-2000:].mean()
    moved = fastcb.simulate(learner, scale * X + offset, rewards).rewards[-2000:].mean()
    assert moved > usual - 0.03


@both_kinds
def test_a_copy_forgets_as_the_original_does(kind):
    learner = trained(fastcb.FastCB(3, 3, model=kind(half_life=50), seed=0), 1000)
    X, rewards = matching(500)
    assert play(copy.copy(learner), X, 1 - rewards) == play(learner, X, 1 - rewards)


@both_kinds
@pytest.mark.parametrize("half_life", [0, 0.5, -1, np.nan, np.inf])
def test_a_bad_half_life_is_refused(kind, half_life):
    with pytest.raises(ValueError, match=r"^half_life is"):
        fastcb.FastCB(3, 3, model=kind(half_life=half_life))


@both_kinds
@pytest.mark.parametrize("rule", EXPLORERS)
def test_new_actions_start_alike_and_the_others_keep_what_they_learned(isa, kind, rule):
    learner = trained(rule(3, 3, model=kind(), seed=0))
    before = learner.scores(CONTEXTS)
    for action in range(3, 20):
        assert learner.add_action() == action
    after = learner.scores(CONTEXTS)
    np.testing.assert_allclose(after, np.c_[before, np.tile(after[:, 3:4], 17)], atol=1e-6)
    learner.retire_action(1)
    p = learner.probabilities(CONTEXTS[0])
    assert p[1] == 0 < p[3:].min()
    assert p.sum() == pytest.approx(1, abs=1e-12)


@both_kinds
@pytest.mark.parametrize(("rule", "n_features"), list(zip(EXPLORERS, [10, 3, 5], strict=True)))
def test_a_good_newcomer_is_found_after_a_million_rounds(kind, rule, n_features):
    random = np.random.default_rng(0)

    def rounds(count):
        """Each of three actions pays 0.7 in its third. The newcomer pays 0.9 in the first's."""
        X = random.standard_normal((count, n_features), np.float32)
        X[:, :3] = third = matching(count, seed=count)[0]
        means = np.c_[0.2 + 0.5 * third, 0.1 + 0.8 * third[:, 0]]
        return X, random.random(means.shape) < means, third[:, 0] == 1

    learner = rule(3, n_features, model=kind(), seed=0)
    X, rewards, _ = rounds(50_000)
    for _ in range(20):
        fastcb.simulate(learner, X, rewards[:, :3])
    learner.add_action()
    X, rewards, is_best = rounds(5000)
    chosen = fastcb.simulate(learner, X, rewards).actions[-1000:] == 3
    assert chosen[is_best[-1000:]].mean() > 0.7
    assert chosen[~is_best[-1000:]].mean() < 0.25
