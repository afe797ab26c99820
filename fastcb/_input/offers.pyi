from typing import Any

import numpy as np
from numpy.typing import NDArray

def masks_of_lists(
    offers: Any, n_actions: int, positions: dict[Any, int] | None = None
) -> NDArray[np.bool_] | None: ...
def indices_of_lists(
    offers: Any, n_actions: int, positions: dict[Any, int] | None = None
) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None: ...
