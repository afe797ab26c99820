"""Reads a model's beliefs from its saved arrays, with every matrix multiplied out."""

import numpy as np

import fastcb


def state(learner, prefix="model."):
    arrays = learner._native.save_state()
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def forged(learner, changes, prefix="model."):
    """A copy, in which each named array has gone through its function."""
    restore, (saved,) = learner.__reduce__()
    arrays = dict(saved["arrays"])
    for name, change in changes.items():
        array = arrays[prefix + name]
        arrays[prefix + name] = np.array(change(array), array.dtype, ndmin=1)
    return restore({**saved, "arrays": arrays})


def features(saved, X, side="contexts."):
    """A 1 for the level, and then each row's common columns in their frames. NaN sets a flag."""
    means, scales, clips = (saved[f"{side}frames.{name}"] for name in ("means", "scales", "clips"))
    X = np.atleast_2d(X)
    X = np.c_[X, np.isnan(X)][:, saved.get(f"{side}common", slice(X.shape[1]))]
    Z = (np.clip(X, *clips.reshape(2, -1)) - means) * scales
    return np.c_[np.ones(len(X)), np.nan_to_num(Z)]


def of_head(saved, name, head):
    return saved[f"solver.{name}"].reshape(len(saved["solver.levels"]), -1)[head].astype(float)


def weights(saved, head):
    return np.r_[
        saved["solver.levels"][head] + saved["drift.offset"], of_head(saved, "weights", head)
    ]


def diagonal_covariance(saved, head):
    """The slopes are independent of one another, and of the score at the head's centre."""
    variances = np.r_[1 / saved["solver.masses"][head], of_head(saved, "variances", head)]
    centring = np.eye(len(variances))
    centring[0, 1:] = -of_head(saved, "centers", head)
    return centring * variances @ centring.T


def candidate_covariance(saved):
    """With action features, the same of what the leans leave, and but for a block."""
    if "solver.leans" not in saved:
        return diagonal_covariance(saved, 0)
    variances, width = saved["solver.variances"], len(saved["actions.common"]) + 1
    slopes, size = np.diag(variances.astype(float)), int(saved["solver.block.size"][0])
    block = saved["solver.block.covariance"].reshape(16, 16)[1:size, 1:size]
    if (block.diagonal() > 2 * variances[1:size]).any():
        slopes[1:size, 1:size] = block
    rest, products = np.eye(len(variances)), np.arange(width, len(variances))
    on_action, on_context = saved["solver.leans"].reshape(2, -1)[:, products]
    rest[products, products % width] -= on_action
    rest[products, products // width * width] -= on_context
    offsets = rest @ np.c_[-saved["solver.centers"], np.eye(len(variances))]
    covariance = offsets.T @ slopes @ offsets
    covariance[0, 0] += 1 / saved["solver.masses"][0]
    return covariance


def multiplied_out(triangle, diagonal):
    lower = np.eye(len(diagonal))
    lower[np.tril_indices(len(diagonal), -1)] = triangle
    return lower.T * diagonal @ lower


def full_covariance(saved, head):
    matrix = multiplied_out(of_head(saved, "triangles", head), of_head(saved, "diagonals", head))
    places = np.r_[0, 1 + np.argsort(saved["solver.order"])]
    return matrix[np.ix_(places, places)]


def plain_steps(learner, X, actions, rewards, weight=1.0):
    """Teach each row. Yield it between the states, unless it brought a review or a change."""
    count = 0
    for x, action, reward in zip(X, actions, rewards, strict=True):
        before = state(learner)
        learner.update_batch([x], [action], [reward], [1], weights=[weight])
        after = state(learner)
        if after["reviewed_at"] == before["reviewed_at"] and after["next_review"] > 0:
            count += 1
            # The level that all actions share moves on its own.
            yield before, x, action, reward, {**after, "drift.offset": before["drift.offset"]}
    assert count > len(actions) / 2


def raw_log(rounds, n_features, n_actions):
    """Correlated columns in all units, without outliers, and rewards that fill their range."""
    random = np.random.default_rng(n_features)
    Z = random.uniform(-1, 1, (rounds, n_features)) + random.uniform(-1, 1, (rounds, 1))
    X = 100 + Z * 10.0 ** random.integers(-2, 4, n_features)
    rewards = 0.5 + 0.1 * Z[:, 0] + random.uniform(-0.3, 0.3, rounds)
    return X, random.integers(n_actions, size=rounds), rewards


def taught(model, X, actions, rewards, rule=fastcb.FastCB, **arguments):
    learner = rule(int(max(actions)) + 1, X.shape[1], model=model, **arguments)
    learner.update_batch(X, actions, rewards, np.ones(X.shape[0]), ordered=True)
    return learner


def assert_parallel(found, direction):
    """Return the factor between them."""
    factor = np.vdot(found, direction) / np.vdot(direction, direction)
    np.testing.assert_allclose(found, factor * direction, atol=2e-3 * np.abs(found).max() + 1e-7)
    return factor
