import numpy as np
import pytest
from catalogue import ALL_MAPS
from hypothesis import given
from hypothesis import strategies as st
from reference_problem import T, growth_exponent, mean_regret, regret_with_fixed_draws
from tasks import CONTEXTS, matching, pairs, state_bytes

import fastcb
from fastcb import Exp4
from fastcb.policies import Advice, LinearSet, Table

FORMS = ["loss", "reward", "p", "ix"]


def tuning(form, horizon, t, K, N):
    """The papers' (eta, gamma) for round t."""
    length = horizon or (2 ** int(np.log2(t)) if form == "p" else t)
    if form == "reward":
        gamma = min(1, np.sqrt(K * np.log(N) / ((np.e - 1) * length)))
        return gamma / K, gamma
    if form == "p":
        floor = min(1 / K, np.sqrt(np.log(N) / (K * length)))
        return floor / 2, K * floor
    return np.sqrt((2 if horizon else 1) * np.log(N) / (K * length)), 0


def assert_follows_the_papers(learner, contexts, advice, rewards):
    (_, N, K), form, horizon = advice.shape, learner.form, learner.horizon
    scores = np.zeros(N)
    for t, (x, xi, r) in enumerate(zip(contexts, advice, rewards, strict=True), start=1):
        if form == "p" and not horizon and t & (t - 1) == 0:
            scores[:] = 0
        eta, gamma = tuning(form, horizon, t, K, N)
        weights = np.exp(eta * (scores - scores.max()))
        p = (1 - gamma) * weights @ xi / weights.sum() + gamma / K
        np.testing.assert_allclose(learner.probabilities(x), p, rtol=1e-5, atol=1e-12)
        a, prob = learner.choose(x)
        learner.update(x, a, r[a], prob)
        gains = np.zeros(K)
        gains[a] = (r[a] - (form in ("loss", "ix"))) / (prob + (form == "ix") * eta / 2)
        if form == "p":
            gains += np.sqrt(np.log(N / 0.05) / (K * (horizon or 2 ** int(np.log2(t))))) / p
        scores += xi @ gains


@pytest.mark.parametrize("horizon", [None, 150])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("N", "K"), [(2, 2), (7, 3), (33, 5), (1500, 11), (200, 70)])
def test_a_table_follows_the_papers(isa, form, horizon, N, K):
    rng = np.random.default_rng(N)
    table, contexts = rng.integers(K, size=(N, 4)), rng.integers(4, size=(60, 1))
    learner = Exp4(K, 1, policies=Table(table), form=form, horizon=horizon, seed=0)
    advice = np.eye(K)[table.T[contexts[:, 0]]]
    assert_follows_the_papers(learner, contexts, advice, rng.random((60, K)))


@pytest.mark.parametrize("form", FORMS)
def test_advice_as_probabilities_follows_the_papers(form):
    rng = np.random.default_rng(0)
    advice = rng.dirichlet(np.ones(4), size=(100, 6))
    learner = Exp4(4, 24, policies=Advice(6), form=form, horizon=100, seed=0)
    assert_follows_the_papers(learner, advice, advice, rng.random((100, 4)))


@given(st.integers(1, 40), st.integers(1, 9), st.integers(1, 20))
def test_a_linear_set_follows_the_papers(isa, N, K, d):
    rng = np.random.default_rng([N, K, d])
    weights, X = rng.normal(size=(N, K, d)), rng.normal(size=(15, d))
    advice = np.eye(K)[np.einsum("nkd,td->tnk", weights, X).argmax(axis=2)]
    learner = Exp4(K, d, policies=LinearSet(weights), seed=0)
    assert_follows_the_papers(learner, X, advice, rng.random((15, K)))


def test_the_three_ways_to_give_the_same_advice_agree():
    rng = np.random.default_rng(0)
    table, contexts = rng.integers(3, size=(10, 5)), rng.integers(5, size=300)
    rewards, actions = rng.random((300, 3)), table.T[contexts]
    listed = fastcb.simulate(Exp4(3, 1, policies=Table(table), seed=0), contexts, rewards)
    named = fastcb.simulate(Exp4(3, 10, policies=Advice(10), seed=0), actions, rewards)
    one_hot = fastcb.simulate(Exp4(3, 30, policies=Advice(10), seed=0), np.eye(3)[actions], rewards)
    assert pairs(named) == pairs(listed)
    np.testing.assert_array_equal(one_hot.actions, listed.actions)
    np.testing.assert_allclose(one_hot.regret(Advice(10)), listed.regret(Table(table)))


def test_a_step_worked_by_hand():
    learner = Exp4(2, 1, policies=Table([[0], [1]]), form="reward", gamma=0.2)
    learner.update([0], 0, 1, 0.5)
    assert learner.probabilities([0])[0] == pytest.approx(0.8 / (1 + np.exp(-0.2)) + 0.1, abs=1e-7)


def test_a_weight_that_underflowed_recovers():
    learner = Exp4(2, 1, policies=Table([[0], [1]]), eta=1)
    learner.update([0], 0, 0, 1e-6)
    assert learner.probabilities([0])[0] < 1e-29
    learner.update([0], 1, 0, 1e-6)
    assert learner.probabilities([0]).tolist() == [0.5, 0.5]


def test_update_uses_its_arguments_alone():
    player, reader = Exp4(3, 3, policies=ALL_MAPS, seed=0), Exp4(3, 3, policies=ALL_MAPS)
    for block in range(30):
        X, rewards = matching(100, block)
        actions, probs = player.choose_batch(X)
        order = np.random.default_rng(block).permutation(100)
        log = X[order], actions[order], rewards[order, actions[order]], probs[order]
        player.update_batch(*log), reader.update_batch(*log)
    np.testing.assert_array_equal(reader.probabilities(CONTEXTS), player.probabilities(CONTEXTS))
    assert player.probabilities(CONTEXTS).diagonal().min() > 0.9


def test_its_state_does_not_grow():
    learner = Exp4(3, 3, policies=ALL_MAPS, seed=0)
    size = state_bytes(learner)
    fastcb.simulate(learner, *matching(100_000))
    assert state_bytes(learner) == size


@pytest.mark.parametrize(
    ("form", "horizon", "mean", "deviation", "run_0"),
    [
        ("reward", T, 1383, 45, 1396.82),
        ("reward", None, 883, 47, 880.88),
        ("loss", T, 676, 14, 677.51),
        ("loss", None, 346, 16, 344.84),
        ("p", T, 2415, 88, 2439.87),
        ("ix", T, 749, 17, 748.98),
        ("ix", None, 535, 8, 524.54),
    ],
)
def test_the_reference_regrets(form, horizon, mean, deviation, run_0):
    arguments = {"form": form, "horizon": horizon}
    assert mean_regret(Exp4, **arguments) == pytest.approx(mean, abs=1.5 * deviation)
    assert regret_with_fixed_draws(Exp4, **arguments) == pytest.approx(run_0, abs=0.01)


def test_regret_grows_as_the_square_root():
    assert growth_exponent(Exp4, lambda rounds: {}) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("name", "value"),
    [("form", "exp3"), ("horizon", 0), ("eta", -1), ("gamma", 1.5), ("delta", 0), ("eta", np.nan)],
)
def test_bad_arguments(name, value):
    with pytest.raises(ValueError, match=f"{name} is"):
        Exp4(3, 3, policies=ALL_MAPS, **{name: value})


def test_an_infinite_class_is_refused_with_the_reason():
    with pytest.raises(TypeError, match=r"finite class.*weighs every policy"):
        Exp4(3, 3, policies=fastcb.policies.Linear())


@pytest.mark.parametrize("form", FORMS)
def test_a_lone_policy_is_followed(form):
    learner = Exp4(2, 1, policies=Table([[1]]), form=form)
    run = fastcb.simulate(learner, np.zeros(50), np.full((50, 2), 0.5))
    assert pairs(run) == [(1, 1.0)] * 50
