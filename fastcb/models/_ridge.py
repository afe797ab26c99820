"""Ridge regression."""

from dataclasses import dataclass

from fastcb import _core
from fastcb.models._base import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Ridge(Model):
    """An exact online ridge regression for each action, on features that it standardises itself.

    With rewards mapped to [0, 1], each action's weights w and intercept b minimise
    ``sum((r - b - w @ z)**2) + penalty * w @ w + (b - 0.5)**2`` over the rounds that played it.
    Its variance at z is ``z' A^-1 z``, where A is that problem's regularised Gram matrix. A round
    costs O(K d + d^2), and the model holds 2 K d^2 bytes. It takes up to 4,096 features.

    Parameters
    ----------
    penalty : float, optional
        From 1e-6 to 1e12. The default is ``n_features``, so that the features together start
        with as much uncertainty as the intercept.
    half_life : float, optional
        As for every `Model`. Each round's square then has its faded weight, and the penalties
        stay between half and all of their size. Restoring them costs O(K d^3) each half-life.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.FastCB(2, 1, model=fastcb.models.Ridge())
    >>> for _ in range(3):
    ...     learner.update([7.0], 0, 1.0, 0.5)
    >>> learner.scores([7.0])
    array([0.875, 0.5  ])
    """

    penalty: float | None = None

    @property
    def has_uncertainty(self) -> bool:
        """Always true."""
        return True

    def _build(self, shape: _core.Shape) -> _core.Model:
        half_life = _core.HalfLife(self.half_life)
        return _core.full_model(shape, _core.Link.identity, half_life, self.penalty)
