"""Format 1's models, as format 2's. Every score stays as it was."""

from typing import Any, NamedTuple

import numpy as np

from fastcb._migrations import format_1_features as features
from fastcb._migrations import format_1_solvers as solvers
from fastcb._migrations.arrays import Arrays, part, typed, under, zeros
from fastcb._migrations.format_1_solvers import Array, Prior


class Setting(NamedTuple):
    """What a model's arrays do not say."""

    logistic: bool
    arguments: dict[str, Any]
    rounds: int
    scale: Arrays  # its learner's reward scale, or none

    @property
    def first_score(self) -> float:
        level = self.scale["level"][0] if self.scale else 0.5
        return float(np.log(level / (1 - level)) if self.logistic else level)

    @property
    def repeats(self) -> float:
        """How many times a round counted."""
        repeats = float(self.scale["weight"][0]) if self.scale else 1.0
        if not repeats > 0:
            raise ValueError(f"the saved learner is damaged: a round counts {repeats} times")
        return repeats

    @property
    def noise(self) -> float:
        """As a share of a round's information."""
        if not (self.scale and self.scale["widest"][0] > 0):
            return 1 if self.logistic else 0.25
        level = self.scale["level"][0]
        information = level * (1 - level) if self.logistic else 1
        return float(np.clip(self.scale["widest"][0] / information, 1e-18, 1))

    def prior(self, precisions: Any, mass: float) -> Prior:
        return Prior(np.asarray(precisions) / self.repeats, self.first_score, mass / self.repeats)

    def diagonal_prior(self, size: int) -> tuple[float, float]:
        return (0.5 * size**0.5, 1) if self.logistic else (8 * size**0.5, 10)


def model(old: Arrays, setting: Setting) -> Arrays:
    convert = _wide if "cells" in old else _with_action_features if "scales" in old else _dense
    new = convert(old, setting)
    heads, size = len(new["solver.levels"]), len(new["solver.prior.means"])
    scales = _rewards(setting, float(np.mean(new["solver.levels"])))
    width = np.clip(8 * np.sqrt(scales["variance"]), 1e-6, 1)
    # The first update reviews the model, which sets all the rest.
    drift = (
        zeros("f8", "offset confirmed")
        | typed("f8", rounds=setting.rounds, steady=setting.rounds)
        | zeros("f4", "shift shift_cusum doubt_cusum shift_rate per_noise features needed")
        | zeros("f4", "levels cusums rates", heads)
        | zeros("f4", "slopes", heads * size)
    )
    return (
        new
        | typed("f8", clock=setting.rounds, reviewed_at=setting.rounds, next_review=0)
        | typed("f4", usual_variance=(size + 1) / new["solver.masses"].max(), width=width)
        | under("rewards", scales)
        | under("drift", drift)
        | under("prior", typed("f8", shared=1))
    )


def _rewards(setting: Setting, score: float) -> Arrays:
    """Only a loose range's moments were kept. Any other starts as a few coins, and soon adapts."""
    scale = setting.scale
    narrow = bool(scale) and scale["widest"][0] > 0
    mean = np.clip(1 / (1 + np.exp(-score)) if setting.logistic else score, 0.01, 0.99)
    total, variance = min(setting.rounds, 16), mean * (1 - mean)
    if narrow:
        total, mean, variance = scale["seen.count"][0], scale["seen.mean"][0], scale["widest"][0]
    information = mean * (1 - mean) if setting.logistic else 1
    return typed("u1", narrow=narrow) | typed(
        "f8",
        rounds=total,
        total=total,
        squares=0,
        wildest=0,
        mean=mean,
        variance=variance,
        squared_error=variance,
        information=information,
        recent=0,
        level=setting.first_score,
        spread=1,
        noise=setting.noise,
    )


def _dense(old: Arrays, setting: Setting) -> Arrays:
    columns = features.dense(part(old, "standardizer"))
    new = under("contexts", columns.arrays) | under("rare", solvers.rare())
    d = len(columns.common)
    if "regressors.weights" in old:
        solver = _diagonal(
            part(old, "regressors"), setting, columns.common, np.ones(d), columns.varies
        )
        return new | under("solver", solver)
    m = len(old.get("landmarks.scaled_points", ())) // d
    if "next_refit" in old:
        new |= _kernel(old, setting, d, m)
        precision, mass = d / 10, 0.25
    else:
        precision, mass = (d / 50, 0.25) if setting.logistic else (_penalty(setting, d), 1)
    prior = setting.prior(np.full(d + m, precision), mass)
    prior.precisions[d:] = solvers.FIXED_PRECISION
    order = np.r_[d, :d, d + 1 : d + 1 + m]  # the intercept followed the features
    means, roots, usual = _posteriors(part(old, "posteriors"), setting, order, np.ones(len(order)))
    means[:, 1 : d + 1] *= columns.varies
    untrained = None
    if m:
        untrained = solvers.square_roots(part(old, "prior"), len(order))[:, order]
        untrained *= setting.repeats**0.5
    return new | under("solver", solvers.full(means, roots, usual, prior, untrained))


def _penalty(setting: Setting, default: float) -> float:
    return float(setting.arguments.get("penalty") or default)


def _diagonal(old: Arrays, setting: Setting, order: Array, factors: Array, used: Array) -> Arrays:
    """New feature i is old feature `order[i]`, which was `factors[i]` times as large."""
    heads = len(old["intercepts"])
    weights, centers, precisions = (
        old[name].reshape(heads, -1)[:, order] for name in ("weights", "centers", "precisions")
    )
    precision, mass = setting.diagonal_prior(len(old["weights"]) // heads)
    return solvers.diagonal(
        weights * factors * used,
        centers / factors * used,
        precisions / factors**2 / setting.repeats,
        old["intercepts"],
        old["masses"] / setting.repeats,
        setting.prior(precision / factors**2, mass),
    )


def _posteriors(old: Arrays, setting: Setting, order: Array, factors: Array) -> tuple[Any, ...]:
    """Return the means, square roots and usual variances, with `order` and `factors` as above."""
    usual = old["usual_variances"] * setting.logistic
    means = old["means"].reshape(len(usual), len(order))[:, order] * factors
    # Logits were tempered toward the first score, and now are toward this share of it.
    share = 1 - setting.noise
    means[:, 0] += setting.first_score * (share + (1 - share) * np.sqrt(1 + np.pi / 8 * usual))
    roots = solvers.square_roots(old, len(order))[:, order] * factors[:, None]
    return means, roots * setting.repeats**0.5, usual


def _kernel(old: Arrays, setting: Setting, d: int, m: int) -> Arrays:
    points = np.zeros((-(-m // 64) * 64, d))
    points[:m] = old["landmarks.scaled_points"].reshape(m, d)
    in_groups = points.reshape(-1, 64, d).mT
    landmarks = typed("f4", widths=old["landmarks.scales"], points=in_groups)
    growth = np.log(2) / (setting.arguments["half_life"] or np.inf)
    heap = np.argsort(old["priorities"], kind="stable")
    # One that had settled has dropped its sample, and must not be refitted before it has another.
    settled = old["next_refit"][0] == 0
    time = setting.rounds if settled else old["time"][0]
    sample = (
        typed("i8", size=len(heap), time=time, times=old["times"][heap])
        | typed("i4", actions=old["actions"][heap], rows=heap)
        | typed("f4", rests=0 * heap)
        | typed(
            "f8", **{name: old[name][heap] for name in ("priorities", "importances", "rewards")}
        )
        | typed(
            "f8",
            growth=growth * time,
            threshold=old["threshold"],
            weights=(np.log(old["weights"] / setting.repeats) + growth * old["times"])[heap],
            contexts=old["contexts"],
        )
        | {"random.state": old["random.state"]}
    )
    return (
        under("contexts", landmarks | typed("u8", landmarks=m))
        | under("sample", sample)
        | typed("i8", next_refit=2 * time if settled else old["next_refit"], changed_at=0)
    )


def _wide(old: Arrays, setting: Setting) -> Arrays:
    scaler = part(old, "scaler")
    columns = features.wide(scaler)
    cells = old["cells"].reshape(len(scaler["count"]), 2, -1) / setting.repeats
    log_variance = old["log_variance"][0]
    least = np.sqrt(scaler["mean_terms"][0]) / np.exp(log_variance) / setting.repeats
    least /= 6 if setting.logistic else 0.4
    # The constant and the common columns had the priors of words in a quarter and half of the rows.
    masses, precisions = 4.5 * least + cells[0, 1], 8 * least + cells[columns.common, 1].T
    weights = cells[columns.common, 0].T / precisions * columns.varies
    levels = setting.first_score + cells[0, 0] / masses
    prior = Prior(np.full(len(columns.common), 8 * least), setting.first_score, 4.5 * least)
    return (
        under("contexts", columns.arrays)
        | under("solver", solvers.diagonal(weights, 0 * weights, precisions, levels, masses, prior))
        | under("rare", solvers.rare(cells[columns.rare], least, log_variance))
    )


def _with_action_features(old: Arrays, setting: Setting) -> Arrays:
    contexts = features.dense(part(old, "contexts"))
    actions = features.dense(part(old, "actions"), old["scales"])
    d, m = len(contexts.common), len(actions.common)
    if len(old.get("regression.weights", old.get("posterior.means", ()))) < d * m:
        raise ValueError("the saved learner is damaged: it has too few weights")
    # Each side's constant came last, and was the root of that side's length.
    order = np.add.outer(np.r_[d, :d] * (m + 1), np.r_[m, :m]).ravel()
    factors = np.outer(np.r_[d**0.5, np.ones(d)], np.r_[m**0.5, np.ones(m)]).ravel()
    used = np.outer(np.r_[True, contexts.varies], np.r_[True, actions.varies]).ravel()
    used[0] = False  # the level stands in for the product of the constants
    if "regression.weights" in old:
        order[0] = 0
        solver = _diagonal(part(old, "regression"), setting, order, factors, used)
    else:
        means, roots, usual = _posteriors(part(old, "posterior"), setting, order, factors)
        precisions = _penalty(setting, 4 * d * m / (20 if setting.logistic else 2)) / factors**2
        prior = setting.prior(precisions, precisions[0])
        # The level's weight gains an idle twin, which is independent of the others.
        roots = np.insert(np.pad(roots, [(0, 0), (0, 0), (0, 1)]), 1, 0, axis=1)
        roots[0, 1, -1] = prior.precisions[0] ** -0.5
        solver = solvers.full(np.c_[means[:, 0], means * used], roots, usual, prior, None)
    new = under("contexts", contexts.arrays) | under("actions", actions.arrays)
    for name in "rare_contexts", "rare_actions", "rare_pairs":
        new |= under(name, solvers.rare())
    return new | under("solver", solver) | zeros("i4", "pairs", 0)
