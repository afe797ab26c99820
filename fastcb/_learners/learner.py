"""The base of every learner: construction and batches."""

import dataclasses
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._input.arrays import available_mask, contiguous, indices, one_per_row
from fastcb._input.contexts import ContextLike, Rows
from fastcb._input.rounds import (
    ActionFeatures,
    Rounds,
    as_stack,
    read_many,
    read_round,
    read_rounds,
)
from fastcb._learners.trainable import Trainable, batch_options, stream_seed
from fastcb._steps import Steps


@dataclass(frozen=True, eq=False)
class Learner(Steps, Trainable):
    """Chooses an action for a context, and learns from that action's reward alone.

    A learner's arguments are its read-only attributes.

    Parameters
    ----------
    n_actions : int
        K, the number of actions.
    n_features : int
        d, the length of a context.
    reward_range : (float, float), default (0, 1)
        The least and the greatest reward. Higher is better; one outside the range is an error.
    seed : int, optional
        Fixes the actions for the same input, on one version and instruction set.

    Attributes
    ----------
    needs : str
        What the rule works over: "finite class", "oracle", "model", "uncertainty" or "nothing".
    exact_probabilities : bool
        Whether the ``prob`` of `choose` is the true probability, and not an estimate.
    accepts_available : bool
        Whether ``available=`` may restrict the actions.
    """

    n_actions: int = dataclasses.field()  # Steps holds it, since compiled code may add an action
    n_features: int
    _: KW_ONLY
    reward_range: tuple[float, float] = (0.0, 1.0)
    seed: int | None = None

    needs: ClassVar[Literal["finite class", "oracle", "model", "uncertainty", "nothing"]]
    exact_probabilities: ClassVar[bool] = True
    accepts_available: ClassVar[bool] = False
    _numba_module = "fastcb._interop.numba_bandit"

    def __post_init__(self) -> None:
        super().__post_init__()
        settings = _core.Settings(self._shape(), stream_seed(self.seed), *self.reward_range)
        self._own(self._build(settings))

    def _shape(self) -> _core.Shape:
        return _core.Shape(self.n_actions, self.n_features)

    def _build(self, settings: _core.Settings) -> _core.Learner:
        raise TypeError(f"{type(self).__name__} is a base class; build a learner such as ILTCB")

    def choose_batch(
        self,
        X: ContextLike,
        *,
        available: ArrayLike | None = None,
        action_features: ActionFeatures = None,
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Draw an action for each context, exactly as `choose` would in order.

        Parameters
        ----------
        X : array_like of shape (n, n_features)
            The contexts. A bad row refuses the whole batch.
        available : array_like, optional
            The actions on offer: one mask or list of indices for all rows, or one for each.
        action_features : array_like of shape (n, n_candidates, n_action_features), optional
            Each round's candidates. ``[rows]`` gives every round the same ones. Where their
            number varies, pass a tuple ``(rows, offsets)``: round i has
            ``rows[offsets[i]:offsets[i + 1]]``.

        Returns
        -------
        actions, probs : ndarray of shape (n,)
        """
        rounds = self._read_rounds(self._read_rows("X", X, many=True), available, action_features)
        actions, probs = self._native.choose_batch(rounds.view())
        self._adopt_names_of(rounds)
        return actions, probs

    def update_batch(
        self,
        X: ContextLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        probs: ArrayLike,
        *,
        available: ArrayLike | None = None,
        action_features: ActionFeatures = None,
        weights: ArrayLike | None = None,
        ordered: bool = False,
    ) -> None:
        """Learn from many rounds. However they are sorted, the result is the same.

        Parameters
        ----------
        X : array_like of shape (n, n_features)
            The contexts. A bad row, here or in the other arguments, refuses the whole batch.
        actions, rewards, probs : array_like of shape (n,)
            The actions played, their rewards, and the probabilities with which they were drawn.
        available : array_like, optional
            The actions that were on offer.
        action_features : array_like, optional
            The candidates, as for `choose_batch`, or the chosen rows alone, of shape
            (n, n_action_features).
        weights : array_like of shape (n,), optional
            How many rounds each row stands for; 0 leaves it out. Only learners over a model
            take them.
        ordered : bool, default False
            Whether the rows are in time order, to be learned exactly as `update` would learn
            them. A model with a ``half_life`` always takes them so.
        """
        rows = self._read_rows("X", X, many=True)
        rounds = self._read_rounds(rows, available, action_features, played=True)
        weights, ordered = batch_options(weights, ordered, rounds.n)
        most = self.n_actions or _core.MAX_CANDIDATES
        played = indices("actions", one_per_row("actions", actions, rounds.n), most)
        self._train(
            rounds,
            self._native.update_batch,
            contiguous(played, np.int64),
            contiguous(one_per_row("rewards", rewards, rounds.n), np.float64),
            contiguous(one_per_row("probs", probs, rounds.n), np.float64),
            weights,
            ordered or self._has_half_life,
        )

    @property
    def _has_half_life(self) -> bool:
        return False

    def _read_rounds(
        self,
        rows: Rows,
        available: ArrayLike | None = None,
        action_features: ActionFeatures = None,
        *,
        played: bool = False,
    ) -> Rounds:
        candidates = None
        if self._expects_candidates(action_features):
            width, known = self._action_width, self.action_feature_names
            if rows.single:
                candidates = read_round(action_features, width, known)
            else:
                candidates = read_many(action_features, rows.n, width, known, played=played)
            if played and available is not None and candidates.values.shape[1:] == (1, width):
                raise ValueError(
                    "available was given, but action_features has the chosen row alone; omit it"
                )
        return read_rounds(rows, self.n_actions, available, candidates)

    def _expects_candidates(self, action_features: ActionFeatures) -> bool:
        if self._action_width and action_features is None:
            raise ValueError(
                "action_features is missing, but the learner has n_action_features="
                f"{self._action_width}; pass a row for each candidate"
            )
        if not self._action_width and action_features is not None:
            raise ValueError(
                "action_features was given, but this learner takes none; build a learner over a "
                "model with n_action_features="
            )
        return bool(self._action_width)

    def _query(
        self,
        call: Callable[..., Any],
        x: ContextLike,
        available: ArrayLike | None = None,
        action_features: ActionFeatures = None,
    ) -> Any:
        """Make a batch call that changes nothing, on one context or many."""
        rounds = self._read_query(x, available, action_features)
        result = call(rounds.view())
        return result[0] if rounds.rows.single else result

    def _read_query(
        self, x: ContextLike, available: ArrayLike | None, action_features: ActionFeatures
    ) -> Rounds:
        rows = self._read_rows("x", x)
        if self._action_width and not rows.single and rows.n == 1:
            action_features = as_stack(action_features)
        return self._read_rounds(rows, available, action_features)

    def _read_context(
        self, x: ContextLike, available: ArrayLike | None, action_features: ActionFeatures
    ) -> tuple[Any, ...]:
        """Read what the per-step methods cannot: values, indices, mask, candidates and names."""
        rows = self._read_one(x)
        count, features, action_names = self.n_actions, None, None
        if self._expects_candidates(action_features):
            stack, action_names, _ = read_round(
                action_features, self._action_width, self.action_feature_names
            )
            count, features = stack.shape[1], stack[0]
            if count == 1 and available is not None and np.size(available) > 1:
                raise ValueError(
                    "available was given, but action_features has one row alone; omit it"
                )
        mask = None if available is None else available_mask(available, count, 1)
        return rows.values.reshape(-1), rows.indices, mask, features, rows.names, action_names
