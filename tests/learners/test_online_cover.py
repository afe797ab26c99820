"""Online Cover against its definition, written out in numpy."""

import numpy as np
import pytest
from tasks import CONTEXTS, matching, trained

import fastcb

PROBLEM = fastcb.problems.linear(rounds=3000, n_actions=4, n_features=6)


def standardized(learner, x):
    """The row that the cover sees, from the moments in its saved state, with an intercept."""
    state = learner._native.save_state()
    mean, scale, clip = (state[f"standardizer.{name}"] for name in ["mean", "scale", "clip"])
    return np.r_[1, np.clip((x - mean) * scale, -clip, clip)]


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
    problem = fastcb.problems.linear(rounds=120, n_actions=n_actions, n_features=n_features)
    options = {"cover_size": size, "psi": 0.4, "novelty": 0.2, "mu_scale": 0.5, "uniform": uniform}
    learner = fastcb.OnlineCover(n_actions, n_features, seed=0, **options)
    weights, random = np.zeros((n_features + 1, size, n_actions)), np.random.default_rng(0)
    plays = np.zeros(n_actions)
    for t, (x, rewards) in enumerate(zip(problem.X, problem.rewards, strict=True), 1):
        offered = (random.permutation(n_actions) > 0) | (not masked or t % 3 == 0)
        available = None if offered.all() else offered
        mu = 0.5 * min(1 / offered.sum(), 1 / np.sqrt(offered.sum() * t))
        z, y = standardized(learner, x), learner.scores(x)
        values = y + np.tensordot(z, weights, 1)
        v = votes(values + np.outer(np.arange(size) == size - 1, 0.2 / np.sqrt(1 + plays)), offered)
        p = (1 - offered.sum() * mu) * v.sum(axis=0) + mu * offered if uniform else v.sum(axis=0)
        assert learner.probabilities(x, available=available) == pytest.approx(p, abs=1e-12)

        action, prob = learner.choose(x, available=available)
        learner.update(x, action, rewards[action], prob, available=available)
        plays[action] += 1
        estimate = y + (np.arange(n_actions) == action) * (rewards[action] - y[action]) / max(
            prob, 0.25
        )
        for i in range(size):
            m = np.maximum(mu, v[:i].sum(axis=0))
            bonus = 0.4 * mu * m[offered].sum() / m if i else 0
            step = 0.1 / t**0.5 * (estimate + bonus - values[i]) * offered
            weights[:, i] += np.outer(z, step) / (z @ z)
    state = learner._native.save_state()
    for i in range(size):
        np.testing.assert_allclose(state[f"correction{i}"], weights[:, i].ravel(), atol=1e-5)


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
    for name in ["plays", *(f"correction{i}" for i in range(4))]:
        states = (learner._native.save_state()[name] for learner in (grown, whole))
        np.testing.assert_allclose(*states, atol=1e-6)


def test_very_wide_rows_are_refused_with_the_cure():
    with pytest.raises(ValueError, match=r"at most 65536.*use FastCB"):
        fastcb.OnlineCover(3, 2**20)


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
