from typing import Any

import numpy as np
from numpy.typing import NDArray

class Positions:
    @property
    def names(self) -> list[Any]: ...
    @property
    def positions(self) -> dict[Any, int]: ...
    def index_names(self, names: list[Any]) -> None: ...

def masks_of_lists(
    offers: Any, n_actions: int, known: Positions | None = None
) -> NDArray[np.bool_] | None: ...
def indices_of_lists(
    offers: Any, n_actions: int, known: Positions | None = None
) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None: ...
