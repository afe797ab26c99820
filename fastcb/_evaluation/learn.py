"""Learning a policy from a log."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fastcb._arguments import coerce, whole
from fastcb._evaluation.log import count_rows, read_contexts, read_log, require_rows
from fastcb._input.contexts import ContextLike
from fastcb._learners.explore_first import ExploreFirst
from fastcb.policies import Linear, PolicyClass


def learn_policy(
    X: ContextLike,
    actions: ArrayLike,
    rewards: ArrayLike,
    probs: ArrayLike,
    *,
    n_actions: int,
    policies: PolicyClass | None = None,
    method: Literal["dr", "ips"] = "dr",
    available: ArrayLike | None = None,
    reward_range: tuple[float, float] = (0.0, 1.0),
) -> ExploreFirst:
    """Return the policy of a class that did best on a log, by one call of the class's oracle.

    The oracle sees an unbiased estimate of every action's reward in each row. Judge the result on
    other rows: see `split_log`.

    Parameters
    ----------
    X, actions, rewards, probs, available
        As for `evaluate`.
    n_actions : int
        The number of actions.
    policies : PolicyClass, default Linear()
        The class to search.
    method : {"dr", "ips"}, default "dr"
        Doubly robust estimates, or the logged reward, less the least, over its probability.
    reward_range : (float, float), default (0, 1)
        The least and the greatest reward.

    Returns
    -------
    ExploreFirst
        A learner whose exploration was the log: it follows that policy and learns no more.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> problem = fastcb.problems.linear(n_actions=4, n_features=8)
    >>> actions = np.random.default_rng(1).integers(4, size=20_000)
    >>> log = problem.X, actions, problem.rewards[np.arange(20_000), actions], [0.25] * 20_000
    >>> earlier, later = fastcb.split_log(*log)
    >>> policy = fastcb.learn_policy(*earlier, n_actions=4)
    >>> fastcb.evaluate(policy, *later).low > 0.6
    True
    """
    require_rows("X", count_rows("X", X), rows := count_rows("actions", actions))
    learner = ExploreFirst(
        whole("n_actions", n_actions),
        read_contexts(X)[1],
        policies=Linear() if policies is None else policies,
        explore_rounds=max(rows, 1),
        estimate=coerce("method", method, Literal["dr", "ips"]),
        reward_range=reward_range,
        seed=0,
    )
    log = read_log(learner.n_actions, actions, rewards, probs, available, reward_range)
    assert log.probs is not None
    # Explore-First would skip a round of probability 1, as one of its own greedy ones.
    below_one = np.minimum(log.probs, np.nextafter(1, 0), dtype=float)
    learner.update_batch(
        X, log.actions, log.own_rewards(slice(None)), below_one, available=log.available
    )
    return learner
