"""Format 1's weights, as the state of format 2's solvers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb._migrations.arrays import Arrays, typed, under, zeros

Array = NDArray[Any]
FIXED_PRECISION = 1e20  # marks a landmark's weight


@dataclass
class Prior:
    """In rounds. Format 1 had no shared means."""

    precisions: Array
    level: float
    mass: float


def diagonal(
    weights: Array, centers: Array, precisions: Array, levels: Array, masses: Array, prior: Prior
) -> Arrays:
    """The first three have a row for each head."""
    variances = 1 / np.clip(np.maximum(precisions, prior.precisions), 1e-29, 1e29)
    masses = np.maximum(masses, prior.mass)
    held = typed("f4", means=0 * prior.precisions, precisions=prior.precisions)
    return (
        typed("f4", weights=weights, centers=centers, variances=variances, stretches=masses)
        | typed("f8", levels=levels, masses=masses)
        | typed("i4", rows=masses > 1.001 * prior.mass)
        | under("prior", held | typed("f8", level=prior.level, mass=prior.mass))
    )


def square_roots(old: Arrays, size: int) -> Array:
    """Return an S for each of the covariances P = U D U', with P = S S'."""
    diagonals = old["diagonals"].reshape(-1, size) * old.get("inflation", 1)
    rows, columns = np.tril_indices(size, -1)
    triangles = old["triangles"].reshape(len(diagonals), len(rows))
    roots = np.tile(np.eye(size), (len(diagonals), 1, 1))
    roots[:, columns, rows] = triangles
    return np.asarray(roots * np.sqrt(diagonals)[:, None])


def _triangular(roots: Array) -> Array:
    """Return upper triangular square roots of the same covariances."""
    flipped = np.asarray(np.linalg.qr(roots[:, ::-1].mT, mode="r"))
    return flipped.mT[:, ::-1, ::-1]


def _factors(triangular: Array) -> Arrays:
    pivots = np.diagonal(triangular, axis1=1, axis2=2)
    rows, columns = np.tril_indices(pivots.shape[1], -1)
    units = (triangular / pivots[:, None])[:, columns, rows]
    return typed("f4", triangles=units) | typed("f8", diagonals=pivots**2)


def full(means: Array, roots: Array, usual: Array, prior: Prior, untrained: Array | None) -> Arrays:
    """Each head's `means` and rows of `roots` start with the level's."""
    heads, size = means.shape
    precisions = np.r_[prior.mass, prior.precisions]
    if untrained is None:
        untrained = np.diag(precisions**-0.5)[None]
    roots = _triangular(roots)
    known = np.sum(np.linalg.inv(roots) ** 2, axis=1)  # the diagonals of the inverse covariances
    held = np.where(precisions == FIXED_PRECISION, 0, precisions)
    return (
        diagonal(means[:, 1:], 0 * means[:, 1:], known[:, 1:], means[:, 0], known[:, 0], prior)
        | _factors(roots)
        | under("untrained", _factors(_triangular(untrained)))
        | typed("i4", order=np.arange(size - 1))
        | typed("f4", held=np.tile(held, heads), usual_variances=usual)
        | zeros("f8", "faded")
    )


def rare(cells: Array | None = None, prior: float = 1, log_variance: float = 0) -> Arrays:
    """`cells` has the shape (slots, 2, actions)."""
    cells = np.zeros(0) if cells is None else cells
    return (
        typed("f4", cells=cells, prior=prior)
        | typed("f8", faded=np.zeros(len(cells)), log_variance=log_variance)
        | zeros("f8", "fading squares")
    )
