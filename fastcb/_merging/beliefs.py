"""A shard's Gaussians over its weights, in the merged model's features.

Throughout, a row has the level first, and then a weight for each feature.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastcb._merging.frames import Frames, Side
from fastcb._merging.rare import read_cells
from fastcb._merging.shard import Array, Shard


class Beliefs(NamedTuple):
    """Each head's posterior, which is diagonal around its centre, and the prior of them all.

    The first of a row's precisions is that of the score at the centre.
    """

    modes: Array
    centers: Array
    precisions: Array
    prior_means: Array
    prior_precisions: Array

    @property
    def evidence(self) -> Array:
        return np.asarray(self.precisions - self.prior_precisions).clip(0)


class Layout(NamedTuple):
    """Where a shard's level and weights go, and the matrices between its rows and merged ones."""

    places: Array
    to_merged: Any
    from_merged: Any


def layout(sides: Sequence[Side], number: int) -> Layout:
    maps = [
        [own.map_to(side.merged), side.merged.map_to(own)]
        for side in sides
        for own in [side.frames[number]]
    ]
    places = [np.r_[0, 1 + side.places[number]] for side in sides]
    if len(sides) == 1:
        return Layout(places[0], *(matrix.tocsr() for matrix in maps[0]))
    products = np.add.outer(places[0] * (1 + len(sides[1].columns)), places[1]).ravel()
    return Layout(np.r_[0, 1 + products], *map(_products, *maps))


def _products(left: Any, right: Any) -> Any:
    """The level stands in for the product of the constants, whose own feature is always 0."""
    from scipy.sparse import csr_array, kron

    both = kron(left, right, format="coo")
    cells = tuple(index + (index > 0) for index in both.coords)
    return csr_array((both.data, cells), (both.shape[0] + 1,) * 2)


def read_beliefs(shard: Shard, at: Layout, offset: float) -> Beliefs:
    """Return them in the shard's own frames. Scores are to be `offset` above them."""

    def with_level(level: Any, table: Array) -> Array:
        rows = np.zeros((len(table), at.to_merged.shape[0]))
        rows[:, at.places] = np.column_stack([np.broadcast_to(level, len(table)), table])
        return rows

    def solver(name: str, rows: int | None = None) -> Array:
        return shard.table(f"solver.{name}", rows)

    shift = shard.value("drift.offset") - offset
    means = with_level(shard.value("solver.prior.level") + shift, solver("prior.means", 1))
    precisions = with_level(shard.value("solver.prior.mass"), solver("prior.precisions", 1))
    # A head that it lacks is at the prior.
    untrained = means, np.eye(1, means.shape[1]), precisions
    beliefs = Beliefs(*(row.repeat(len(shard.times), 0) for row in untrained), *means, *precisions)
    beliefs.modes[shard.heads] = with_level(solver("levels")[:, 0] + shift, solver("weights"))
    beliefs.centers[shard.heads] = with_level(1, solver("centers"))
    beliefs.precisions[shard.heads] = with_level(solver("masses")[:, 0], 1 / solver("variances"))
    return beliefs


def promote(beliefs: Beliefs, shard: Shard, columns: Array, frames: Frames) -> None:
    """Move in the cells of the shard's rare columns that are common in the merged model."""
    cells = read_cells(shard)
    cells = cells.at(np.flatnonzero(np.isin(cells.columns, columns)))
    at = columns.searchsorted(cells.columns)
    slopes = (cells.evidence / (cells.priors + cells.precisions)).T * cells.scales
    beliefs.modes[:, 0] += slopes @ frames.means[at]
    beliefs.modes[:, 1 + at] += slopes / np.where(frames.scales[at] > 0, frames.scales[at], np.inf)
    # A column that was common as well keeps the precision that it has there.
    only = ~np.isin(cells.columns, shard.arrays["contexts.common"])
    beliefs.precisions[:, 1 + at[only]] = (cells.priors + cells.precisions)[only].T
    beliefs.prior_precisions[1 + at[only]] = cells.priors[only, 0]


def converted(beliefs: Beliefs, at: Layout) -> Beliefs:
    """Return them in the merged frames. No score changes."""
    squares = at.to_merged.diagonal() ** 2
    return Beliefs(
        beliefs.modes @ at.from_merged,
        beliefs.centers @ at.to_merged.T,
        beliefs.precisions * squares,
        beliefs.prior_means @ at.from_merged,
        beliefs.prior_precisions * squares,
    )
