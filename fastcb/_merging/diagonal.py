"""The product of the shards' diagonal Gaussians, with their priors replaced by one."""

from collections.abc import Sequence

import numpy as np

from fastcb._merging.beliefs import Beliefs, Layout
from fastcb._merging.shard import Array, weighted_mean


def pooled_prior(
    own: Sequence[Beliefs], merged: Sequence[Beliefs], layouts: Sequence[Layout]
) -> tuple[Array, Array]:
    """Return its means and precisions, from the shards in their `own` frames and `merged` ones.

    A precision speaks of a standardised feature, and the level of the mean row, so neither is
    converted.
    """
    weights = np.array([each.evidence.sum(0) for each in merged])
    logs, learned = np.zeros((2, *weights.shape))
    for log, flags, each, at in zip(logs, learned, own, layouts, strict=True):
        log[at.places] = np.log(each.prior_precisions[at.places])
        flags[at.places] = at.to_merged.diagonal()[at.places] > 0
    slopes = logs[:, 1:][learned[:, 1:] > 0]
    learned *= weights[:, :1] + 1e-30  # a shard of a few rows has only its first guess
    precisions = np.exp(weighted_mean(logs, learned, np.median(slopes) if len(slopes) else 0))
    means = weighted_mean([each.prior_means for each in merged], weights)
    converted = weighted_mean([each.prior_precisions for each in merged], weights)
    standard = weighted_mean([each.prior_precisions for each in own], weights)
    means *= _trusted(weights.sum(0), converted, standard)
    means[0] = weighted_mean([each.prior_means[0] for each in own], weights[:, 0] + 1e-30)
    return means, precisions


def _trusted(evidence: Array, converted: Array, standard: Array) -> Array:
    """Return the share of a slope that is left once its prior speaks of the merged frame.

    The prior's precision was `standard` in a shard's own frame, and is `converted` in the merged
    one. So a slope that was fitted on a small part of the range is not stretched over all of it.
    """
    return np.asarray(np.minimum((evidence + converted) / (evidence + standard + 1e-30), 1))


def starting_modes(own: Beliefs, base: Beliefs, means: Array) -> Array:
    """Return the base's modes, each turned about its centre as far as its slopes are in doubt."""
    doubt = 1 - _trusted(base.evidence, base.prior_precisions, own.prior_precisions)
    turns = doubt * (means - base.modes)
    turns[:, 0] = -(turns * base.centers)[:, 1:].sum(1)
    return np.asarray(base.modes + turns)


def multiply(
    shards: Sequence[Beliefs],
    times: Array,
    means: Array,
    precisions: Array,
    start: Array,
    brake: Array,
    factors: Array | None = None,
) -> tuple[Beliefs, Array]:
    """Return the posterior, by one Newton step from `start`, and how far each weight is known.

    Besides its slopes, each shard knows the score at its centre. Where the centres lie apart, those
    scores tell of the slopes too, so the precision is a diagonal plus a term for each shard. The
    base's term is negative, and is left out of the step, which is then a little short. The step's
    precision is at least the `brake`'s share of all the learners' together.

    The features' correlations, given as loadings on some `factors`, add more such terms. They are
    left out of the gradient, so `start` must then be the learners' average.
    """
    times = times[..., None]
    evidence = np.array([each.evidence for each in shards])
    centers = np.array([each.centers for each in shards])
    masses = times * evidence[..., :1]
    center = weighted_mean(centers, masses, np.eye(1, len(means)))
    apart = centers - center

    def gradient(modes: Array, precisions: Array, centers: Array) -> Array:
        """In the score at the merged centre, and in the slopes."""
        gaps = modes - start
        pull = precisions[..., :1] * (gaps * centers).sum(-1, keepdims=True)
        return np.hstack([pull, (precisions * gaps + pull * (centers - center))[:, 1:]])

    pulls = gradient(means, precisions, center)
    for each, counted in zip(shards, times, strict=True):
        pulls += counted * gradient(each.modes, each.precisions, each.centers)
        pulls -= counted * gradient(each.prior_means, each.prior_precisions, each.centers)
    learners = (times > 0).all((1, 2))
    total = np.maximum((times * evidence).sum(0), evidence[learners].mean(0))
    factors = np.zeros((len(means), 0)) if factors is None else factors
    own = precisions + total * (1 - (factors**2).sum(1))
    together = np.array([each.precisions for each in shards])[learners].sum(0)
    roots = np.sqrt(np.maximum(own, brake[:, None] * together))

    # Woodbury's identity.
    terms = (np.sqrt(masses.clip(0)) * apart / roots).transpose(1, 2, 0)
    terms = np.dstack([terms, (np.sqrt(total) / roots)[..., None] * factors])
    bases, sizes, _ = np.linalg.svd(terms, full_matrices=False)
    bases *= (sizes / np.hypot(1, sizes))[:, None]
    along = np.einsum("hjs,hj->hs", bases, pulls / roots)
    steps = (pulls / roots - np.einsum("hjs,hs->hj", bases, along)) / roots
    steps[:, 0] -= (steps * center)[:, 1:].sum(1)
    scatter = (masses * apart**2).sum(0).clip(0)
    known = (1 - precisions * (1 - (bases**2).sum(2)) / roots**2).clip(0)
    return Beliefs(start + steps, center, precisions + total + scatter, means, precisions), known
