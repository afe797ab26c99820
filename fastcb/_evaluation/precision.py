"""About how far the default interval reaches for the policy that is hardest to judge.

That policy always picks an action at the logger's floor, so it has only the log's rows times that
floor to speak for it: its plays. The reach is Bernstein's bound on the mean of so many rewards.
"""

import math

_MIXING = 1.0  # what the gambler loses by splitting her money over many stakes, in its logarithm


class Precision:
    def __init__(self, deviation: float, width: float, alpha: float) -> None:
        goal = math.log(2 / alpha) + _MIXING
        self.root, self.linear, self.width = deviation * math.sqrt(2 * goal), width * goal, width

    def error(self, plays: float) -> float:
        return min(self.root / math.sqrt(plays) + self.linear / plays, self.width)

    def plays(self, error: float) -> float:
        return ((self.root + math.sqrt(self.root**2 + 4 * self.linear * error)) / (2 * error)) ** 2
