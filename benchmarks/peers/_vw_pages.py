"""Vowpal Wabbit's conditional contextual bandit, which fills a page one slot after another."""

import tempfile

import numpy as np
import vowpalwabbit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from benchmarks.peers._race import fastest
from benchmarks.peers._vw import features_text

FLAGS = "--ccb_explore_adf -q UA -b 22 --epsilon 0.05 -l 2"


def _heads(X: NDArray | csr_array, n_actions: int) -> list[list[str]]:
    rows, actions = csr_array(X).tolil(), [f"ccb action |A a{a}" for a in range(n_actions)]
    texts = map(features_text, rows.data, rows.rows)
    return [[f"ccb shared |U {text}", *actions] for text in texts]


def _slot(action: int, reward: float, prob: float) -> str:
    return f"ccb slot {action}:{-float(reward):g}:{prob:.7g} |"


def play(X: NDArray | csr_array, rewards: NDArray) -> float:
    """Play a table of (T, slots, K) rewards, and return the mean reward of a page."""
    workspace, total = vowpalwabbit.Workspace(f"{FLAGS} --quiet"), 0.0
    for head, table in zip(_heads(X, rewards.shape[2]), rewards, strict=True):
        drawn = [choices[0] for choices in workspace.predict(head + ["ccb slot |"] * len(table))]
        slots = list(zip(table, drawn, strict=True))
        workspace.learn(head + [_slot(action, row[action], prob) for row, (action, prob) in slots])
        total += sum(float(row[action]) for row, (action, _) in slots)
    workspace.finish()
    return total / len(rewards)


def native_seconds(X: NDArray | csr_array, rewards: NDArray, slots: int) -> float:
    """Seconds to learn a page from the cache of a uniform log, with start-up subtracted."""
    random, (rounds, count) = np.random.default_rng(0), rewards.shape
    pages = [
        head
        + [
            _slot(a, row[a], 1 / (count - j))
            for j, a in enumerate(random.permutation(count)[:slots])
        ]
        for head, row in zip(_heads(X, count), rewards, strict=True)
    ]

    def seconds(pages: list[list[str]]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            with open(f"{folder}/pages.vw", "w") as file:
                file.writelines("\n".join(page) + "\n\n" for page in pages)

            def learn() -> None:
                vowpalwabbit.Workspace(f"-d {folder}/pages.vw -c {FLAGS} --quiet").finish()

            learn()  # writes the cache
            return fastest(learn, 2)

    return (seconds(pages) - seconds(pages[:1])) / (rounds - 1)
