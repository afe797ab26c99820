from typing import Any

import numpy as np
from numpy.typing import NDArray

def code_strings(
    starts: NDArray[Any], text: NDArray[np.uint8]
) -> tuple[list[str], NDArray[np.int32]] | None: ...
