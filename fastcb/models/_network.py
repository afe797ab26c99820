"""The models that are not linear and take any input: a network, and an ensemble with trees."""

from dataclasses import dataclass
from typing import ClassVar

from fastcb import _core
from fastcb.models._base import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Network(Model):
    """The default `Logistic`, advised by a small neural network that replays recent rounds.

    How far the network is heeded follows from its loss on rounds that it had not yet seen, so on
    noisy or linear rewards it does about as well as `Logistic` alone. It finds out for itself
    whether just one action pays in each context, and then learns about all from every round.
    With d features and H units, a replayed round costs O((d + K) H + d K). There are 60 of them in
    each of the first rounds, 7 by round 10,000, and 2 from round 50,000 on.

    Parameters
    ----------
    n_units : int, default 64
        The hidden units H, up to 4,096. They are rounded up to a multiple of 16.
    memory : int, default 16384
        The most rounds that it keeps, from 64 to 2^20. It also keeps at most 2^22 non-zero values.
    effort : float, default 1
        Multiplies the rounds that it replays, from 0.1 to 100. More takes longer and errs less.
    half_life : float, optional
        As for every `Model`. It then keeps about four half-lives of rounds, and goes on replaying
        as many as it did after one or two.

    Examples
    --------
    >>> import numpy as np
    >>> import fastcb
    >>> X = np.random.default_rng(0).normal(size=(3000, 2))
    >>> rewards = fastcb.problems.from_labels((X[:, 0] * X[:, 1] > 0).astype(int))
    >>> learner = fastcb.FastCB(2, 2, model=fastcb.models.Network(), seed=0)
    >>> bool(fastcb.simulate(learner, X, rewards).rewards.mean() > 0.9)
    True
    """

    n_units: int = 64
    memory: int = 16384
    effort: float = 1.0

    _has_trees: ClassVar[bool] = False

    @property
    def has_uncertainty(self) -> bool:
        """Always true. It is that of the linear terms, taken one at a time."""
        return True

    def _build(self, shape: _core.Shape) -> _core.Model:
        half_life = _core.HalfLife(self.half_life)
        return _core.advised_model(
            shape, half_life, self.n_units, self.memory, self.effort, self._has_trees
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Ensemble(Network):
    """A `Network` and boosted trees, each heeded as far as it predicts: the fewest mistakes.

    The trees find thresholds and rules, which a smooth model blurs. There are 64, of depth 6, and
    all actions share them. Each round moves its own leaves at once. Now and then the oldest six
    are grown anew, on a sample of the rounds that it keeps, so it never stops adapting and no
    update takes long. They hold 32 K kilobytes.

    Parameters
    ----------
    n_units, memory, half_life
        As for `Network`.
    effort : float, default 1.5
        Multiplies the work of both the network and the trees, from 0.1 to 100.

    Examples
    --------
    >>> import numpy as np
    >>> import fastcb
    >>> X = np.random.default_rng(0).random((3000, 2))
    >>> rewards = fastcb.problems.from_labels((5 * X[:, 0]).astype(int) % 2)
    >>> learner = fastcb.FastCB(2, 2, model=fastcb.models.Ensemble(), seed=0)
    >>> bool(fastcb.simulate(learner, X, rewards).rewards.mean() > 0.9)
    True
    """

    effort: float = 1.5

    _has_trees: ClassVar[bool] = True
