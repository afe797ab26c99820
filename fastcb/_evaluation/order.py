"""Whether the rows of a log can be in the order in which they were played."""

import math

import numpy as np

from fastcb._evaluation.piece import LEAST_PROB, Floats, Piece

_FALSE_ALARMS = 1e-6  # the share of logs in their true order that a check may refuse
_FEWEST_SORTED = 20  # a handful of rewards can lie at one end by chance


def disorder(piece: Piece) -> str | None:
    """Return what the rows are sorted by, if that rules out their being in the order of time."""
    rewards = piece.own_rewards
    steps = np.diff(rewards)
    varied = min(np.count_nonzero(rewards != end) for end in rewards[[0, -1]]) >= _FEWEST_SORTED
    if varied and (steps.min() >= 0 or steps.max() <= 0):
        return "reward"
    if piece.probs is not None:
        # Whatever guesses the next action from earlier rows, guess / prob has a mean of at most 1.
        odds = 1 / np.maximum(piece.probs, LEAST_PROB, dtype=float)
        if _beats_the_odds((piece.actions[1:] == piece.actions[:-1]) * odds[1:]):
            return "action"
        if _beats_the_odds(odds / piece.n_actions):
            return "probability"
    return None


def require_order(piece: Piece, purpose: str) -> None:
    if cause := disorder(piece):
        other = "" if cause == "reward" else " (if they are in it, the probabilities are wrong)"
        raise ValueError(
            f"the log is grouped by {cause}, so its rows are not as they were played; {purpose}, "
            f"so sort them by time, or else shuffle them{other}"
        )


def order_matters(piece: Piece) -> bool:
    """Whether a model should meet the rows as they lie, and not shuffled.

    Only a logger that learns calls for that. If the rows were sorted, it would tell the model what
    the next ones hold. Shuffling costs little, so any doubt decides for it.
    """
    if piece.is_uniform or disorder(piece):
        return False
    centred = piece.unit_rewards - piece.unit_rewards.mean()
    # Sorted within each day, say, a reward is most of the next one.
    return bool(centred[1:] @ centred[:-1] <= centred @ centred / 2)


def _beats_the_odds(payouts: Floats) -> bool:
    """Whether staking half of one's wealth on each row wins too much over any stretch of them."""
    wealth = np.concatenate([[0], np.log((1 + payouts) / 2).cumsum()])
    best = (wealth - np.minimum.accumulate(wealth)).max()
    return bool(best > math.log(len(wealth) / _FALSE_ALARMS))
