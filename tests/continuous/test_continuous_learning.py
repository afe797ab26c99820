"""What `Continuous` finds, against optima that are known."""

import numpy as np
import pytest
from market import HIGH, LOW, Market, seller

import fastcb
from fastcb.models import Kernel, Linear, Logistic, Ridge


def bump(action, center, width):
    return np.exp(-(((action - center) / width) ** 2) / 2)


def best_after(rounds, reward, seed, low=0.0, high=1.0, **arguments):
    learner = fastcb.Continuous(low, high, 1, seed=seed, **arguments)
    fastcb.simulate(learner, np.zeros((rounds, 1)), reward)
    return learner.predict([0.0])


def share_of_the_oracle(learner):
    market = Market(2000, seed=77)
    oracle = market.revenue(np.linspace(LOW, HIGH, 181)[:, None]).max(axis=0)
    return market.revenue(learner.predict(market.X)).mean() / oracle.mean()


@pytest.mark.parametrize("seed", range(3))
def test_prices_earn_nearly_what_the_oracle_does(seed):
    # The oracle earns 34 a round, and the best fixed price 28.5.
    market = Market(20_000, seed)
    run = fastcb.simulate(seller(seed), market.X, market.reward)
    assert market.revenue(run.actions).mean() > 32


@pytest.mark.parametrize("model", [Logistic(), Ridge(), Linear(half_life=5000)], ids=repr)
def test_any_model_will_do(model):
    market, learner = Market(10_000), seller(model=model)
    fastcb.simulate(learner, market.X, market.reward)
    assert share_of_the_oracle(learner) > 32 / 34


@pytest.mark.parametrize(("seed", "peak"), [*enumerate(np.linspace(0, 1, 9))])
def test_a_peak_is_found_wherever_it_lies(seed, peak):
    other = (peak + 0.45) % 0.9
    shapes = [
        lambda t, a: 1 - (a - peak) ** 2,
        lambda t, a: bump(a, peak, 0.02),
        lambda t, a: max(bump(a, peak, 0.03), 0.8 * bump(a, other, 0.15)),  # a decoy, and wider
    ]
    for reward in shapes:
        assert best_after(5000, reward, seed) == pytest.approx(peak, abs=0.02)


def test_a_price_stays_just_under_a_cliff():
    assert 0.66 < best_after(3000, lambda t, a: a * (a <= 0.68), 0) <= 0.68


def seller_of(n_features, seed):
    return fastcb.Continuous(LOW, HIGH, n_features, reward_range=(0, HIGH), seed=seed)


def prices_after(kinds, limits, seed):
    """Customers of each kind buy at any price below their limit, and at no other."""
    learner, each = seller_of(len(limits), seed), np.eye(len(limits))
    fastcb.simulate(learner, each[kinds], lambda t, price: price * (price < limits[kinds[t]]))
    return learner.predict(each)


def test_each_kind_of_customer_finds_its_own_cliff():
    limits = np.array([40, 70])
    for seed in range(60):
        prices = prices_after(np.arange(4000) % 2, limits, seed)
        assert (limits - 5 < prices).all(), seed
        assert (prices < limits).all(), seed


@pytest.mark.parametrize("seed", range(8))
def test_customers_who_come_late_and_never_buy_get_a_lower_price(seed):
    # They start at the others' price, where the reward is 0 on every side.
    random, limits = np.random.default_rng(seed), np.array([70, 80, 35])
    kinds = np.r_[random.integers(2, size=4000), random.integers(3, size=6000)]
    prices = prices_after(kinds, limits, seed)
    assert (0.5 * limits < prices).all()  # a random price earns them a sixth of their limit
    assert (prices < limits).all()


def test_a_context_with_little_evidence_gets_a_wider_window():
    kinds = np.r_[np.arange(8000) % 2, np.tile([0, 1, 2], 20)]
    learner, each = fastcb.Continuous(0, 1, 3, seed=0), np.eye(3)
    fastcb.simulate(learner, each[kinds], lambda t, a: bump(a, 0.5, 0.2))
    old, new = (
        np.subtract(*np.quantile(learner.choose_batch([x] * 2000)[0], [0.7, 0.3])) for x in each[1:]
    )
    assert new > 2 * old  # the cube root of 4,000 rounds over 20 is 5.8


def test_customers_who_come_late_and_would_pay_more_soon_get_a_higher_price():
    kinds, limits = np.r_[np.arange(6000) % 2, np.arange(3000) % 3], np.array([25, 30, 85])
    found = [prices_after(kinds, limits, seed)[2] for seed in range(20)]
    # The best of ten even prices earns at least 76.
    assert 76 < np.median(found) < 85


def two_peaks(kinds):
    """Every kind has a wide peak at 0.25, and the first alone a higher one at 0.78."""
    return lambda t, a: max(0.6 * bump(a, 0.25, 0.15), (kinds[t] == 0) * bump(a, 0.78, 0.06))


def test_a_higher_peak_of_one_context_alone_is_found():
    kinds, each, found = np.arange(12_000) % 2, np.eye(2), []
    for seed in range(10):
        learner = fastcb.Continuous(0, 1, 2, seed=seed)
        fastcb.simulate(learner, each[kinds], two_peaks(kinds))
        found.append(learner.predict(each))
    np.testing.assert_allclose(np.median(found, axis=0), [0.78, 0.25], atol=0.04)


def test_a_higher_peak_of_one_context_in_four_is_found_from_clicks():
    # Each kind has 2,500 rounds, and a bandit on 16 cells needs about 70 to tell the peaks apart.
    kinds, each, found = np.arange(10_000) % 4, np.eye(4), []
    chance = two_peaks(kinds)
    for seed in range(60):
        learner = fastcb.Continuous(0, 1, 4, seed=seed)
        coins = np.random.default_rng(seed).random(len(kinds))
        fastcb.simulate(learner, each[kinds], lambda t, a, c=coins: float(c[t] < chance(t, a)))
        found.append(learner.predict(each))
    np.testing.assert_allclose(np.median(found, axis=0), [0.78, 0.25, 0.25, 0.25], atol=0.06)


def test_the_density_is_exact_on_the_way_to_a_peak_of_one_context():
    kinds, each = np.arange(5000) % 2, np.eye(2)
    learner, reward, torn = fastcb.Continuous(0, 1, 2, seed=0), two_peaks(kinds), 0
    edges, grid = np.linspace(0, 1, 9), (np.arange(40_000) + 0.5) / 40_000
    for t, x in enumerate(each[kinds]):
        action, density = learner.choose(x)
        assert density == learner.density(x, action)
        learner.update(x, action, reward(t, action), density)
        if t % 100 == 0:
            masses = learner.density(x, grid).reshape(8, -1).mean(axis=1) / 8
            drawn = np.histogram(learner.choose_batch(np.tile(x, (10_000, 1)))[0], edges)[0]
            np.testing.assert_allclose(drawn / 10_000, masses, atol=0.025)
            torn += min(masses[:5].sum(), masses[5:].sum()) > 0.05 and t > 500
    assert torn > 0


def test_random_play_goes_to_the_context_that_gains_nothing_from_its_window():
    learner, each, prices = seller_of(2, 0), np.eye(2), np.linspace(LOW, HIGH, 200)
    fastcb.simulate(learner, each[np.arange(6000) % 2], lambda t, p: t % 2 * p * (p < 70))
    idle, served = learner.density(each, prices[None]).min(axis=1) * (HIGH - LOW)
    assert idle > 10 * served


def test_a_peak_within_a_wide_window_is_found_in_noise():
    coins = np.random.default_rng(0).random(10_000)

    def reward(t, a):
        return float(coins[t] < 0.2 + max(0.6 * bump(a, 0.15, 0.05), 0.35 * bump(a, 0.6, 0.15)))

    found = [best_after(10_000, reward, seed) for seed in range(7)]
    assert np.median(np.abs(np.subtract(found, 0.15))) < 0.05


def test_units_do_not_matter():
    found = best_after(
        2000, lambda t, a: 7 - abs(a + 3e5) / 1e5, 0, -1e6, 1e6, reward_range=(-1000, 1000)
    )
    assert found == pytest.approx(-3e5, abs=0.02 * 2e6)


def test_a_kernel_follows_a_best_action_that_is_not_linear():
    X = np.random.default_rng(0).normal(size=(6000, 2))
    best = 0.2 + 0.25 * np.minimum(np.abs(X[:, 0]), 3)

    def error(model, seed):
        learner = fastcb.Continuous(0, 1, model=model, seed=seed)
        fastcb.simulate(learner, X, lambda t, a: 1 - abs(a - best[t]))
        return np.abs(learner.predict(X) - best).mean()

    kernel, linear = (
        sum(error(model, seed) for seed in range(8)) for model in (Kernel(), Linear())
    )
    assert kernel < linear / 2


def test_a_half_life_follows_a_peak_that_moves():
    def reward(t, action):
        return bump(action, 0.2 if t < 5000 else 0.8, 0.05)

    found = best_after(10_000, reward, 0, model=Linear(half_life=500))
    assert found == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("lateness", [{"delay": 500}, {"batch": 1000}], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_late_rewards_teach_as_well(lateness, seed):
    market, learner = Market(20_000), seller(seed)
    fastcb.simulate(learner, market.X, market.reward, **lateness)
    assert learner.rounds == 20_000
    assert share_of_the_oracle(learner) > 32 / 34


@pytest.mark.parametrize("logger", ["uniform", "narrow", "a learner"])
def test_a_log_teaches_a_fresh_learner(logger):
    market, student = Market(20_000), seller(seed=1)
    log = market.uniform_log(*{"narrow": (28, 46)}.get(logger, ()))
    if logger == "a learner":
        run = fastcb.simulate(seller(), market.X, market.reward)
        log = market.X, run.actions, run.rewards, run.densities
    student.update_batch(*log)
    assert share_of_the_oracle(student) > 32 / 34


def test_scores_trace_the_reward():
    learner, actions = fastcb.Continuous(0, 1, 1, min_prob=0.5, seed=0), np.linspace(0, 1, 21)
    noise = np.random.default_rng(0).uniform(-0.1, 0.1, 8000)
    fastcb.simulate(
        learner, np.zeros((8000, 1)), lambda t, a: 0.2 + bump(a, 0.3, 0.2) / 2 + noise[t]
    )
    # The noise of one round has a deviation of 0.058.
    np.testing.assert_allclose(
        learner.scores([0.0], actions), 0.2 + bump(actions, 0.3, 0.2) / 2, atol=0.058
    )
