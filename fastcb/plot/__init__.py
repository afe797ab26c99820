"""Results drawn on matplotlib axes. These need the extra ``fastcb[plot]``."""

from fastcb.plot._estimates import estimates
from fastcb.plot._labels import labels
from fastcb.plot._regret import regret
from fastcb.plot._report import report

__all__ = ["estimates", "labels", "regret", "report"]
