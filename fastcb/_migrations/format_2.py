"""From format 2 to format 3. Each part returns the arrays that it adds or replaces."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastcb._migrations.arrays import Arrays, in_turn, part, typed, under, zeros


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


def _share_of_ones(old: Arrays) -> Arrays:
    """An active learner starts from the share among its labels."""
    if "ones" not in old or "awaited" not in old:
        return {}
    return typed("f8", share_of_ones=(old["ones"] + 1) / (old["rounds"] + 2))


def _chart(old: Arrays) -> Arrays:
    """`Continuous` starts with an empty chart."""
    if "climber.leverage" not in old:
        return {}
    gains = zeros("f8", "count sum squares")
    chart = zeros("u1", "has_learned") | under("in_cells", gains) | under("in_windows", gains)
    return under("chart", chart) | {"climber.familiar": old["climber.leverage"].clip(1e-30, 1)}


def _forest(arrays: Arrays) -> Arrays:
    """Every forest had 128 trees, and keeps them."""
    forests = [name.removesuffix(".oldest") for name in arrays if name.endswith(".forest.oldest")]
    return typed("u8", **{f"{forest}.trees": 128 for forest in forests})


def _codes(arrays: Arrays) -> Arrays:
    """No column has a code for its gaps yet."""
    frames = [key.removesuffix("zooms") for key in arrays if key.endswith("frames.zooms")]
    return {
        name + array: np.zeros(arrays[f"{name}zooms"].size)
        for name in frames
        for array in ("codes", "last_clipped")
    }


def _flags(arrays: Arrays) -> Arrays:
    """A linear oracle has no flags for gaps yet."""
    return zeros("i4", "oracle.flagged", 0) if "oracle.equations.gram" in arrays else {}


def _correlations(arrays: Arrays) -> Arrays:
    """A diagonal solver over action features knows no correlations yet."""
    model = part(arrays, "model")
    if "actions.common" not in model or "solver.triangles" in model:
        return {}
    block = under("block", zeros("u8", "size") | zeros("f8", "evidence covariance", 16**2))
    return under("model.solver", block | zeros("f4", "leans", 2 * model["solver.weights"].size))


PARTS: list[Callable[[Arrays], Arrays]] = [
    _kernel,
    _share_of_ones,
    _chart,
    _forest,
    _codes,
    _flags,
    _correlations,
]


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    return in_turn(PARTS, state)
