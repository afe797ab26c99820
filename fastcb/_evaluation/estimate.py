"""The result of an evaluation."""

import math
from dataclasses import dataclass

_METHODS = {
    "ips": "inverse propensity",
    "snips": "self-normalised inverse propensity",
    "dm": "direct method",
    "dr": "doubly robust",
    "pi": "pseudo-inverse",
    "replay": "a run on the rows that match",
}
_INTERVALS = {
    "betting": "betting interval",
    "asymptotic": "asymptotic interval",
    "likelihood": "empirical-likelihood interval",
    "sequence": "confidence sequence",
}
FEW_ROWS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A policy's mean reward per round, or its gain over a baseline, in the rewards' own units.

    Attributes
    ----------
    value : float
        The point estimate, within what the reward range allows. It is NaN if ``method`` is "snips"
        and the target would never have played a logged action.
    low, high : float
        The interval for the true value.
    method, interval : str
        The estimator and the kind of interval, as `evaluate` names them.
    confidence : float
        The probability with which the interval holds the true value.
    rows : int
        The length of the log.
    effective_sample_size : float
        (sum of weights)^2 / (sum of squared weights): about how many rows speak for the policy.
    mean_weight : float
        Near 1 if the logger plays all that the policy does, and its probabilities are right.
    is_gain : bool
        Whether this is a difference from a baseline. The two diagnostics are then the worse
        of the two policies'. Without probabilities, both are 0.
    policy : str
        Where the actions are numbers, it says which policy the figures are about.
    """

    value: float
    low: float
    high: float
    method: str
    interval: str
    confidence: float
    rows: int
    effective_sample_size: float
    mean_weight: float
    is_gain: bool = False
    policy: str = ""

    def __repr__(self) -> str:
        # Enough decimals to show three digits of the interval's width.
        decimals = max(0, 3 - math.ceil(math.log10((self.high - self.low) or 1)))
        style = f"{'+' if self.is_gain else ''},.{decimals}f"
        lines = [
            f"{'gain over the baseline' if self.is_gain else 'mean reward'} {self.value:{style}}"
            f" ({self.method}: {_METHODS[self.method]})",
            f"{100 * self.confidence:.10g}% {_INTERVALS[self.interval]}"
            f" [{self.low:{style}}, {self.high:{style}}]",
            f"{self.rows:,} rows, effective sample size {self.effective_sample_size:,.0f},"
            f" mean weight {self.mean_weight:.3g}",
        ]
        if self.policy:
            lines.append(f"Here {self.policy}.")
        if self.effective_sample_size < FEW_ROWS:
            lines.append("Few rows speak for the policy: trust the interval, not the estimate.")
        elif abs(self.mean_weight - 1) > 4 / math.sqrt(self.effective_sample_size):
            lines.append(
                "The mean weight is far from 1: the logger misses actions that the policy plays, "
                "or its probabilities are wrong."
            )
        if self.value < self.low or self.value > self.high:
            lines.append("The estimate lies outside the interval: trust the interval.")
        return "\n".join(lines)
