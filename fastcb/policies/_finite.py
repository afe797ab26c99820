"""The policy classes that list their members."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.arrays import indices, numeric
from fastcb._input.rounds import Rounds
from fastcb.policies._base import FiniteClass, earned_by_advice


def _frozen_copy(name: str, array: NDArray[Any], dtype: type, *axes: str) -> NDArray[Any]:
    if array.ndim != len(axes) or array.size == 0:
        raise ValueError(
            f"{name} has shape {array.shape}; pass ({', '.join(axes)}), none of them 0"
        )
    copy: NDArray[Any] = np.array(array, dtype, order="C")
    copy.flags.writeable = False
    return copy


@dataclass(frozen=True, eq=False)
class Table(FiniteClass):
    """Policies listed over finitely many contexts.

    A context is ``[c]``, the number of a column, so ``n_features`` is 1. The oracle merges equal
    contexts: a call costs N for each one seen, however many rounds were played.

    Parameters
    ----------
    table : array_like of shape (N, n_contexts)
        ``table[i, c]`` is the action of policy ``i`` in context ``c``.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.Exp4(2, 1, policies=fastcb.policies.Table([[0, 0], [0, 1]]))
    >>> learner.probabilities([[0], [1]]).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """

    table: Any

    def __post_init__(self) -> None:
        table = indices("table", self.table, np.iinfo(np.uint16).max)
        self._set("table", _frozen_copy("table", table, np.uint16, "policies", "contexts"))

    def __repr__(self) -> str:
        return "Table(<{} policies on {} contexts>)".format(*self.table.shape)

    def _build(self, shape: _core.Shape) -> _core.FiniteClass:
        return _core.Table(shape, self.table)


@dataclass(frozen=True, eq=False)
class LinearSet(FiniteClass):
    """N given linear policies.

    Policy ``i`` plays the argmax of ``weights[i] @ x``, on the raw features and in float64; ties
    go to the lowest action. Evaluating them all costs N K d.

    Parameters
    ----------
    weights : array_like of shape (N, n_actions, n_features)

    Examples
    --------
    >>> import fastcb
    >>> signs = fastcb.policies.LinearSet([[[1.0], [-1.0]], [[-1.0], [1.0]]])
    >>> fastcb.Exp4(2, 1, policies=signs).probabilities([3.0]).tolist()
    [0.5, 0.5]
    """

    weights: Any

    ranks_actions = True

    def __post_init__(self) -> None:
        weights = numeric("weights", self.weights)
        axes = ("policies", "actions", "features")
        self._set("weights", _frozen_copy("weights", weights, np.float64, *axes))

    def __repr__(self) -> str:
        return "LinearSet(<{} policies, {} actions, {} features>)".format(*self.weights.shape)

    def _build(self, shape: _core.Shape) -> _core.FiniteClass:
        return _core.LinearSet(shape, self.weights)


@dataclass(frozen=True, eq=False)
class Advice(FiniteClass):
    """Outside experts, whose advice for the round is the context.

    With ``n_features=n``, a context is the action that each expert advises. With
    ``n_features=n * n_actions``, it is an ``(n, n_actions)`` matrix whose rows are probabilities;
    learners that need an oracle refuse that form.

    Parameters
    ----------
    n : int
        The number of experts.

    Examples
    --------
    >>> import fastcb
    >>> experts = fastcb.policies.Advice(2)
    >>> fastcb.Exp4(3, 2, policies=experts).probabilities([0, 2]).tolist()
    [0.5, 0.0, 0.5]
    >>> fastcb.Exp4(3, 6, policies=experts).probabilities([[1, 0, 0], [0, 0.5, 0.5]]).tolist()
    [0.5, 0.25, 0.25]
    """

    n: int

    def _build(self, shape: _core.Shape) -> _core.FiniteClass:
        return _core.Advice(shape, self.n)

    def _context_shape(self, n_actions: int, n_features: int) -> tuple[int, ...]:
        return (self.n,) if n_features == self.n else (self.n, n_actions)

    def _best_rewards(
        self, shape: _core.Shape, rounds: Rounds, table: NDArray[Any]
    ) -> NDArray[Any]:
        if shape.n_features == self.n:
            return super()._best_rewards(shape, rounds, table)
        self._build(shape)  # refuses a run whose contexts are not this advice
        advice = rounds.rows.dense().reshape(len(table), self.n, shape.n_actions)
        earned: NDArray[Any] = np.einsum(
            "tnk,tk->nt", advice, earned_by_advice(table, rounds.mask), dtype=float
        )
        return np.asarray(earned[earned.sum(axis=1).argmax()])
