"""Learners in states that take long training to reach, and the rounds that bring them there.

`tests/saved/trained` holds each as a release saved it, with what it then scored.
"""

import json
import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

import fastcb
from fastcb.models import Kernel, Linear, Logistic, Ridge

FOLDER = Path(__file__).parents[1] / "saved" / "trained"
TRAINED, LATER = 5000, 5000
RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(size=(TRAINED + LATER, 3))
ROW = np.arange(len(Z))[:, None]
MEANS = expit(2 * Z)
COINS = RANDOM.random(Z.shape) < MEANS
ITEMS = {"action_features": [np.eye(3) * [1, 10, 100] + 5]}
FULL = Logistic(covariance="full")
LOOSE = {"reward_range": (-30_000, 0)}
LATENCIES = 100 * MEANS - 300 + 5 * RANDOM.normal(size=Z.shape)


def with_words(X):
    words = sp.csr_array(np.eye(50)[RANDOM.integers(50, size=len(X))])
    rows = sp.hstack([words, sp.csr_array(X + 10)], format="csr")
    rows.resize(len(X), 3000)
    return rows


TRENDING = np.c_[Z[:, :2], Z[:, 2:] + ROW / 2000, 1.7e9 + 60 * ROW, 0 * ROW + 7]
RESTARTED = np.where(ROW < 3, 1e9 * (ROW + 1), Z)
WORDS = with_words(Z)

# The class, its arguments, the contexts and the rewards.
STATES = {
    "trending": (fastcb.FastCB, {}, TRENDING, COINS),
    "trending-LinUCB": (fastcb.LinUCB, {}, TRENDING, COINS),
    "restarted": (fastcb.SquareCB, {"model": Linear()}, RESTARTED, COINS),
    "loose": (fastcb.FastCB, LOOSE, Z, LATENCIES),
    "loose-full": (fastcb.FastCB, {"model": FULL, **LOOSE}, Z, LATENCIES),
    "loose-ridge": (fastcb.LinTS, {"model": Ridge(half_life=900), **LOOSE}, Z, LATENCIES),
    "loose-wide": (fastcb.FastCB, LOOSE, WORDS, LATENCIES),
    "common": (fastcb.FastCB, {}, WORDS, COINS),
    "trial": (fastcb.FastCB, {}, Z, COINS),
    "settled-kernel": (fastcb.FastCB, {"model": Kernel(n_landmarks=20)}, Z, COINS),
    "refitted-kernel": (fastcb.FastCB, {"model": Kernel(n_landmarks=70, half_life=99)}, Z, COINS),
    "items": (fastcb.FastCB, {"n_action_features": 3}, Z, COINS),
    "items-full": (fastcb.FastCB, {"n_action_features": 3, "model": FULL}, Z, COINS),
    "cover": (fastcb.OnlineCover, {}, RESTARTED, COINS),
    "oracle": (fastcb.ILTCB, {}, TRENDING, COINS),
}


def offer(learner):
    return ITEMS if getattr(learner, "n_action_features", None) else {}


def record(name, learner):
    """On the last rows that it was trained on."""
    rows = STATES[name][2][TRAINED - 20 : TRAINED]
    answer = getattr(learner, "scores", learner.predict)
    return answer(rows, **offer(learner))


def train(name):
    cls, arguments, X, rewards = STATES[name]
    known = 2 if name == "trial" else 3
    learner = cls(known, X.shape[1], seed=0, **arguments)
    fastcb.simulate(learner, X[:TRAINED], rewards[:TRAINED, :known], **offer(learner))
    if name == "trial":
        learner.update(X[0], learner.add_action(), 0, 0.2)
    return learner


if __name__ == "__main__":
    folder = FOLDER / f"format-{sys.argv[1]}"
    folder.mkdir(parents=True)
    for name in STATES:
        learner = train(name)
        learner.save(folder / f"{name}.fastcb")
        (folder / f"{name}.json").write_text(
            json.dumps(record(name, learner).round(5).tolist()) + "\n"
        )
