"""Brings the state of an earlier format forward, a format at a time. The core knows only today's.

A step may rely on nothing but its input, since the classes that wrote it have moved on.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastcb._migrations import format_1, format_2, format_3

State = dict[str, Any]

# Entry i turns format i + 1 into the next.
STEPS: list[Callable[[State], State]] = [format_1.migrate, format_2.migrate, format_3.migrate]
FORMAT_VERSION = len(STEPS) + 1


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the saved learner has format {version}, but this fastcb reads formats up to "
            f"{FORMAT_VERSION}; upgrade fastcb"
        )
    if version < 1:
        raise ValueError(f"the saved learner is damaged: there is no format {version}")


def migrate(state: State) -> State:
    """Return the state in today's format. The one that is given stays as it is."""
    check_format(state["format"])
    # Damaged numbers come out as NaN, which loading refuses by the array's name.
    with np.errstate(all="ignore"):
        for version, step in enumerate(STEPS[state["format"] - 1 :], state["format"] + 1):
            state = {**step(state), "format": version}
    return state
