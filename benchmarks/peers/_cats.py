"""Vowpal Wabbit's learner of numbers, CATS, in its own driver and at its best setting."""

import tempfile
from pathlib import Path

import vowpalwabbit
from numpy.typing import NDArray

from benchmarks.peers._vw import features_text

FLAGS = (
    "--cats 16 --bandwidth 0.0625 --coin --min_value 0 --max_value 1 "
    "--cbify 16 --cbify_reg --loss_option 1"
)


class RegressionFile:
    """A set with targets in [0, 1], in VW's text format and then in its binary cache."""

    def __init__(self, X: NDArray, y: NDArray) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._path = Path(self._folder.name, "rounds.vw")
        rows = zip(X.tolist(), y.tolist(), strict=True)
        self._path.write_text("".join(f"{label:.7g} | {features_text(x)}\n" for x, label in rows))
        self.loss()  # writes the cache

    def loss(self) -> float:
        """Play every round once, and return the mean distance from the target."""
        workspace = vowpalwabbit.Workspace(f"-d {self._path} -c --quiet {FLAGS}")
        loss = workspace.get_sum_loss() / workspace.get_weighted_examples()
        workspace.finish()
        return loss
