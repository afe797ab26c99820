"""From format 3 to format 4. Each part returns the arrays that it adds or replaces."""

from collections.abc import Callable
from typing import Any

from fastcb._migrations.arrays import Arrays, in_turn

PARTS: list[Callable[[Arrays], Arrays]] = []


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    return in_turn(PARTS, state)
