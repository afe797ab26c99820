"""Each kind of interval, as sums over rows. Past the log's head, those may come in any order."""

from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.asymptotic import Stretches
from fastcb._evaluation.betting import Gambler
from fastcb._evaluation.histogram import Histogram
from fastcb._evaluation.likelihood import likelihood_interval
from fastcb._evaluation.sequence import ConfidenceSequence
from fastcb._evaluation.terms import Floats, Reach, Terms

_RARE = 0.01  # the least variance of a reward that a gain's bets are sized for


class Question(NamedTuple):
    """What an interval is for."""

    confidence: float
    is_gain: bool = False
    against_logger: bool = False
    # Whether the value depends on the logged actions, as that of a policy that learns from them.
    is_random: bool = False

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    @property
    def least(self) -> float:
        return -1.0 * self.is_gain


class Facts(NamedTuple):
    """What is known once all rows are in."""

    rows: int
    floor: float | None  # a probability below which the logger put no action on offer
    reach: Reach
    in_order: bool
    alpha: float


class Interval(Protocol):
    def __init__(self, question: Question) -> None: ...

    def add(self, terms: Terms, first: int) -> None:
        """Add rows, from the `first` on. The head of the log comes in one call."""

    def merge(self, later: Self) -> None: ...

    def limits(self, facts: Facts) -> tuple[float, float]: ...


class BettingInterval:
    """With a floor under the logger's probabilities, it bets on doubly robust scores too."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.below, self.above, self.robust = Histogram(), Histogram(), Histogram()

    def add(self, terms: Terms, first: int) -> None:
        self.below.add(terms.below)
        self.above.add(terms.above)
        if terms.robust is not None:
            self.robust.add(terms.robust)

    def merge(self, later: Self) -> None:
        self.below.merge(later.below)
        self.above.merge(later.above)
        self.robust.merge(later.robust)

    def limits(self, facts: Facts) -> tuple[float, float]:
        below, above = self.gamblers(facts)
        return self.question.least + below.lower_limit(), 1 - above.lower_limit()

    def gamblers(self, facts: Facts) -> tuple[Gambler, Gambler]:
        (rows, floor, reach, _, alpha), least = facts, self.question.least
        # The mean squared weight: the most that the floor allows, and what a uniform logger gives.
        most = reach.squares / (rows * floor) if floor else np.inf
        even = min(reach.even_squares / rows, most)

        def variances(values: Floats) -> tuple[Floats, Floats]:
            # A bet may be sized for the value under test, unless that was not fixed beforehand.
            if self.question.is_gain or self.question.is_random:
                high, low = (1 / 4, _RARE) if floor else (1 / 2, 1 / 2)
                return np.full_like(values, most * high), np.full_like(values, even * low)
            reward = np.maximum(values * (1 - values) if floor else values, 1e-30)
            return most * reward, even * reward

        scores, counts = self.robust.points()
        depth = reach.largest_stake * (1 / floor - 1) if floor else np.inf
        sides = [(self.below, scores - least), (self.above, 1 - scores)]
        below, above = (
            Gambler(
                rows,
                alpha / 2,
                1 - least,
                plain.points(),
                (robust, counts) if floor and len(counts) else None,
                depth,
                variances,
            )
            for plain, robust in sides
        )
        return below, above


class SequenceInterval:
    def __init__(self, question: Question) -> None:
        self.least = question.least
        self.below = ConfidenceSequence(1 - self.least)
        self.above = ConfidenceSequence(1 - self.least)

    def add(self, terms: Terms, first: int) -> None:
        for side, scores in [(self.below, terms.below), (self.above, terms.above)]:
            (side.add_later if first else side.add)(scores)

    def merge(self, later: Self) -> None:
        self.below.later += later.below.later
        self.above.later += later.above.later

    def limits(self, facts: Facts) -> tuple[float, float]:
        return self.least + self.below.lower_limit(facts.alpha / 2), 1 - self.above.lower_limit(
            facts.alpha / 2
        )


class LikelihoodInterval:
    def __init__(self, question: Question) -> None:
        if question.is_gain:
            raise ValueError("interval is 'likelihood', which takes no baseline; pass 'betting'")
        self.tables: list[tuple[NDArray[np.complex128], NDArray[np.intp]]] = []

    def add(self, terms: Terms, first: int) -> None:
        self.tables.append(np.unique(terms.weights[:, 0] + 1j * terms.rewards, return_counts=True))

    def merge(self, later: Self) -> None:
        self.tables += later.tables

    def limits(self, facts: Facts) -> tuple[float, float]:
        pairs, counts = map(np.concatenate, zip(*self.tables, strict=True))
        largest_weight = facts.reach.largest_stake / facts.floor if facts.floor else np.inf
        return likelihood_interval(pairs, counts, largest_weight, facts.alpha)


class AsymptoticInterval:
    def __init__(self, question: Question) -> None:
        self.question, self.stretches = question, Stretches()

    def add(self, terms: Terms, first: int) -> None:
        if terms.robust is None:
            raise ValueError(self.NEEDS_FLOOR)
        # The logger's own mean moves as it learns, so only the target's scores are reweighted.
        paid = terms.rewards * self.question.against_logger
        net = terms.weights[:, 0] - terms.weights[:, 1:].sum(axis=1)
        self.stretches.add(first, terms.robust + paid, net, paid)

    def merge(self, later: Self) -> None:
        self.stretches.merge(later.stretches)

    def estimate(self, facts: Facts) -> tuple[float, float, float]:
        if facts.floor is None:
            raise ValueError(self.NEEDS_FLOOR)
        stabilise = facts.in_order and not self.question.is_random
        largest_weight = facts.reach.largest_stake / facts.floor
        return self.stretches.estimate(facts.alpha, largest_weight, stabilise)

    def limits(self, facts: Facts) -> tuple[float, float]:
        return self.estimate(facts)[1:]

    NEEDS_FLOOR = (
        "interval is 'asymptotic', which needs a floor under the logger's probabilities that the "
        "log bears out; pass its min_prob=, or interval='betting'"
    )


INTERVALS: dict[str, type[Interval]] = {
    "betting": BettingInterval,
    "asymptotic": AsymptoticInterval,
    "likelihood": LikelihoodInterval,
    "sequence": SequenceInterval,
}
