"""A pricing problem whose true revenue is known."""

import numpy as np

import fastcb

LOW, HIGH = 10.0, 100.0


class Market:
    """A customer buys with a chance that falls around what they are willing to pay."""

    def __init__(self, rounds, seed=0):
        random = np.random.default_rng(seed)
        self.X = random.normal(size=(rounds, 4))
        self.willing = 50 + 12 * self.X[:, 0] - 8 * self.X[:, 1]
        self.limits = self.willing + random.logistic(scale=6, size=rounds)

    def reward(self, t, price):
        return price * (price < self.limits[t])

    def revenue(self, prices):
        """The expected reward of a price for each row, or of rows of them."""
        return prices / (1 + np.exp((prices - self.willing) / 6))

    def uniform_log(self, low=LOW, high=HIGH, seed=0):
        prices = np.random.default_rng([seed, 1]).uniform(low, high, len(self.X))
        densities = np.full(len(prices), 1 / (high - low))
        return self.X, prices, self.reward(slice(None), prices), densities


def seller(seed=0, **arguments):
    return fastcb.Continuous(LOW, HIGH, 4, reward_range=(0, HIGH), seed=seed, **arguments)


def trained(rounds=400, **arguments):
    learner, market = seller(**arguments), Market(rounds, seed=99)
    fastcb.simulate(learner, market.X, market.reward)
    return learner
