"""Three sellers learn their prices in one market, inside a loop that numba compiles.

Customers remember what each seller charged, and resent a price above that memory. So today's
action changes tomorrow's rewards, which no reward matrix can express. Regret bounds do not cover
such feedback: each learner chases the best price for this round, not for the long run.

    python market.py
"""

import tempfile
from pathlib import Path

import numba
import numpy as np

import fastcb

PRICES = np.array([2.0, 4.0, 6.0, 8.0, 10.0])
COST = 2.0


@numba.njit(nogil=True, cache=True)
def trade(sellers, remembered, customers, rng):
    """Serve `customers` in turn, and return each seller's profit per customer."""
    n = len(sellers)
    contexts, profits = np.empty((n, 2)), np.zeros(n)
    actions, probs = np.empty(n, np.int64), np.empty(n)
    for _ in range(customers):
        budget = rng.uniform(3.0, 12.0)
        buyer_picks, best_appeal = -1, 0.0
        for i in range(n):
            contexts[i] = budget, remembered[i]
            actions[i], probs[i] = sellers[i].choose(contexts[i])
            price = PRICES[actions[i]]
            resentment = max(price - remembered[i], 0.0)
            appeal = budget - price - 0.5 * resentment + rng.normal(0.0, 2.0)
            if appeal > best_appeal:
                buyer_picks, best_appeal = i, appeal
            remembered[i] += 0.01 * (price - remembered[i])
        for i in range(n):
            profit = PRICES[actions[i]] - COST if i == buyer_picks else 0.0
            sellers[i].update(contexts[i], actions[i], profit, probs[i])
            profits[i] += profit
    return profits / customers


def main():
    shared = {"n_actions": len(PRICES), "n_features": 2, "reward_range": (0, PRICES[-1] - COST)}
    sellers = {
        "FastCB": fastcb.FastCB(**shared, seed=0),
        "SquareCB": fastcb.SquareCB(**shared, seed=1),
        "random prices": fastcb.ExploreFirst(**shared, explore_rounds=10**9, seed=2),
    }
    remembered, rng = np.full(len(sellers), PRICES.mean()), np.random.default_rng(0)
    trade(numba.typed.List(sellers.values()), remembered, 100_000, rng)

    # The loop trained these very objects, so they checkpoint and resume like any learner.
    with tempfile.TemporaryDirectory() as folder:
        for name, seller in sellers.items():
            seller.save(Path(folder, name))
        resumed = numba.typed.List([fastcb.load(Path(folder, name)) for name in sellers])
    for name, profit in zip(sellers, trade(resumed, remembered, 100_000, rng), strict=True):
        print(f"profit per customer, {name}: {profit:.3f}")


if __name__ == "__main__":
    main()
