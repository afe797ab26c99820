from typing import Any, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._contexts import ContextLike, Names

class Steps:
    def _attach(self, capsule: object) -> None: ...
    def _adopt_names(self, names: Names | None) -> None: ...
    @property
    def capsule(self) -> object: ...
    @property
    def table_address(self) -> int: ...
    @property
    def feature_names(self) -> Names | None: ...
    def choose(
        self, x: ContextLike, *, available: ArrayLike | None = None
    ) -> tuple[int, float]: ...
    def update(
        self,
        x: ContextLike,
        action: SupportsIndex,
        reward: SupportsFloat,
        prob: SupportsFloat,
        *,
        available: ArrayLike | None = None,
    ) -> None: ...
    def probabilities(
        self, x: ContextLike, *, available: ArrayLike | None = None
    ) -> NDArray[np.float64]: ...
    def predict(self, X: ContextLike, *, available: ArrayLike | None = None) -> Any: ...
