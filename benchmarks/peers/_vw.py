"""Vowpal Wabbit's own driver on a classification set, with no Python in its loop."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import vowpalwabbit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from benchmarks.peers._race import fastest
from benchmarks.workloads.drawn import ROUNDS, problem


def features_text(x: list[float], columns: list[int] | None = None) -> str:
    # Integer names would collide with the action features that --cbify adds.
    cells = zip(columns or range(len(x)), x, strict=True)
    return " ".join(f"f{j}:{value:.7g}" for j, value in cells if value)


def loop_seconds(features: list[str], rewards: NDArray) -> float:
    """Seconds per round from Python, by its quickest interface.

    That is one line for a round, and the likeliest action in place of a draw.
    """
    stream = list(zip((f"| {text}" for text in features), rewards.tolist(), strict=False))
    peer = vowpalwabbit.Workspace(f"--cb_explore {rewards.shape[1]} --quiet")

    def play() -> None:
        for line, paid in stream:
            probs = peer.predict(line)
            action = probs.index(max(probs))
            peer.learn(f"{action + 1}:{1 - paid[action]}:{probs[action]} {line}")

    return fastest(play, 3) / len(stream)


class DataFile:
    """A set in VW's text format, and then in its binary cache, in a folder of its own."""

    def __init__(self, X: NDArray | csr_array | list[str], labels: NDArray, n_actions: int) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._path = Path(self._folder.name, "rounds.vw")
        self._n_actions = n_actions
        if not isinstance(X, list):
            rows = csr_array(X).tolil()
            X = list(map(features_text, rows.data, rows.rows))
        with self._path.open("w") as file:
            file.writelines(f"{label + 1} | {x}\n" for x, label in zip(X, labels, strict=True))
        self.loss("--first 1")  # writes the cache

    def loss(self, flags: str) -> float:
        """Play every round once, and return the share of mistakes."""
        workspace = vowpalwabbit.Workspace(
            f"-d {self._path} -c --cbify {self._n_actions} --cb_explore_adf --quiet {flags}"
        )
        loss = workspace.get_sum_loss() / workspace.get_weighted_examples()
        workspace.finish()
        return loss


def play_rewards(X: NDArray, rewards: NDArray, flags: str) -> NDArray:
    """Play any rewards in [0, 1], as `fastcb.simulate` does, and return the actions."""
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/rounds.vw", "w") as file:
            for x, row in zip(X.tolist(), rewards.tolist(), strict=True):
                costs = " ".join(f"{a + 1}:{1 - reward:.7g}" for a, reward in enumerate(row))
                file.write(f"{costs} | {features_text(x)}\n")
        vowpalwabbit.Workspace(
            f"-d {folder}/rounds.vw -p {folder}/actions --cbify {rewards.shape[1]} --cbify_cs "
            f"--cb_explore_adf --quiet {flags}"
        ).finish()
        return np.loadtxt(f"{folder}/actions", dtype=int) - 1


@functools.cache
def _file(shape: tuple[int, int], rounds: int) -> DataFile:
    played = problem(shape, rounds)
    return DataFile(played.X, played.rewards.argmax(axis=1), shape[1])


@functools.cache
def native_seconds(flags: str, shape: tuple[int, int], rounds: int = ROUNDS) -> float:
    """Seconds per round on `problem(shape)`, read from the cache, with start-up subtracted."""
    whole, empty = _file(shape, rounds), _file(shape, 1)
    return (fastest(lambda: whole.loss(flags), 3) - fastest(lambda: empty.loss(flags), 3)) / rounds
