"""The class of all linear policies."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._native import load_blas
from fastcb.policies._base import PolicyClass


class _Lines(NamedTuple):
    weights: NDArray[np.float64]
    intercepts: NDArray[np.float64]


class LinearPolicy(_Lines):
    """Plays the argmax of ``weights @ x + intercepts``, on features within 5 deviations.

    It unpacks as ``weights, intercepts``.

    Attributes
    ----------
    gaps : ndarray of shape (K, d)
        Where ``x[j]`` is missing, ``gaps[:, j]`` stands in for ``weights[:, j] * x[j]``.
    codes : ndarray of shape (d,)
        The first value, such as -999, that is read as missing in each column, or else NaN.
    all_codes : ndarray of shape (4, d)
        Every such value, filled up with NaN. ``(x == all_codes).any(axis=0)`` finds them in a row.
    """

    gaps: NDArray[np.float64]
    codes: NDArray[np.float64]
    all_codes: NDArray[np.float64]

    @classmethod
    def _from_native(cls, numbers: NDArray[np.float64], n_actions: int) -> Self:
        d = (len(numbers) - n_actions) // (2 * n_actions + _core.MAX_CODES)
        rows, codes = np.split(numbers, [n_actions * (2 * d + 1)])
        rows, codes = rows.reshape(n_actions, -1), codes.reshape(d, -1).T
        policy = cls(rows[:, :d], rows[:, -1])
        policy.gaps, policy.codes, policy.all_codes = rows[:, d:-1], codes[0], codes
        return policy

    def _replace(self, /, **changes: Any) -> Self:
        policy = super()._replace(**{key: changes.pop(key) for key in changes.keys() - vars(self)})
        vars(policy).update(vars(self) | changes)
        return policy

    __replace__ = _replace


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(PolicyClass):
    """All linear policies, with an intercept, on raw features.

    Features are standardised online, as the models' are, and a column that has had a gap gets a
    flag for it, which counts in d. The oracle regresses each action's rewards on the features and
    plays the largest prediction. That is an approximate argmax, so the guarantees that assume an
    exact oracle do not cover it. Evaluating a policy costs K d; an oracle call costs d^2 for each
    new row, d^3 / 3, and K d for each row that has a bonus. With ``available=``, each action is
    regressed on the rounds that offered it, which multiplies the first two costs by up to K.

    Parameters
    ----------
    ridge : float, default 0.5
        The penalty on the squared weights of the standardised features is ``ridge * n_features``.
        A flag may rest on few rounds, so its penalty is ``ridge * (n_features + 16 * n_actions)``.
    denoise : bool, default True
        How to regress doubly robust rows, which are a model's predictions plus corrections. If
        true, later rows weigh more, and the fit of the corrections is shrunk by the share of it
        that is noise, as judged by two halves of the rounds. If false, all rows are regressed
        alike. Other rows always are.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.ExploreFirst(10, 64, policies=fastcb.policies.Linear(ridge=3))
    """

    ridge: float = 0.5
    denoise: bool = True

    ranks_actions = True

    def _build(self, shape: _core.Shape) -> _core.PolicyClass:
        load_blas()
        return _core.LinearPolicies(shape, self.ridge, self.denoise)

    def _show_policy(self, numbers: NDArray[np.float64], n_actions: int) -> LinearPolicy:
        return LinearPolicy._from_native(numbers, n_actions)
