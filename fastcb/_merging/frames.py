"""One frame for each column that is common in any shard, and the maps between it and theirs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastcb import _core
from fastcb._merging.shard import Array, Arrays, Shard, count, learners_of, weighted_mean

_SUSPECTS = "suspected", "suspects", "ways", "evidence", "per_stay", "present"
_NOT_TABLES = "rows", "fresh", "sampled", "coded", "codes", *_SUSPECTS
_FAR = 36  # in widths from the average: ten times the span of a normal sample


class Frames(NamedTuple):
    """A column reads ``(x - mean) * scale``. With a scale of 0, it has only been its mean."""

    means: Array
    scales: Array

    def map_to(self, other: "Frames") -> Any:
        """Return the sparse matrix that turns a row (1, z) of these frames into the other's."""
        from scipy.sparse import coo_array

        factors = other.scales / np.where(self.scales > 0, self.scales, np.inf)
        shifts = (self.means - other.means) * other.scales
        places = np.arange(1, len(factors) + 1)
        cells = np.r_[0, places, places], np.r_[0, places, 0 * places]
        return coo_array((np.r_[1, factors, shifts], cells))


class Side(NamedTuple):
    """The contexts, or the action features. Lists have an entry for each shard."""

    columns: Array
    merged: Frames
    frames: list[Frames]
    places: list[Array]  # of its common columns
    arrays: Arrays


class _Seen(NamedTuple):
    """What a shard saw of each merged column."""

    means: Array
    scales: Array
    averages: Array
    variances: Array
    lows: Array
    highs: Array
    rows: Array  # 0 where it saw only gaps


def merge_side(shards: Sequence[Shard], side: str, width: int) -> Side:
    commons = [shard.arrays[f"{side}.common"] for shard in shards]
    columns = np.unique(np.concatenate(commons))
    places = [columns.searchsorted(common) for common in commons]
    donors, arrays = _from_donors(shards, side, places, len(columns))
    arrays |= _codes(shards, side, places)
    zero_codes = columns[arrays["coded"][arrays["codes"] == 0]]
    signs = np.where(arrays["averages"][0] < 0, -1, 1)
    each = [_seen(shard, side, columns, width, signs, zero_codes) for shard in shards]
    seen = _Seen(*map(np.array, zip(*each, strict=True)))
    if shards[-1].is_base:  # its rows are among the learners', wherever those now hold them
        seen.rows[-1, seen.rows[:-1].any(0)] = 0

    means, averages = (weighted_mean(of, seen.rows) for of in (seen.means, seen.averages))
    lows, highs = -_clip(-seen.lows, -seen.averages, seen), _clip(seen.highs, seen.averages, seen)
    # Shards that lie apart widen a frame, and may show that a column varies at all.
    within = seen.variances[donors, np.arange(len(columns))]
    variances = weighted_mean(seen.variances + (seen.averages - averages) ** 2, seen.rows)
    scales, widths = arrays["scales"][0], arrays["spreads"][1]
    woken = (scales == 0) & (highs - lows > 1e-90)
    wider = np.sqrt(np.maximum(variances / np.where(within > 0, within, np.inf), 1))
    widths = np.where(woken, (highs - lows) / 2, widths * wider)
    scales = np.where(woken, 1 / np.where(woken, widths, 1), scales / wider)

    arrays |= {
        "means": means,
        "scales": scales,
        "averages": averages,
        "clips": np.array([lows, highs]),
        "spreads": np.array([variances, widths]),
        "zooms": 0 * means,
        "sums": 0 * arrays["sums"],
        "rows": np.array([count(shards, f"{side}.frames.rows")]),
        "fresh": np.zeros(1),
        "sampled": np.zeros(1),
    }
    arrays = {f"{side}.frames.{name}": array for name, array in arrays.items()}
    arrays[f"{side}.common"] = columns
    for name in (f"{side}.rows", f"{side}.terms"):
        arrays[name] = np.array([count(shards, name)])
    frames = [Frames(*pair) for pair in zip(seen.means, seen.scales, strict=True)]
    # Where a shard saw only gaps, its rows read 0 in the merged frame too.
    for own, saw in zip(frames, each, strict=True):
        own.means[saw.rows == 0] = means[saw.rows == 0]
    merged = Frames(means, scales)
    if shards[-1].is_base:
        frames[-1] = _as_held(frames[-1], frames[:-1], merged)
    return Side(columns, merged, frames, places, arrays)


def _clip(highs: Array, averages: Array, seen: _Seen) -> Array:
    """Return the mean of the shards' upper clips, or enough to take in the bulk of each one's rows.

    Clips come from small samples. The widest would carry every slope beyond where it was fitted.
    """
    bulk = ((highs + averages) / 2).max(0, where=seen.rows > 0, initial=-np.inf)
    return np.asarray(np.maximum(weighted_mean(highs, seen.rows * (seen.scales > 0), bulk), bulk))


def _as_held(base: Frames, learners: Sequence[Frames], merged: Frames) -> Frames:
    """Return the base's frames as the learners hold its rows, so that those can be taken away.

    Where a column has jumped or shrunk, a learner takes its old rows to read as they did.
    """
    means, scales = np.array(learners).transpose(1, 0, 2)
    jumped = (np.abs(means - base.means) * scales > _core.LARGEST_MOVE).any(0)
    shrunk = (base.scales > 0) & (merged.scales > _core.LARGEST_MOVE * base.scales)
    return Frames(
        np.where(jumped, merged.means, base.means), np.where(shrunk, merged.scales, base.scales)
    )


def _from_donors(
    shards: Sequence[Shard], side: str, places: list[Array], size: int
) -> tuple[Array, Arrays]:
    """Take all that is kept of a column from the learner in which it varied most."""
    prefix, variances = f"{side}.frames.", np.full((len(shards), size), -1.0)
    for own, shard, at in zip(variances, shards, places, strict=True):
        own[at] = -0.5 if shard.is_base else shard.table(f"{prefix}spreads", 2)[0]
    donors = variances.argmax(0)  # the base only for a column that no learner has
    arrays: Arrays = {}
    for number, (shard, at) in enumerate(zip(shards, places, strict=True)):
        given = donors[at] == number
        for key, cells in shard.arrays.items():
            if (name := key.removeprefix(prefix)) in (key, *_NOT_TABLES):
                continue
            if len(at):
                table = cells.reshape(-1, len(at))
                arrays.setdefault(name, np.zeros((len(table), size)))[:, at[given]] = table[
                    :, given
                ]
            elif not size:
                arrays[name] = np.zeros((2, 0))
    # The next clip will come from the sample, so each learner with a full one gives it some pairs.
    learners = len(learners_of(shards))
    for number, (shard, at) in enumerate(zip(shards, places, strict=True)):
        if len(at) and not shard.is_base:
            sample = shard.arrays[f"{prefix}samples"].reshape(-1, len(at))
            full = 2 * shard.table(f"{prefix}counts", 4)[2] >= len(sample) - 1
            turns = 1 + np.flatnonzero(np.arange(len(sample) - 1) // 2 % learners == number)
            arrays["samples"][np.ix_(turns, at[full])] = sample[np.ix_(turns, full)]
    return donors, arrays


def _codes(shards: Sequence[Shard], side: str, places: list[Array]) -> Arrays:
    """A code that any shard has found holds for all. Suspects will be named again.

    Near ones may be true values, so they come to share a flag only if they did in some shard.
    """
    prefix = f"{side}.frames."
    found: dict[int, dict[float, bool]] = {}  # whether each is far
    most: Counter[int] = Counter()
    for shard, at in zip(shards, places, strict=True):
        coded, codes = shard.arrays[f"{prefix}coded"], shard.arrays[f"{prefix}codes"]
        ways = np.abs(codes - shard.arrays[f"{prefix}averages"][coded])
        fars = ways > _FAR * shard.table(f"{prefix}spreads", 2)[1, coded]
        most |= Counter(at[coded])
        for place, code, far in zip(at[coded], codes, fars, strict=True):
            found.setdefault(place, {})[code] = far
    pairs = []
    for j, own in sorted(found.items()):
        kept = [(j, code) for code, far in own.items() if far or len(own) == most[j]]
        pairs += kept[: _core.MAX_CODES]
    coded, codes = np.reshape(pairs, (-1, 2)).T
    none = {name: shards[0].arrays[prefix + name][:0] for name in _SUSPECTS}
    return none | {"coded": coded.astype(np.int32), "codes": codes.astype(float)}


def _seen(
    shard: Shard, side: str, columns: Array, width: int, signs: Array, zero_codes: Array
) -> _Seen:
    """A column that it never met was 0, or a gap. One that it held as rare was 0 or typical."""
    seen = _Seen(*np.zeros((len(_Seen._fields), len(columns))))
    common, rare = shard.arrays[f"{side}.common"], shard.arrays[f"{side}.rare"]
    rows, known = max(shard.value(f"{side}.rows"), 1), np.r_[common, rare]
    gaps = np.r_[shard.missing[side], known[known >= width] - width, zero_codes]
    seen.rows[~np.isin(columns, gaps) | np.isin(columns, known)] = rows
    flags = np.isin(columns - width, shard.missing[side])
    for values in (seen.means, seen.averages, seen.lows, seen.highs):
        values[flags] = 1

    slots = np.flatnonzero(np.isin(rare, columns))
    at, scales = columns.searchsorted(rare[slots]), shard.arrays[f"{side}.rare_scales"][slots]
    shares, typical = shard.arrays[f"{side}.rare_counts"][slots] / rows, signs[at] / scales
    seen.scales[at] = scales
    seen.means[at] = seen.averages[at] = shares * typical
    seen.variances[at] = shares * (1 - shares) * typical**2
    seen.lows[at], seen.highs[at] = np.minimum(typical, 0), np.maximum(typical, 0)

    at = columns.searchsorted(common)
    for name in ("means", "scales", "averages"):
        getattr(seen, name)[at] = shard.arrays[f"{side}.frames.{name}"]
    seen.variances[at] = shard.table(f"{side}.frames.spreads", 2)[0]
    seen.lows[at], seen.highs[at] = shard.table(f"{side}.frames.clips", 2)
    return seen
