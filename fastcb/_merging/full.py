"""The product of the shards' Gaussians where each head has a full covariance, U D U'."""

from collections.abc import Sequence

import numpy as np

from fastcb._merging.beliefs import Beliefs, Layout
from fastcb._merging.shard import Array, Arrays, Shard, weighted_mean


def multiply(
    shards: Sequence[Shard],
    own: Sequence[Beliefs],
    layouts: Sequence[Layout],
    merged: Beliefs,
    start: Array,
) -> tuple[Array, Arrays]:
    """Return the modes, by one Newton step from `start`, and the covariances as they are saved."""
    from scipy.linalg import cho_solve, solve_triangular

    heads, size = start.shape
    below = np.tril_indices(size, -1)
    modes, diagonals = np.empty((2, heads, size))
    held = _pooled_priors(shards, layouts, merged.prior_precisions)
    triangles = np.empty((heads, len(below[0])), np.float32)
    for head in range(heads):
        pull = held[head] * (merged.prior_means - start[head])
        learners, total = np.zeros((2, size, size))
        for shard, beliefs, at in zip(shards, own, layouts, strict=True):
            evidence, own_pull = _evidence(shard, head, beliefs, at, start[head])
            pull += shard.times[head] * own_pull
            total += shard.times[head] * evidence
            learners += evidence * (not shard.is_base)
        # What was taken away is only near what had been put in, so less may be left than can be.
        least = learners / sum(not shard.is_base for shard in shards)
        precision = _positive(least) + _positive(total - least) + np.diag(held[head])
        factor = np.linalg.cholesky(precision)
        modes[head] = start[head] + cho_solve((factor, True), pull)
        pivots = factor.diagonal()
        triangles[head] = solve_triangular(factor / pivots, np.eye(size), lower=True)[below]
        diagonals[head] = pivots**-2
    return modes, {
        "solver.order": np.arange(size - 1),
        "solver.held": held,
        "solver.triangles": triangles,
        "solver.diagonals": diagonals,
        "solver.untrained.triangles": np.zeros(len(below[0])),
        "solver.untrained.diagonals": 1 / merged.prior_precisions,
    }


def _places(shard: Shard, at: Layout) -> Array:
    """A covariance has its features in the order of their arrival."""
    return np.asarray(at.places[np.r_[0, 1 + shard.arrays["solver.order"]]])


def _pooled_priors(shards: Sequence[Shard], layouts: Sequence[Layout], usual: Array) -> Array:
    """Return the prior's precisions as they stand in each covariance, which lag behind the rest."""
    logs, learned = np.zeros((2, len(shards), len(shards[0].times), len(usual)))
    for log, flags, shard, at in zip(logs, learned, shards, layouts, strict=True):
        cells = np.ix_(shard.heads, places := _places(shard, at))
        log[cells] = np.log(shard.table("solver.held").clip(1e-30))
        flags[cells] = (at.to_merged.diagonal()[places] > 0) & (not shard.is_base)
    return np.exp(weighted_mean(logs, learned, np.log(usual)))


def _evidence(
    shard: Shard, head: int, beliefs: Beliefs, at: Layout, start: Array
) -> tuple[Array, Array]:
    """Return the precision and the gradient at `start` of a head's posterior over its prior."""
    from scipy.linalg import solve_triangular

    # Cells that were rare are independent, and a head that the shard lacks is at the prior.
    precision, prior = np.diag(beliefs.precisions[head]), beliefs.prior_precisions.copy()
    for own in np.flatnonzero(shard.heads == head).tolist():
        places = _places(shard, at)
        identity = np.eye(len(places))
        lower = identity.copy()
        lower[np.tril_indices(len(places), -1)] = shard.row("solver.triangles", own)
        lower *= np.sqrt(shard.row("solver.diagonals", own))[:, None]
        root = solve_triangular(lower, identity, lower=True)
        precision[np.ix_(places, places)] = root @ root.T
        prior[places] = shard.row("solver.held", own)
    start = start @ at.to_merged
    pull = precision @ (beliefs.modes[head] - start) - prior * (beliefs.prior_means - start)
    return at.to_merged @ (precision - np.diag(prior)) @ at.to_merged.T, at.to_merged @ pull


def _positive(matrix: Array) -> Array:
    """Return the nearest matrix without negative eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * values.clip(0) @ vectors.T)
