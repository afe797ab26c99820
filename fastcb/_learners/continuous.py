"""The learner whose action is a number."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._input.arrays import contiguous, numeric, one_per_row
from fastcb._input.contexts import ContextLike
from fastcb._input.log import Columns, Log
from fastcb._input.rounds import Rounds
from fastcb._learners import marks
from fastcb._learners.from_log import teach
from fastcb._learners.holder import alone
from fastcb._learners.trainable import Trainable, Untrained, batch_options, stream_seed
from fastcb._steps import Numbers
from fastcb.models import Linear, Model


@dataclass(frozen=True, eq=False)
class Continuous(Numbers, Trainable):
    """Chooses a number, such as a price or a dose, and learns from that number's reward alone.

    A model predicts the best number from the context, and most rounds play evenly within a window
    around it. The window narrows as far as the noise and the evidence at that context allow. A few
    rounds scout the rest of the interval, and the learner moves there once a higher peak is proved,
    for all contexts or for some. A context whose window pays no more than random play searches the
    whole interval. It needs no grid or bandwidth, and the reward need not be smooth. A round costs
    three predictions of the model, and one or two updates.

    Its arguments are its read-only attributes.

    Parameters
    ----------
    low, high : float
        The least and the greatest action.
    n_features : int, optional
        d, the length of a context of numbers. By default the first array sets it, and rows with
        names, such as dicts and dataframes, are taken raw.
    categorical, text : list of str, optional
        The raw columns that hold ids or codes, and those that hold free text.
    reward_range : (float, float), default (0, 1)
        The least and the greatest reward. Higher is better; one outside the range is an error.
    model : Model, default Linear()
        How the best number depends on the context. Its ``half_life`` makes the learner forget.
    min_prob : float, default 0
        The least share of the draws that is spread over the whole interval, so that a log can
        judge policies far from the learner's own.
    seed : int, optional
        Fixes the actions for the same input, on one version and instruction set.

    References
    ----------
    .. [1] Williams (1992). Simple statistical gradient-following algorithms for connectionist
       reinforcement learning.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.Continuous(10, 100, reward_range=(0, 100), seed=0)
    >>> for t in range(4000):
    ...     x = {"member": t % 2 == 0}
    ...     price, density = learner.choose(x)
    ...     sold = price < (70 if x["member"] else 40)
    ...     learner.update(x, price, price * sold, density)
    >>> 65 < learner.predict({"member": True}) < 70, 35 < learner.predict({"member": False}) < 40
    (True, True)
    """

    low: float
    high: float
    n_features: int | None = None
    _: KW_ONLY
    categorical: Collection[str] = ()
    text: Collection[str] = ()
    reward_range: tuple[float, float] = (0.0, 1.0)
    model: Model = field(default_factory=Linear)
    min_prob: float = 0.0
    seed: int | None = None
    _untrained: bool = field(default=True, repr=False)

    _plays_numbers = True
    _numba_module = "fastcb._interop.numba_continuous"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._start()

    def _build_native(self, n_features: int, n_action_features: int | None) -> Any:
        shape = _core.Shape(1, n_features)
        settings = _core.Settings(shape, stream_seed(self.seed), *self.reward_range)
        models = [self.model._build(shape) for _ in range(3)]
        return _core.ContinuousLearner(settings, models, self.low, self.high, self.min_prob)

    def _can_change(self, name: str, twin: Self) -> bool:
        return name == "min_prob" or super()._can_change(name, twin)

    def choose_batch(self, X: ContextLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Draw a number for each context, exactly as `choose` would in order.

        Parameters
        ----------
        X : array_like of shape (n, n_features)
            The contexts. A bad row refuses the whole batch.

        Returns
        -------
        actions, densities : ndarray of shape (n,)
        """
        actions, densities = self._play(self._read_many(X), "choose_batch")
        return actions, densities

    def update_batch(
        self,
        X: Log | ContextLike,
        actions: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
        densities: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        ordered: bool = False,
    ) -> None:
        """Learn from many rounds. However they are sorted, the result is the same.

        Parameters
        ----------
        X : Log or array_like of shape (n, n_features)
            A whole log, whose ``prob`` names the densities, or the contexts. A bad row, here or
            in the other arguments, refuses the whole batch.
        actions, rewards, densities : array_like of shape (n,)
            As for `update`.
        weights : array_like of shape (n,), optional
            How many rounds each row stands for; 0 leaves it out.
        ordered : bool, default False
            Whether the rows are in time order, to be learned exactly as `update` would learn
            them. A model with a ``half_life`` always takes them so.
        """
        if isinstance(X, Log) or actions is None or rewards is None:
            if isinstance(X, Log):
                self._refuse_offer(available=X.available, action_features=X.action_features)
            teach(self, Columns(X, actions, rewards, densities), weights, ordered)
            return
        rounds = self._read_many(X, like=actions)
        weights, ordered = batch_options(weights, ordered, rounds.n)
        if densities is None:
            densities = np.full(rounds.n, _core.UNKNOWN_DENSITY)
        given = {"actions": actions, "rewards": rewards, "densities": densities}
        played, paid, drawn = (
            contiguous(one_per_row(name, values, rounds.n), np.float64)
            for name, values in given.items()
        )
        self._train(rounds, "update_batch", played, paid, drawn, weights, ordered, ordered=ordered)
        marks.remember(self, X, played, paid)

    def density(self, x: ContextLike, action: ArrayLike) -> Any:
        """Return the density with which `choose` would now draw an action. Changes nothing.

        Parameters
        ----------
        x : array_like of shape (n_features,) or (n, n_features)
            One context, or many.
        action : float or array_like
            For one context, any number of actions. For many, one for all rows, one for each, or
            a matrix of shape (n, m) or (1, m). Outside the interval the density is 0.

        Returns
        -------
        float, or ndarray with a value for each row and action
        """
        return self._at_actions("density", x, "action", action)

    def scores(self, x: ContextLike, actions: ArrayLike) -> Any:
        """Return the predicted reward of actions, within ``reward_range``. Changes nothing.

        It is one curve for all contexts, moved to each one's best action and raised to its level.
        Far from the best action it is rough, since few rounds are played there.

        Parameters
        ----------
        x, actions : array_like
            As for `density`, but within the interval.

        Returns
        -------
        float, or ndarray with a value for each row and action
        """
        return self._at_actions("scores", x, "actions", actions)

    def _at_actions(self, method: str, x: ContextLike, name: str, actions: ArrayLike) -> Any:
        rounds, given = Rounds(self._read_rows("x", x), 0), numeric(name, actions)
        if rounds.rows.single:
            flat = contiguous(given.reshape(1, given.size), np.float64)
            result = alone(self._ask, rounds, method, flat).reshape(given.shape)
            return result if given.ndim else float(result)
        table = given if given.ndim > 1 else given.reshape(given.size, 1)
        if table.ndim > 2 or len(table) not in (1, rounds.n):
            raise ValueError(
                f"{name} has shape {given.shape}, but there are {rounds.n} rows; pass one value "
                "for each, or a matrix of shape (1, m) for the same m actions in all"
            )
        table = np.broadcast_to(table, (rounds.n, table.shape[1]))
        result = self._ask(rounds, method, contiguous(table, np.float64))
        return result if given.ndim == 2 else result[:, 0]

    @staticmethod
    def _refuse_offer(**offer: Any) -> None:
        for name, given in offer.items():
            if given is not None:
                raise ValueError(f"{name} was given, but the actions are numbers; leave it out")

    def _read_many(self, X: ContextLike, like: Any = None) -> Rounds:
        return Rounds(self._read_rows("X", X, many=True, like=like), 0)

    # What the per-step methods cannot read becomes a batch.

    def _predict_many(self, X: ContextLike) -> Any:
        rows = self._read_rows("X", X)
        actions = self._ask(Rounds(rows, 0), "predict")
        return float(actions[0]) if rows.single else actions

    def _choose_one(self, x: ContextLike) -> tuple[float, float]:
        actions, densities = alone(self._play, Rounds(self._read_one(x), 0), "choose_batch")
        return float(actions[0]), float(densities[0])

    def _update_one(self, x: ContextLike, *feedback: float) -> None:
        columns = np.array(feedback)[:, None]
        alone(self._train, Rounds(self._read_one(x), 0), "update_batch", *columns, None, True)


Continuous._untrained = Untrained()  # type: ignore[assignment]
