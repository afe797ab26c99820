import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_problem import growth_exponent, pseudo_regret

import fastcb
from fastcb import ILTCB
from fastcb.policies import Advice, LinearSet, Table

PLAIN = {"estimate": "ips", "refresh_leader": False}


def finite_problem(kind, seed, rounds, N=40, K=4):
    """A class, contexts, each policy's action in each round, and rewards that favour policy 0."""
    rng = np.random.default_rng(seed)
    if kind == "table":
        table, X = rng.integers(K, size=(N, 7)), rng.integers(7, size=(rounds, 1))
        policies, advice = Table(table), table.T[X[:, 0]]
    elif kind == "linear set":
        weights, X = rng.normal(size=(N, K, 3)), rng.normal(size=(rounds, 3))
        policies, advice = LinearSet(weights), np.einsum("nkd,td->tnk", weights, X).argmax(axis=2)
    else:
        X = advice = rng.integers(K, size=(rounds, N))
        policies = Advice(N)
    return policies, X, advice, (rng.random((rounds, K)) + np.eye(K)[advice[:, 0]]) / 2


def slack(Q, plays, estimates, psi, mu):
    """Every policy's variance V, its second moment S, and its budget 2K + b, by brute force."""
    t, _, K = plays.shape
    value = np.einsum("tnk,tk->n", plays, estimates) / t
    smoothed = (1 - K * mu) * np.einsum("tnk,n->tk", plays, Q) + mu
    V, S = (np.einsum("tnk,tk->n", plays, smoothed**-power) / t for power in (1, 2))
    return V, S, 2 * K + (value.max() - value) / (psi * mu)


def coordinate_descent(Q, plays, estimates, psi, mu):
    K = plays.shape[2]
    while True:
        spent = Q @ slack(Q, plays, estimates, psi, mu)[2]
        Q = Q * min(1, 2 * K / max(spent, 1e-300))
        V, S, budget = slack(Q, plays, estimates, psi, mu)
        D = V - budget
        worst = D.argmax()
        if D[worst] <= 1e-9 * K:
            return Q
        Q[worst] += (V[worst] + D[worst]) / (2 * (1 - K * mu) * S[worst])


def weights_of(learner, N):
    Q = np.zeros(N)
    for policy, weight in learner.support:
        assert Q[policy] == 0 < weight
        Q[policy] = weight
    return Q


def play_with_ips(learner, X, rewards):
    """Yields, after each round, the number played and their inverse propensity estimates."""
    estimates = np.zeros(rewards.shape)
    for t, x in enumerate(X):
        action, prob = learner.choose(x)
        learner.update(x, action, rewards[t, action], prob)
        estimates[t, action] = rewards[t, action] / prob
        yield t + 1, estimates[: t + 1]


@pytest.mark.parametrize("kind", ["table", "linear set", "advice"])
@pytest.mark.parametrize(
    ("arguments", "ends"),
    [
        ({"epochs": "doubling"}, [2**m for m in range(10)]),
        ({"epochs": "squares"}, [3, 5, *(m * m for m in range(3, 25))]),
        ({"epochs": "doubling", "constants": "paper"}, [2**m for m in range(10)]),
    ],
)
def test_it_follows_a_numpy_loop(kind, arguments, ends):
    policies, X, advice, rewards = finite_problem(kind, 0, 600)
    constants = {} if "constants" in arguments else {"psi": 1, "mu_scale": 0.5, **PLAIN}
    learner = ILTCB(4, X.shape[1], policies=policies, seed=0, **constants, **arguments)
    plays, Q, mu, leader = np.eye(4)[advice], np.zeros(40), 1 / 4, 0
    for t, estimates in play_with_ips(learner, X[:-1], rewards):
        if t in ends:
            scale = 0.5 if constants else np.sqrt(np.log(16 * t**2 * 40 / 0.05))
            mu = min(1 / 8, scale / np.sqrt(4 * t))
            start = Q * (1e-4 * mu < Q) if arguments["epochs"] == "squares" else 0 * Q
            Q = coordinate_descent(start, plays[:t], estimates, 1 if constants else 100, mu)
            leader = np.einsum("tnk,tk->n", plays[:t], estimates).argmax()
            if t < 30:  # so few rounds leave ties, which rounding breaks either way
                Q, leader = weights_of(learner, 40), learner.solution.leader
        p = (1 - 4 * mu) * (Q @ plays[t] + (1 - Q.sum()) * plays[t, leader]) + mu
        np.testing.assert_allclose(learner.probabilities(X[t]), p, rtol=1e-8)


@given(
    kind=st.sampled_from(["table", "linear set", "advice"]),
    seed=st.integers(0, 1000),
    psi=st.sampled_from([0.1, 1, 100]),
    mu_scale=st.sampled_from([0.05, 0.5, "paper"]),
    epochs=st.sampled_from(["doubling", "squares", "every_round", 1.3]),
    warm_start=st.booleans(),
    K=st.integers(1, 6),
)
def test_every_solve_meets_both_constraints_for_every_policy(isa, kind, seed, K, **arguments):
    policies, X, advice, rewards = finite_problem(kind, seed, 130, N=25, K=K)
    learner = ILTCB(K, X.shape[1], policies=policies, estimate="ips", seed=seed, **arguments)
    solves = 0
    for t, estimates in play_with_ips(learner, X, rewards):
        _, _, mu, solved_at, steps = learner.solution
        if solved_at < t:
            continue
        solves += 1
        Q = weights_of(learner, 25)
        V, _, budget = slack(Q, np.eye(K)[advice[:t]], estimates, learner.psi, mu)
        assert Q.sum() <= 1 + 1e-12
        assert Q @ (budget - 2 * K) <= 2 * K * (1 + 1e-12)
        assert (budget * (1 + 1e-8) >= V).all()
        assert steps <= 4 * np.log(1 / (K * mu)) / mu
        assert learner.probabilities(X[:5]).min() >= mu
    assert solves >= 8


def test_the_default_is_feasible_for_its_doubly_robust_estimates():
    policies, X, advice, rewards = finite_problem("table", 1, 2048)
    learner, estimates = ILTCB(4, 1, policies=policies, seed=0), np.zeros((2048, 4))
    sums, counts = np.zeros((7, 4)), np.zeros((7, 4))
    for t, (c,) in enumerate(X):
        action, prob = learner.choose([c])
        learner.update([c], action, rewards[t, action], prob)
        estimates[t] = (sums[c] + 0.5) / (counts[c] + 1)
        estimates[t, action] += (rewards[t, action] - estimates[t, action]) / prob
        sums[c, action] += rewards[t, action]
        counts[c, action] += 1
        _, _, mu, solved_at, steps = learner.solution
        if solved_at == t + 1:
            Q, plays = weights_of(learner, 40), np.eye(4)[advice[: t + 1]]
            V, _, budget = slack(Q, plays, estimates[: t + 1], learner.psi, mu)
            assert Q @ budget <= 8 * (1 + 1e-4)  # the model predicts in float32
            assert (budget * (1 + 1e-4) >= V).all()
            assert steps <= 4 * np.log(1 / (4 * mu)) / mu


def test_the_default_estimate_is_unbiased():
    """Averaged over the draw, the row that the oracle gets is the reward vector."""
    problem = fastcb.problems.linear(rounds=301, n_actions=3, n_features=4)
    learner = ILTCB(3, 4, seed=0)
    fastcb.simulate(learner, problem.X[:300], problem.rewards[:300])
    x, rewards, mean = problem.X[300], np.array([0.2, 0.9, 0.5]), 0
    for action, prob in enumerate(learner.probabilities(x)):
        branch = pickle.loads(pickle.dumps(learner))
        branch.update(x, action, rewards[action], prob)
        mean += prob * branch._native.save_state()["oracle.rewards"][-3:]
    np.testing.assert_allclose(mean, rewards, atol=1e-5)


def test_no_weight_is_needed_while_the_floor_is_at_its_largest():
    policies, X, _, rewards = finite_problem("table", 0, 16)
    learner = ILTCB(4, 1, policies=policies, constants="paper", seed=0)
    fastcb.simulate(learner, X, rewards)
    assert (learner.solution.mu, learner.support) == (1 / 8, [])
    assert learner.oracle_calls == 2 * 5


def test_every_round_is_one_argument_away():
    problem = fastcb.problems.linear(rounds=100, n_actions=3, n_features=4)
    learner = ILTCB(3, 4, epochs="every_round", seed=0)
    for t, _ in play_with_ips(learner, problem.X, problem.rewards):
        assert learner.solution.solved_at == t


@pytest.mark.parametrize(
    ("psi", "mu_scale", "epochs", "warm_start", "mean", "deviation", "calls"),
    [
        (100, "paper", "doubling", False, 5674, 84, 90),
        (100, "paper", "squares", True, 6625, 160, 295),
        (1, "paper", "doubling", False, 2184, 77, 51),
        (100, 0.5, "doubling", False, 4962, 99, 314),
        (1, 0.5, "doubling", False, 848, 218, 162),
        (1, 0.5, "squares", True, 891, 95, 319),
        (1, 0.5, "squares", False, 640, 94, 2508),
    ],
)
def test_the_reference_regrets(psi, mu_scale, epochs, warm_start, mean, deviation, calls):
    arguments = {"psi": psi, "mu_scale": mu_scale, "epochs": epochs, "warm_start": warm_start}
    runs = [pseudo_regret(ILTCB, seed, **arguments, **PLAIN) for seed in range(10)]
    assert np.mean([regret for regret, _ in runs]) == pytest.approx(mean, abs=1.5 * deviation)
    assert np.mean([learner.oracle_calls for _, learner in runs]) == pytest.approx(calls, rel=0.1)


def test_regret_grows_as_the_square_root():
    assert growth_exponent(ILTCB, lambda rounds: {}) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("n_actions", [2, 4])
@pytest.mark.parametrize("kind", ["linear", "table", "linear set", "advice"])
def test_its_history_is_within_twice_the_float32_rows(kind, n_actions):
    listed = "linear set" if kind == "linear" else kind
    policies, X, _, rewards = finite_problem(listed, 0, 20_000, K=n_actions)
    arguments = {} if kind == "linear" else {"policies": policies}
    learner = ILTCB(n_actions, X.shape[1], seed=0, **arguments)
    fastcb.simulate(learner, X, rewards)
    assert len(pickle.dumps(learner)) < 2 * 4 * (X.size + rewards.size)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("psi", 0), ("mu_scale", -1), ("mu_scale", "small"), ("delta", 2), ("estimate", "dm")],
        *[("epochs", 3), ("epochs", "weekly"), ("constants", "mine"), ("warm_start", "yes")],
        ("reward_model", "logistic"),
        ("policies", fastcb.models.Logistic()),
    ],
)
def test_bad_arguments(name, value):
    with pytest.raises((ValueError, TypeError), match=f"{name} is"):
        ILTCB(3, 3, **{name: value})


def test_pairings_that_cannot_work_are_refused_with_the_reason():
    with pytest.raises(ValueError, match="uses no model"):
        ILTCB(3, 3, estimate="ips", reward_model=fastcb.models.Logistic())
    with pytest.raises(ValueError, match="oracle needs each expert to name one action"):
        ILTCB(3, 6, policies=Advice(2))


@pytest.mark.parametrize("denoise", [True, False])
def test_a_wrong_reward_model_is_overruled(denoise):
    """A skewed log misleads the model, and only the propensities tell the truth."""
    rng = np.random.default_rng(0)
    # Action 1 pays 0.7 on average, but the log holds it mostly where it pays nothing, at a spot
    # that the features do not show. Action 0 always pays 0.5.
    X, hidden = rng.normal(size=(40_000, 2)), rng.random(40_000) < 0.3
    chance = np.where(hidden, 0.95, 0.05)
    actions = (rng.random(40_000) < chance).astype(int)
    log = X, actions, np.where(actions, ~hidden, 0.5), np.where(actions, chance, 1 - chance)
    imputing = fastcb.SquareCB(2, 2)
    unbiased = ILTCB(2, 2, policies=fastcb.policies.Linear(denoise=denoise))
    imputing.update_batch(*log), unbiased.update_batch(*log)
    assert imputing.predict(X).mean() < 0.01
    assert unbiased.predict(X).mean() > 0.95


def test_denoising_saves_mistakes():
    problem = fastcb.problems.linear(rounds=5000)

    def reward(denoise):
        learner = ILTCB(10, 32, policies=fastcb.policies.Linear(denoise=denoise), seed=0)
        return fastcb.simulate(learner, problem.X, problem.rewards).rewards.mean()

    assert reward(True) > reward(False) + 0.05
