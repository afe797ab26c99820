"""From the terms of a log's rows to an `Estimate`. Tallies of its parts add up to that of all."""

import math

import numpy as np

from fastcb._arguments import real
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import INTERVALS, AsymptoticInterval, Facts, Question
from fastcb._evaluation.terms import Reach, Terms

_SURPRISE = math.log(1e9)  # a floor is given up only on evidence that chance all but never gives


class Tally:
    def __init__(self, interval: str, question: Question) -> None:
        self.interval, self.question = interval, question
        self.bounds = INTERVALS[interval](question)
        self.rows, self.reach = 0, Reach()
        self.totals = np.zeros(2)  # of the rewards, and of the doubly robust scores
        policies = 1 + (question.is_gain and not question.against_logger)
        self.sums = np.zeros((policies, 3))  # of each policy's w, w^2 and w r

    def add(self, terms: Terms, first: int) -> None:
        """Add rows, from the `first` on. The head of the log comes in one call."""
        self.bounds.add(terms, first)
        self.rows += len(terms.rewards)
        self.reach = self.reach.plus(terms.reach)
        self.totals += terms.rewards.sum(), 0 if terms.robust is None else terms.robust.sum()
        self.sums += [(w.sum(), w @ w, w @ terms.rewards) for w in terms.weights.T]

    def merge(self, later: "Tally") -> None:
        self.bounds.merge(later.bounds)
        self.rows += later.rows
        self.reach = self.reach.plus(later.reach)
        self.totals += later.totals
        self.sums += later.sums

    def estimate(
        self,
        method: str,
        reward_range: tuple[float, float],
        floor: float | None,
        *,
        in_order: bool = False,
        direct: float = math.nan,
        confidence: float | None = None,
    ) -> Estimate:
        """`floor` is under the logger's probabilities, and `direct` the direct method's value."""
        floor = floor if floor and self.bears_out(floor) else None
        confidence = confidence or self.question.confidence
        facts = Facts(self.rows, floor, self.reach, in_order, 1 - confidence)
        if method != "dr":
            value = direct if method == "dm" else self._weighted_value(method, reward_range)
            value -= self.question.against_logger * self.totals[0] / self.rows
        elif isinstance(self.bounds, AsymptoticInterval):
            value = self.bounds.estimate(facts)[0]
        else:
            value = self.totals[1] / self.rows
        is_gain, (weight, squares, _) = self.question.is_gain, self.sums.T
        return Estimate(
            *in_reward_units(value, *self.bounds.limits(facts), reward_range, is_gain),
            method=method,
            interval=self.interval,
            confidence=confidence,
            rows=self.rows,
            # The worse policy's, if there are two.
            effective_sample_size=float((weight**2 / np.maximum(squares, 1e-300)).min()),
            mean_weight=max((weight / self.rows).tolist(), key=lambda mean: abs(mean - 1)),
            is_gain=is_gain,
        )

    def bears_out(self, floor: float) -> bool:
        """Under a floor the weights have the mean 1. This is Bernstein's bound on their sum."""
        excess = self.sums[0, 0] - (self.sums[1, 0] if len(self.sums) == 2 else self.rows)
        variance, step = self.reach.squares / floor, max(1, self.reach.largest_stake / floor)
        return bool(abs(excess) <= math.sqrt(2 * _SURPRISE * variance) + _SURPRISE * step * 2 / 3)

    def _weighted_value(self, method: str, reward_range: tuple[float, float]) -> float:
        (weight, _, earned), (low, high) = self.sums.T, reward_range
        with np.errstate(invalid="ignore"):
            # IPS weighs the rewards themselves, so their origin gets the mean weight too.
            ips = (earned + low / (high - low) * (weight - self.rows)) / self.rows
            values = earned / weight if method == "snips" else ips
        return float(values[0] - values[1:].sum())


def read_confidence(confidence: float) -> float:
    if not 0 < (confidence := real("confidence", confidence)) < 1:
        raise ValueError(f"confidence is {confidence}; pass a number between 0 and 1, such as 0.95")
    return confidence


def in_reward_units(
    value: float, low: float, high: float, reward_range: tuple[float, float], is_gain: bool
) -> tuple[float, float, float]:
    """Leave the unit scale, with nothing beyond what a truth could be."""
    if low > high:  # the log refutes every value, as wrong probabilities can: it says nothing
        low, high = -1, 1
    origin, width = (0.0 if is_gain else reward_range[0]), reward_range[1] - reward_range[0]
    value, low, high = (origin + width * np.clip([value, low, high], -1.0 * is_gain, 1)).tolist()
    return value, low, high
