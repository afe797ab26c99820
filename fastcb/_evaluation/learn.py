"""Learning a policy from a log."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fastcb._arguments import coerce, whole
from fastcb._evaluation.piece import Piece, Reader
from fastcb._input.actions import ActionNames, Name
from fastcb._input.contexts import ContextLike
from fastcb._input.log import Columns, Log, Source, counting_from
from fastcb._learners import marks
from fastcb._learners.explore_first import ExploreFirst
from fastcb.policies import Linear, PolicyClass

_MOST_STREAMED = 2**21
_DEALS = 64


def learn_policy(
    X: Log | ContextLike,
    actions: ArrayLike | None = None,
    rewards: ArrayLike | None = None,
    probs: ArrayLike | None = None,
    *,
    n_actions: int | None = None,
    action_names: Sequence[Name] | None = None,
    categorical: Collection[str] = (),
    text: Collection[str] = (),
    policies: PolicyClass | None = None,
    method: Literal["dr", "ips"] = "dr",
    available: ArrayLike | None = None,
    reward_range: tuple[float, float] = (0.0, 1.0),
) -> ExploreFirst:
    """Return the policy of a class that did best on a log, by one call of the class's oracle.

    The oracle sees an unbiased estimate of every action's reward in each row, and no part of the
    log counts for more than another. It keeps its rows, so a log that streams is thinned at random
    to at most 2^21 of them. Judge the result on other rows: see `split_log`.

    Parameters
    ----------
    X, actions, rewards, probs, available
        As for `evaluate`.
    n_actions : int, optional
        The number of actions.
    action_names : list, optional
        Their names, in place of `n_actions`.
    categorical, text : list of str, optional
        As for every `Learner`.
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
    source = Source(Columns(X, actions, rewards, probs, available))
    method = coerce("method", method, Literal["dr", "ips"])
    policies = coerce("policies", Linear() if policies is None else policies, PolicyClass)
    policies._check_estimate("method", method)
    if n_actions is None and action_names is None:
        raise TypeError("n_actions is missing; pass their number, or their names as action_names=")
    names = None if action_names is None else ActionNames(action_names)
    count = len(names.names) if names else whole("n_actions", n_actions)
    pieces = _sample(source, Reader(count, reward_range, names=names))
    learner = ExploreFirst(
        count if n_actions is None else n_actions,
        None if categorical or text else pieces[0].numeric_width(),
        actions=names and names.names,  # type: ignore[arg-type]
        categorical=categorical,
        text=text,
        policies=policies,
        explore_rounds=sum(map(len, pieces)),
        estimate=method,
        reward_range=reward_range,
        seed=0,
    )
    with counting_from(pieces[0].index):  # its first rows fix the levels that it knows
        rows = learner._read_rows("X", pieces[0].contexts(learner), many=True)
    learner._admit(learner._read_rounds(rows))
    # The model improves as it goes, and an oracle may favour its later estimates. So every part of
    # the log is dealt out evenly, from the first round to the last.
    deals = 1 if len(pieces) == 1 else _DEALS
    for deal, piece in itertools.product(range(deals), pieces):
        share = slice(len(piece) * deal // deals, len(piece) * (deal + 1) // deals)
        if share.stop > share.start:
            hand = piece.take(share)
            # Explore-First would skip a round of probability 1, as one of its own greedy ones.
            below_one = np.minimum(hand.known_probs, np.nextafter(1, 0), dtype=float)
            hand.teach(learner, hand.own_rewards, below_one, ordered=True)
    learner._set("_marks", marks.NO_MARKS)
    first = pieces[0].take(np.argsort(pieces[0].index)[: marks.SEARCHED_ROWS])
    marks.remember(learner, first.X, first.actions, first.rewards)
    return learner


def _sample(source: Source, reader: Reader) -> list[Piece]:
    """Return the rows in pieces, each shuffled. Of too many, each keeps the same share."""
    pieces: list[tuple[Piece, int]] = []  # with the number of rows that each had
    share, rows = 1.0, 0
    with source.progress_bar() as show:
        for piece in reader.pieces(source):
            rows += len(piece)
            pieces.append((piece.shuffled(math.ceil(share * len(piece))), len(piece)))
            if len(pieces) > 1 and share * rows > _MOST_STREAMED:
                share /= 2
                pieces = [(kept.shuffled(math.ceil(share * had)), had) for kept, had in pieces]
            show(rows)
    return [piece for piece, _ in pieces]
