"""Online Cover against its definition, written out in numpy."""

import numpy as np
import pytest
import scipy.sparse as sp
from saved_models import features, state
from tasks import CONTEXTS, matching, pairs, trained

import fastcb

PROBLEM = fastcb.problems.linear(rounds=3000, n_actions=4, n_features=6)


def corrections(learner):
    """The policies' weights, by feature, policy and action. The intercepts come first."""
    saved = state(learner, "cover.")
    shape = 1 + len(saved["contexts.common"]), learner.cover_size, -1
    return saved["common"].reshape(shape)[..., : learner.n_actions]


def votes(values, offered):
    """Each policy's share of the vote, split evenly over its best actions."""
    values = np.where(offered, values, -np.inf)
    best = values > values.max(axis=1, keepdims=True) - 1e-6
    return best / best.sum(axis=1, keepdims=True) / len(values)


@pytest.mark.parametrize(
    ("n_actions", "n_features", "size", "uniform", "masked"),
    [(3, 2, 5, False, True), (5, 7, 3, True, False), (19, 21, 4, True, True)],
)
def test_follows_the_definition(isa, n_actions, n_features, size, uniform, masked):
    problem = fastcb.problems.linear(rounds=1120, n_actions=n_actions, n_features=n_features)
    options = {"cover_size": size, "psi": 0.4, "novelty": 0, "mu_scale": 0.5, "uniform": uniform}
    learner = fastcb.OnlineCover(n_actions, n_features, seed=0, **options)
    random, steps_checked = np.random.default_rng(0), 0
    start = 1000  # the corrections hardly move at first
    fastcb.simulate(learner, problem.X[:start], problem.rewards[:start])
    for t in range(start + 1, len(problem.X) + 1):
        x, rewards = problem.X[t - 1], problem.rewards[t - 1]
        offered = (random.permutation(n_actions) > 0) | (not masked or t % 3 == 0)
        available = None if offered.all() else offered
        mu = 0.5 * min(1 / offered.sum(), 1 / np.sqrt(offered.sum() * t))
        before, weights, y = state(learner, "cover."), corrections(learner), learner.scores(x)
        (z,), width = features(before, x), state(learner)["width"][0]
        values = y + np.tensordot(z, weights, 1)
        v = votes(values, offered)
        p = (1 - offered.sum() * mu) * v.sum(axis=0) + mu * offered if uniform else v.sum(axis=0)
        assert learner.probabilities(x, available=available) == pytest.approx(p, abs=1e-12)

        action, prob = learner.choose(x, available=available)
        learner.update(x, action, rewards[action], prob, available=available)
        if state(learner, "cover.")["contexts.frames.fresh"] == 0:
            continue  # a review may have moved the frames
        error = np.clip(rewards[action] - y[action], -width, width)
        estimate = y + (np.arange(n_actions) == action) * error / max(prob, 0.25)
        rate = 0.1 * t**0.5 / (t + 300 * offered.sum())
        for i in range(size):
            m = np.maximum(mu, v[:i].sum(axis=0))
            bonus = 0.4 * width * mu * m[offered].sum() / m if i else 0
            step = rate * (estimate + bonus - values[i]) * offered
            expected = weights[:, i] + np.outer(z, step) / (z @ z)
            np.testing.assert_allclose(corrections(learner)[:, i], expected, atol=1e-6)
        steps_checked += 1
    assert steps_checked > 60


def test_novelty_moves_one_vote_to_an_untried_action():
    learner = fastcb.OnlineCover(2, 1, psi=0, uniform=False)
    for action, reward in [(0, 1), (1, 0), (0, 0), (1, 0), (0, 1), (1, 1)] * 300:
        learner.update([0], action, reward, 0.5)
    learner.add_action()  # at the level of the two, a sixth behind the better
    plain, eager = (each.probabilities([0]) for each in (learner.with_params(novelty=0), learner))
    assert plain.tolist() == [1, 0, 0]
    assert eager.tolist() == [0.75, 0, 0.25]


def test_a_linear_model_tries_every_action_beside_a_perfect_one():
    right = 0
    for seed in range(40):
        learner = fastcb.OnlineCover(3, 3, model=fastcb.models.Ridge(), seed=seed)
        fastcb.simulate(learner, *matching(1500, seed=seed))
        right += learner.predict(CONTEXTS).tolist() == [0, 1, 2]
    assert right >= 38  # docs/limits.md has the rest


def test_the_first_rewards_do_not_decide_between_close_actions_on_wide_rows():
    # 2,000 even rounds show the gap at over 3 deviations. The worse action is lucky at first.
    for seed in range(8):
        random = np.random.default_rng(seed)
        X, rewards = random.normal(size=(4000, 200)), random.random((4000, 2)) < [0.85, 0.9]
        rewards[:4] = [True, False]
        run = fastcb.simulate(fastcb.OnlineCover(2, 200, seed=seed), X, rewards)
        assert run.actions[2000:].mean() > 0.5, seed


@pytest.mark.parametrize("uniform", [False, True])
def test_the_first_round_is_uniform(uniform):
    p = fastcb.OnlineCover(7, 2, cover_size=3, uniform=uniform).probabilities([1, 2])
    assert p == pytest.approx(np.full(7, 1 / 7), abs=1e-15)


def test_one_policy_with_the_floor_is_epsilon_greedy():
    learner = trained(fastcb.OnlineCover(3, 3, cover_size=1, mu_scale=1, seed=0), 299)
    epsilon = 3 / np.sqrt(3 * 300)
    assert learner.probabilities(CONTEXTS) == pytest.approx((1 - epsilon) * CONTEXTS + epsilon / 3)


def test_without_a_bonus_the_policies_stay_equal_and_with_one_they_part():
    def play(**options):
        learner = fastcb.OnlineCover(4, 6, novelty=0, uniform=False, seed=0, **options)
        return fastcb.simulate(learner, PROBLEM.X, PROBLEM.rewards)

    assert np.array_equal(play(psi=0).actions, play(cover_size=1).actions)
    split = [np.mean(play(psi=psi).probs[100:] < 1) for psi in [0, 0.1, 0.5]]
    assert 0 == split[0] < split[1] < split[2]


@pytest.mark.parametrize("n_actions", [2, 4, 16])
def test_a_new_action_leaves_the_policies_as_they_were(n_actions):
    problem = fastcb.problems.linear(rounds=600, n_actions=n_actions + 1, n_features=5)
    grown, whole = (fastcb.OnlineCover(n_actions + more, 5, psi=0.3, seed=0) for more in (0, 1))
    log = fastcb.simulate(grown, problem.X[:300], problem.rewards[:300, :-1])
    whole.update_batch(
        problem.X[:300],
        log.actions,
        log.rewards,
        log.probs,
        available=range(n_actions),
        ordered=True,
    )
    grown.add_action()
    for learner in (grown, whole):
        learner.update_batch(
            problem.X, [n_actions] * 600, problem.rewards[:, -1], [0.5] * 600, ordered=True
        )
    np.testing.assert_allclose(corrections(grown), corrections(whole), atol=1e-5)


def test_very_wide_rows_are_learned():
    X, rewards = matching(1500)
    X = sp.csr_array((np.ones(1500), X.argmax(axis=1) * 2**18, np.arange(1501)), (1500, 2**20))
    run = fastcb.simulate(fastcb.OnlineCover(3, 2**20, seed=0), X, rewards)
    assert pairs(run) == pairs(fastcb.simulate(fastcb.OnlineCover(3, 3, seed=0), *matching(1500)))


def test_one_tiny_logged_probability_does_no_lasting_harm():
    learner = trained(fastcb.OnlineCover(3, 3, seed=0), 500)
    learner.update(CONTEXTS[0], 1, 1.0, 1e-300)
    assert fastcb.simulate(learner, *matching(500)).rewards.mean() > 0.96


@pytest.mark.parametrize(
    "bad",
    [
        {"cover_size": 0},
        {"cover_size": 10**9},
        {"psi": -1},
        {"psi": np.nan},
        {"mu_scale": 0},
        {"novelty": -1},
    ],
)
def test_bad_options_are_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} is"):
        fastcb.OnlineCover(3, 3, **bad)
