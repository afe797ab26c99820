"""Print how well learners spend a budget when they route prompts among language models.

The file holds `X`, and a `quality` and a `cost` for each prompt and model. Each learner is told the
prompt's costs. The linear programme knows each prompt's costs too, and each model's mean quality;
the oracle knows every quality beforehand, which no policy can.
"""

import argparse

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

import fastcb

LEARNERS = [fastcb.FastCB, fastcb.SquareCB, fastcb.OnlineCover]


def linear_programme(quality: NDArray, cost: NDArray, budget: float) -> float:
    """The most quality that the budget buys, by the programme's dual."""

    def bound(price: float) -> float:
        return (quality - price * cost / budget).max(axis=1).mean() + price

    return minimize_scalar(bound, bounds=(0, 10), options={"xatol": 1e-9}).fun


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.budgets", description=__doc__
    )
    parser.add_argument("file")
    parser.add_argument("--budgets", nargs="+", type=float, default=[1e-4, 3e-4, 1e-3, 3e-3])
    parser.add_argument("--seeds", type=int, default=5, help="runs of each (default 5)")
    options = parser.parse_args()
    with np.load(options.file) as data:
        X, quality, cost = data["X"].astype(np.float32), data["quality"], data["cost"]
    print("| learner | budget | spent, of it | quality | worst, of the programme | of the oracle |")
    print("|---|--:|--:|--:|--:|--:|")
    for rule in LEARNERS:
        for budget in options.budgets:
            learners = [rule(cost.shape[1], budget=budget, seed=s) for s in range(options.seeds)]
            earned = [fastcb.simulate(r, X, quality, costs=cost).rewards.mean() for r in learners]
            spent = [learner.mean_cost / budget for learner in learners]
            best = [linear_programme(known, cost, budget) for known in (quality.mean(0), quality)]
            print(
                f"| {rule.__name__} | {budget:g} | {min(spent):.1%} to {max(spent):.1%} "
                f"| {np.mean(earned):.3f} | {min(earned) / best[0]:.1%} "
                f"| {min(earned) / best[1]:.1%} |"
            )


if __name__ == "__main__":
    main()
