from typing import Any, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._input.contexts import ContextLike, Names
from fastcb._input.rounds import ActionFeatures

class TableHolder:
    def _attach(self, capsule: object) -> None: ...
    def _adopt_names(self, names: Names | None, action_names: Names | None = None) -> None: ...
    @property
    def capsule(self) -> object: ...
    @property
    def table_address(self) -> int: ...
    @property
    def feature_names(self) -> Names | None: ...
    @property
    def action_feature_names(self) -> Names | None: ...

class Steps(TableHolder):
    @property
    def _action_width(self) -> int: ...
    def choose(
        self,
        x: ContextLike,
        *,
        available: ArrayLike | None = None,
        action_features: ActionFeatures = None,
    ) -> tuple[int, float]: ...
    def update(
        self,
        x: ContextLike,
        action: SupportsIndex,
        reward: SupportsFloat,
        prob: SupportsFloat,
        *,
        available: ArrayLike | None = None,
        action_features: ActionFeatures = None,
    ) -> None: ...
    def probabilities(
        self,
        x: ContextLike,
        *,
        available: ArrayLike | None = None,
        action_features: ActionFeatures = None,
    ) -> NDArray[np.float64]: ...
    def predict(
        self,
        X: ContextLike,
        *,
        available: ArrayLike | None = None,
        action_features: ActionFeatures = None,
    ) -> Any: ...

class Queries(TableHolder):
    def query(self, x: ContextLike) -> tuple[bool, float]: ...
    def update(self, x: ContextLike, label: SupportsFloat, prob: SupportsFloat) -> None: ...
    def predict(self, X: ContextLike) -> Any: ...
