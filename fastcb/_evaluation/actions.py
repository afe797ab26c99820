"""What a log says of each single action: its traffic, its value, and a policy's gain over it."""

import dataclasses
from typing import Any

import numpy as np

from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.piece import LEAST_PROB, Floats, Piece
from fastcb._evaluation.tally import Tally
from fastcb._evaluation.terms import Reach, Terms


class SingleActions:
    """Judges all the policies that always play one action, in the pass that judges the target."""

    def __init__(self, n_actions: int, question: Question) -> None:
        self.question = question
        self.rows, self.traffic = np.zeros((2, n_actions))
        self.always_offered = np.ones(n_actions, bool)
        self.values = [Tally("betting", question._replace(is_random=False)) for _ in self.rows]
        self.gains = [Tally("betting", question._replace(is_gain=True)) for _ in self.rows]

    def add(self, block: Piece, policy: Floats, predicted: Floats, target: Terms) -> None:
        rows, n_actions = policy.shape
        self.rows += np.bincount(block.actions.astype(np.intp), minlength=n_actions)
        self.traffic += (traffic := policy.sum(axis=0))
        if block.available is not None:
            self.always_offered &= block.available.all(axis=0)
        odds = 1 / np.maximum(block.known_probs, LEAST_PROB, dtype=float)
        rewards, surprise = target.rewards, target.rewards - block.at_actions(predicted)
        for action in np.flatnonzero(self.always_offered):
            weights, shared = odds * (block.actions == action), policy[:, action]
            robust = predicted[:, action] + weights * surprise
            reach = Reach(1.0, rows, rows * n_actions)
            self.values[action].add(Terms.of_policy(rewards, weights, robust, reach), 0)
            squares = max(0.0, target.reach.squares - 2 * traffic[action] + rows)
            reach = Reach(1 - shared.min(), squares, squares * n_actions)
            both = [target.weights[:, 0], weights]
            gain = Terms.of_pair(rewards, both, shared, target.robust - robust, reach)
            self.gains[action].add(gain, 0)

    def estimates(self, *facts: Any) -> dict[int, Estimate]:
        """Return the value of each action that was on offer in every row."""
        offered = np.flatnonzero(self.always_offered).tolist()
        return {action: self.values[action].estimate("dr", *facts) for action in offered}

    def gain_over_the_best(self, *facts: Any) -> tuple[int, Estimate]:
        """Return the action that looks best, and the gain over whichever truly is.

        That gain is the least of all. The least lower limit is wrong only if the best action's is,
        so it needs no allowance for the choice. The least upper limit is wrong if any one is.
        """
        offered = np.flatnonzero(self.always_offered).tolist()
        gains = {action: self.gains[action].estimate("dr", *facts) for action in offered}
        best = min(gains, key=lambda action: gains[action].value)
        shared = 1 - self.question.alpha / len(offered)
        high = min(self.gains[a].estimate("dr", *facts, confidence=shared).high for a in offered)
        low = min(gain.low for gain in gains.values())
        return best, dataclasses.replace(gains[best], low=low, high=high)
