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


def _contrasts(arrays: Arrays) -> Arrays:
    """A diagonal solver has sampled no rows yet."""
    none = zeros("u8", "taken wait") | typed("u8", stride=1) | zeros("u1", "begun")
    none |= (
        zeros("i4", "features", 0)
        | zeros("f4", "directions priors sums", 0)
        | zeros("f8", "moments", 0)
    )
    added: Arrays = {}
    for name in arrays:
        solver = name.removesuffix(".stretches")
        if name.endswith("solver.stretches") and f"{solver}.triangles" not in arrays:
            added |= under(f"{solver}.contrasts", none)
    return added


PARTS: list[Callable[[Arrays], Arrays]] = [_codes, _contrasts]


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    return in_turn(PARTS, state)
