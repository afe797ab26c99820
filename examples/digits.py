"""Play scikit-learn's handwritten digits as a bandit problem, and plot each learner's regret.

Each round shows an image. The learner names a digit, and is told only whether it was right.
"""

import time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import fastcb
from fastcb.models import Kernel, Logistic

ROUNDS = 20_000
PLOT = "regret.png"


def experts(X: np.ndarray, y: np.ndarray, count: int) -> fastcb.policies.LinearSet:
    """For Exp4, which needs a finite class: each expert compares with five images of each digit."""
    random = np.random.default_rng(0)
    picks = [random.choice(np.flatnonzero(y == digit), (count, 5)) for digit in range(10)]
    templates = X[np.stack(picks, axis=1)].mean(axis=2)
    return fastcb.policies.LinearSet(templates / np.linalg.norm(templates, axis=2, keepdims=True))


def main() -> None:
    images, digits = load_digits(return_X_y=True)
    learners = {
        "FastCB, kernel model": fastcb.FastCB(10, 64, model=Kernel(), seed=0),
        "FastCB, full logistic": fastcb.FastCB(10, 64, model=Logistic(covariance="full"), seed=0),
        "FastCB": fastcb.FastCB(10, 64, seed=0),
        "ILTCB": fastcb.ILTCB(10, 64, seed=0),
        "Explore-First": fastcb.ExploreFirst(10, 64, horizon=ROUNDS, seed=0),
        "Exp4, 100 experts": fastcb.Exp4(10, 64, policies=experts(images, digits, 100), seed=0),
    }
    shown = np.random.default_rng(0).integers(len(images), size=ROUNDS)
    X, rewards = images[shown], fastcb.problems.from_labels(digits[shown])

    print(f"{ROUNDS:,} rounds drawn from {len(images):,} images ({fastcb.instruction_set()})\n")
    print(f"{'learner':24}{'mistakes':>10}{'share':>8}{'rounds/s':>13}")
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, learner in learners.items():
        start = time.perf_counter()
        run = fastcb.simulate(learner, X, rewards)
        speed = ROUNDS / (time.perf_counter() - start)
        mistakes = run.regret()
        print(f"{name:24}{mistakes[-1]:10,.0f}{mistakes[-1] / ROUNDS:8.1%}{speed:13,.0f}")
        axes.plot(mistakes, label=name)

    axes.set(title="Handwritten digits, with bandit feedback", xlim=(0, ROUNDS), ylim=0)
    axes.set(xlabel="round", ylabel="regret (mistakes so far)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False, reverse=True)
    figure.savefig(PLOT, dpi=110)
    print(f"\nSaved the regret curves to {PLOT}")


if __name__ == "__main__":
    main()
