"""From format 2 to format 3. Each part returns the arrays that it adds or replaces."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastcb._migrations.arrays import Arrays, typed, under


def _kernel(arrays: Arrays) -> Arrays:
    """No refit is under way, and the sampled rounds have today's noise."""
    added: Arrays = {}
    for name, rests in arrays.items():
        if (model := name.removesuffix(".sample.rests")) != name:
            noises = np.resize(arrays[f"{model}.rewards.noise"], len(rests))
            added |= under(
                model, typed("u1", refitting=0) | under("sample", typed("f4", noises=noises))
            )
    return added


PARTS: list[Callable[[Arrays], Arrays]] = [_kernel]


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    arrays = state["arrays"]
    for convert in PARTS:
        arrays = arrays | convert(arrays)
    return {**state, "arrays": arrays}
