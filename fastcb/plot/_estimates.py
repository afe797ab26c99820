"""Off-policy estimates, side by side."""

import reprlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fastcb._evaluation.estimate import Estimate
from fastcb.plot._axes import given_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def estimates(results: Mapping[Any, Estimate], ax: "Axes | None" = None) -> "Axes":
    """Draw each estimate as a dot on its interval, from the top down.

    Parameters
    ----------
    results : mapping of label to Estimate
        Results of `fastcb.evaluate` or `fastcb.replay`: all mean rewards, or all gains over a
        baseline. The labels appear as they are, never as mathematics.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastcb
    >>> from matplotlib.figure import Figure
    >>> estimate = fastcb.evaluate([[1, 0], [1, 0]], None, [0, 1], [1, 0], [0.5, 0.5])
    >>> fastcb.plot.estimates({"always 0": estimate}, Figure().subplots()).get_xlabel()
    'mean reward, with 95% intervals'
    """
    found = list(results.values()) if isinstance(results, Mapping) else []
    if not found or not all(isinstance(estimate, Estimate) for estimate in found):
        raise TypeError(
            f"results is {reprlib.repr(results)}; pass a dict from labels to the results of "
            "fastcb.evaluate"
        )
    if len({(estimate.is_gain, estimate.confidence) for estimate in found}) > 1:
        raise ValueError(
            "results mixes gains with mean rewards, or several confidences; plot each kind on "
            "its own axes"
        )
    ax = given_or_new(ax)
    places = range(len(found))
    (dots,) = ax.plot([estimate.value for estimate in found], places, "o")
    ax.hlines(places, [e.low for e in found], [e.high for e in found], color=dots.get_color())
    ax.set_yticks(places, [str(label) for label in results], parse_math=False)
    ax.set_ylim(len(found) - 0.5, -0.5)
    if found[0].is_gain:
        ax.axvline(0, color="gray", linewidth=1, linestyle="--")
    quantity = "gain over the baseline" if found[0].is_gain else "mean reward"
    ax.set_xlabel(f"{quantity}, with {100 * found[0].confidence:.10g}% intervals")
    return ax
