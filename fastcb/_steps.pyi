from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._input.actions import ActionNames, Name
from fastcb._input.contexts import ContextLike, Names
from fastcb._input.rounds import ActionFeatures, Offer
from fastcb._input.schema import Schema
from fastcb._input.terms import PerAction

class TableHolder:
    _names: Names | None
    _action_names: Names | None
    _schema: Schema | None
    _action_schema: Schema | None
    _actions: ActionNames | None
    _settled: bool
    _built: bool
    _widths: tuple[int, int]
    def _attach(self, capsule: object) -> None: ...
    def _name(self, index: int) -> Any: ...
    def _index(self, action: Any) -> int: ...
    def _adopt_names(self, names: Names | None, action_names: Names | None = None) -> None: ...
    @property
    def capsule(self) -> object: ...
    @property
    def table_address(self) -> int: ...
    @property
    def feature_names(self) -> Names | None: ...
    @property
    def action_feature_names(self) -> Names | None: ...

class Choices(TableHolder): ...

class Scores(Choices):
    def scores(
        self,
        x: ContextLike = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> NDArray[np.float64]: ...

class Steps(Choices):
    def choose(
        self,
        x: ContextLike = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> tuple[Any, float]: ...
    def update(
        self,
        x: ContextLike,
        action: SupportsIndex | Name,
        reward: SupportsFloat,
        prob: SupportsFloat | None = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> None: ...
    def probabilities(
        self,
        x: ContextLike = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> NDArray[np.float64]: ...
    def predict(
        self,
        X: ContextLike = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> Any: ...

class PageSteps(Choices):
    def choose(
        self,
        x: ContextLike = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> tuple[NDArray[Any], NDArray[np.float64]]: ...
    def update(
        self,
        x: ContextLike,
        actions: ArrayLike,
        rewards: ArrayLike | Sequence[float | None],
        probs: ArrayLike | None = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> None: ...
    def probabilities(
        self,
        x: ContextLike = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> NDArray[np.float64]: ...
    def predict(
        self,
        X: ContextLike = None,
        *,
        available: Offer = None,
        action_features: ActionFeatures = None,
        values: PerAction = None,
        costs: PerAction = None,
    ) -> NDArray[Any]: ...

class Queries(TableHolder):
    def query(self, x: ContextLike) -> tuple[bool, float]: ...
    def update(self, x: ContextLike, label: SupportsFloat, prob: SupportsFloat) -> None: ...
    def predict(self, X: ContextLike) -> Any: ...

class Numbers(TableHolder):
    def choose(self, x: ContextLike = None) -> tuple[float, float]: ...
    def update(
        self,
        x: ContextLike,
        action: SupportsFloat,
        reward: SupportsFloat,
        density: SupportsFloat | None = None,
    ) -> None: ...
    def predict(self, X: ContextLike = None) -> Any: ...
