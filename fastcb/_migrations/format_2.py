"""From format 2 to format 3. Each part returns the arrays that it adds or replaces."""

from collections.abc import Callable
from typing import Any

from fastcb._migrations.arrays import Arrays

PARTS: list[Callable[[Arrays], Arrays]] = []


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    arrays = state["arrays"]
    for convert in PARTS:
        arrays = arrays | convert(arrays)
    return {**state, "arrays": arrays}
