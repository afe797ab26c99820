"""Linear regression with a step size for each weight."""

from dataclasses import dataclass

from fastcb import _core
from fastcb.models._base import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Model):
    """An online least-squares regression for each action, on features that it standardises itself.

    It suits rewards that are linear in the features. Its predictions are clipped to
    ``reward_range``. It keeps a step size for each weight, so a round costs K times the common
    columns and the row's other non-zeros.

    Parameters
    ----------
    half_life : float, optional
        As for every `Model`.

    Examples
    --------
    >>> import numpy as np
    >>> import fastcb
    >>> price = np.random.default_rng(0).uniform(0, 100, size=(5000, 1))
    >>> learner = fastcb.SquareCB(2, 1, model=fastcb.models.Linear(), reward_range=(0, 100), seed=0)
    >>> run = fastcb.simulate(learner, price, np.hstack([price, 100 - price]))
    >>> learner.scores([80]).round(-1)
    array([80., 20.])
    """

    _is_linear = True

    def _build(self, shape: _core.Shape) -> _core.Model:
        return _core.diagonal_model(shape, _core.Link.identity, _core.HalfLife(self.half_life))
