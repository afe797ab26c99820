"""Test error against labels asked for."""

import reprlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fastcb.active._curves import PASSIVE, LabelCurve
from fastcb.plot._axes import given_or_new, legend_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PASSIVE_STYLE: dict[str, Any] = {"color": "gray", "linestyle": "--"}


def labels(curves: Mapping[str, LabelCurve], ax: "Axes | None" = None) -> "Axes":
    """Draw each active learner's test error against the labels it asked for, beside passive's.

    A dot marks the end of the stream.

    Parameters
    ----------
    curves : mapping of str to LabelCurve
        The result of `fastcb.active.label_curves`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> from matplotlib.figure import Figure
    >>> X = np.random.default_rng(0).normal(size=(4000, 5))
    >>> y = X[:, 0] > 0
    >>> learners = {"Active Cover": fastcb.active.ActiveCover(5, seed=0)}
    >>> curves = fastcb.active.label_curves(learners, X[:3000], y[:3000], X[3000:], y[3000:])
    >>> fastcb.plot.labels(curves, Figure().subplots()).get_ylabel()
    'test error'
    """
    found = curves.values() if isinstance(curves, Mapping) else ()
    if not found or not all(isinstance(curve, LabelCurve) for curve in found):
        raise TypeError(
            f"curves is {reprlib.repr(curves)}; pass the result of fastcb.active.label_curves"
        )
    ax = given_or_new(ax)
    for name, curve in curves.items():
        style = PASSIVE_STYLE if name == PASSIVE else {}
        ax.plot(
            curve.labels,
            curve.errors,
            marker="o",
            markevery=[-1],
            label=legend_label(name),
            **style,
        )
    ax.set(xlabel="labels asked for", ylabel="test error", xscale="log")
    ax.legend()
    return ax
