"""The user's own rule."""

import functools
import reprlib
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.arrays import contiguous, numeric
from fastcb._learners.over_model import ModelLearner


@dataclass(frozen=True, eq=False)
class _Function:
    """The last base of a dataclass gives the first argument."""

    fn: Callable[[NDArray[np.float64], int], Any]


@dataclass(frozen=True, eq=False)
class Rule(ModelLearner, _Function):
    """Your own way to explore: a function from the model's predictions to probabilities.

    The learner does the rest: it trains the model, draws the action, and reports the probability
    with which it drew. If `fn` raises, or returns no distribution, the error reaches the caller and
    the learner can go on. It can be copied, and pickled if `fn` can, but not saved with ``save``.

    Parameters
    ----------
    fn : callable
        ``fn(scores, t)`` returns a probability for each score. `scores` holds the predicted
        rewards of the actions on offer, with ``reward_range`` mapped to [0, 1], and `t` is one more
        than the number of updates. Its result must depend on those two alone. A function under
        ``numba.njit`` is called with no Python in between.
    n_actions, n_features, actions, categorical, text, reward_range, seed
        As for every `Learner`.
    n_action_features : int, optional
        The length of a row of ``action_features=``. With it, ``n_actions`` may be None.
    model : Model, default Logistic()
        Predicts the rewards.
    min_prob : float, default 0
        A floor, of at most 1 / n_actions, under the probability of every action on offer.
    budget : float, optional
        The most that a round may cost on average. Every choice then needs ``costs=``.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> def softmax(scores, t):
    ...     weights = np.exp(np.sqrt(t) * (scores - scores.max()))
    ...     return weights / weights.sum()
    >>> fastcb.Rule(softmax, 3, 1).probabilities([1.0], available=[0, 2])
    array([0.5, 0. , 0.5])
    """

    def __post_init__(self) -> None:
        if not callable(self.fn):
            raise TypeError(
                f"fn is {reprlib.repr(self.fn)}; pass a function fn(scores, t) -> probabilities "
                "as the first argument"
            )
        super().__post_init__()

    def _build(self, settings: _core.Settings) -> _core.Learner:
        compiled = None
        if type(self.fn).__module__.startswith("numba.") and hasattr(self.fn, "py_func"):
            from fastcb._interop.numba_rule import compile_rule

            compiled = compile_rule(self.fn)
        # The garbage collector cannot see what native code owns, and `fn` may refer to its learner.
        call = functools.partial(_call, weakref.ref(self), compiled)
        model, address = self._build_model(settings.shape), compiled.address if compiled else 0
        return _core.OwnRule(settings, model, call, address, self.min_prob)


def _call(
    learner: weakref.ref[Rule], _kept_alive: object, scores: NDArray[np.float64], t: int
) -> NDArray[np.float64]:
    if (rule := learner()) is None:
        raise RuntimeError("the learner is gone; keep a reference to it while it is in use")
    result = rule.fn(scores, t)
    if result is None or (probs := numeric("fn(scores, t)", result)).shape != scores.shape:
        raise ValueError(
            f"fn(scores, {t}) is {reprlib.repr(result)}; return {len(scores)} probabilities, one "
            "for each score"
        )
    return contiguous(probs, np.float64)
