"""The policies that a model of rewards gives."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.rounds import Rounds
from fastcb._native import load_blas
from fastcb.models import Model
from fastcb.policies._base import PolicyClass
from fastcb.policies._linear import LinearPolicy


class Correction(LinearPolicy):
    """A policy of `Regression`, shown as what it adds to the model's predicted rewards.

    It plays the argmax of those predictions, on a scale from 0 to 1, plus
    ``weights @ x + intercepts``, on features within 5 deviations. Its ``gaps`` and ``codes`` are as
    in `LinearPolicy`.
    """


@dataclass(frozen=True, eq=False)
class Regression(PolicyClass):
    """The policies that play the largest of a model's predictions plus a linear correction.

    The model learns online from the rewards that were seen. Each round keeps what the model
    predicted before it saw that round, and the oracle regresses what those predictions leave of
    the unbiased estimates, as `Linear` does. So the estimates overrule the model where they can
    show it wrong, and they choose the policies that explore. The model also makes the estimates
    doubly robust, unless the learner has a ``reward_model``. A policy is shown as a `Correction`.

    The oracle is approximate, and its policies move as the model learns, so the guarantees that
    assume an exact oracle do not cover it. `CtxFTPL` and `BISTRO` do not take it.

    Parameters
    ----------
    model : Model
        Any of `fastcb.models`.
    ridge : float, default 0.5
        The penalty on the correction, as in `Linear`.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(3000, 2))
    >>> rewards = fastcb.problems.from_labels((X[:, 0] * X[:, 1] > 0).astype(int))
    >>> policies = fastcb.policies.Regression(fastcb.models.Network())
    >>> run = fastcb.simulate(fastcb.ILTCB(2, 2, policies=policies, seed=0), X, rewards)
    >>> bool(run.rewards.mean() > 0.8)
    True
    """

    model: Model
    _: KW_ONLY
    ridge: float = 0.5

    ranks_actions = True
    has_model = True

    def _build(self, shape: _core.Shape) -> _core.PolicyClass:
        load_blas()
        return _core.RegressionPolicies(shape, lambda: self.model._build(shape), self.ridge)

    def _show_policy(self, numbers: NDArray[np.float64], n_actions: int) -> Correction:
        return Correction._from_native(numbers, n_actions)

    def _best_rewards(
        self, shape: _core.Shape, rounds: Rounds, table: NDArray[Any]
    ) -> NDArray[Any]:
        scaled = (table - table.min()) / (np.ptp(table) or 1)  # as a model takes rewards
        actions = self._build(shape).best_in_hindsight(rounds.view(), scaled)
        return table[np.arange(len(table)), actions]
