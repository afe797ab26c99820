"""The diagonal weights of shards that began untrained, once they are free of their own priors.

Each shard's prior has held its weights back. How far they go without it depends on the features'
correlations, which no shard has kept, and on the prior that all the rows would have given. Both
are estimated here.
"""

from collections.abc import Sequence

import numpy as np

from fastcb._merging.beliefs import Beliefs, Layout
from fastcb._merging.diagonal import multiply
from fastcb._merging.shard import Array, weighted_mean

_FACTORS, _MOST_SAMPLED = 8, 512
_MOST_SHARED = 0.9  # of a feature's variance
# A stretch adds up squares of slopes that were still growing. It holds a third of the final ones if
# they grew steadily, and all if they settled at once.
_PER_STRETCH = 2
_REFITS = 3
# How many well-known weights the present prior counts for, and the other features for each one.
_TRUST = 5


def release(
    shards: Sequence[Beliefs],
    layouts: Sequence[Layout],
    stretch: float,
    prior: tuple[Array, Array],
    logistic: bool,
) -> tuple[Array, Array]:
    """Return the modes, and the precisions of the prior to go on with."""
    means, pooled = prior
    evidence = np.array([each.evidence for each in shards])
    start = weighted_mean([each.modes for each in shards], evidence, means)
    factors = _factors(shards, layouts, evidence, stretch)

    def solve(some: Sequence[Beliefs], precisions: Array) -> tuple[Beliefs, Array]:
        times, brake = np.ones((len(some), len(start))), np.zeros(len(start))
        return multiply(some, times, means, precisions, start, brake, factors)

    # MacKay's update, in a unit in which the shards' own priors are fitted already.
    known_apart = sum(solve([each], pooled)[1][:, 1:].sum() for each in shards)
    unit = (sum(_squares(each).sum() for each in shards) + 1e-30) / (known_apart + 1e-30)
    # Weights grow at most as the rows do, and a prior without evidence stays.
    masses = evidence[..., 0].sum(1) + 1e-30
    most = np.where(evidence[..., 1:].any((0, 1)), masses.sum() / masses.max(), 1) ** 2
    wider, (merged, shares) = np.ones(len(most)), solve(shards, pooled)
    for _ in range(_REFITS):
        squares, known = _squares(merged) / unit, shares[:, 1:].sum(0)
        together = (squares.sum() + _TRUST) / (known.sum() + _TRUST)
        wider = (wider * (squares + _TRUST * together) / (known + _TRUST)).clip(1 / most, most)
        merged, shares = solve(shards, pooled / np.r_[1, wider])

    if logistic:
        # A sigmoid is curved, so steeper slopes change the mean prediction. The level undoes that.
        moves = (np.sqrt(evidence) * (merged.modes - start))[..., 1:]
        spreads = ((moves**2).sum(2) + _cross_terms(moves, factors[1:])).sum(0)
        skews = np.tanh((merged.modes * merged.centers).sum(1) / 2)
        merged.modes[:, 0] += skews * spreads / (2 * merged.precisions[:, 0])
    # A review that loosened the prior again would free the weights as if they were independent.
    return merged.modes, np.minimum(merged.prior_precisions, pooled)


def _squares(beliefs: Beliefs) -> Array:
    """Return each feature's squared distances from the prior's mean, times its precision."""
    distances = beliefs.modes - beliefs.prior_means
    return np.asarray(beliefs.prior_precisions * (distances**2).sum(0))[1:]


def _cross_terms(slopes: Array, factors: Array) -> Array:
    """Return what the correlations add to the variance of each score with these `slopes`."""
    return np.asarray(((slopes @ factors) ** 2 - slopes**2 @ factors**2).sum(-1))


def _factors(
    shards: Sequence[Beliefs], layouts: Sequence[Layout], evidence: Array, stretch: float
) -> Array:
    """Return each feature's loadings on a few factors, from which their correlations follow.

    A head's centre is a weighted sum of rows, and so is the pull that holds its slopes off the
    prior. So these show the directions in which rows vary together. The `stretch`, which is the
    evidence that all the heads met along their own slopes, says how strongly.
    """
    slopes, rows = np.zeros_like(evidence), []
    for own, each, at in zip(slopes, shards, layouts, strict=True):
        common = at.places[1:]  # a stretch leaves out the columns that were rare
        own[:, common] = (each.modes - each.prior_means)[:, common]
        rows += [own * each.prior_precisions, each.centers - each.centers.mean(0)]
    scales = np.sqrt(evidence.sum((0, 1)))
    sample = np.vstack(rows)
    sample = sample[:: 1 + len(sample) // _MOST_SAMPLED] / np.where(scales > 0, scales, np.inf)
    for axis in (1, 0):
        sample /= np.linalg.norm(sample, axis=axis, keepdims=True) + 1e-30
    _, sizes, directions = np.linalg.svd(sample, full_matrices=False)
    # Independent features would give eigenvalues up to this (Marchenko and Pastur, 1967), and those
    # that stand out leave less to chance.
    values, count = sizes**2, np.count_nonzero(scales[1:]) or 1
    chance = (1 + np.sqrt(count / len(sample))) ** 2
    chance *= values[values < chance].sum() / count
    factors = directions[:_FACTORS].T * np.sqrt((values[:_FACTORS] - chance).clip(0))

    along = np.sqrt(evidence) * slopes
    unexplained = _PER_STRETCH * stretch - (along**2).sum()
    shared = unexplained / max(_cross_terms(along, factors).sum(), 1e-30)
    return np.asarray(np.sqrt(np.clip(shared, 0, _MOST_SHARED)) * factors)
