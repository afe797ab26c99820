"""Policy classes whose oracle is the user's own code."""

import functools
import math
import pickle
import reprlib
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.arrays import indices, one_per_row
from fastcb.policies import _estimators
from fastcb.policies._base import PolicyClass

Matrix: TypeAlias = NDArray[np.float64]
Policies: TypeAlias = dict[float, Any]


@dataclass(frozen=True, eq=False)
class UserClass(PolicyClass, ABC):
    """A class whose policies are Python objects.

    Its learners' state holds a pickle. So that `load` never opens one, no such class may be
    constructible from plain data: this one is abstract, and the others demand a user's object.
    """

    _: KW_ONLY
    log_size: float | None = None

    # The policies that each native oracle is using, by the key of its link.
    _in_use: dict[float, Policies] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.log_size is not None and not 0 <= self.log_size <= 1e9:
            raise ValueError(f"log_size is {self.log_size}; pass ln N, from 0 to 1e9")

    def __reduce__(self) -> tuple[Any, ...]:
        return _construct, (type(self), self._arguments())

    @abstractmethod
    def _fit(self, X: Matrix, rewards: Matrix, counts: Matrix) -> Any:
        """Return the best policy for rewards that are summed over each row's `counts` rounds."""

    def _build(self, shape: _core.Shape) -> _core.PolicyClass:
        log_size = math.sqrt(shape.n_features + 1) if self.log_size is None else self.log_size
        make_link = functools.partial(_Link, weakref.ref(self), shape.n_actions)
        return _core.UserClass(shape, make_link, log_size, self._takes_gaps())

    def _takes_gaps(self) -> bool:
        return True

    def _show_policy(self, numbers: NDArray[np.float64], n_actions: int) -> Any:
        key, number = numbers.tolist()
        return self._in_use[key][number]


def _construct(cls: type[UserClass], arguments: dict[str, Any]) -> UserClass:
    return cls(**arguments)


def _as_function(policy: Any) -> Any:
    return getattr(policy, "predict", policy)


class _Link:
    """What a native oracle calls. It numbers the user's policies, and checks all that they return.

    The garbage collector cannot see what native code owns. So a link reaches the user's objects
    only weakly, through their class, and a cycle from them back to the learner is still collected.
    """

    def __init__(self, owner: weakref.ref[UserClass], n_actions: int) -> None:
        self._owner, self._n_actions, self.key = owner, n_actions, float(id(self))
        self.owner._in_use[self.key] = {}

    def __del__(self) -> None:
        if (owner := self._owner()) is not None:
            del owner._in_use[self.key]

    @property
    def owner(self) -> UserClass:
        if (owner := self._owner()) is None:
            raise RuntimeError("the learner is gone; keep a reference to it while it is in use")
        return owner

    @property
    def policies(self) -> Policies:
        return self.owner._in_use[self.key]

    def fit(self, X: Matrix, rewards: Matrix, counts: Matrix) -> float:
        policy = self.owner._fit(X, rewards, counts) if len(X) else _estimators.Constant(0)
        if not callable(_as_function(policy)):
            raise TypeError(
                f"the oracle returned {reprlib.repr(policy)}; return a policy: a function from "
                "contexts (n, n_features) to actions (n,), or an object with such a predict method"
            )
        number = next(reversed(self.policies), 0.0) + 1
        self.policies[number] = policy
        return number

    def act(self, numbers: list[float], X: Matrix) -> NDArray[np.uint16]:
        """Return each policy's action in each context, a row for each context."""
        name, policies = "the policy's result", self.policies
        columns = []
        for number in numbers:
            result = _as_function(policies[number])(X.copy())
            columns.append(one_per_row(name, result, len(X)))
        actions = np.array(columns)
        if actions.dtype.kind not in "iu" or (actions.astype(np.uint64) >= self._n_actions).any():
            for column in columns:
                indices(name, column, self._n_actions)
        return np.ascontiguousarray(actions.T, np.uint16)

    def keep(self, numbers: list[float]) -> None:
        self.owner._in_use[self.key] = self._pick(numbers)

    def dump(self, numbers: list[float]) -> bytes:
        import joblib

        # Oracles often return lambdas, which pickle alone refuses.
        wrapped = joblib.wrap_non_picklable_objects(self._pick(numbers), keep_wrapper=False)
        return pickle.dumps(wrapped)

    def load(self, pickled: NDArray[np.uint8]) -> None:
        self.owner._in_use[self.key] = pickle.loads(pickled.tobytes())

    def _pick(self, numbers: list[float]) -> Policies:
        return {number: self.policies[number] for number in sorted(numbers)}


@dataclass(frozen=True, eq=False)
class Oracle(UserClass):
    """Your own class of policies, given by its oracle.

    If `fn` or a policy raises, or returns something else than is asked for below, the error
    reaches the caller and the learner can go on. A learner over this class can be pickled if `fn`
    can, and copied, but not saved with ``save``.

    Parameters
    ----------
    fn : callable
        ``fn(X, R)`` gets contexts of shape (n, n_features) and rewards of any sign, of shape
        (n, n_actions). It returns the policy with the largest ``R[range(n), policy(X)].sum()``:
        a function from a matrix of contexts to their actions, or an object with such a
        ``predict`` method. Learners hold several policies at once, so a later call must not
        change an earlier one. Equal contexts come as one row, with their rewards summed.
    log_size : float, optional
        ln N, or what stands in for it, for the learners that are tuned by it. The default is
        that of `Linear`, sqrt(n_features + 1).

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> def by_sign(X, R):
    ...     low, high = (R[side].sum(axis=0).argmax() for side in (X[:, 0] < 0, X[:, 0] >= 0))
    ...     return lambda X: np.where(X[:, 0] < 0, low, high)
    >>> X = np.random.default_rng(0).normal(size=(500, 1))
    >>> learner = fastcb.EpochGreedy(2, 1, policies=fastcb.policies.Oracle(by_sign), seed=0)
    >>> run = fastcb.simulate(learner, X, fastcb.problems.from_labels(X[:, 0] < 0))
    >>> learner.predict([[-1.0], [1.0]]).tolist()
    [1, 0]
    """

    fn: Callable[[Matrix, Matrix], Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.fn):
            raise TypeError(f"fn is {reprlib.repr(self.fn)}; pass a function fn(X, R) -> policy")

    def _fit(self, X: Matrix, rewards: Matrix, counts: Matrix) -> Any:
        return self.fn(X, rewards)


@dataclass(frozen=True, eq=False)
class Sklearn(UserClass):
    """The policies that a scikit-learn estimator can fit.

    A regressor is fitted to each action's reward, and the largest prediction is played. A
    classifier sees each context once for each action, weighted by how much that action beats the
    worst, so its weighted accuracy is the total reward up to a constant. Each call fits a clone,
    whose unset ``random_state`` is 0, to the raw features. A missing feature is refused unless
    the estimator takes NaN, or has an imputer. A learner over this class can be
    pickled and copied, but not saved with ``save``.

    Parameters
    ----------
    estimator : estimator or Pipeline
        Any regressor, or a classifier whose ``fit`` takes ``sample_weight``.
    min_rounds : int, default 10
        With a shorter history, which many estimators refuse, the oracle names the best single
        action. Raise it if yours needs more.
    log_size : float, optional
        As for `Oracle`.

    Examples
    --------
    >>> import fastcb
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> problem = fastcb.problems.linear(rounds=1000, n_actions=3, n_features=2)
    >>> policies = fastcb.policies.Sklearn(DecisionTreeRegressor(max_depth=2))
    >>> learner = fastcb.ExploreFirst(3, 2, policies=policies, explore_rounds=900, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> learner.oracle_calls
    1
    """

    estimator: Any
    _: KW_ONLY
    min_rounds: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_rounds < 1:
            raise ValueError(f"min_rounds is {self.min_rounds}; pass at least 1")
        self._set("estimator", _estimators.checked_clone(self.estimator))

    def _takes_gaps(self) -> bool:
        return _estimators.takes_gaps(self.estimator)

    def _fit(self, X: Matrix, rewards: Matrix, counts: Matrix) -> Any:
        if counts.sum() < self.min_rounds:
            return _estimators.Constant(int(rewards.sum(axis=0).argmax()))
        return _estimators.fit_policy(self.estimator, X, rewards, counts)
