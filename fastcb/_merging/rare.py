"""The cells of rare columns, each of which is a Gaussian of its own, so that they simply add up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastcb import _core
from fastcb._merging.shard import Array, Arrays, Shard, count


class Cells(NamedTuple):
    """A row for each slot. A weight is ``evidence / (prior + precision)``."""

    columns: Array
    scales: Array
    counts: Array
    evidence: Array
    precisions: Array
    priors: Array

    def at(self, slots: Array) -> "Cells":
        return Cells(*(each[slots] for each in self))


def read_cells(shard: Shard) -> Cells:
    """Return them with a cell for each merged head, and with any fading that was put off."""
    columns, scales, counts = (
        shard.arrays[f"contexts.{name}"] for name in ("rare", "rare_scales", "rare_counts")
    )
    cells = np.zeros((len(columns), 2, len(shard.times)), np.float32)
    cells[..., shard.heads] = shard.arrays["rare.cells"].reshape(-1, 2, len(shard.heads))
    shares = counts / max(shard.value("contexts.rows"), 1)
    priors = (shard.value("rare.prior") * (1 + _core.RARE_PRIOR_PER_SHARE * shares))[:, None]
    kept = np.exp(np.minimum(shard.arrays["rare.faded"] - shard.value("rare.fading"), 0))
    precisions = kept[:, None] * cells[:, 1]
    evidence = cells[:, 0] * (priors + precisions) / (priors + cells[:, 1])
    return Cells(columns, scales, counts, evidence, precisions, priors)


def merge_cells(shards: Sequence[Shard], common: Array, brake: Array) -> Arrays:
    """Leave out the columns that are `common` in the merged model.

    The `brake` is as for the other weights, among the learners that have met a cell since the base.
    """
    held = [shard.arrays["contexts.rare"] for shard in shards]
    columns = np.setdiff1d(np.concatenate(held), common)
    scales, counts, priors = np.zeros((3, len(columns)))
    evidence, precisions, most, before, start, together = np.zeros((6, len(columns), len(brake)))
    for shard in reversed(shards):  # the base first
        cells = read_cells(shard)
        cells = cells.at(np.flatnonzero(~np.isin(cells.columns, common)))
        at = columns.searchsorted(cells.columns)
        scales[at] = np.where(scales[at] > 0, scales[at], cells.scales)
        factors = (scales[at] / cells.scales).clip(1e-6, 1e6)[:, None]
        own, priors[at] = factors**2 * cells.precisions, cells.priors[:, 0]
        # Hashing may have put several of its columns in one.
        np.add.at(evidence, at, shard.times * factors * cells.evidence)
        np.add.at(precisions, at, shard.times * own)
        np.add.at(counts, at, (2 - len(shards) if shard.is_base else 1) * cells.counts)
        if shard.is_base:
            before[at], start[at] = own, cells.evidence / (cells.priors + own)
        else:
            most[at] = np.maximum(most[at], own)
            together[at] += (own != before[at]) * (cells.priors + own)
    precisions = np.maximum(precisions, most)
    totals = priors[:, None] + precisions
    steps = (evidence - totals * start) / np.maximum(totals, brake * together)
    nothing = np.zeros(len(columns))
    return {
        "contexts.rare": columns,
        "contexts.rare_scales": scales,
        "contexts.rare_counts": counts.clip(0, count(shards, "contexts.rows")),
        "contexts.rare_last_rows": nothing,
        "contexts.rare_runs": nothing,
        "rare.cells": np.stack([totals * (start + steps), precisions], axis=1),
        "rare.faded": nothing,
        "rare.fading": np.zeros(1),
    }
