"""A problem on which the best linear prediction is the worst linear policy."""

import numpy as np

from fastcb.policies import LinearSet
from fastcb.problems._checks import at_least, random_stream
from fastcb.problems._problem import Problem

FAR_SHARE, FAR_RADIUS = 0.1, 10.0


def misspecified(seed: int = 0, *, rounds: int = 20_000, n_policies: int = 64) -> Problem:
    """Return i.i.d. rounds on which regression picks the wrong one of two actions.

    Contexts are points in the plane, and a policy picks an action by the side of a line through
    the origin. Nine contexts in ten lie at distance 1, where the best policy's action pays with
    probability 0.7 and the other with 0.3. The rest lie at distance 10, where only the other
    action pays. They are too few to change the best policy, but so far out that they reverse the
    slope of a linear or logistic fit.

    Parameters
    ----------
    seed : int, default 0
        Picks the best policy, the contexts and the rewards. The class is the same for every seed.
    rounds : int
        The number of rounds.
    n_policies : int, default 64
        The number of policies, whose lines are evenly turned.

    Examples
    --------
    >>> import fastcb
    >>> fastcb.problems.misspecified()
    <Problem of 20,000 rounds and 2 actions, LinearSet(<64 policies, 2 actions, 2 features>)>
    """
    rounds, n_policies = at_least(1, rounds=rounds, n_policies=n_policies)
    turns = 2 * np.pi * np.arange(n_policies) / n_policies
    normals = np.column_stack([np.cos(turns), np.sin(turns)])

    random = random_stream(seed)
    best = normals[random.integers(n_policies)]
    angles = random.uniform(0, 2 * np.pi, rounds)
    far = random.random((rounds, 1)) < FAR_SHARE
    X = np.column_stack([np.cos(angles), np.sin(angles)]) * np.where(far, FAR_RADIUS, 1)
    played = (X @ best > 0)[:, None] == np.arange(2)
    means = np.where(far, ~played, np.where(played, 0.7, 0.3))
    rewards = (random.random(means.shape) < means).astype(np.float32)
    return Problem(X, rewards, means, LinearSet(np.stack([-normals, normals], axis=1)))
