"""Logistic regression."""

from dataclasses import dataclass
from typing import Literal

from fastcb import _core
from fastcb.models._base import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Logistic(Model):
    """An online logistic regression for each action, on features that it standardises itself.

    It minimises the log loss, which suits any reward in the range, not only its two ends. Its prior
    is learned and shared among the actions, and it follows a world that changes. Below, d counts
    the common columns; a rare one costs K for each non-zero.

    Parameters
    ----------
    covariance : {"diagonal", "full"}, default "diagonal"
        "diagonal" keeps a step size for each weight, and a round costs O(K d). "full" keeps a
        Gaussian posterior for each action: it learns from fewer rounds, above all on correlated
        features, and has uncertainty. Its round costs O(K d + d^2), and it holds 2 K d^2 bytes.
    half_life : float, optional
        As for every `Model`.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.FastCB(3, 8, model=fastcb.models.Logistic())
    >>> learner.model.has_uncertainty
    False
    >>> fastcb.models.Logistic(covariance="full").has_uncertainty
    True
    """

    covariance: Literal["diagonal", "full"] = "diagonal"

    _is_linear = True

    @property
    def has_uncertainty(self) -> bool:
        """Whether the covariance is full."""
        return self.covariance == "full"

    def _build(self, shape: _core.Shape) -> _core.Model:
        build = _core.full_model if self.has_uncertainty else _core.diagonal_model
        return build(shape, _core.Link.logistic, _core.HalfLife(self.half_life))
