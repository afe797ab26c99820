"""Each kind of interval, fed the log a block at a time. Rewards are on the unit scale."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.betting import Bettor
from fastcb._evaluation.calibration import Calibration
from fastcb._evaluation.likelihood import likelihood_interval
from fastcb._evaluation.sequence import ConfidenceSequence

Column = NDArray[np.float64]


class Block(NamedTuple):
    """Some rows of the log, for a value that is the mean of ``stakes @ every action's reward``."""

    stakes: NDArray[np.float64]  # the target's probabilities, less the baseline's
    weights: Column  # the logged action's stake, over its probability
    rewards: Column
    robust: Column | None  # doubly robust scores, if there is a model
    paired: bool  # with a baseline policy
    against_logger: bool

    def scores(self) -> tuple[Column, Column]:
        """Return scores whose means are the value's distances from its least and its greatest.

        Neither is ever negative, so an action that the logger never plays can only lower their
        means. That is what widens an interval where there is no overlap.
        """
        earned = self.weights * self.rewards
        if self.paired:
            agreement = 1 - np.abs(self.stakes) @ np.full(self.stakes.shape[1], 0.5)
            return (
                agreement + earned - np.minimum(self.weights, 0),
                agreement - earned + np.maximum(self.weights, 0),
            )
        if self.against_logger:
            return earned + 1 - self.rewards, self.weights - earned + self.rewards
        return earned, self.weights - earned


class Interval(Protocol):
    def add(self, block: Block) -> None: ...

    def limits(self) -> tuple[float, float]: ...


class BettingInterval:
    """With a `floor` under the logger's probabilities, it bets on doubly robust scores too."""

    def __init__(self, rows: int, alpha: float, least: float, floor: float | None) -> None:
        self.below, self.above = (Bettor(rows, alpha / 2, 1 - least) for _ in range(2))
        self.least, self.floor = least, floor
        self.largest_stake = 0.0
        self.mean_reward = Calibration()  # of a constant, which stands in for a model

    def add(self, block: Block) -> None:
        below, above = block.scores()
        largest_weight = float(np.abs(block.weights).max())
        if self.floor is None:
            self.below.add(below, largest_weight, None, 0.0)
            self.above.add(above, largest_weight, None, 0.0)
            return
        robust = self._robust_scores(block)
        # A control falls at most a weight below 0, and a bet must know that depth beforehand.
        depth = self.largest_stake / self.floor
        damping = self._damping(np.abs(block.stakes) if block.paired else block.stakes)
        self.below.add(below, largest_weight, damping * (robust - self.least - below), depth)
        self.above.add(above, largest_weight, damping * (1 - robust - above), depth)

    def _robust_scores(self, block: Block) -> Column:
        robust = block.robust
        if robust is None:
            nothing = np.zeros(len(block.rewards))
            guess = self.mean_reward.apply(nothing[:1])
            robust = block.weights * (block.rewards - guess) + (0 if block.paired else guess)
            self.mean_reward.learn(nothing, block.rewards, block.weights)
        return robust - block.rewards if block.against_logger else robust

    def _damping(self, stakes: NDArray[np.float64]) -> Column | float:
        """Scale down the control in rows whose stakes are beyond those of earlier blocks."""
        known = self.largest_stake
        self.largest_stake = max(known, float(stakes.max()))
        if not known or known == self.largest_stake:
            return float(known > 0)
        return np.asarray(known / np.maximum(stakes.max(axis=1), known))

    def limits(self) -> tuple[float, float]:
        return self.least + self.below.lower_limit(), 1 - self.above.lower_limit()


class SequenceInterval:
    def __init__(self, alpha: float, least: float) -> None:
        self.below, self.above = (ConfidenceSequence(alpha / 2, 1 - least) for _ in range(2))
        self.least = least

    def add(self, block: Block) -> None:
        below, above = block.scores()
        self.below.add(below)
        self.above.add(above)

    def limits(self) -> tuple[float, float]:
        return self.least + self.below.lower_limit(), 1 - self.above.lower_limit()


class LikelihoodInterval:
    def __init__(self, alpha: float, floor: float | None) -> None:
        self.alpha, self.floor = alpha, floor
        self.columns: list[tuple[Column, Column]] = []
        self.largest_stake = 0.0

    def add(self, block: Block) -> None:
        self.columns.append((block.weights, block.rewards))
        self.largest_stake = max(self.largest_stake, float(block.stakes.max()))

    def limits(self) -> tuple[float, float]:
        weights, rewards = map(np.concatenate, zip(*self.columns, strict=True))
        largest_weight = self.largest_stake / self.floor if self.floor else np.inf
        return likelihood_interval(weights, rewards, largest_weight, self.alpha)
