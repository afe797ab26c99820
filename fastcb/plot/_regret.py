"""Regret curves."""

import reprlib
from typing import TYPE_CHECKING

from fastcb._experiments.comparison import Comparison, mean_interval
from fastcb.plot._axes import given_or_new, legend_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def regret(comparison: Comparison, ax: "Axes | None" = None) -> "Axes":
    """Draw each learner's mean cumulative regret, within its confidence band.

    The band holds at each round separately. One seed has none.

    Parameters
    ----------
    comparison : Comparison
        The result of `fastcb.compare`. Its labels appear as they are, never as mathematics.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastcb
    >>> from matplotlib.figure import Figure
    >>> learners = {"Explore-First": fastcb.ExploreFirst(10, 32)}
    >>> result = fastcb.compare(learners, fastcb.problems.linear(), seeds=3)
    >>> fastcb.plot.regret(result, Figure().subplots()).get_ylabel()
    'cumulative regret'
    """
    if not isinstance(comparison, Comparison):
        raise TypeError(
            f"comparison is {reprlib.repr(comparison)}; pass the result of fastcb.compare"
        )
    ax = given_or_new(ax)
    for label, curves in comparison.regrets.items():
        mean, low, high = mean_interval(curves, comparison.confidence)
        (line,) = ax.plot(comparison.rounds, mean, label=legend_label(label))
        ax.fill_between(comparison.rounds, low, high, color=line.get_color(), alpha=0.2, lw=0)
    ax.set(xlabel="round", ylabel="cumulative regret")
    ax.legend()
    return ax
