"""Values, costs and budgets, for every learner over a model and for pages."""

import copy
import functools
import pickle

import numba
import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from catalogue import LEARNERS
from hypothesis import given, settings
from hypothesis import strategies as st

import fastcb
from fastcb import _state

RULES = [cls for cls in LEARNERS if cls.needs in ("model", "uncertainty")]
RULES.remove(fastcb.Rule)  # which needs a function
ALL = {cls.__name__: cls for cls in RULES} | {"Ranker": functools.partial(fastcb.Ranker, slots=2)}
every_learner = pytest.mark.parametrize("make", ALL.values(), ids=ALL)

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(6000, 3))
MEANS = 1 / (1 + np.exp(1.5 * X[:, :1] - [-1, 0, 1, 2] - 0.5 * X[:, 1:2] * [1, -1, 1, -1]))
REWARDS = (RANDOM.random(MEANS.shape) < MEANS).astype(float)
FEES = np.array([1.0, 2.0, 6.0, 20.0])


def trained(make, rounds=300, **arguments):
    learner = make(4, 3, seed=0, **arguments)
    terms = {"costs": FEES} if "budget" in arguments else {}
    fastcb.simulate(learner, X[:rounds], REWARDS[:rounds], **terms)
    return learner


def state(learner):
    return {name: array.tobytes() for name, array in _state.capture(learner)["arrays"].items()}


def first(actions):
    """The action of each round, or that of its best slot."""
    return actions[:, 0] if actions.ndim == 2 else actions


@every_learner
def test_the_best_action_is_the_one_worth_most(make):
    learner = trained(make, reward_range=(-2, 3))
    plain = learner.scores(X[:50])

    @settings(max_examples=10, deadline=None, derandomize=True)
    @given(st.integers(0, 1000), st.floats(1e-6, 1e6))
    def check(seed, unit):
        values, costs = unit * np.random.default_rng(seed).random((2, 50, 4))
        worths, best = values * plain - costs, learner.predict(X[:50], values=values, costs=costs)
        assert (best.reshape(50, -1) == worths.argmax(axis=1)[:, None]).any(axis=1).all()
        np.testing.assert_allclose(learner.scores(X[:50], values=values, costs=costs), worths)

    check()


@every_learner
def test_a_change_of_costs_changes_the_choice_at_once(make):
    learner = trained(make)
    before = state(learner)
    for cheap in range(4):
        costs = 100.0 * (np.arange(4) != cheap)
        chances = learner.probabilities(X[0], costs=costs).reshape(-1, 4).sum(axis=0)
        assert chances[cheap] > 0.9
    assert state(learner) == before


@every_learner
def test_probabilities_stay_exact(make):
    learner, terms = trained(make, 30), {"values": [3, 2, 1, 1], "costs": [0.3, 0.2, 0, 0.1]}
    offer = {"available": [0, 1, 3], **terms}
    chances = learner.probabilities(X[0], **offer).reshape(-1, 4)[0]
    actions, probs = map(first, learner.choose_batch(np.tile(X[0], (20_000, 1)), **offer))
    assert (chances.sum(), chances[2]) == (pytest.approx(1), 0)
    np.testing.assert_allclose(probs, chances[actions], rtol=1e-12)
    low, high = scipy.stats.binom.interval(1 - 1e-5, 20_000, chances)
    assert ((low <= (counts := np.bincount(actions, minlength=4))) & (counts <= high)).all()


@every_learner
def test_units_and_common_costs_change_nothing(make):
    learner, values = trained(make, 100), np.array([3, 2, 1, 1])
    np.testing.assert_allclose(
        learner.probabilities(X[:20], values=1000 * values, costs=FEES * 10 + 77),
        learner.probabilities(X[:20], values=values, costs=FEES / 100),
        atol=1e-4,
    )


@pytest.mark.parametrize("name", ["FastCB", "SquareCB", "EpsilonGreedy", "OnlineCover", "Ranker"])
def test_equal_terms_give_the_plain_rule(name):
    learner = trained(ALL[name])
    np.testing.assert_allclose(
        learner.probabilities(X[:20], values=5, costs=2), learner.probabilities(X[:20]), atol=1e-4
    )


@pytest.mark.parametrize("name", [name for name in ALL if name != "Greedy"])  # which never explores
def test_it_learns_what_is_worth_most(name):
    make, worths = ALL[name], 30 * MEANS - FEES
    run = fastcb.simulate(learner := make(4, 3, seed=0), X, REWARDS, values=30, costs=FEES)
    best = np.sort(worths)[:, -getattr(learner, "slots", 1) :].sum(axis=1)
    earned = np.take_along_axis(worths, run.actions.reshape(6000, -1), 1).sum(axis=1)
    np.testing.assert_allclose(run.regret(means=MEANS), np.cumsum(best - earned), atol=1e-6)
    # It beats the best choice that ignores the context.
    assert earned.mean() > np.sort(worths.mean(axis=0))[-getattr(learner, "slots", 1) :].sum()


def linear_programme(budget, slots):
    """The most that any policy earns within the budget, by the programme's dual."""

    def bound(price):
        return np.sort(MEANS - price * FEES)[:, -slots:].sum(axis=1).mean() + price * budget

    return scipy.optimize.minimize_scalar(bound, bounds=(0, 2), options={"xatol": 1e-9}).fun


@every_learner
@pytest.mark.parametrize(("each", "unit"), [(3, 1e-6), (7, 1e3)])
def test_a_budget_is_spent_well(make, each, unit):
    slots = getattr(make(4, 3), "slots", 1)
    earned = 0
    for seed in range(4):
        learner = make(4, 3, budget=slots * each * unit, seed=seed)
        actions = fastcb.simulate(learner, X, REWARDS, costs=FEES * unit).actions.reshape(6000, -1)
        assert learner.mean_cost == pytest.approx(unit * FEES[actions].sum(axis=1).mean())
        assert learner.mean_cost == pytest.approx(learner.budget, rel=0.03)
        earned += np.take_along_axis(MEANS, actions, 1).sum(axis=1).mean() / 4
    # A learner's epsilon is spent on uniform choices, and the programme gets the rest.
    free = 1 - getattr(learner, "epsilon", 0)
    best = linear_programme((slots * each - (1 - free) * FEES.mean()) / free, slots)
    assert earned > 0.97 * (free * best + (1 - free) * MEANS.mean())


def test_a_budget_is_spent_after_a_few_dear_calls_at_the_start():
    # One call of the dearest action uses up what 200 rounds may spend.
    rewards, fees = np.tile([0.5, 0.8, 0.9], (1500, 1)), np.array([0.3, 5, 200])
    for seed in range(20):
        learner = fastcb.OnlineCover(3, 3, budget=1, seed=seed)
        fastcb.simulate(learner, X[:1500], rewards, costs=fees)
        assert 0.97 < learner.mean_cost < 1.03 + fees.max() / 1500  # one may come at the end


def test_a_loose_budget_is_not_spent_for_nothing():
    learner = fastcb.FastCB(4, 3, budget=15, seed=0)
    fastcb.simulate(learner, X, REWARDS[:, ::-1], costs=FEES)
    assert learner.mean_cost < 7.25  # what a random choice costs


def test_a_budget_holds_with_no_rewards_and_is_saved():
    learner = trained(fastcb.FastCB).with_params(budget=4)
    assert learner.rounds == 300
    assert FEES[learner.choose_batch(X, costs=FEES)[0]].mean() == pytest.approx(4, rel=0.03)
    twin = pickle.loads(pickle.dumps(learner))
    assert twin.choose(X[0], costs=FEES) == learner.choose(X[0], costs=FEES)
    assert learner.with_params(budget=5).mean_cost == 0
    assert state(learner.with_params(budget=None)).keys() == state(trained(fastcb.FastCB)).keys()


@numba.njit
def numba_loop(learner, X, rewards, costs):
    for t in range(len(X)):
        action, prob = learner.choose(X[t], values=2.0, costs=costs[t])
        learner.update(X[t], action, rewards[t, action], prob)


@every_learner
def test_loops_equal_simulate(make):
    costs = FEES * np.random.default_rng(1).uniform(0.5, 1.5, (200, 4))
    reference, learner, compiled = (make(4, 3, budget=8, seed=0) for _ in range(3))
    fastcb.simulate(reference, X[:200], REWARDS[:200], values=2, costs=costs)
    for t in range(200):
        terms = {"values": 2, "costs": [costs[t], list(costs[t]), costs[t : t + 1]][t % 3]}
        action, prob = learner.choose(X[t], **terms)
        learner.update(X[t], action, REWARDS[t, action], prob, **terms)
    assert state(learner) == state(reference)
    if isinstance(compiled, fastcb.Learner):
        numba_loop(compiled, X[:200], REWARDS, costs)
        assert state(compiled) == state(reference)


def test_a_users_rule_is_shown_the_gaps_in_worth():
    shown = []
    rule = fastcb.Rule(lambda scores, t: shown.append(scores.copy()) or np.full(4, 0.25), 4, 3)
    rule.probabilities(X[0], costs=FEES)
    np.testing.assert_allclose(shown[-1], 0.5 - (FEES - 1))


def test_names_and_candidates():
    named = fastcb.FastCB(actions=["a", "b", "c"])
    assert named.predict({"n": 1}, costs={"c": 1, "a": 2, "b": 3}) == "c"
    shared, ragged = fastcb.FastCB(None, 3, n_action_features=5), (np.eye(5), [0, 2, 5])
    assert shared.predict(X[:2], action_features=ragged, costs=[2, 1, 3, 3, 0]).tolist() == [1, 2]
    assert shared.predict(X[0], action_features=np.eye(5), values=[1, 1, 1, 2, 1]) == 3


def test_evaluate_estimates_the_worth():
    learner, terms = trained(fastcb.FastCB), {"values": 30, "costs": FEES}
    rows, actions = slice(1000, None), np.random.default_rng(2).integers(4, size=5000)
    log = X[rows], actions, REWARDS[rows][np.arange(5000), actions], np.full(5000, 0.25)
    chances = learner.probabilities(X[rows], **terms)
    estimate = fastcb.evaluate(learner, *log, "ips", **terms)
    weights = 4 * chances[np.arange(5000), actions]
    assert estimate.value == pytest.approx(np.mean(weights * (30 * log[2] - FEES[actions])))
    assert estimate.low < (chances * (30 * MEANS[rows] - FEES)).sum(axis=1).mean() < estimate.high


def test_compare_tabulates_the_worth():
    learner, given = fastcb.FastCB(4, 3, seed=0), (X[:500], REWARDS[:500])
    run = fastcb.simulate(copy.deepcopy(learner), *given, costs=FEES)
    result = fastcb.compare({"a": learner}, *given, costs=FEES, seeds=1)
    assert result.rewards["a"][0] == pytest.approx((run.rewards - FEES[run.actions]).mean())
    with pytest.raises(ValueError, match="only some learners have a budget"):
        fastcb.compare({1: learner, 2: learner.with_params(budget=3)}, *given, costs=FEES, seeds=1)


@pytest.mark.parametrize("name", ["FastCB", "Ranker"])
@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({}, "costs is missing"),
        ({"costs": FEES * 1e4}, "budget is 8, below"),
        ({"costs": [1, 2, 3]}, r"costs has shape \(3,\)"),
        ({"costs": [1, np.nan, 3, 4]}, r"costs\[1\] is nan"),
        ({"costs": np.array([1, np.inf, 3, 4])}, r"costs\[1\] is inf"),
        ({"costs": FEES, "values": [1, -1, 1, 1]}, r"values\[1\] is -1"),
        ({"costs": "cheap"}, "costs is 'cheap'"),
    ],
)
def test_bad_terms_are_refused_and_change_nothing(name, terms, message):
    before = state(learner := trained(ALL[name], 20, budget=8))
    for call in (
        lambda: learner.choose(X[0], **terms),
        lambda: learner.choose_batch(X[:5], **terms),
        lambda: fastcb.simulate(learner, X[:5], REWARDS[:5], **terms),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    assert state(learner) == before


def test_a_budget_below_the_cheapest_action():
    with pytest.raises(ValueError, match=r"budget is 0\.5, below the 1 that the cheapest"):
        fastcb.FastCB(4, 3, budget=0.5).choose(X[0], costs=FEES)
    trained(fastcb.FastCB, budget=3).choose(X[0], costs=5 * FEES)  # one dear round is no error


def test_a_learner_without_a_model_refuses_costs():
    with pytest.raises(ValueError, match="use a learner over a model"):
        fastcb.ILTCB(4, 3).choose(X[0], costs=FEES)
