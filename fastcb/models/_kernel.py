"""Kernel logistic regression."""

from dataclasses import dataclass

from fastcb import _core
from fastcb.models._base import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Kernel(Model):
    """The full `Logistic` plus a Gaussian kernel on landmarks, for rewards that are not linear.

    It keeps a weighted sample of up to 4,096 rounds. Each time that the rounds double, it learns a
    width for each feature, picks landmarks in the sample, preferring the rounds that it predicted
    worst, and learns the sample again. It damps the kernel if that predicts better. With m
    landmarks a round costs O(K (d + m) + (d + m)^2), and the model holds 2 K (d + m)^2 bytes.

    Parameters
    ----------
    n_landmarks : int, default 256
        The most landmarks m, up to 2,048. More fit finer detail.
    half_life : float, optional
        As for every `Model`. The sample is then learned again at least every two half-lives.

    References
    ----------
    .. [1] Williams and Seeger (2001). Using the Nystroem method to speed up kernel machines.

    Examples
    --------
    >>> import numpy as np
    >>> import fastcb
    >>> X = np.random.default_rng(0).normal(size=(3000, 2))
    >>> rewards = fastcb.problems.from_labels((X[:, 0] * X[:, 1] > 0).astype(int))
    >>> learner = fastcb.FastCB(2, 2, model=fastcb.models.Kernel(), seed=0)
    >>> bool(fastcb.simulate(learner, X, rewards).rewards.mean() > 0.9)
    True
    """

    n_landmarks: int = 256

    @property
    def has_uncertainty(self) -> bool:
        """Always true."""
        return True

    def _build(self, shape: _core.Shape) -> _core.Model:
        if shape.n_action_features:
            raise ValueError(
                f"model is {self}, which takes no action features; pass Network() or Ensemble()"
            )
        return _core.KernelModel(shape, self.n_landmarks, _core.HalfLife(self.half_life))
