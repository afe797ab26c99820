"""The empirical-likelihood interval of Karampatziakis, Langford and Mineiro (2020)."""

import math

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.roots import falling_root


def likelihood_interval(
    pairs: NDArray[np.complex128], counts: NDArray[np.intp], largest_weight: float, alpha: float
) -> tuple[float, float]:
    """Bound the mean of unit rewards, given the largest weight that could occur (or infinity).

    Each pair is a weight plus i times a reward, and occurred as often as `counts` says.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import fdtri

    rows = int(counts.sum())
    if rows < 2:
        return 0.0, 1.0
    shares, excess = counts / rows, pairs.real - 1
    inside = 1 - 1e-12  # the optimum is often on the boundary, where a logarithm may be of 0
    least_beta = -inside / max(largest_weight - 1, 1e-6)

    def profile(bonus: NDArray[np.float64] | float) -> float:
        """The greatest mean of ln(1 + beta (w - 1) + bonus), which is concave in beta."""
        base = 1 + bonus
        beta = falling_root(
            lambda b: float(shares @ (excess / (base + b * excess))), inside, least_beta
        )
        return float(shares @ np.log1p(beta * excess + bonus))

    threshold = profile(0.0) + fdtri(1, rows - 1, 1 - alpha) / (2 * rows)

    def lower_limit(scores: NDArray[np.float64]) -> float:
        # Dividing the paper's dual by 1 - tau v gives, in closed form, the v that a tau refutes.
        def refuted(tau: float) -> float:
            return math.expm1(profile(tau * scores) - threshold) / tau

        best = minimize_scalar(lambda t: -refuted(math.exp(t)), bounds=(-20, 20))
        return min(max(0.0, -float(best.fun)), 1.0)

    return lower_limit(pairs.real * pairs.imag), 1 - lower_limit(pairs.real * (1 - pairs.imag))
