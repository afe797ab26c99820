"""The policy under evaluation, as its probabilities in any rows of the log."""

import reprlib
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.candidates import LoggedCandidates
from fastcb._evaluation.piece import ROUNDING, Floats, Piece
from fastcb._input.actions import ActionNames
from fastcb._input.arrays import numeric
from fastcb._input.containers import count_rows, take
from fastcb._input.log import Columns
from fastcb._input.named import Table, read_named
from fastcb._input.sparse import densified, is_sparse
from fastcb._learners.learner import Learner


class LearnerPolicy(NamedTuple):
    name: str
    learner: Learner

    @property
    def n_actions(self) -> int | None:
        return self.learner.n_actions

    def probabilities(self, piece: Piece) -> Floats:
        return self.ask(piece, "probabilities")

    def ask(self, piece: Piece, method: str) -> Floats:
        if piece.X is None and (self.learner._schema is None or self.learner.feature_names):
            raise ValueError(f"X is None, but {self.name} is a learner; pass the log's contexts")
        return piece.ask(self.learner, method)


class MatrixPolicy(NamedTuple):
    name: str
    matrix: NDArray[Any]
    learner: None = None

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


class Policy(Protocol):
    @property
    def learner(self) -> Learner | None: ...

    @property
    def n_actions(self) -> int | None: ...

    def probabilities(self, piece: Piece) -> Floats: ...


def action_names(target: Any, baseline: Any, columns: Columns) -> ActionNames | None:
    """Return a learner's names for its actions, or else a frame's, if the log's are no numbers."""
    known = [policy.actions for policy in (target, baseline) if isinstance(policy, Learner)]
    if len(set(known)) > 1:
        raise ValueError(
            f"target has the actions {reprlib.repr(known[0])} and baseline {reprlib.repr(known[1])}"
            "; pass two learners with the same names in the same order"
        )
    if known:
        return known[0] and ActionNames(known[0])  # type: ignore[return-value]
    if isinstance(table := read_named("target", target), Table) and _are_names(columns.actions):
        return ActionNames(table.labels)
    return None


def _are_names(column: Any) -> bool:
    first = np.asarray(take(column, slice(0, 1)), object).ravel()
    return bool(len(first)) and isinstance(first[0], str)


def read_baseline(
    baseline: Any, target: Policy, columns: Columns, names: ActionNames | None
) -> list[Policy]:
    """Return the baseline, if it is a policy."""
    if baseline is None or (isinstance(baseline, str) and baseline == "logger"):
        return []
    if isinstance(baseline, str):
        raise ValueError(f"baseline is {baseline!r}; pass 'logger', a learner or a matrix")
    policy = read_policy("baseline", baseline, columns, names)
    if columns.action_features is None and policy.n_actions != target.n_actions:
        raise ValueError(
            f"baseline has {policy.n_actions} actions, but target has {target.n_actions}; pass two "
            "policies over the same actions"
        )
    return [policy]


def read_policy(name: str, policy: Any, columns: Columns, names: ActionNames | None) -> Policy:
    if isinstance(policy, Learner):
        policy._reader_for(columns.action_features)
        return LearnerPolicy(name, policy)
    cure = "pass a learner, or an (n, n_actions) matrix of probabilities"
    if np.isscalar(policy) or not (is_sparse(policy) or hasattr(policy, "__getitem__")):
        raise TypeError(f"{name} is {policy!r}; {cure}")
    flat = isinstance(policy, list | tuple) or len(getattr(policy, "shape", ())) == 1
    if flat and _are_names(policy):
        if names is None:
            raise ValueError(
                f"{name} names the actions that it chose, but not all that there are; pass a frame "
                "with a column for each, such as pandas.get_dummies(chosen).reindex(columns="
                "all_actions, fill_value=0)"
            )
        policy = names.indices(name, policy)[:, None] == np.arange(len(names.names))
    policy = policy if names is None else names.in_order(name, policy)
    if columns.action_features is not None and (rows := count_rows("actions", columns.actions)):
        policy = LoggedCandidates.read(columns.action_features, rows).read_table(name, policy)
    matrix = numeric(name, densified(name, policy))
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise ValueError(
            f"{name} has shape {matrix.shape}; {cure} (np.eye(n_actions)[chosen] makes one from "
            "a policy's actions)"
        )
    return MatrixPolicy(name, matrix)
