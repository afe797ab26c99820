"""What every plot needs: axes to draw on, and labels that stay text."""

import reprlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def given_or_new(ax: "Axes | None") -> "Axes":
    """Return `ax`, or the axes of a new figure."""
    try:
        from matplotlib.axes import Axes
    except ImportError as error:
        raise ImportError("fastcb.plot needs matplotlib; pip install matplotlib") from error
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax is {reprlib.repr(ax)}; pass one matplotlib Axes")
    return ax


def legend_label(label: object) -> str:
    """Return text that matplotlib shows as `label` reads, in this legend or a later one."""
    text = str(label).replace("$", r"\$")
    # Legends skip a label that is empty or begins with an underscore.
    return text if text and not text.startswith("_") else "\N{ZERO WIDTH SPACE}" + text
