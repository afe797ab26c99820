"""The value of pages that each earned one reward, if that is a sum of unseen parts, one a slot.

This is the pseudo-inverse estimator of Swaminathan and others (2017), "Off-policy evaluation for
slate recommendation". It needs the logger's chance of every pair of slots and actions. A log gives
those away only if all its pages were equally likely, and the weights then have a closed form.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.piece import ROUNDING, Floats, Piece
from fastcb._evaluation.tally import Tally
from fastcb._evaluation.targets import Policy
from fastcb._evaluation.terms import Reach, Terms


def pseudo_inverse(
    pieces: Iterable[Sequence[Piece]],
    policies: Sequence[Sequence[Policy]],
    question: Question,
    interval: str,
) -> Estimate:
    """Each of `pieces` has the same rows for every slot, and `policies` has each slot's."""
    parts, earned, squares = [], [], 0.0
    for slots in pieces:
        for blocks in zip(*(piece.blocks() for piece in slots), strict=True):
            pages, offered = _uniform_pages(blocks)
            each = zip(*policies, strict=True)
            parts.append([_weights(blocks, pages, offered, policy) for policy in each])
            earned.append(blocks[0].unit_rewards)
            squares += float((len(slots) * (offered - 1) + 1).sum())  # the mean of a squared weight
    weights, rewards = np.concatenate(parts, axis=1), np.concatenate(earned)

    # No weight is below -depth. In a range that is wider by as much, no term is negative.
    depth, (low, high) = 2 * (len(policies) - 1), slots[0].reward_range
    below, above = weights[0] * rewards, weights[0] * (1 - rewards)
    if question.is_gain:
        other = 1 if question.against_logger else weights[1]
        value, span = float(np.mean(below - other * rewards)), 1 + depth
        below, above = below + other * (1 - rewards), above + other * rewards
        least, most = low - high, high - low
    else:
        value, span, least, most = float(below.mean()), 1 + 2 * depth, low, high
    below, above = (np.maximum(side + depth, 0) / span for side in (below, above))
    tally = Tally(interval, question)
    tally.add(Terms(rewards, weights.T, below, above, None, Reach(0, 0, squares / span**2)), 0)
    start = low - depth * (high - low)
    wide = tally.estimate("ips", (start, start + span * (high - low)), None)
    value = (high - low) * value + (0 if question.is_gain else low)
    value, low, high = np.clip([value, wide.low, wide.high], least, most).tolist()
    return replace(wide, value=value, low=low, high=high, method="pi")


def _uniform_pages(slots: Sequence[Piece]) -> tuple[NDArray[np.intp], Floats]:
    """Return the pages and how many actions each had on offer, if a uniform logger drew them."""
    first = slots[0]
    pages = np.column_stack([piece.actions for piece in slots]).astype(np.intp)
    repeats = (np.diff(np.sort(pages), axis=1) == 0).any()
    if repeats or not all(piece.is_uniform for piece in slots):
        fault = "actions repeats one within a page" if repeats else "probs is not uniform"
        raise ValueError(
            f"rewards has one value for a whole page, but {fault}; pass a reward for each slot, or "
            "a log in which all pages of distinct actions were equally likely"
        )
    offered = first.n_actions if first.available is None else first.available.sum(axis=1)
    return pages, np.broadcast_to(offered, len(pages)).astype(float)


def _weights(
    slots: Sequence[Piece], pages: NDArray[np.intp], offered: Floats, policy: Sequence[Policy]
) -> Floats:
    chances = [each.probabilities(piece) for each, piece in zip(policy, slots, strict=True)]
    on_page = np.sum(chances, axis=0)
    if (faulty := (on_page > 1 + ROUNDING).any(axis=1)).any():
        raise ValueError(
            f"in row {slots[0].index[faulty.argmax()]}, a policy's probabilities of one action add "
            "up to more than 1 over the slots; pass one that repeats no action"
        )
    # How many of the logged actions the policy puts in the same slot, and how many it leaves out.
    in_place = sum(piece.at_actions(p) for piece, p in zip(slots, chances, strict=True))
    left_out = len(slots) - np.take_along_axis(on_page, pages, axis=1).sum(axis=1)
    spare = offered - len(slots)
    penalty = np.where(spare > 0, left_out / np.maximum(spare, 1), 1)
    return np.asarray(1 + (offered - 1) * (in_place - penalty))
