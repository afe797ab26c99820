"""Synthetic i.i.d. problems."""

import numpy as np

from fastcb._arguments import real, whole
from fastcb.policies import Linear, Table
from fastcb.problems._checks import at_least, share
from fastcb.problems._labels import from_labels
from fastcb.problems._problem import Problem


def reference(
    seed: int = 0,
    *,
    rounds: int = 20_000,
    n_actions: int = 5,
    n_contexts: int = 50,
    n_policies: int = 1000,
    top: float = 0.9,
) -> Problem:
    """Return the tabular problem on which fastcb's learners are checked.

    In each context one action pays with probability `top`, and the others with 0.1 to 0.5. One
    policy always plays that action; most others seldom do. The problem is easy, so it checks an
    implementation better than it ranks learners.

    Parameters
    ----------
    seed : int, default 0
        Picks the contexts and rewards. The policies and means are the same for every seed.
    rounds, n_actions, n_contexts, n_policies : int
        The sizes.
    top : float, default 0.9
        The mean reward of the best action.

    Examples
    --------
    >>> import fastcb
    >>> fastcb.problems.reference()
    <Problem of 20,000 rounds and 5 actions, Table(<1000 policies on 50 contexts>)>
    """
    rounds, n_actions, n_contexts, n_policies = at_least(
        1, rounds=rounds, n_actions=n_actions, n_contexts=n_contexts, n_policies=n_policies
    )
    top = share("top", top)
    # RandomState's streams are frozen across numpy's versions.
    world = np.random.RandomState(0)
    paying = world.randint(n_actions, size=n_contexts)
    means = world.uniform(0.1, 0.5, (n_contexts, n_actions))
    means[np.arange(n_contexts), paying] = top

    cells = (n_policies, n_contexts)
    takes_decoy = world.random_sample(cells) < 0.4
    table = world.randint(n_actions, size=cells)
    np.copyto(table, (paying + 1) % n_actions, where=takes_decoy)
    luck = world.random_sample(cells)
    skill = 0.8 * world.random_sample((n_policies, 1)) ** 4
    np.copyto(table, paying, where=luck < skill)
    table[617 % n_policies] = paying

    stream = np.random.RandomState(1000 + whole("seed", seed))
    contexts = stream.randint(n_contexts, size=rounds)
    rewards = stream.random_sample((rounds, n_actions)) < means[contexts]
    return Problem(contexts[:, None].astype(float), rewards * 1.0, means[contexts], Table(table))


def linear(
    seed: int = 0,
    *,
    rounds: int = 20_000,
    n_actions: int = 10,
    n_features: int = 32,
    noise: float = 0.3,
) -> Problem:
    """Return a classification problem with Gaussian contexts and a noisy linear label.

    Each action has a linear score of variance about 1. The label is the best score after Gumbel
    noise, so the mean rewards are a softmax of the scores.

    Parameters
    ----------
    seed : int, default 0
        Picks the weights, contexts and labels.
    rounds, n_actions, n_features : int
        The sizes.
    noise : float, default 0.3
        The scale of the noise, which is the temperature of the softmax.

    Examples
    --------
    >>> import fastcb
    >>> fastcb.problems.linear(rounds=100).X.shape
    (100, 32)
    """
    rounds, n_actions, n_features = at_least(
        1, rounds=rounds, n_actions=n_actions, n_features=n_features
    )
    if not 0 < real("noise", noise) < np.inf:
        raise ValueError(f"noise is {noise}; pass a positive number")
    random = np.random.default_rng(seed)
    weights = random.normal(size=(n_features, n_actions)) / np.sqrt(n_features)
    X = random.standard_normal((rounds, n_features), dtype=np.float32)
    scores = X @ weights / noise
    labels = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    means = np.exp(scores - scores.max(axis=1, keepdims=True))
    means /= means.sum(axis=1, keepdims=True)
    return Problem(X, from_labels(labels, n_actions), means, Linear())
