"""``available=`` for the learners over a policy class, against a few lines of numpy."""

import pickle

import numpy as np
import pytest
from tasks import pairs, snapshot

import fastcb
from fastcb import baselines
from fastcb.policies import Advice, Linear, LinearSet, Stumps, Table

K, D, N = 4, 3, 30
WEIGHTS = np.random.default_rng(0).normal(size=(N, K, D))
TABLE = np.random.default_rng(0).integers(K, size=(N, 5))
LISTING = [fastcb.Exp4, fastcb.MYGA, baselines.ABTest, baselines.PolicyBandit]
CALLING = [fastcb.ExploreFirst, fastcb.EpochGreedy, fastcb.ILTCB]


def offers(random, rounds):
    mask = random.random((rounds, K)) < 0.6
    mask[np.arange(rounds), random.integers(K, size=rounds)] = True
    return mask


def best_on_offer(scores, mask):
    return np.where(mask[:, None], scores, -np.inf).argmax(axis=-1)


def draw(kind, rounds):
    """A class, contexts, rewards, offers, and each policy's (round, policy, action) chances."""
    random = np.random.default_rng(1)
    mask = offers(random, rounds)
    if kind == "LinearSet":
        # Few distinct contexts, so that one recurs under other offers.
        policies, X = (
            LinearSet(WEIGHTS),
            random.normal(size=(9, D))[random.integers(9, size=rounds)],
        )
        advice = np.eye(K)[best_on_offer(np.einsum("nkd,td->tnk", WEIGHTS, X), mask)]
    elif kind == "Table":
        policies, X = Table(TABLE), random.integers(5, size=(rounds, 1))
        advice = np.eye(K)[TABLE[:, X[:, 0]].T]
    else:
        advice = random.dirichlet(np.full(K, 0.3), size=(rounds, N))
        policies, X = Advice(N), advice.reshape(rounds, -1)
    offered, uniform = mask[:, None], (mask / mask.sum(axis=1, keepdims=True))[:, None]
    advice = advice * offered + (advice * ~offered).sum(axis=2, keepdims=True) * uniform
    rewards = (random.random((rounds, K)) < 0.2 + 0.7 * advice[:, 7]).astype(float)
    return policies, X, rewards, mask, advice


@pytest.mark.parametrize("kind", ["LinearSet", "Table", "Advice"])
@pytest.mark.parametrize("form", ["loss", "reward"])
def test_exp4_weighs_the_restricted_advice(kind, form, isa):
    policies, X, rewards, mask, advice = draw(kind, 200)
    gamma = 0.2 * (form == "reward")
    learner = fastcb.Exp4(
        K, X.shape[1], policies=policies, form=form, eta=0.05, gamma=gamma, seed=0
    )
    totals = np.zeros(N)
    for x, row, offered, chances in zip(X, rewards, mask, advice, strict=True):
        weights = np.exp(0.05 * totals)
        p = (1 - gamma) * weights @ chances / weights.sum() + gamma * offered / offered.sum()
        learner.probabilities(x)  # must not be taken for the restricted answer
        np.testing.assert_allclose(learner.probabilities(x, available=offered), p, atol=1e-5)
        action, prob = learner.choose(x, available=offered)
        learner.update(x, action, row[action], prob, available=offered)
        totals += chances[:, action] * (row[action] - (form == "loss")) / prob


@pytest.mark.parametrize("kind", ["LinearSet", "Table", "Advice"])
@pytest.mark.parametrize("cls", LISTING)
def test_an_offer_is_the_same_as_advice_restricted_by_hand(cls, kind):
    policies, X, rewards, mask, advice = draw(kind, 300)
    restricted = cls(K, X.shape[1], policies=policies, seed=0)
    by_hand = cls(K, N * K, policies=Advice(N), seed=0)
    for x, row, offered, chances in zip(X, rewards, mask, advice, strict=True):
        p = restricted.probabilities(x, available=offered)
        np.testing.assert_allclose(p, by_hand.probabilities(chances), atol=1e-4)
        action, prob = restricted.choose(x, available=offered)
        by_hand.choose(chances)
        restricted.update(x, action, row[action], prob, available=offered)
        by_hand.update(chances, action, row[action], prob)


@pytest.mark.parametrize("kind", ["LinearSet", "Table", "Advice"])
def test_regret_is_to_the_best_restricted_policy(kind):
    policies, X, rewards, mask, advice = draw(kind, 500)
    run = fastcb.simulate(baselines.Uniform(K, X.shape[1], seed=0), X, rewards, available=mask)
    best = np.einsum("tnk,tk->n", advice, rewards).max()
    assert run.regret(policies)[-1] == pytest.approx(best - run.rewards.sum())


@pytest.mark.parametrize("rounds", [64, 512])
def test_iltcb_meets_both_constraints_for_every_restricted_policy(rounds, isa):
    policies, X, rewards, mask, advice = draw("LinearSet", rounds)
    learner = fastcb.ILTCB(K, D, policies=policies, estimate="ips", psi=1, seed=0)
    run = fastcb.simulate(learner, X, rewards, available=mask)
    support, leader, mu, solved_at, _ = learner.solution
    values = (run.rewards / run.probs) @ advice[np.arange(rounds), :, run.actions] / rounds
    budgets = 2 * K + (values.max() - values) / mu
    q = np.bincount([i for i, _ in support], [weight for _, weight in support], N)
    smoothed = (1 - K * mu) * np.einsum("n,tnk->tk", q, advice) + mu
    assert (solved_at, leader) == (rounds, values.argmax())
    assert 0 < q @ budgets <= 2 * K + 1e-6
    assert (np.einsum("tnk,tk->n", advice, 1 / smoothed) / rounds <= budgets + 1e-6).all()
    p = smoothed * mask
    p += (1 - p.sum(axis=1, keepdims=True)) * advice[:, leader]
    np.testing.assert_allclose(learner.probabilities(X, available=mask), p, atol=1e-12)


def test_the_linear_oracle_regresses_each_action_on_the_rounds_that_offered_it(isa):
    random = np.random.default_rng(0)
    X, mask = random.normal(size=(20_000, D)), offers(random, 20_000)
    mask[:, 0] = (X[:, 0] > 0) & (random.random(20_000) < 0.4)
    mask[:, 1] |= ~mask.any(axis=1)
    slopes = random.uniform(-0.05, 0.05, (K, D))
    rewards = np.clip(0.5 + X @ slopes.T, 0, 1)
    learner = fastcb.ILTCB(K, D, reward_model=fastcb.models.Ridge(), seed=0)
    actions = (random.random(mask.shape) * mask).argmax(axis=1)
    played = rewards[np.arange(len(X)), actions]
    learner.update_batch(X, actions, played, 1 / mask.sum(axis=1), available=mask)
    weights, intercepts = learner.solution.leader
    np.testing.assert_allclose(weights, slopes, atol=0.01)
    np.testing.assert_allclose(intercepts, 0.5, atol=0.01)


@pytest.mark.parametrize("policies", [Linear(), LinearSet(WEIGHTS)], ids=["Linear", "LinearSet"])
@pytest.mark.parametrize("cls", CALLING)
def test_the_second_best_is_played_when_the_best_is_not_on_offer(cls, policies):
    random = np.random.default_rng(0)
    X, mask = random.normal(size=(20_000, D)), offers(random, 20_000)
    scores = X @ WEIGHTS[7].T
    learner = cls(K, D, policies=policies, seed=0)
    run = fastcb.simulate(learner, X, 1 / (1 + np.exp(-scores)), available=mask)
    assert mask[np.arange(len(X)), run.actions].all()
    rest = scores < scores.max(axis=1, keepdims=True)
    second = best_on_offer(scores[:, None], rest)[:, 0]
    assert (learner.predict(X, available=rest) == second).mean() > 0.8


@pytest.mark.parametrize("cls", [*LISTING, *CALLING])
def test_offering_everything_changes_nothing(cls):
    policies, X, rewards, mask, _ = draw("LinearSet", 500)
    plain, offered = (cls(K, D, policies=policies, seed=0) for _ in range(2))
    run = fastcb.simulate(offered, X, rewards, available=np.ones_like(mask))
    assert pairs(run) == pairs(fastcb.simulate(plain, X, rewards))
    assert snapshot(offered) == snapshot(plain)


@pytest.mark.parametrize("policies", [Linear(), LinearSet(WEIGHTS)], ids=["Linear", "LinearSet"])
@pytest.mark.parametrize("cls", CALLING)
def test_a_copy_keeps_the_offers_in_its_history(cls, policies):
    _, X, rewards, mask, _ = draw("LinearSet", 600)
    mask[:100] = mask[400:450] = True
    whole, copied = (cls(K, D, policies=policies, seed=0) for _ in range(2))
    expected, found = pairs(fastcb.simulate(whole, X, rewards, available=mask)), []
    for part in np.split(np.arange(600), 20):
        copied = pickle.loads(pickle.dumps(copied))
        found += pairs(fastcb.simulate(copied, X[part], rewards[part], available=mask[part]))
    assert found == expected


def test_the_rest_refuse_with_their_reason():
    for learner, reason in [
        (fastcb.ILTCB(K, D, policies=Stumps()), "each name one action"),
        (fastcb.CtxFTPL(K, D, contexts=np.eye(D)), "known beforehand"),
        (fastcb.BISTRO(K, D, contexts=np.eye(D)), "known beforehand"),
    ]:
        assert not learner.accepts_available
        with pytest.raises(ValueError, match=f"cannot restrict.*{reason}"):
            learner.choose(np.zeros(D), available=[1, 2])


def test_too_many_regressions_are_refused_before_anything_is_learned():
    learner = fastcb.ExploreFirst(4000, 1000)
    with pytest.raises(ValueError, match="a regression for each action would take"):
        learner.update(np.zeros(1000), 1, 1.0, 0.5, available=[1, 2])
    assert learner.rounds == 0
