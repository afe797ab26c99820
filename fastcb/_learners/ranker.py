"""The learner that fills a page."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._input.arrays import contiguous, indices, numeric, one_per_slot
from fastcb._input.contexts import ContextLike
from fastcb._input.rounds import ActionFeatures, Offer
from fastcb._input.terms import PerAction
from fastcb._learners.holder import alone
from fastcb._learners.over_model import ModelChooser
from fastcb._steps import PageSteps


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranker(PageSteps, ModelChooser):
    """Fills a page: a distinct action for each slot, with the exact probability of each.

    An action is taken to earn its own reward times its slot's weight, and both are learned. The
    best actions mostly go in the best slots. Now and then one gives way to a rival, as in `FastCB`,
    or two trade slots. With one slot this is `FastCB`. A page costs one prediction for each action,
    and one step of the model for each slot that was seen.

    In `choose_batch` and `update_batch`, actions, rewards and probabilities have the shape
    (n, slots), and ``action_features`` holds the candidates that the actions are rows of.

    Parameters
    ----------
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`. The range is that of one slot's reward.
    slots : int, default 3
        The number of actions on a page, up to 128.
    n_action_features : int, optional
        The length of a row of ``action_features=``. With it, ``n_actions`` may be None.
    model : Model, default Logistic()
        Predicts an action's reward in the best slot. Its ``half_life`` counts slots that were seen.
    min_prob : float, default 0
        A floor, of at most 1 / n_actions, under the probability of every action on offer in every
        slot. At that limit, all pages are equally likely.
    budget : float, optional
        The most that a page may cost on average. Every choice then needs ``costs=``.
    form, gamma, gamma_exponent, optimism
        As for `FastCB`, where t counts slots.

    Examples
    --------
    >>> import fastcb
    >>> ranker = fastcb.Ranker(5, 2, slots=3, seed=0)
    >>> actions, probs = ranker.choose([1.0, 0.0])
    >>> len(set(actions)), probs
    (3, array([0.2, 0.2, 0.2]))
    >>> ranker.update([1.0, 0.0], actions, [0, 1, None], probs)
    >>> ranker.probabilities([1.0, 0.0]).shape
    (3, 5)
    """

    slots: int = 3
    form: Literal["auto", "loss", "reward"] = "auto"
    gamma: float = 80.0
    gamma_exponent: float = 0.5
    optimism: float = 1.0

    _numba_module = "fastcb._interop.numba_pages"

    @property
    def position_weights(self) -> NDArray[np.float64]:
        """What each slot is worth beside the best one, as learned so far.

        It multiplies a reward's distance from the low end of ``reward_range``.
        """
        return np.array(self._native.position_weights())

    def _build(self, settings: _core.Settings) -> _core.Ranker:
        model = self._build_model(settings.shape)
        rule = getattr(_core.GapScale, self.form), self.gamma, self.gamma_exponent
        return _core.Ranker(settings, model, self.slots, *rule, self.min_prob, self.optimism)

    def _can_change(self, name: str, twin: Self) -> bool:
        return name != "slots" and super()._can_change(name, twin)

    def _per_round(self, name: str, values: Any, n: int) -> NDArray[Any]:
        return one_per_slot(name, values, n, self.slots)

    # What the per-step methods cannot read becomes a batch.

    def _choose_one(
        self, x: ContextLike, available: Offer, action_features: ActionFeatures, *terms: PerAction
    ) -> tuple[NDArray[Any], NDArray[np.float64]]:
        rounds = self._read_rounds(self._read_one(x), available, action_features)
        actions, probs = alone(self._play, rounds.with_terms(*terms), "choose_batch")
        return rounds.named(actions[0]), probs[0]

    def _update_one(
        self,
        x: ContextLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        probs: ArrayLike | None,
        available: Offer,
        action_features: ActionFeatures,
    ) -> None:
        rounds = self._read_rounds(self._read_one(x), available, action_features)
        if self._actions is not None:
            actions = self._actions.indices("actions", actions)
        feedback = (
            self._page("actions", indices("actions", actions, rounds.n_actions), np.int64),
            self._page("rewards", rewards, np.float64),
            self._page("probs", np.ones(self.slots) if probs is None else probs, np.float64),
        )
        alone(self._train, rounds, "update_batch", *feedback, None, True)

    def _page(self, name: str, values: ArrayLike, dtype: type) -> NDArray[Any]:
        if (array := numeric(name, values)).shape != (self.slots,):
            raise ValueError(
                f"{name} has shape {array.shape}, but a page has {self.slots} slots; pass one "
                "value for each"
            )
        return contiguous(array, dtype)
