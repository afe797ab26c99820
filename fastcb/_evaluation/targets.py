"""The policy under evaluation, as its probabilities in any block of the log."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.candidates import LoggedCandidates
from fastcb._evaluation.log import (
    ROUNDING,
    Log,
    as_matrix,
    count_actions,
    counting_from,
    require_rows,
)
from fastcb._input.arrays import numeric
from fastcb._input.contexts import ContextLike
from fastcb._input.sparse import densified, is_sparse
from fastcb._learners.learner import Learner

Policy = Learner | NDArray[Any]
Probabilities = Callable[[slice], NDArray[np.float64]]


def read_policy(name: str, policy: Any, candidates: LoggedCandidates | None) -> tuple[Policy, int]:
    """Return a learner or a matrix, and its number of actions."""
    if isinstance(policy, Learner):
        return policy, count_actions(policy, candidates)
    cure = "pass a learner, or an (n, n_actions) matrix of probabilities"
    if np.isscalar(policy) or not (is_sparse(policy) or hasattr(policy, "__getitem__")):
        raise TypeError(f"{name} is {policy!r}; {cure}")
    policy = policy if candidates is None else candidates.read_table(name, policy)
    matrix = numeric(name, densified(name, policy))
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise ValueError(
            f"{name} has shape {matrix.shape}; {cure} (np.eye(n_actions)[chosen] makes one from "
            "a policy's actions)"
        )
    if candidates is not None and matrix.shape[1] != candidates.most:
        raise ValueError(
            f"{name} has {matrix.shape[1]} columns, but action_features has {candidates.most} "
            "candidates; pass a probability for each"
        )
    return matrix, matrix.shape[1]


def probabilities_of(name: str, policy: Policy, X: ContextLike, log: Log) -> Probabilities:
    if not isinstance(policy, Learner):
        require_rows(name, len(policy), len(log))
        return lambda rows: _checked(name, policy, rows, log)
    if X is None:
        raise ValueError(f"X is None, but {name} is a learner; pass the log's contexts")
    contexts = as_matrix(policy._read_rows("X", X, many=True), len(log))
    log = log.as_read_by(policy)

    def ask(rows: slice) -> NDArray[np.float64]:
        with counting_from(rows.start):
            return log.padded(policy.probabilities(contexts[rows], **log.offer(rows)), rows)

    return ask


def _checked(name: str, matrix: NDArray[Any], rows: slice, log: Log) -> NDArray[np.float64]:
    block = np.ascontiguousarray(matrix[rows], float)

    def refuse(faulty: Any, fault: str) -> None:
        row = int(faulty.argmax())
        shown = np.array2string(block[row], threshold=12, separator=", ")
        raise ValueError(f"{name}[{rows.start + row}] is {shown}, which {fault}")

    cure = "pass probabilities that sum to 1 in each row"
    if not block.min() >= 0:
        refuse(~(block >= 0).all(axis=1), f"has a negative or missing entry; {cure}")
    sums = block @ np.ones(log.n_actions)
    if (faulty := np.abs(sums - 1) > ROUNDING).any():
        refuse(faulty, f"sums to {sums[faulty.argmax()]:.6g}; {cure}")
    if (offered := log.offered(rows)) is not None and (stray := (block > 0) & ~offered).any():
        refuse(stray.any(axis=1), "plays an action that available does not offer; give that one 0")
    return block
