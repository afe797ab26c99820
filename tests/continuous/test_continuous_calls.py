"""The calls of `Continuous`: true densities, batches, containers, saving and bad input."""

import copy
import io
import pickle

import numba
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from compiled import cython_module
from hypothesis import given, settings
from hypothesis import strategies as st
from market import HIGH, LOW, Market, seller, trained

import fastcb
from fastcb import _state

MARKET = Market(300)
X = MARKET.X


def state(learner):
    return {name: array.tobytes() for name, array in _state.capture(learner)["arrays"].items()}


def scouting():
    """A learner that has all the parts of its density: more than three heights at one context."""
    for rounds in range(160, 400):
        learner = trained(rounds, min_prob=0.1)
        if len(np.unique(learner.density(X[0], np.linspace(LOW, HIGH, 1000)).round(9))) > 2:
            return learner
    raise AssertionError("it never scouted")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 600), st.floats(0, 1), st.floats(-50, 50))
def test_the_density_integrates_to_one(rounds, min_prob, size):
    learner, edges = trained(rounds, min_prob=min_prob), np.linspace(LOW, HIGH, 100_001)
    densities = learner.density(size * X[0], (edges[1:] + edges[:-1]) / 2)
    # The midpoint rule errs by at most a step's width at each of the eight edges.
    step = edges[1] - edges[0]
    assert densities.sum() * step == pytest.approx(1, abs=8 * step * densities.max())
    assert densities.min() >= min_prob / (HIGH - LOW) * (1 - 1e-12)
    assert densities.min() > 0
    assert learner.density(X[0], [LOW - 1e-9, HIGH + 1e-9]).tolist() == [0, 0]


@pytest.mark.parametrize("shift", [0, 1.5, -3, 9])
def test_the_density_is_that_of_the_draws(shift):
    learner, x, draws = scouting(), X[0] + [shift, 0, 0, 0], 100_000
    actions, densities = learner.choose_batch(np.tile(x, (draws, 1)))
    np.testing.assert_array_equal(densities, learner.density(x, actions))
    fine = np.linspace(LOW, HIGH, 200_001)
    mass = learner.density(x, (fine[1:] + fine[:-1]) / 2).reshape(200, -1).sum(axis=1)
    counts = np.histogram(actions, fine[::1000])[0]
    assert scipy.stats.chisquare(counts, draws * mass / mass.sum()).pvalue > 1e-4


@numba.njit
def numba_loop(learner, X, limits, actions):
    for t in range(len(X)):
        price, density = learner.choose(X[t])
        learner.update(X[t], price, price * (price < limits[t]), density)
        actions[t] = price
    return learner.predict(X[0]), learner.scores(X[0], 50.0), learner.density(X[0], 50.0)


def test_every_way_to_play_gives_the_same_rounds():
    run = fastcb.simulate(reference := seller(), X, MARKET.reward)
    assert state(reference) != state(seller())

    learner = seller()
    for t, x in enumerate(X):
        action, density = learner.choose(x if t % 2 else x.tolist())
        assert (action, density) == (run.actions[t], run.densities[t])
        learner.update(x, action, MARKET.reward(t, action), density)
    assert state(learner) == state(reference)

    limits = MARKET.limits
    compiled = numba.njit(lambda t, price: price * (price < limits[t]))
    for contexts, reward in [(X, compiled), (scipy.sparse.csr_array(X), MARKET.reward)]:
        fastcb.simulate(learner := seller(), contexts, reward)
        assert state(learner) == state(reference)

    found = numba_loop(learner := seller(), X, limits, actions := np.empty(len(X)))
    assert found == (
        reference.predict(X[0]),
        reference.scores(X[0], 50),
        reference.density(X[0], 50),
    )
    assert (actions == run.actions).all()

    learner = seller()
    assert cython_module().set_prices(learner, X, limits) == reference.predict(X[0])
    assert state(learner) == state(reference)

    (learner := seller()).update_batch(X, run.actions, run.rewards, run.densities, ordered=True)
    assert (learner.predict(X) == reference.predict(X)).all()


def test_a_batch_is_a_set():
    log, first, second, third = MARKET.uniform_log(), seller(), seller(), seller()
    first.update_batch(*log)
    second.update_batch(*(column[::-1] for column in log))
    assert state(first) == state(second)
    third.update_batch(*(np.r_[c, c[:9]] for c in log), weights=np.arange(309) < 300)
    assert state(first) == state(third)


def test_a_log_of_raw_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"country": random.choice(["fr", "de"], 6000), "action": random.random(6000)}
    )
    frame["reward"] = 1 - abs(frame["action"] - np.where(frame["country"] == "fr", 0.3, 0.7))
    learner = fastcb.Continuous(0, 1)
    learner.update_batch(fastcb.Log(frame.assign(prob=1.0)))
    learner = pickle.loads(pickle.dumps(learner))
    best = learner.predict([{"country": "fr"}, {"country": "de"}])
    np.testing.assert_allclose(best, [0.3, 0.7], atol=0.02)


def test_shapes_of_densities_and_scores():
    learner, grid = trained(), np.linspace(LOW, HIGH, 5)
    for call in (learner.density, learner.scores):
        table = np.array([[call(x, action) for action in grid] for x in X[:5]])
        assert (call(X[:5], grid[None]) == table).all()
        assert (call(X[:5], grid) == table.diagonal()).all()
        assert (call(X[:5], grid[2]) == table[:, 2]).all()
        assert (call(X[1], grid) == table[1]).all()
        assert call(X[:0], grid[None]).shape == (0, 5)


def test_a_saved_learner_goes_on_as_it_would_have():
    learner = scouting()
    learner.save(file := io.BytesIO())
    file.seek(0)
    twins = [fastcb.load(file), copy.deepcopy(learner), learner.with_params(min_prob=0.1), learner]
    runs = [fastcb.simulate(each, X, MARKET.reward).actions for each in twins]
    assert all((run == runs[-1]).all() for run in runs)


def test_compare():
    learners = {"learning": seller(), "uniform": seller(min_prob=1)}
    market = Market(2000)
    result = fastcb.compare(learners, market.X, market.reward, seeds=3, n_jobs=2)
    assert result["learning"].reward_low > result["uniform"].reward_high
    run = fastcb.simulate(seller(seed=2), market.X, market.reward)
    assert result.regrets["learning"][2, -1] == pytest.approx((HIGH - run.rewards).sum())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.update(X[0], 101, 5, 0.1), "action is 101, outside .* high=100"),
        (lambda s: s.update(X[0], np.nan, 5, 0.1), "action is nan"),
        (lambda s: s.update(X[0], 50, 5, 0), "density is 0; pass the positive"),
        (lambda s: s.update(X[0], 50, 5, -1), "density is -1"),
        (lambda s: s.update(X[0], 50, 5, np.inf), "density is inf"),
        (lambda s: s.update(X[0], 50, 500, 0.1), "reward is 500"),
        (lambda s: s.update(X[0], "high", 5, 0.1), "action is 'high'"),
        (lambda s: s.choose(X[0, :2]), "2 features"),
        (lambda s: s.update_batch(X[:2], [50, 5], [1, 1], [1, 1]), "row 1: action is 5"),
        (lambda s: s.update_batch(X[:2], [50, 50], [1, 1], [1, 0]), "row 1: density is 0"),
        (lambda s: s.update_batch(X[:2], [50, 50]), "rewards is missing"),
        (lambda s: s.scores(X[0], 5), "action is 5, outside"),
        (lambda s: s.density(X[:3], [50, 60]), r"action has shape \(2,\)"),
        (lambda s: s.with_params(high=200), "high cannot change"),
        (lambda s: fastcb.simulate(s, X, np.ones((300, 2))), "pass a function"),
        (lambda s: fastcb.simulate(s, X, MARKET.reward, available=[0]), "available was given"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, message):
    before = state(learner := trained())
    with pytest.raises((ValueError, TypeError), match=message):
        call(learner)
    assert state(learner) == before


@pytest.mark.parametrize("bounds", [(1, 1), (2, 1), (0, np.inf), (np.nan, 1), (1e15, 1e15 + 1)])
def test_bad_intervals(bounds):
    with pytest.raises(ValueError, match=r"low|high"):
        fastcb.Continuous(*bounds)


def fail_in_round_three(t, action):
    if t == 3:
        raise KeyError("mine")
    return 1.0


@pytest.mark.parametrize(
    ("reward", "error", "message"),
    [
        (fail_in_round_three, KeyError, "mine"),
        (numba.njit(fail_in_round_three), KeyError, "mine"),
        (lambda t, a: 40.0 * t, ValueError, "row 3: reward is 120"),
        (lambda t, a: None if t == 3 else 1, TypeError, r"reward\(3, "),
    ],
)
def test_a_reward_that_fails_ends_the_run(reward, error, message):
    with pytest.raises(error, match=message):
        fastcb.simulate(learner := seller(), X, reward)
    assert learner.rounds == 3


def test_a_reward_may_not_call_its_learner():
    learner = seller()
    with pytest.raises(RuntimeError):
        fastcb.simulate(learner, X, lambda t, a: learner.predict(X[t]))
