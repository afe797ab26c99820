"""Logs whose truth is known."""

import numpy as np

WORLD = np.random.default_rng(0).uniform(0.1, 0.9, (8, 4))  # each context's mean rewards


def draw_log(seed, logger, means):
    """Return actions, rewards and probabilities, given the logger's distribution in each row."""
    random, rows = np.random.default_rng(seed), np.arange(len(logger))
    actions = (random.random((len(logger), 1)) > logger.cumsum(axis=1)[:, :-1]).sum(axis=1)
    rewards = random.random(len(logger)) < np.broadcast_to(means, logger.shape)[rows, actions]
    return actions, 1.0 * rewards, logger[rows, actions]


def world_log(seed, rows, logger, means=WORLD):
    """Return the leading arguments of `evaluate` for a deterministic target, and its value."""
    contexts = np.random.default_rng([1, seed]).integers(8, size=rows)
    target = np.eye(4)[contexts % 4]
    log = draw_log(seed, np.tile(logger, (rows, 1)), means[contexts])
    return (target, np.eye(8)[contexts], *log), np.vdot(target, means[contexts]) / rows
