"""Checks of the generators' arguments."""

import numpy as np

from fastcb._arguments import real, whole


def at_least(least: int, **sizes: int) -> list[int]:
    """Return the sizes as ints, in the order given."""
    for name, size in sizes.items():
        if whole(name, size) < least:
            raise ValueError(f"{name} is {size}; pass at least {least}")
    return [int(size) for size in sizes.values()]


def share(name: str, value: float, most: float = 1) -> float:
    """Return a number from 0 to `most` as a float."""
    if not 0 <= real(name, value) <= most:
        raise ValueError(f"{name} is {value}; pass a probability from 0 to {most}")
    return float(value)


def random_stream(seed: int) -> "np.random.Generator":
    """Return the generator of a seed."""
    return np.random.default_rng(at_least(0, seed=seed)[0])
