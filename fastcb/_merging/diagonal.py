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


def correlated(shards: Sequence[Beliefs], stretches: Array) -> list[Beliefs]:
    """Return the shards with as much evidence on their slopes as they met along them.

    Correlated features hold a head's slopes more firmly than the diagonal says. It would put their
    size down to the prior, and so inflate them when the prior is taken away.
    """
    diagonal = sum((s.evidence * (s.modes - s.prior_means) ** 2)[:, 1:].sum(1) for s in shards)
    size = len(shards[0].prior_means)
    # A stretch adds up squares of slopes that grew from 0, so it holds a third of the final ones.
    ratios = (3 * stretches.sum(0) / (diagonal + 1e-30)).clip(1, size)
    more = np.outer(ratios - 1, np.arange(size) > 0)
    return [each._replace(precisions=each.precisions + more * each.evidence) for each in shards]


def multiply(
    shards: Sequence[Beliefs],
    times: Array,
    means: Array,
    precisions: Array,
    start: Array,
    brake: Array,
) -> Beliefs:
    """Return the posterior, by one Newton step from the modes `start`.

    Besides its slopes, each shard knows the score at its centre. Where the centres lie apart, those
    scores tell of the slopes too, so the precision is a diagonal plus a term for each shard. The
    base's term is negative, and is left out of the step, which is then a little short. The step's
    precision is at least the `brake`'s share of all the learners' together.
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
    known = precisions + np.maximum((times * evidence).sum(0), evidence[learners].mean(0))
    together = np.array([each.precisions for each in shards])[learners].sum(0)
    roots = np.sqrt(np.maximum(known, brake[:, None] * together))

    # Woodbury's identity.
    terms = (np.sqrt(masses.clip(0)) * apart / roots).transpose(1, 2, 0)
    bases, sizes, _ = np.linalg.svd(terms, full_matrices=False)
    along = np.einsum("hjs,hj->hs", bases, pulls / roots) * sizes**2 / (1 + sizes**2)
    steps = (pulls / roots - np.einsum("hjs,hs->hj", bases, along)) / roots
    steps[:, 0] -= (steps * center)[:, 1:].sum(1)
    scatter = (masses * apart**2).sum(0).clip(0)
    return Beliefs(start + steps, center, known + scatter, means, precisions)
