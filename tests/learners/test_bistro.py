"""BISTRO against the papers' rule, watched through an oracle that records its calls."""

import numpy as np
import pytest
from reference_problem import T, mean_regret, pseudo_regret
from scipy import stats

import fastcb
from fastcb import BISTRO
from fastcb.policies import Oracle, Table

TABLE = np.random.default_rng(0).integers(3, size=(30, 4))


def recording(calls):
    def oracle(X, R):
        calls.append(R)
        best = R[np.arange(len(X)), TABLE[:, X[:, 0].astype(int)]].sum(axis=1).argmax()
        return lambda X: TABLE[best, X[:, 0].astype(int)]

    return Oracle(oracle, log_size=np.log(30))


@pytest.mark.parametrize("form", ["improved", "plus"])
def test_one_call_gives_what_the_papers_many_calls_give(isa, form):
    calls, rng = [], np.random.default_rng(0)
    common = {"contexts": range(4), "form": form, "horizon": 400, "exact_noise": True, "seed": 0}
    learner = BISTRO(3, 1, policies=recording(calls), **common)
    native = BISTRO(3, 1, policies=Table(TABLE), gamma=0.25, **common)
    watched = BISTRO(3, 1, policies=recording(calls), gamma=0.25, **common)
    L = 3 / (4 * 3 * np.log(30) / 400) ** (1 / 3)
    L = (3 * 400 / np.log(30)) ** (1 / 3) if form == "plus" else L
    for x, rewards in zip(rng.integers(4, size=400), rng.random((400, 3)), strict=True):
        p = learner.probabilities([x])
        costs = -calls[-1][np.arange(4), TABLE].sum(axis=1)
        phi = np.array([(costs + L * (TABLE[:, x] == b)).min() - costs.min() for b in range(3)]) / L
        assert (phi > 1e-9).sum() <= 1
        assert p.min() == pytest.approx(1 / L)
        assert p.max() == pytest.approx(1 - 2 / L)
        assert ((p - 1 / L) / (1 - 3 / L) >= phi - 1e-9).all()
        assert native.probabilities([x]).tolist() == watched.probabilities([x]).tolist()
        for each in (learner, native, watched):
            action, prob = each.choose([x])
            each.update([x], action, rewards[action], prob)
    assert learner.oracle_calls == 400


def check_leaders(n_actions, n_contexts, n_policies, seeds):
    table = np.random.default_rng(0).integers(0, n_actions, (n_contexts, n_policies), np.uint8).T
    contexts = np.arange(n_contexts)

    def brute_force(X, R):
        best = sum(R[c].take(table[:, c]) for c in contexts).argmax()
        return lambda X: table[best, X[:, 0].astype(int)]

    native, plain = (
        BISTRO(n_actions, 1, policies=policies, contexts=contexts, horizon=10**6, gamma=0.5)
        for policies in [Table(table), Oracle(brute_force)]
    )
    for seed in range(seeds):
        native.reseed(seed), plain.reseed(seed)
        X = contexts[:20, None]
        np.testing.assert_array_equal(native.probabilities(X), plain.probabilities(X))


@pytest.mark.parametrize("n_actions", [2, 9, 16, 17, 33, 64, 65, 129])
@pytest.mark.parametrize("n_contexts", [1, 64, 67, 301])
def test_a_finite_oracle_finds_the_leader_under_noise_at_any_size(isa, n_actions, n_contexts):
    check_leaders(n_actions, n_contexts, n_policies=300, seeds=20)


@pytest.mark.parametrize(("n_contexts", "n_policies"), [(66, 1_100_000), (5, 2_200_000)])
def test_it_does_so_when_some_or_all_rows_do_not_fit_its_cache(n_contexts, n_policies):
    check_leaders(17, n_contexts, n_policies, seeds=2)


def imagined(draws, **arguments):
    """The noise of a first round, in units of 2 L, drawn many times."""
    calls = []
    learner = BISTRO(3, 1, policies=recording(calls), contexts=[0, 1, 1, 1], gamma=0.3, **arguments)
    for seed in range(draws):
        learner.reseed(seed)
        learner.probabilities([0])
    return np.array(calls) / 20


@pytest.mark.parametrize("exact_noise", [True, False])
@pytest.mark.parametrize(("form", "signs"), [("improved", 1), ("plus", 3)])
def test_the_future_has_the_papers_covariance(form, signs, exact_noise):
    noise = imagined(1500, form=form, horizon=1001, exact_noise=exact_noise)
    deviations = np.sqrt(1000 * 0.3 * signs / 3 * np.array([[0.25], [0.75]]))
    standard = (noise / deviations).reshape(-1, 6)
    np.testing.assert_allclose(standard.T @ standard / 1500, np.eye(6), atol=0.12)
    assert np.allclose(noise, noise.round()) == exact_noise


def test_the_sums_are_normal(isa):
    calls = []
    policies = Oracle(lambda X, R: calls.append(R) or (lambda X: np.zeros(len(X))))
    learner = BISTRO(
        2, 1, policies=policies, contexts=range(50_000), gamma=1, horizon=10**7 + 1, seed=0
    )
    learner.probabilities([0])
    noise = calls[0].ravel() / (4 * 10)
    assert stats.kstest(noise, "norm").pvalue > 0.001
    assert abs(np.corrcoef(noise[:-16] ** 2, noise[16:] ** 2)[0, 1]) < 0.02


def test_the_last_round_imagines_nothing():
    assert (imagined(5, horizon=1) == 0).all()


@pytest.mark.parametrize("prob", [0.01, 0.1, 0.5, 1])
def test_loss_estimates_are_unbiased_whatever_the_probability(prob):
    calls = []
    learner = BISTRO(3, 1, policies=recording(calls), contexts=[0], gamma=0.3, horizon=1, seed=0)
    ones = np.ones(40_000)
    learner.update_batch(0 * ones, ones, 0.4 * ones, prob * ones)
    learner.probabilities([0])
    np.testing.assert_allclose(calls[0], [[0, -40_000 * 0.6 / prob, 0]], rtol=0.05)
    assert calls[0][0, 1] % 10 == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("form", "top", "mean", "deviation"),
    [
        ("plus", 0.9, 5662, 76),
        ("plus", 0.99, 6198, 90),
        ("improved", 0.9, 4231, 96),
        ("improved", 0.99, 4570, 89),
    ],
)
def test_reference_regret(form, top, mean, deviation):
    regret = mean_regret(BISTRO, top=top, form=form, contexts=range(50), horizon=T)
    assert regret == pytest.approx(mean, abs=1.5 * deviation)


def test_exact_noise_has_the_reference_regret_too():
    regret, _ = pseudo_regret(BISTRO, 0, contexts=range(50), horizon=T, exact_noise=True)
    assert regret == pytest.approx(4231, abs=3 * 96)


def test_without_a_horizon_the_floor_follows_the_next_power_of_two():
    learner = BISTRO(3, 1, policies=Table(TABLE), contexts=range(4), seed=0)
    for rounds, horizon in [(1023, 1024), (1, 2048)]:
        fastcb.simulate(learner, np.zeros(rounds), np.ones((rounds, 3)))
        floor = (12 * np.log(30) / horizon) ** (1 / 3) / 3
        assert learner.probabilities([0]).min() == pytest.approx(floor)


@pytest.mark.parametrize(("name", "value"), [("gamma", 0), ("gamma", 2), ("horizon", 0)])
def test_bad_arguments(name, value):
    with pytest.raises(ValueError, match=f"{name} is {value}"):
        BISTRO(3, 1, contexts=[0], **{name: value})
