from __future__ import annotations

import typing

import numpy
import numpy.typing
import typing_extensions

__all__: list[str] = [
    "Advice",
    "Contexts",
    "Exp4",
    "ExploreFirst",
    "FiniteClass",
    "Learner",
    "LinearPolicies",
    "LinearSet",
    "Model",
    "OracleLearner",
    "PolicyClass",
    "Settings",
    "Shape",
    "Table",
    "active_isa",
    "fill_blas",
    "force_isa",
    "raise_last_error",
]

class Shape:
    def __init__(
        self,
        n_actions: typing.SupportsInt | typing.SupportsIndex,
        n_features: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    @property
    def n_actions(self) -> int: ...
    @property
    def n_features(self) -> int: ...

class Settings:
    def __init__(
        self,
        shape: Shape,
        seed: typing.SupportsInt | typing.SupportsIndex,
        reward_low: typing.SupportsFloat | typing.SupportsIndex,
        reward_high: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    @property
    def shape(self) -> Shape: ...

class Contexts:
    @typing.overload
    def __init__(self, values: numpy.ndarray) -> None: ...
    @typing.overload
    def __init__(
        self,
        values: numpy.ndarray,
        indices: numpy.typing.NDArray[numpy.int32],
        row_starts: numpy.typing.NDArray[numpy.int64],
        columns: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def with_available(
        self,
        mask: numpy.typing.NDArray[numpy.bool],
        n_actions: typing.SupportsInt | typing.SupportsIndex,
    ) -> Contexts: ...
    @property
    def rows(self) -> int: ...

class Learner:
    def capsule(self) -> typing_extensions.CapsuleType: ...
    def choose_batch(
        self, contexts: Contexts
    ) -> tuple[numpy.typing.NDArray[numpy.int64], numpy.typing.NDArray[numpy.float64]]: ...
    def load_state(self, arrays: dict) -> None: ...
    def predict(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.int64]: ...
    def probabilities(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.float64]: ...
    def reseed(self, seed: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def rounds(self) -> int: ...
    def save_state(self) -> dict: ...
    def simulate(
        self, contexts: Contexts, table: numpy.ndarray, progress: typing.Any
    ) -> tuple[
        numpy.typing.NDArray[numpy.int64],
        numpy.typing.NDArray[numpy.float64],
        numpy.typing.NDArray[numpy.float64],
    ]: ...
    def update_batch(
        self,
        contexts: Contexts,
        actions: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        rewards: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        probs: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    ) -> None: ...

class PolicyClass:
    def best_in_hindsight(
        self, contexts: Contexts, table: numpy.ndarray
    ) -> numpy.typing.NDArray[numpy.int64]: ...

class FiniteClass(PolicyClass):
    pass

class Model:
    pass

class OracleLearner(Learner):
    def oracle_calls(self) -> int: ...

class Table(FiniteClass):
    def __init__(
        self, shape: Shape, table: typing.Annotated[numpy.typing.ArrayLike, numpy.uint16]
    ) -> None: ...

class LinearSet(FiniteClass):
    def __init__(
        self, shape: Shape, weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64]
    ) -> None: ...

class Advice(FiniteClass):
    def __init__(self, shape: Shape, n: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class LinearPolicies(PolicyClass):
    def __init__(
        self, shape: Shape, ridge: typing.SupportsFloat | typing.SupportsIndex
    ) -> None: ...

class Exp4(Learner):
    def __init__(
        self,
        settings: Settings,
        policies: FiniteClass,
        form: str,
        horizon: typing.SupportsInt | typing.SupportsIndex | None,
        eta: typing.SupportsFloat | typing.SupportsIndex | None,
        gamma: typing.SupportsFloat | typing.SupportsIndex | None,
        delta: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class ExploreFirst(OracleLearner):
    def __init__(
        self,
        settings: Settings,
        policies: PolicyClass,
        horizon: typing.SupportsInt | typing.SupportsIndex | None,
        explore_rounds: typing.SupportsInt | typing.SupportsIndex | None,
    ) -> None: ...

def active_isa() -> str: ...
def fill_blas(capsules: dict) -> None: ...
def force_isa(name: str) -> None: ...
def raise_last_error() -> None: ...
