"""The policy under evaluation, as its probabilities in any rows of the log."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.candidates import LoggedCandidates
from fastcb._evaluation.containers import count_rows
from fastcb._evaluation.log import Columns
from fastcb._evaluation.piece import ROUNDING, Floats, Piece
from fastcb._input.arrays import numeric
from fastcb._input.sparse import densified, is_sparse
from fastcb._learners.learner import Learner


class LearnerPolicy(NamedTuple):
    name: str
    learner: Learner

    @property
    def n_actions(self) -> int | None:
        return self.learner.n_actions

    def probabilities(self, piece: Piece) -> Floats:
        if piece.X is None:
            raise ValueError(f"X is None, but {self.name} is a learner; pass the log's contexts")
        return piece.ask(self.learner, "probabilities")


class MatrixPolicy(NamedTuple):
    name: str
    matrix: NDArray[Any]

    @property
    def n_actions(self) -> int:
        return int(self.matrix.shape[1])

    def probabilities(self, piece: Piece) -> Floats:
        block = np.ascontiguousarray(piece.rows_of(self.matrix), float)

        def refuse(faulty: Any, fault: str) -> None:
            row = int(min(np.flatnonzero(faulty), key=lambda row: piece.index[row]))
            shown = np.array2string(block[row], threshold=12, separator=", ")
            fault = fault.format(sum=block[row].sum())
            raise ValueError(f"{self.name}[{piece.index[row]}] is {shown}, which {fault}")

        if piece.n_actions != self.n_actions:
            raise ValueError(
                f"{self.name} has {self.n_actions} columns, but action_features has "
                f"{piece.n_actions} candidates; pass a probability for each"
            )
        cure = "pass probabilities that sum to 1 in each row"
        if not block.min() >= 0:
            refuse(~(block >= 0).all(axis=1), f"has a negative or missing entry; {cure}")
        if (faulty := np.abs(block @ np.ones(self.n_actions) - 1) > ROUNDING).any():
            refuse(faulty, "sums to {sum:.6g}; " + cure)
        if piece.available is not None and (stray := (block > 0) & ~piece.available).any():
            refuse(stray.any(axis=1), "plays an action that available does not offer; give it 0")
        return block


Policy = LearnerPolicy | MatrixPolicy


def read_policy(name: str, policy: Any, columns: Columns) -> Policy:
    if isinstance(policy, Learner):
        policy._reader_for(columns.action_features)
        return LearnerPolicy(name, policy)
    cure = "pass a learner, or an (n, n_actions) matrix of probabilities"
    if np.isscalar(policy) or not (is_sparse(policy) or hasattr(policy, "__getitem__")):
        raise TypeError(f"{name} is {policy!r}; {cure}")
    if columns.action_features is not None and (rows := count_rows("actions", columns.actions)):
        policy = LoggedCandidates.read(columns.action_features, rows).read_table(name, policy)
    matrix = numeric(name, densified(name, policy))
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise ValueError(
            f"{name} has shape {matrix.shape}; {cure} (np.eye(n_actions)[chosen] makes one from "
            "a policy's actions)"
        )
    return MatrixPolicy(name, matrix)
