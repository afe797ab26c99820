"""Learners whose rounds run in Python: any object with `choose` and `update`."""

import copy
import itertools
import reprlib
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from fastcb import _state
from fastcb._arguments import real, whole
from fastcb._input.containers import take
from fastcb._input.rounds import ActionFeatures, Rounds, is_ragged
from fastcb._input.sparse import checked_csr, is_sparse
from fastcb._learners.epsilon_greedy import EpsilonGreedy
from fastcb._learners.learner import Learner, subclass_error
from fastcb._learners.trainable import Trainable

METHODS = ("choose", "update")


class Player(Protocol):
    """All that `simulate`, `compare` and `replay` ask of a learner."""

    def choose(self, x: Any, /) -> tuple[Any, float]: ...

    def update(self, x: Any, action: Any, reward: float, prob: float, /) -> object: ...


def is_player(learner: object) -> bool:
    return not isinstance(learner, type) and all(
        callable(getattr(learner, method, None)) for method in METHODS
    )


def plays_in_python(learner: object, name: str = "learner") -> bool:
    """Whether native rounds would miss some of the user's code. Refuses what cannot be played."""
    if not is_player(learner):
        raise TypeError(
            f"{name} is {reprlib.repr(learner)}; pass a Learner, or any object with the methods "
            "choose(x) -> (action, prob) and update(x, action, reward, prob)"
        )
    if not isinstance(learner, Trainable):
        return True
    if not learner._built:
        raise subclass_error(type(learner))
    built_in = _built_in(learner)
    overrides = any(
        method in vars(learner) or getattr(type(learner), method) is not getattr(built_in, method)
        for method in METHODS
    )
    if overrides and not isinstance(learner, Learner):
        raise TypeError(
            f"{name} overrides choose or update, which the rounds of {built_in.__name__} never "
            "call; play it in a loop of your own"
        )
    return overrides


def fresh_copy(learner: Any, seed: int) -> Any:
    """Return a copy with the same training, and its own random stream if it has `reseed`."""
    subclassed = isinstance(learner, Trainable) and type(learner) is not _built_in(learner)
    twin = _copy_of_subclass(learner) if subclassed else copy.deepcopy(learner)
    if hasattr(twin, "reseed"):
        twin.reseed(seed)
    return twin


def _built_in(learner: Trainable) -> Any:
    return next(cls for cls in type(learner).__mro__ if cls.__module__.startswith("fastcb."))


def _copy_of_subclass(learner: Trainable) -> Any:
    """A plain copy drops attributes, and calls a constructor that may have other arguments."""
    base, twin = _built_in(learner), type(learner).__new__(type(learner))
    inherited = {k: v for k, v in learner.get_params().items() if k in base.__dataclass_fields__}
    not_own = {*vars(base(**inherited)), "_forgotten"}
    own = {name: value for name, value in vars(learner).items() if name not in not_own}
    own = copy.deepcopy(own, {id(learner): twin})
    vars(twin).update(own)  # for its __post_init__ to read
    base.__init__(twin, **inherited)
    vars(twin).update(own)
    _state.fill(twin, _state.capture(learner))
    return twin


def reader_for(learner: Any, n_actions: int | None) -> Learner:
    """Return the learner or, for an object that is none, a stand-in that reads rounds for it."""
    if isinstance(learner, Learner):
        return learner
    return EpsilonGreedy(n_actions, reward_range=getattr(learner, "reward_range", (0, 1)))


def choose(learner: Any, x: Any, offer: dict[str, Any], count: int) -> tuple[Any, int, float]:
    """Return the action that the learner picks out of `count`, its index and its probability."""
    choice, call = learner.choose(x, **offer), f"{type(learner).__name__}.choose"
    if not (isinstance(choice, tuple | list) and len(choice) == 2):
        raise TypeError(
            f"{call} returned {reprlib.repr(choice)}; return (action, prob), where prob is the "
            "probability of that action: 1 if nothing is drawn"
        )
    action, prob = choice[0], real(f"the prob of {call}", choice[1])
    if isinstance(learner, Learner) and learner._actions is not None:
        index = learner._actions.index(f"the action of {call}", action)
    else:
        index = whole(f"the action of {call}", action)
    mask = offer.get("available")
    if not 0 <= index < count or (mask is not None and not mask[index]):
        offered = list(range(count)) if mask is None else np.flatnonzero(mask).tolist()
        raise ValueError(
            f"the action of {call} is {action!r}; return one that is on offer, of those at "
            f"{reprlib.repr(offered)}"
        )
    if not 0 < prob <= 1:
        raise ValueError(f"the prob of {call} is {prob}; return a probability in (0, 1]")
    return action, index, prob


def each_round(
    X: Any, action_features: ActionFeatures, rounds: Rounds
) -> Iterator[tuple[Any, dict[str, Any], slice]]:
    """Yield each context, the keywords that go with it, and its cells in a flattened table.

    Contexts and candidates keep the form in which the user gave them.
    """
    starts, masks, ragged = rounds.offsets, rounds.mask, is_ragged(action_features)
    if starts is None:
        starts = np.arange(rounds.n + 1) * rounds.n_actions
        if masks is not None:
            masks = np.broadcast_to(masks, (rounds.n, rounds.n_actions)).reshape(-1)
    for t, x in zip(range(rounds.n), _each_row(X), strict=False):
        cells = slice(int(starts[t]), int(starts[t + 1]))
        offer = {} if masks is None else {"available": masks[cells]}
        if ragged:
            offer["action_features"] = take(action_features[0], cells)
        elif action_features is not None:
            offer["action_features"] = action_features[t if len(action_features) > 1 else 0]
        yield x, offer, cells


def _each_row(X: Any) -> Iterator[Any]:
    """The rows of a dataframe come as dicts."""
    if X is None:
        return itertools.repeat(None)
    if is_sparse(X):
        matrix = checked_csr("X", X)
        return (matrix[i : i + 1] for i in range(matrix.shape[0]))
    if isinstance(X, np.ndarray | list | tuple):
        return iter(X)
    import narwhals.stable.v2 as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return iter(np.asarray(X)) if frame is X else iter(frame.iter_rows(named=True))
