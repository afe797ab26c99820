"""The base of every learner that picks from a list of actions: construction and batches."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._input.actions import ActionNames, Name
from fastcb._input.arrays import contiguous, indices, one_per_row, unnested
from fastcb._input.contexts import ContextLike, Rows
from fastcb._input.log import Columns, Log
from fastcb._input.raw import Reader
from fastcb._input.rounds import (
    ActionFeatures,
    Offer,
    Rounds,
    as_stack,
    read_many,
    read_round,
    read_rounds,
    short_lists,
)
from fastcb._input.terms import PerAction
from fastcb._learners import marks
from fastcb._learners.from_log import teach
from fastcb._learners.holder import alone
from fastcb._learners.trainable import Trainable, Untrained, batch_options, stream_seed
from fastcb._steps import Choices, Steps


def subclass_error(cls: type) -> TypeError:
    return TypeError(
        f"{cls.__name__} subclasses Learner, but builds none of fastcb's learners; pass your rule "
        "to fastcb.Rule, or drop the base class: simulate, compare and replay take any object with "
        "choose and update"
    )


@dataclass(frozen=True, eq=False)
class Chooser(Choices, Trainable):
    """What a bandit, which picks one action, shares with a ranker, which picks several."""

    n_actions: int | None = None
    n_features: int | None = None
    _: KW_ONLY
    actions: Sequence[Name] | None = None
    categorical: Collection[str] = ()
    text: Collection[str] = ()
    reward_range: tuple[float, float] = (0.0, 1.0)
    seed: int | None = None
    _untrained: bool = field(default=True, repr=False)

    accepts_available: ClassVar[bool] = False
    uses_prob: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if isinstance(self.n_actions, list | tuple):
            raise TypeError(f"n_actions is {self.n_actions!r:.80}; pass their names as actions=")
        super().__post_init__()
        if self.actions is not None:
            self._set("_actions", names := ActionNames(self.actions))
            if self.n_actions not in (None, count := len(names.names)):
                raise ValueError(
                    f"n_actions is {self.n_actions}, but actions has {count} names; leave it out"
                )
            self._set("n_actions", count)
        self._start()

    def _shape(self, n_features: int, n_action_features: int | None) -> _core.Shape:
        if self.n_actions is None:
            raise TypeError("n_actions is missing; pass their number, or their names as actions=")
        return _core.Shape(self.n_actions, n_features)

    def _build_native(self, n_features: int, n_action_features: int | None) -> Any:
        shape = self._shape(n_features, n_action_features)
        seed, budget = stream_seed(self.seed), getattr(self, "budget", None)
        return self._build(_core.Settings(shape, seed, *self.reward_range, budget))

    def _untrained_with(self, changes: dict[str, Any]) -> Self:
        if changes.get("actions") is not None:
            changes = {"n_actions": None} | changes
        return super()._untrained_with(changes)

    def _can_change(self, name: str, twin: Self) -> bool:
        if name == "actions":
            # A name that moved would take on another action's training.
            old, new = self.actions or (), twin.actions or ()
            moved = any(a != b and b in old for a, b in zip(old, new, strict=False))
            return twin.n_actions == self.n_actions and not moved
        return super()._can_change(name, twin)

    def _build(self, settings: _core.Settings) -> _core.Runtime:
        if type(self).__module__.startswith("fastcb."):
            raise TypeError(f"{type(self).__name__} is a base class; build a learner such as ILTCB")
        raise subclass_error(type(self))

    def choose_batch(
        self,
        X: ContextLike,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Draw an action for each context, exactly as `choose` would in order.

        Parameters
        ----------
        X : array_like of shape (n, n_features)
            The contexts. A bad row refuses the whole batch.
        available : array_like, optional
            The actions on offer: one mask or list of actions for all rows, or one for each.
        action_features : array_like of shape (n, n_candidates, n_action_features), optional
            Each round's candidates. ``[rows]`` gives every round the same ones. Where their
            number varies, pass a tuple ``(rows, offsets)``: round i has
            ``rows[offsets[i]:offsets[i + 1]]``.
        values, costs : array_like, optional
            As for `choose`: one number, one for each action, or a row of them for each context.

        Returns
        -------
        actions, probs : ndarray of shape (n,)
        """
        rounds = self._read_choices(self._read_rows("X", X, many=True), available, action_features)
        actions, probs = self._play(rounds.with_terms(values, costs), "choose_batch")
        return rounds.named(actions), probs

    def update_batch(
        self,
        X: Log | ContextLike,
        actions: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
        probs: ArrayLike | None = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
        weights: ArrayLike | None = None,
        ordered: bool = False,
    ) -> None:
        """Learn from many rounds. However they are sorted, the result is the same.

        Parameters
        ----------
        X : Log, or array_like of shape (n, n_features)
            A whole log, or the contexts. A bad row, here or in the other arguments, refuses the
            whole batch. A log that streams is learned as one batch after another.
        actions, rewards, probs : array_like of shape (n,)
            The actions played, their rewards, and the probabilities with which they were drawn.
            Those may be left out unless the learner `uses_prob`.
        available : array_like, optional
            The actions that were on offer.
        action_features : array_like, optional
            The candidates, as for `choose_batch`, or the chosen rows alone, of shape
            (n, n_action_features).
        values, costs : array_like, optional
            Not used, since the model learns the plain reward.
        weights : array_like of shape (n,), optional
            How many rounds each row stands for; 0 leaves it out. Only learners over a model
            take them.
        ordered : bool, default False
            Whether the rows are in time order, to be learned exactly as `update` would learn
            them. A model with a ``half_life`` always takes them so.
        """
        if isinstance(X, Log) or actions is None or rewards is None:
            columns = Columns(X, actions, rewards, probs, available, action_features)
            teach(self, columns, weights, ordered)
            return
        rows = self._read_rows("X", X, many=True, like=actions)
        rounds = self._read_rounds(rows, available, action_features, played=True)
        weights, ordered = batch_options(weights, ordered, rounds.n)
        played = self._read_actions("actions", actions, rounds.n)
        paid = contiguous(self._per_round("rewards", rewards, rounds.n), np.float64)
        if probs is None:
            probs = np.full(played.shape, self._omitted_prob("probs"))
        self._train(
            rounds,
            "update_batch",
            played,
            paid,
            contiguous(self._per_round("probs", probs, rounds.n), np.float64),
            weights,
            ordered or self._has_half_life,
            ordered=ordered,
        )
        marks.remember(self, X, played, paid, rows)

    def _per_round(self, name: str, values: Any, n: int) -> NDArray[Any]:
        """Read numbers that go with the actions of `n` rounds."""
        return one_per_row(name, values, n)

    def _omitted_prob(self, name: str) -> float:
        if self.uses_prob:
            raise TypeError(
                f"{name} is missing, but {type(self).__name__} weighs each reward by it; pass the "
                "probability that choose returned"
            )
        return 1.0

    def _read_actions(self, name: str, actions: Any, n: int) -> NDArray[np.int64]:
        """Return the indices of the actions of `n` rounds."""
        if self._actions is not None:
            actions = self._actions.indices(name, unnested(actions))
        most = self.n_actions or _core.MAX_CANDIDATES
        return contiguous(indices(name, self._per_round(name, actions, n), most), np.int64)

    @property
    def _candidate_reader(self) -> Reader | None:
        """None for a learner that takes no action features."""
        return None

    def _read_rounds(
        self,
        rows: Rows,
        available: Offer = None,
        action_features: ActionFeatures = None,
        *,
        played: bool = False,
    ) -> Rounds:
        candidates = None
        if (reader := self._reader_for(action_features)) is not None:
            if rows.single:
                candidates = read_round(action_features, reader)
            else:
                candidates = read_many(action_features, rows.n, reader, played=played)
            # A single round may truly have one candidate.
            lone = candidates.per_round == 1 and available is not None
            if lone and (np.size(np.asarray(available, object)) > 1 if rows.single else played):
                raise ValueError(
                    "available was given, but action_features has the chosen row alone; omit it"
                )
        return read_rounds(rows, self.n_actions, available, candidates, self._actions)

    def _read_choices(
        self, rows: Rows, available: Offer, action_features: ActionFeatures
    ) -> Rounds:
        """The same for a call that needs no mask, and so is spared one for a large catalogue."""
        if available is not None and action_features is None and not rows.single:
            rounds = self._read_rounds(rows)
            if lists := short_lists(available, rows.n, rounds.n_actions, self._actions):
                return rounds._replace(lists=lists)
        return self._read_rounds(rows, available, action_features)

    def _reader_for(self, action_features: ActionFeatures) -> Reader | None:
        # In this order, since another thread may be settling the learner.
        settled, reader = self._settled, self._candidate_reader
        if action_features is not None and reader is None:
            raise ValueError(
                "action_features was given, but this learner takes none; build a learner over a "
                "model with n_actions=None or n_action_features="
            )
        if action_features is None and reader is not None:
            if reader.shape:
                why = f"has n_action_features={reader.shape[0]}"
            elif settled:
                why = "began with them"
            elif self.n_actions is None:
                why = "was given neither n_actions nor actions"
            else:
                return None
            raise ValueError(
                f"action_features is missing, but the learner {why}; pass a row for each candidate"
            )
        return reader

    def _read_query(
        self,
        x: ContextLike,
        available: Offer,
        action_features: ActionFeatures,
        *,
        masked: bool = True,
    ) -> Rounds:
        rows = self._read_rows("x", x)
        if action_features is not None and not rows.single and rows.n == 1:
            action_features = as_stack(action_features)
        read = self._read_rounds if masked else self._read_choices
        return read(rows, available, action_features)

    # What the per-step methods cannot read becomes a batch.

    def _query(
        self,
        method: str,
        x: ContextLike,
        available: Offer,
        action_features: ActionFeatures,
        *terms: PerAction,
    ) -> Any:
        """Make a call that changes nothing, on one context or many."""
        rounds = self._read_query(x, available, action_features, masked=False)
        result = self._ask(rounds.with_terms(*terms), method)
        if method == "predict" and rounds.rows.single and result.ndim == 1:
            return self._name(int(result[0]))
        result = rounds.named(result) if method == "predict" else result
        return result[0] if rounds.rows.single else result


# Choices answers for these two, since any caller may add an action.
del Chooser.n_actions, Chooser.actions
Chooser._untrained = Untrained()  # type: ignore[assignment]


@dataclass(frozen=True, eq=False)
class Learner(Steps, Chooser):
    """Chooses an action for a context, and learns from that action's reward alone.

    A learner's arguments are its read-only attributes.

    Parameters
    ----------
    n_actions : int, optional
        K, the number of actions, which are then 0 to K - 1.
    n_features : int, optional
        d, the length of a context of numbers. By default the first array sets it, and rows with
        names, such as dicts and dataframes, are taken raw: with strings, dates, tags and gaps.
    actions : list, optional
        The actions' names, in place of `n_actions`: distinct strings or numbers. Every call then
        takes and returns names, and a matrix has a column for each, in this order.
    categorical : list of str, optional
        The raw columns whose numbers, or strings of digits, are ids or codes.
    text : list of str, optional
        The raw columns that hold free text.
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
    uses_prob : bool
        Whether `update` needs the ``prob`` that `choose` returned.
    """

    needs: ClassVar[Literal["finite class", "oracle", "model", "uncertainty", "nothing"]]
    exact_probabilities: ClassVar[bool] = True
    _numba_module = "fastcb._interop.numba_bandit"

    def _choose_one(
        self, x: ContextLike, available: Offer, action_features: ActionFeatures, *terms: PerAction
    ) -> tuple[Any, float]:
        rounds = self._read_rounds(self._read_one(x), available, action_features)
        actions, probs = alone(self._play, rounds.with_terms(*terms), "choose_batch")
        return self._name(int(actions[0])), float(probs[0])

    def _update_one(
        self,
        x: ContextLike,
        action: int,
        reward: float,
        prob: float,
        available: Offer,
        action_features: ActionFeatures,
    ) -> None:
        rounds = self._read_rounds(self._read_one(x), available, action_features)
        feedback = np.array([action], np.int64), np.array([reward]), np.array([prob])
        alone(self._train, rounds, "update_batch", *feedback, None, True)
