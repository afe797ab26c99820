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


class DataFile:
    """A set in VW's text format, and then in its binary cache, in a folder of its own."""

    def __init__(self, X: NDArray | csr_array, labels: NDArray, n_actions: int) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._path = Path(self._folder.name, "rounds.vw")
        self._n_actions = n_actions
        with self._path.open("w") as file:
            rows = csr_array(X).tolil()
            for x, columns, label in zip(rows.data, rows.rows, labels, strict=True):
                file.write(f"{label + 1} | {features_text(x, columns)}\n")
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
