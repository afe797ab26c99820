"""The bases of the policy classes."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._arguments import Configured
from fastcb._input.rounds import Rounds


def earned_by_advice(table: NDArray[Any], mask: NDArray[np.bool_] | None) -> NDArray[Any]:
    """Return the rewards, with the mean of those on offer in place of each of the others."""
    if mask is None:
        return table
    return np.where(mask, table, table.mean(1, float, keepdims=True, where=mask))


@dataclass(frozen=True, eq=False)
class PolicyClass(Configured):
    """A set of policies with an oracle. It holds no training, so learners can share one.

    Attributes
    ----------
    ranks_actions : bool
        Whether a policy scores every action, and so plays its best on offer under ``available=``.
        Any other plays uniformly among those on offer whenever its own action is not.
    has_model : bool
        Whether the policies follow a model of the rewards. They then move as it learns, and it
        makes the estimates doubly robust.
    """

    ranks_actions: ClassVar[bool] = False
    has_model: ClassVar[bool] = False

    _family = "policies"
    _description = "a class from fastcb.policies, such as Linear()"

    def _build(self, shape: _core.Shape) -> _core.PolicyClass:
        raise TypeError(f"policies is {self}, a base class; pass {self._description}")

    def _check_estimate(self, argument: str, estimate: str | None) -> None:
        if self.has_model and estimate == "ips":
            raise ValueError(
                f"policies is {self}, whose model makes the estimates doubly robust, "
                f'but {argument} is "ips"; pass {argument}="dr"'
            )

    def _context_shape(self, n_actions: int, n_features: int) -> tuple[int, ...]:
        return (n_features,)

    def _show_policy(self, numbers: NDArray[np.float64], n_actions: int) -> Any:
        """Return what users see of a policy that native code describes by `numbers`."""
        return numbers

    def _best_rewards(
        self, shape: _core.Shape, rounds: Rounds, table: NDArray[Any]
    ) -> NDArray[Any]:
        """Return what the best policy in hindsight earns in each round."""
        if not self.ranks_actions:
            table = earned_by_advice(table, rounds.mask)
        actions = self._build(shape).best_in_hindsight(rounds.view(), table)
        return table[np.arange(len(table)), actions]


@dataclass(frozen=True, eq=False)
class FiniteClass(PolicyClass):
    """A class whose policies can be listed. A policy is its index, and the oracle is exact."""

    _description = "a finite class (Table, LinearSet or Advice): this learner weighs every policy"

    def _build(self, shape: _core.Shape) -> _core.FiniteClass:
        raise TypeError(f"policies is {self}, a base class; pass {self._description}")

    def _show_policy(self, numbers: NDArray[np.float64], n_actions: int) -> int:
        return int(numbers[0])
