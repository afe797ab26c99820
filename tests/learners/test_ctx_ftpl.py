"""Ctx-FTPL against the closed forms of its noise and its resampling, and the reference figures."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from reference_problem import T, mean_regret, problem
from tasks import matching, pairs, state_bytes

import fastcb
from fastcb import BISTRO, CtxFTPL
from fastcb.policies import Table

TWO = Table([[0, 0], [0, 1]])  # they differ on context 1 alone


def with_lead(lead, **arguments):
    """Policy 0 is ahead by `lead`."""
    learner = CtxFTPL(2, 1, policies=TWO, seed=0, **{"contexts": [0, 1], **arguments})
    learner.update([1], 1, 0, 1 / lead)
    return learner


def upset(epsilon, lead):
    """The chance that the difference of two Laplace variables passes `lead`."""
    return (1 + epsilon * lead / 2) * np.exp(-epsilon * lead) / 2


@pytest.mark.parametrize(("epsilon", "lead"), [(0.1, 2), (0.5, 3), (2, 3)])
def test_the_trailing_policy_is_sampled_as_laplace_noise_implies(isa, epsilon, lead):
    learner, p = with_lead(lead, epsilon=epsilon, n_samples=30_000), upset(epsilon, lead)
    close = pytest.approx(p, abs=4 * np.sqrt(p / 30_000))
    assert learner.choose_batch(np.ones(30_000))[0].mean() == close
    assert learner.probabilities([1])[1] == close
    assert learner.probabilities([0]).tolist() == [1, 0]


@pytest.mark.parametrize("cap", [1, 4, 100])
def test_the_wait_has_the_mean_of_a_capped_geometric_variable(cap):
    learner, p = with_lead(3, epsilon=0.5, max_resamples=cap), upset(0.5, 3)
    actions, probs = learner.choose_batch(np.ones(50_000))
    for action, chance in enumerate([1 - p, p]):
        waits = 1 / probs[actions == action]
        assert waits.mean() == pytest.approx((1 - (1 - chance) ** cap) / chance, rel=0.03)
        assert waits.max() <= cap
    assert learner.oracle_calls == (1 + np.minimum(np.rint(1 / probs), cap - 1)).sum()
    assert learner.oracle_calls < 50_000 * 3.05


@pytest.mark.parametrize(
    ("form", "horizon", "cap", "epsilon"),
    [
        ("transductive", 200, 20, np.sqrt(5 * np.sqrt(2) * np.log(2) / 400)),
        ("transductive", None, 2, np.sqrt(5 * np.sqrt(2) * np.log(2) / 4)),
        ("separator", 27, 3, np.sqrt(1.25 * np.log(2) / (4 * np.sqrt(2) * 3 * 27))),
        ("per_round", 200, 20, np.sqrt(5 * np.sqrt(5) * np.log(2) / 400)),
    ],
)
def test_each_form_has_the_papers_tuning(form, horizon, cap, epsilon):
    common = {"form": form, "contexts": [0, 1, 1, 0, 1]}
    tuned = with_lead(1.5 / epsilon, horizon=horizon, **common)
    given = with_lead(1.5 / epsilon, epsilon=epsilon, max_resamples=cap, **common)
    np.testing.assert_array_equal(
        tuned.choose_batch(np.ones(3000)), given.choose_batch(np.ones(3000))
    )


def test_per_round_noise_sums_a_laplace_variable_for_each_repeat(isa):
    learner = with_lead(8, epsilon=0.5, form="per_round", contexts=[0, 1, 1, 1], max_resamples=1)
    expected = (np.random.default_rng(0).laplace(0, 2, (400_000, 6)).sum(axis=1) > 8).mean()
    assert learner.choose_batch(np.ones(50_000))[0].mean() == pytest.approx(expected, abs=0.005)


def test_its_samples_are_distributed_as_numpys():
    played, rng = problem(0, rounds=300), np.random.default_rng(0)
    table, contexts = played.policies.table, played.X[:, 0].astype(int)
    learner = CtxFTPL(
        5, 1, policies=played.policies, contexts=range(50), epsilon=0.5, n_samples=4000, seed=0
    )
    run = fastcb.simulate(learner, played.X, played.rewards)
    losses = (table[:, contexts] == run.actions) @ ((1 - run.rewards) / run.probs)
    plays = np.eye(5)[table].reshape(1000, 250)
    leaders = (rng.laplace(0, 2, (4000, 250)) @ plays.T - losses).argmax(axis=1)
    expected = plays[leaders].mean(axis=0).reshape(50, 5)
    np.testing.assert_allclose(learner.probabilities(np.arange(50)[:, None]), expected, atol=0.045)
    assert (learner.predict(np.arange(50)[:, None]) == table[losses.argmin()]).all()


@pytest.mark.parametrize(("top", "mean", "deviation"), [(0.9, 716, 46), (0.99, 667, 28)])
def test_reference_regret(top, mean, deviation):
    regret = mean_regret(CtxFTPL, top=top, contexts=range(50), horizon=T)
    assert regret == pytest.approx(mean, abs=1.5 * deviation)


def test_it_follows_a_switch_that_explore_first_misses():
    rewards = np.repeat([[1, 0], [0, 1]], [2000, 8000], axis=0)
    common = {"policies": TWO, "horizon": 10_000, "seed": 0}
    ftpl, first = (
        fastcb.simulate(learner, np.ones(10_000), rewards).regret(TWO)[-1]
        for learner in (CtxFTPL(2, 1, contexts=[1], **common), fastcb.ExploreFirst(2, 1, **common))
    )
    assert ftpl < 2 * np.sqrt(200 * 10_000 * np.log(2)) < first


@pytest.mark.parametrize("cls", [CtxFTPL, BISTRO])
class TestKnownContexts:
    def test_any_container_gives_the_same_run(self, cls):
        runs = [
            pairs(fastcb.simulate(cls(3, 3, contexts=convert(np.eye(3)), seed=0), *matching(200)))
            for convert in (np.array, np.float32, np.asfortranarray, sp.csr_array, pd.DataFrame)
        ]
        assert all(run == runs[0] for run in runs)

    def test_names_outlive_clones_and_pickles(self, cls):
        learner = cls(3, 3, contexts=pd.DataFrame(np.eye(3), columns=list("abc")))
        for twin in (learner, learner.clone(), pickle.loads(pickle.dumps(learner)).clone()):
            assert twin.feature_names == ("a", "b", "c")

    def test_the_learner_keeps_its_own_copy(self, cls):
        contexts = np.eye(3)
        learner = cls(3, 3, contexts=contexts)
        contexts[:] = 7
        np.testing.assert_array_equal(learner.clone().contexts, np.eye(3))

    @pytest.mark.parametrize(
        ("contexts", "message"),
        [
            ([], "number of contexts is 0"),
            ([[0, 1]], "contexts has shape"),
            ([0, np.inf], r"row 1 of contexts: x\[0\] is inf"),
            ([0, 1, 2], "row 2 of contexts: .*no column"),
            (None, "contexts is None"),
        ],
    )
    def test_bad_ones_are_refused(self, cls, contexts, message):
        with pytest.raises((ValueError, TypeError), match=message):
            cls(2, 1, policies=TWO, contexts=contexts)

    def test_state_does_not_grow_where_contexts_repeat(self, cls):
        learner, sizes = cls(2, 1, policies=TWO, contexts=[0, 1], seed=0), set()
        for _ in range(3):
            fastcb.simulate(learner, np.arange(2000) % 2, np.full((2000, 2), 0.5))
            sizes.add(state_bytes(learner))
        assert len(sizes) == 1

    def test_it_learns_linear_policies_from_raw_features(self, cls):
        played = fastcb.problems.linear(rounds=6000, n_actions=3, n_features=4, noise=0.1)
        X = played.X * [1e-3, 1, 1e4, 1] + [0, 1e6, 0, 0]
        learner = cls(3, 4, contexts=X[:50], seed=0)
        fastcb.simulate(learner, X, played.rewards)
        assert (learner.predict(X) == played.means.argmax(axis=1)).mean() > 0.75


@pytest.mark.parametrize("name", ["horizon", "epsilon", "max_resamples", "n_samples"])
def test_bad_arguments(name):
    with pytest.raises(ValueError, match=f"{name} is 0"):
        CtxFTPL(2, 1, policies=TWO, contexts=[0], **{name: 0})
