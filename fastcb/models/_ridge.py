"""Ridge regression."""

from dataclasses import dataclass

from fastcb import _core
from fastcb.models._base import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Ridge(Model):
    """An online ridge regression for each action, on features that it standardises itself.

    Each action has a Gaussian belief about its weights, with a full covariance. Its variance at z
    is ``z' A^-1 z``, where A is the regularised Gram matrix of the rounds that played it. With d
    common columns a round costs O(K d + d^2), and the model holds 2 K d^2 bytes.

    Parameters
    ----------
    penalty : float, optional
        On the squared weights of the standardised features, from 1e-6 to 1e12. By default it is
        learned for each feature, around weights that the actions share.
    half_life : float, optional
        As for every `Model`.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.FastCB(1, 1, model=fastcb.models.Ridge(), reward_range=(0, 100))
    >>> learner.update_batch(range(50), [0] * 50, range(0, 100, 2))
    >>> learner.scores([20.0]).round(-1)
    array([40.])
    """

    penalty: float | None = None

    _is_linear = True

    @property
    def has_uncertainty(self) -> bool:
        """Always true."""
        return True

    def _build(self, shape: _core.Shape) -> _core.Model:
        half_life = _core.HalfLife(self.half_life)
        return _core.full_model(shape, _core.Link.identity, half_life, self.penalty)
