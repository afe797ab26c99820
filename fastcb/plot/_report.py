"""A report, on one figure."""

import reprlib
from typing import TYPE_CHECKING

import numpy as np

from fastcb._evaluation.answers import Table
from fastcb._evaluation.report import Report
from fastcb.plot._axes import given_or_new
from fastcb.plot._estimates import estimates

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHOWN = 15  # bars in a panel


def report(found: Report, figure: "Figure | None" = None) -> "Figure":
    """Draw a report's gains, traffic, calibration and columns, as far as it has them.

    Parameters
    ----------
    found : Report
        The result of `fastcb.report`. Names appear as they are, never as mathematics.
    figure : matplotlib.figure.Figure, optional
        An empty figure to draw on. By default, a new one.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not isinstance(found, Report):
        raise TypeError(f"found is {reprlib.repr(found)}; pass the result of fastcb.report")
    if figure is None:
        figure = given_or_new(None).get_figure(root=True)
        assert figure is not None
        figure.clear()
        figure.set_size_inches(10, 7)
    elif not hasattr(figure, "add_subplot"):
        raise TypeError(f"figure is {reprlib.repr(figure)}; pass a matplotlib Figure")
    gains = {"logger": found.gain_over_logger, "best action": found.gain_over_best_action}
    ax = estimates({k: gain for k, gain in gains.items() if gain}, figure.add_subplot(2, 2, 1))
    ax.set_title("What the learner gains")
    panels = {"actions": _traffic, "calibration": _calibration, "columns": _columns}
    drawn = [name for name in panels if found.tables[name]]
    for place, name in enumerate(drawn, start=2):
        panels[name](found.tables[name], figure.add_subplot(2, 2, place))
    return figure


def _traffic(table: Table, ax: "Axes") -> None:
    _bars(table, "action", {"learner_share": "learner", "logged_share": "logger"}, ax)
    ax.set(title="Which actions get the traffic", xlabel="share of the rows")


def _columns(table: Table, ax: "Axes") -> None:
    _bars(table, "column", {"on_choice": "on the choice", "effect": "on the scores"}, ax)
    ax.set(title="Which columns matter", xlabel="mean effect")


def _bars(table: Table, names: str, series: dict[str, str], ax: "Axes") -> None:
    rows = np.argsort(np.negative(table[next(iter(series))]), kind="stable")[:_SHOWN]
    places = np.arange(len(rows))
    for shift, (column, label) in zip([-0.2, 0.2], series.items(), strict=True):
        ax.barh(places + shift, np.take(table[column], rows), 0.4, label=label)
    ax.set_yticks(places, [str(table[names][row]) for row in rows], parse_math=False)
    ax.invert_yaxis()
    ax.legend()


def _calibration(table: Table, ax: "Axes") -> None:
    (dots,) = ax.plot(table["score"], table["reward"], "o")
    ax.vlines(table["score"], table["low"], table["high"], color=dots.get_color())
    ax.axline((table["score"][0],) * 2, slope=1, color="gray", linewidth=1, linestyle="--")
    ax.set(title="Whether the scores are calibrated", xlabel="mean score", ylabel="mean reward")
