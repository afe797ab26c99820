"""The named flat arrays of a saved learner, as migrations read and write them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def part(arrays: Arrays, name: str) -> Arrays:
    """Return the arrays of one component, without its name."""
    return {key[len(name) + 1 :]: a for key, a in arrays.items() if key.startswith(name + ".")}


def under(name: str, arrays: Arrays) -> Arrays:
    return {f"{name}.{key}": array for key, array in arrays.items()}


def typed(dtype: str, **values: Any) -> Arrays:
    return {name: np.ravel(value).astype(dtype) for name, value in values.items()}


def zeros(dtype: str, names: str, size: int = 1) -> Arrays:
    return {name: np.zeros(size, dtype) for name in names.split()}


def in_turn(parts: Iterable[Callable[[Arrays], Arrays]], state: dict[str, Any]) -> dict[str, Any]:
    """Return the state with the arrays that each part adds or replaces."""
    arrays = state["arrays"]
    for convert in parts:
        arrays = arrays | convert(arrays)
    return {**state, "arrays": arrays}
