"""Vowpal Wabbit's active learners on a binary set: their speed, and their error at a budget."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import vowpalwabbit
from numpy.typing import NDArray

from benchmarks.peers._race import fastest
from benchmarks.peers._vw import features_text

FIRST_ROUNDS = 3  # in which --active_cover always asks


def lines(X: NDArray, y: NDArray) -> list[str]:
    """The rows in VW's text format."""
    rows = zip(X.tolist(), y.tolist(), strict=True)
    return [f"{2 * label - 1} | {features_text(x)}" for x, label in rows]


def native_seconds(flags: str, stream: list[str]) -> float:
    """Seconds per example in VW's own driver, read from its cache, with start-up subtracted."""

    def seconds(text: list[str]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "stream.vw").write_text("\n".join(text) + "\n")
            arguments = f"-d {folder}/stream.vw -c --binary --quiet"
            vowpalwabbit.Workspace(arguments).finish()  # writes the cache
            return fastest(lambda: vowpalwabbit.Workspace(f"{arguments} {flags}").finish(), 3)

    return (seconds(stream) - seconds(stream[:1])) / len(stream)


def loop_seconds(flags: str, stream: list[str]) -> float:
    """Seconds per example from Python, in one call that both decides and learns."""

    def play() -> None:
        workspace = vowpalwabbit.Workspace(f"--binary --quiet {flags}")
        for line in stream:
            workspace.learn(line)
        workspace.finish()

    return fastest(play, 3) / len(stream)


def errors_at(
    flags: str, stream: list[str], budgets: Sequence[int], X_test: NDArray, y_test: NDArray
) -> list[float]:
    """The test error as each budget runs out, or at the end of the stream if it never does."""
    workspace = vowpalwabbit.Workspace(f"--binary --quiet {flags}")

    probes = [workspace.parse(f"| f{j}:1") for j in range(X_test.shape[1])] + [workspace.parse("|")]

    def error() -> float:
        # The model is linear, so its scores on the unit vectors and on 0 tell all of it.
        for probe in probes:
            workspace.predict(probe)
        *units, intercept = [probe.get_partial_prediction() for probe in probes]
        return float(np.mean((X_test @ np.subtract(units, intercept) + intercept > 0) != y_test))

    errors, asked = [], 0
    for t, line in enumerate(stream):
        before = workspace.get_weighted_examples()
        workspace.learn(line)
        # A skipped row has weight 0, and a bought one 1 / P. One that labels itself has 1.
        weight = workspace.get_weighted_examples() - before
        self_labels = "--active_cover" in flags and t >= FIRST_ROUNDS
        asked += weight > (1 + 1e-9 if self_labels else 0)
        if asked == budgets[len(errors)]:
            errors.append(error())
            if len(errors) == len(budgets):
                break
    errors += [error()] * (len(budgets) - len(errors))
    workspace.finish()
    return errors
