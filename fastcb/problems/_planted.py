"""Problems over a table of random policies, one of which is planted as the best."""

import numpy as np
from numpy.typing import NDArray

from fastcb.policies import Table
from fastcb.problems._checks import at_least, random_stream, share
from fastcb.problems._problem import Problem


def _planted(
    seed: int,
    rounds: int,
    n_actions: int,
    n_contexts: int,
    n_policies: int,
    *,
    top: float,
    rest: float,
    decoy_share: tuple[float, float] = (0, 0),
) -> Problem:
    """One policy's action pays `top` and the others `rest`; a decoy stands in for it at first."""
    rounds, n_actions, n_contexts, n_policies = at_least(
        1, rounds=rounds, n_actions=n_actions, n_contexts=n_contexts, n_policies=n_policies
    )
    # The class ignores the seed, so that one learner serves for every seed.
    table: NDArray[np.uint16] = np.random.RandomState(0).randint(
        n_actions, size=(n_policies, n_contexts), dtype=np.uint16
    )
    random = random_stream(seed)
    best, decoy = random.choice(n_policies, 2, replace=n_policies == 1)
    contexts = random.integers(n_contexts, size=rounds)
    switch = int(rounds * random.uniform(*decoy_share))
    paying = np.concatenate([table[decoy, contexts[:switch]], table[best, contexts[switch:]]])
    means = np.full((rounds, n_actions), rest)
    means[np.arange(rounds), paying] = top
    rewards = (random.random(means.shape) < means).astype(np.float32)
    return Problem(contexts[:, None].astype(float), rewards, means, Table(table))


def stochastic(
    seed: int = 0,
    *,
    rounds: int = 20_000,
    n_actions: int = 5,
    n_contexts: int = 50,
    n_policies: int = 1000,
    gap: float = 0.3,
) -> Problem:
    """Return i.i.d. rounds in which one of N random policies is better than the rest.

    That policy's action pays 1 with probability ``(1 + gap) / 2``, and every other action with
    ``(1 - gap) / 2``. The hardest gap for T rounds is of order sqrt(K ln N / T).

    Parameters
    ----------
    seed : int, default 0
        Picks the best policy, the contexts and the rewards. The class is the same for every seed.
    rounds, n_actions, n_contexts, n_policies : int
        The sizes.
    gap : float, default 0.3
        The lead of the best action.

    Examples
    --------
    >>> import fastcb
    >>> fastcb.problems.stochastic(n_policies=100)
    <Problem of 20,000 rounds and 5 actions, Table(<100 policies on 50 contexts>)>
    """
    gap = share("gap", gap)
    sizes = rounds, n_actions, n_contexts, n_policies
    return _planted(seed, *sizes, top=(1 + gap) / 2, rest=(1 - gap) / 2)


def small_loss(
    seed: int = 0,
    *,
    rounds: int = 20_000,
    n_actions: int = 5,
    n_contexts: int = 50,
    n_policies: int = 1000,
    loss: float = 0.01,
    gap: float = 0.3,
) -> Problem:
    """Return i.i.d. rounds in which the best of N random policies seldom fails.

    Its total loss L* is about ``loss * rounds``.

    Parameters
    ----------
    seed, rounds, n_actions, n_contexts, n_policies
        As for `stochastic`.
    loss : float, default 0.01
        The probability that the best policy's action pays nothing.
    gap : float, default 0.3
        How much more often every other action pays nothing.

    Examples
    --------
    >>> import fastcb
    >>> float(fastcb.problems.small_loss(loss=0).rewards.max(axis=1).min())
    1.0
    """
    top = 1 - share("loss", loss)
    sizes = rounds, n_actions, n_contexts, n_policies
    return _planted(seed, *sizes, top=top, rest=top - share("gap", gap, top))


def adversarial(
    seed: int = 0,
    *,
    rounds: int = 20_000,
    n_actions: int = 5,
    n_contexts: int = 50,
    n_policies: int = 1000,
    gap: float = 0.8,
) -> Problem:
    """Return a sequence, fixed beforehand, that misleads a learner which trusts the past.

    The rounds are those of `stochastic`, except that a decoy policy is the one that pays until a
    moment 20% to 40% of the way through. The policy that pays afterwards is the best overall.

    Parameters
    ----------
    seed : int, default 0
        Picks the two policies, the moment, the contexts and the rewards.
    rounds, n_actions, n_contexts, n_policies, gap
        As for `stochastic`.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.adversarial()
    >>> learner = fastcb.ExploreFirst(5, 1, policies=problem.policies, horizon=20_000, seed=0)
    >>> run = fastcb.simulate(learner, problem.X, problem.rewards)
    >>> bool(run.regret(problem.policies)[-1] > 2000)
    True
    """
    gap = share("gap", gap)
    sizes = rounds, n_actions, n_contexts, n_policies
    return _planted(seed, *sizes, top=(1 + gap) / 2, rest=(1 - gap) / 2, decoy_share=(0.2, 0.4))
