"""Replaying a learning algorithm on a log."""

import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._arguments import coerce
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.evaluate import in_reward_units, significance
from fastcb._evaluation.log import (
    as_matrix,
    count_actions,
    counting_from,
    read_candidates,
    read_log,
)
from fastcb._evaluation.sequence import ConfidenceSequence
from fastcb._input.contexts import ContextLike
from fastcb._input.rounds import ActionFeatures
from fastcb._learners.learner import Learner
from fastcb._learners.trainable import stream_seed


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Replay(Estimate):
    """The `Estimate` of a learner's mean reward over a replayed run, and that run.

    Attributes
    ----------
    kept : ndarray of shape (T,)
        The rows of the log that became the run's rounds.
    rewards : ndarray of shape (T,)
        Their rewards: the learning curve.
    learner : Learner
        The copy that played and learned from them.
    """

    kept: NDArray[np.intp]
    rewards: NDArray[np.float64]
    learner: Learner


def replay(
    learner: Learner,
    X: ContextLike,
    actions: ArrayLike,
    rewards: ArrayLike,
    probs: ArrayLike,
    *,
    min_prob: float | None = None,
    available: ArrayLike | None = None,
    action_features: ActionFeatures = None,
    confidence: float = 0.95,
    seed: int | None = 0,
) -> Replay:
    """Run a copy of `learner` on a log as if it had been live, learning as it goes.

    A row becomes a round if the learner chooses the logged action, and then with probability
    ``min_prob / prob``. On i.i.d. contexts that is a true run, of about ``min_prob * n`` rounds.
    It needs a logger that could play every action on offer. It costs at most one `choose` a row.

    Parameters
    ----------
    learner : Learner
        It is left as it is.
    X, actions, rewards, probs, available, action_features, confidence
        As for `evaluate`.
    min_prob : float, optional
        The least probability that the logger gave any action. By default, the least in `probs`.
    seed : int or None, default 0
        Fixes the copy's draws, and which rows are dropped to even out the probabilities.

    Returns
    -------
    Replay
        Its interval is the whole range if the rounds are too few for a logger that plays every
        action, since they are then no fair sample.

    References
    ----------
    .. [1] Li, Chu, Langford and Wang (2011). Unbiased offline evaluation of contextual-bandit-based
       news article recommendation algorithms.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> problem = fastcb.problems.linear(n_actions=4, n_features=8)
    >>> actions = np.random.default_rng(1).integers(4, size=20_000)
    >>> log = problem.X, actions, problem.rewards[np.arange(20_000), actions], [0.25] * 20_000
    >>> run = fastcb.replay(fastcb.FastCB(4, 8, seed=0), *log)
    >>> round(len(run.kept), -3), run.low > 0.6
    (5000, True)
    """
    coerce("learner", learner, Learner)
    alpha = significance(confidence)
    candidates = read_candidates(action_features, actions)
    columns = actions, rewards, probs, available, learner.reward_range, candidates
    log = read_log(count_actions(learner, candidates), *columns).as_read_by(learner)
    assert log.probs is not None
    rows = learner._read_rows("X", X, many=True)
    contexts = as_matrix(rows, len(log))
    floor = log.floor(min_prob) or float(log.probs.min())
    # Draws that repeated the logger's would bias the run, and its seed was likely 0 as well.
    random = np.random.default_rng([stream_seed(coerce("seed", seed, int | None)), *b"replay"])
    player = copy.deepcopy(learner)
    player.reseed(int(random.integers(2**63)))
    player._adopt_names(rows.names, log.candidates.names if log.candidates else None)

    kept = []
    for block in log.blocks():
        with counting_from(block.start):
            player.predict(contexts[block], **log.offer(block))  # checks every row
        # The coin ignores the learner's choice, so it can be tossed first.
        coins = random.random(block.stop - block.start)
        lucky = block.start + np.flatnonzero(coins * log.probs[block] < floor)
        rounds = (lucky.tolist(), log.actions[lucky].tolist(), log.own_rewards(lucky).tolist())
        for x, row, logged, reward in zip(contexts[lucky], *rounds, strict=True):
            mask, features = log.offered(row), None
            if log.candidates is not None:
                features = log.candidates.of(row)
                mask = None if mask is None else mask[: len(features)]
            action, prob = player.choose(x, available=mask, action_features=features)
            if action == logged:
                player.update(x, action, reward, prob, available=mask, action_features=features)
                kept.append(row)

    if not kept and floor * len(log) < 10:
        raise ValueError(
            f"the logger's least probability is {floor:.3g}, so none of {len(log):,} rows became "
            "a round; replay a longer log, or one that was made with min_prob=, or use evaluate"
        )
    unit = log.unit_rewards(kept)
    value, low, high = (unit.mean() if kept else np.nan), 0.0, 1.0
    if kept and _is_fair_sample(len(kept), len(log), floor):
        below, above = ConfidenceSequence(alpha / 2, 1), ConfidenceSequence(alpha / 2, 1)
        below.add(unit)
        above.add(1 - unit)
        low, high = below.lower_limit(), 1 - above.lower_limit()
    return Replay(
        *in_reward_units(value, low, high, log.reward_range, is_gain=False),
        method="replay",
        interval="sequence",
        confidence=float(confidence),
        rows=len(log),
        effective_sample_size=len(kept),
        mean_weight=len(kept) / (floor * len(log)),
        kept=np.array(kept, np.intp),
        rewards=log.own_rewards(kept),
        learner=player,
    )


def _is_fair_sample(kept: int, rows: int, floor: float) -> bool:
    """If the logger gives every action `floor`, each row is kept with exactly that probability."""
    from scipy.special import bdtr

    return bool(bdtr(kept, rows, floor) > 1e-4)
