"""The one-dimensional search that every interval ends in."""

from collections.abc import Callable


def falling_root(function: Callable[[float], float], high: float, low: float = 0.0) -> float:
    """Return where a falling function crosses zero, or the end of [low, high] nearest to that."""
    from scipy.optimize import brentq

    if function(low) <= 0:
        return low
    if function(high) >= 0:
        return high
    return float(brentq(function, low, high, xtol=1e-13, maxiter=1000))
