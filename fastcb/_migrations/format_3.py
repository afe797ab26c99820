"""From format 3 to format 4. Each part returns the arrays that it adds or replaces."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastcb._migrations.arrays import Arrays, in_turn, typed, under, zeros


def _codes(arrays: Arrays) -> Arrays:
    """Each column had one code, or 0 for none. They become a list, and there are no suspects."""
    added: Arrays = {}
    for name, codes in arrays.items():
        if name.endswith("frames.codes"):
            listed = typed("i4", coded=np.flatnonzero(codes)) | {"codes": codes[codes != 0]}
            suspects = zeros("f8", "suspects ways evidence per_stay", 0)
            suspects |= zeros("i4", "suspected", 0) | zeros("u1", "present", 0)
            added |= under(name.removesuffix(".codes"), listed | suspects)
    return added


PARTS: list[Callable[[Arrays], Arrays]] = [_codes]


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    return in_turn(PARTS, state)
