"""The saved arrays of a merged linear model. What is not named here is its largest shard's."""

import math
from collections.abc import Sequence

import numpy as np

from fastcb import _core
from fastcb._merging import diagonal, full
from fastcb._merging.beliefs import converted, layout, promote, read_beliefs
from fastcb._merging.frames import Side, merge_side
from fastcb._merging.rare import merge_cells
from fastcb._merging.release import release
from fastcb._merging.shard import Array, Arrays, Shard, count, learners_of, weighted_mean
from fastcb.models import Logistic, Model

# How far a merge may move in the fastest direction, where 1 is its optimum and 2 would diverge.
_FARTHEST = 1.5


def merge_models(shards: list[Shard], widths: dict[str, int], model: Model) -> Arrays:
    """Any base comes last. `widths` has the number of columns on each side that the model has."""
    learners = learners_of(shards)
    if shards[-1].is_base:
        kept = np.array([_kept_of_base(shard, shards[-1], model.half_life) for shard in learners])
        times = kept.max(0) - kept.sum(0)
        shards = [*learners, shards[-1]._replace(times=times)]
    largest = max(learners, key=lambda shard: shard.value("clock"))
    sides = [merge_side(shards, side, width) for side, width in widths.items()]
    _check_size(shards, sides, "solver.triangles" in largest.arrays)
    brake = _brake(shards)
    arrays = _merge_solvers(shards, sides, largest, brake, isinstance(model, Logistic))
    arrays |= _merge_rewards(shards)
    for side in sides:
        arrays |= side.arrays
    if len(sides) == 1:
        arrays |= merge_cells(shards, sides[0].columns, brake)

    clock, watched = count(shards, "clock"), count(shards, "drift.rounds")
    steady = largest.value("drift.steady") + watched - largest.value("drift.rounds")
    scalars = {
        "clock": clock,
        "reviewed_at": clock - (largest.value("clock") - largest.value("reviewed_at")),
        "next_review": 0,  # the next update fits the prior and the rewards' scales to the whole
        "usual_variance": largest.value("usual_variance") * largest.value("clock") / clock,
        "drift.rounds": watched,
        "drift.steady": steady,
    }
    arrays |= {name: np.array([value]) for name, value in scalars.items()}
    if "solver.leans" in largest.arrays:
        arrays |= _merge_correlations(shards, sides[1], arrays)
    # The contrasts and the challengers start again, as they do whenever the features change.
    for name in ("features", "directions", "priors", "sums", "moments"):
        arrays[f"solver.contrasts.{name}"] = np.zeros(0)
    for name, start in ("begun", 0), ("taken", 0), ("wait", 0), ("stride", 1):
        arrays[f"solver.contrasts.{name}"] = np.array(start)
    arrays["drift.slopes"] = 0 * arrays["solver.weights"]
    for name in ("drift.levels", "drift.cusums", "drift.rates"):
        arrays[name] = 0 * arrays["solver.levels"]
    return {
        name: np.ravel(arrays.get(name, own)).astype(own.dtype)
        for name, own in largest.arrays.items()
    }


def _merge_correlations(shards: list[Shard], actions: Side, merged: Arrays) -> Arrays:
    """The block takes the shards' correlations at the merged precisions; the leans start anew."""
    side = round(shards[0].arrays["solver.block.evidence"].size ** 0.5)
    total, width = np.zeros((side, side)), min(len(actions.columns) + 1, side)
    for shard, places in zip(learners_of(shards), actions.places, strict=False):
        at = np.r_[0, 1 + places]
        at = at[at < side]
        total[np.ix_(at, at)] += shard.table("solver.block.evidence", side)[: len(at), : len(at)]
    known = 1 / merged["solver.variances"].ravel() - merged["solver.prior.precisions"].ravel()
    held, scales = total.diagonal()[:width], np.zeros(side)
    scales[:width] = np.sqrt(known[:width].clip(0) / np.where(held > 0, held, np.inf))
    return {
        "solver.block.evidence": total * np.outer(scales, scales),
        "solver.block.size": np.zeros(1),  # until the next review
        "solver.leans": np.zeros(2 * merged["solver.weights"].size),
    }


def _check_size(shards: Sequence[Shard], sides: Sequence[Side], is_full: bool) -> None:
    """Refuse what no learner could hold, before any table of that size is made."""
    heads, size = len(shards[0].times), math.prod(1 + len(side.columns) for side in sides) - 1
    if size > (most := _core.MAX_COVARYING if is_full else _core.MAX_CENTRED):
        raise ValueError(
            f"the learners have {size:,} centred columns or products in all, over this model's "
            f"limit of {most:,}; teach one learner all the logs"
        )
    rare = len(np.unique(np.concatenate([shard.arrays["contexts.rare"] for shard in shards])))
    if (needed := heads * max(16 * size, 2 * size**2 * is_full, 8 * rare)) > _core.MAX_STATE_BYTES:
        raise ValueError(
            f"the merged model would take {needed // 10**9} GB, over the limit of "
            f"{_core.MAX_STATE_BYTES // 10**9} GB; merge learners with fewer actions or features"
        )


def _known_masses(shard: Shard) -> Array:
    return np.maximum(shard.by_head("solver.masses") - shard.value("solver.prior.mass"), 0)


def _kept_of_base(shard: Shard, base: Shard, half_life: float | None) -> Array:
    """Return the share of each head's evidence in the base that a learner still holds."""

    def since(name: str) -> float:
        return shard.value(name) - base.value(name)

    has_changed = since("drift.steady") < since("drift.rounds")
    most = 0 if has_changed else 0.5 ** (since("clock") / (half_life or math.inf))
    return np.asarray(_known_masses(shard) / np.maximum(_known_masses(base), 1e-30)).clip(0, most)


def _brake(shards: Sequence[Shard]) -> Array:
    """Return, for each head, how far to go from adding up the learners' moves to averaging them.

    A diagonal hides that d correlated weights move a score up to d times as fast as one. Along such
    a direction each learner may have gone all the way from the base, and the sum would overshoot.
    """
    *learners, base = shards
    if not base.is_base:
        return np.zeros(len(base.times))
    features = base.table("solver.weights").shape[1] + 1
    features += round(base.value("contexts.terms") / base.value("contexts.rows"))
    masses = np.mean([_known_masses(shard) for shard in learners], axis=0)
    gone = 1 - (_known_masses(base) / (masses + 1e-30)).clip(0, 1) ** features
    return np.asarray(gone / _FARTHEST)


def _merge_solvers(
    shards: Sequence[Shard], sides: Sequence[Side], largest: Shard, brake: Array, logistic: bool
) -> Arrays:
    layouts = [layout(sides, number) for number in range(len(shards))]
    offset = largest.value("drift.offset")
    own = [read_beliefs(shard, at, offset) for shard, at in zip(shards, layouts, strict=True)]
    if len(sides) == 1:
        for beliefs, shard, frames in zip(own, shards, sides[0].frames, strict=True):
            promote(beliefs, shard, sides[0].columns, frames)
    alike = list(map(converted, own, layouts))
    n = len(learners_of(shards))
    means, precisions = diagonal.pooled_prior(own[:n], alike[:n], layouts[:n])
    times = np.array([shard.times for shard in shards])
    if shards[-1].is_base:
        start = diagonal.starting_modes(own[-1], alike[-1], means)
    else:
        start = np.tile(means, (times.shape[1], 1))
    merged, _ = diagonal.multiply(alike, times, means, precisions, start, brake)

    stretches = np.array([shard.by_head("solver.stretches") for shard in shards])
    arrays: Arrays = {}
    if "solver.triangles" in largest.arrays:
        modes, arrays = full.multiply(shards, own, layouts, merged, start)
        # A head's variances fall as its mass grows.
        usual = np.array([shard.by_head("solver.usual_variances") for shard in shards[:n]])
        masses = np.array([each.precisions[:, 0] for each in alike[:n]])
        usual = weighted_mean(usual * masses, masses * (usual > 0))
        arrays["solver.usual_variances"] = usual / merged.precisions[:, 0]
    elif shards[-1].is_base:
        modes = merged.modes
    else:
        modes, precisions = release(alike, layouts, stretches.sum(), (means, precisions), logistic)
        merged = merged._replace(precisions=merged.evidence + precisions)
    return arrays | {
        "solver.levels": modes[:, 0],
        "solver.weights": modes[:, 1:],
        "solver.centers": merged.centers[:, 1:],
        "solver.masses": merged.precisions[:, 0],
        "solver.variances": 1 / merged.precisions[:, 1:].clip(1e-29, 1e29),
        "solver.stretches": (times * stretches).sum(0).clip(0),
        "solver.rows": np.max([shard.by_head("solver.rows") for shard in shards[:n]], axis=0),
        "solver.prior.level": means[:1],
        "solver.prior.means": means[1:],
        "solver.prior.mass": precisions[:1],
        "solver.prior.precisions": precisions[1:],
    }


def _merge_rewards(shards: Sequence[Shard]) -> Arrays:
    def each(name: str) -> Array:
        return np.array([shard.value(f"rewards.{name}") for shard in learners_of(shards)])

    mean = weighted_mean(each("mean"), each("total"), 0.5).clip(0, 1)
    merged = {name: count(shards, f"rewards.{name}") for name in ("rounds", "total", "squares")} | {
        "mean": mean,
        "variance": weighted_mean(each("variance") + (each("mean") - mean) ** 2, each("total")),
        "squared_error": weighted_mean(each("squared_error"), each("total")),
        "information": weighted_mean(each("information"), each("total")).clip(0, 1),
        "wildest": 0,
    }
    return {f"rewards.{name}": np.array([value]) for name, value in merged.items()}
