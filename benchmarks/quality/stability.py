"""Train the second-order models for long on constant, duplicated and collinear columns.

Prints the least and greatest eigenvalue of each covariance, and the error of the predictions.
"""

import argparse

import numpy as np
from scipy.special import expit

import fastcb
from fastcb.models import Kernel, Logistic, Ridge

BLOCK = 1_000_000
MODELS = [Ridge(), Ridge(half_life=1e5), Logistic(covariance="full"), Kernel(n_landmarks=32)]


def eigenvalues(learner: fastcb.Learner) -> np.ndarray:
    """Of U D U', through the singular values of its square root, which keep the small ones."""
    state = learner._native.save_state()
    diagonal = state["model.posteriors.diagonals"]
    lower = np.eye(len(diagonal))
    lower[np.tril_indices(len(diagonal), -1)] = state["model.posteriors.triangles"]
    return np.linalg.svd(lower.T * np.sqrt(diagonal), compute_uv=False) ** 2


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.stability", description=__doc__
    )
    parser.add_argument("--millions", type=int, default=100, help="of updates (default 100)")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    u, v = random.uniform(-1, 1, (2, BLOCK))
    X = np.column_stack([np.full(BLOCK, 7), u, u, v, 3 * u - 2 * v])
    actions, probs = np.zeros(BLOCK, int), np.ones(BLOCK)
    print("| model | least eigenvalue | greatest | mean error |\n|---|--:|--:|--:|")
    for model in MODELS:
        means = 0.5 + 0.1 * u if isinstance(model, Ridge) else expit(u - v)
        learner = fastcb.FastCB(1, 5, model=model)
        for _ in range(options.millions):
            learner.update_batch(X, actions, random.random(BLOCK) < means, probs, ordered=True)
        values, error = eigenvalues(learner), np.abs(learner.scores(X)[:, 0] - means).mean()
        print(f"| `{model}` | {values.min():.1e} | {values.max():.2g} | {error:.1e} |", flush=True)


if __name__ == "__main__":
    main()
