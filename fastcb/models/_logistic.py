"""Logistic regression."""

from dataclasses import dataclass
from typing import Literal

from fastcb import _core
from fastcb.models._base import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Logistic(Model):
    """An online logistic regression for each action, on features that it standardises itself.

    It minimises the log loss, which suits any reward in the range, not only its two ends.

    Parameters
    ----------
    covariance : {"diagonal"}, default "diagonal"
        "diagonal" keeps a step size for each weight, and a round costs O(K d).

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.FastCB(3, 8, model=fastcb.models.Logistic())
    >>> learner.model.has_uncertainty
    False
    """

    covariance: Literal["diagonal"] = "diagonal"

    def _build(self, shape: _core.Shape) -> _core.Model:
        return _core.DiagonalModel(shape, _core.Link.logistic)
