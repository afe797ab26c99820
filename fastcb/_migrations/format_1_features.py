"""Format 1's two standardisers, as format 2's scaler. Every column reads as it did."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcb._migrations.arrays import Arrays, part, typed, under, zeros

Floats = NDArray[np.float64]


class Columns(NamedTuple):
    """A scaler, and for a wide one the old slots of its common and of its rare columns."""

    arrays: Arrays
    varies: NDArray[np.bool_]  # of each common column; one that does not must have no weight
    common: NDArray[Any]
    rare: NDArray[Any]


def frames(means: Floats, scales: Floats, clip: float, rows: float) -> Arrays:
    """The sample starts as two values that have each column's spread, and soon holds real ones."""
    scales = np.where(scales < 1e99, scales, 0)  # which stood for a constant column
    deviations = np.divide(1, scales, where=scales > 0, out=np.zeros(len(scales)))
    widths, none = 1.15 * deviations, np.zeros(len(scales))
    # The wait, the changes so far, the samples taken, and those not yet read.
    counts = [none, np.where(scales > 0, 64, min(rows, 1)), 16 * (scales > 0), none]
    return typed(
        "f8",
        rows=rows,
        fresh=0,
        sampled=0,
        means=means,
        scales=scales,
        clips=[means - clip * deviations, means + clip * deviations],
        averages=means,
        spreads=[deviations**2, widths],
        counts=counts,
        zooms=none,
        samples=[means] + 16 * [means - widths, means + widths],
    ) | zeros("f4", "sums", 2 * len(scales))


def dense_frames(old: Arrays, scales: Floats | None = None) -> Arrays:
    """With action features, the model held `scales` of its own."""
    trending = (old["scale"] == 0) & (old["refreshed_at"] > 0)
    means, own = _with_trends(old, trending, old["mean"], old["scale"])
    return frames(means, own if scales is None else scales, old["clip"][0], old["rows"][0])


def _with_trends(old: Arrays, trending: Any, means: Floats, scales: Floats) -> tuple[Any, Any]:
    """A trending column was read around its recent level, or not at all if it had no spread."""
    spread = (np.abs(old["trend_side"]) < 0.6) / np.sqrt(old["trend_variance"] + 1e-200)
    return np.where(trending, old["trend_level"], means), np.where(trending, spread, scales)


def dense(old: Arrays, scales: Floats | None = None) -> Columns:
    new, common = dense_frames(old, scales), np.arange(len(old["mean"]))
    arrays = (
        under("frames", new)
        | typed("f8", rows=old["offered"], terms=0)
        | typed("i4", common=common, rare=[])
        | zeros("f8", "rare_scales rare_counts rare_last_rows rare_runs", 0)
    )
    return Columns(arrays, new["scales"] > 0, common, common[:0])


def wide(old: Arrays) -> Columns:
    """Slot 0 was the constant."""
    columns, rows, common = old["slots.columns"], old["rows"][0], old["commons"]
    trending = np.abs(old["lead"][common]) > 1.1
    means, scales = _with_trends(old, trending, old["mean"][common], old["scale"][common])
    order = np.argsort(columns[common])
    new = frames(means[order], scales[order], 5, rows)
    rare = np.setdiff1d(np.arange(1, len(columns)), common)
    arrays = (
        under("frames", new)
        | typed("i4", common=columns[common[order]], rare=columns[rare])
        | typed(
            "f8",
            rows=rows,
            terms=rows * max(old["mean_terms"][0] - 1 - len(common), 0),
            rare_scales=np.clip(old["scale"][rare], 1e-39, 1e100),
            rare_counts=np.minimum(old["count"][rare], rows),
        )
        | zeros("f8", "rare_last_rows rare_runs", len(rare))
    )
    return Columns(arrays, new["scales"] > 0, common[order], rare)


def corrections(old: Arrays, weights: NDArray[Any]) -> Arrays:
    """The policies of a cover. `weights` has a row of intercepts, then one for each column."""
    if "scaler.rows" in old:
        columns = wide(part(old, "scaler"))
        common = weights[columns.common]
    else:
        columns = dense(part(old, "standardizer"))
        common = weights[1:]
    common = np.r_[weights[:1], common * columns.varies[:, None]]
    return (
        under("contexts", columns.arrays)
        | typed("f4", common=common, rare=weights[columns.rare])
        | zeros("f8", "wait")
    )
