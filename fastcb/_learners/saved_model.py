"""What `explain` reads from a model: its centred columns, and a linear one's saved weights."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fastcb import _core
from fastcb._merging.rare import read_cells
from fastcb._merging.shard import Array, Shard

if TYPE_CHECKING:
    from fastcb._learners.over_model import ModelChooser


class SavedModel:
    """It copies the arrays only if they are needed. Cells are given by their native columns."""

    def __init__(self, learner: "ModelChooser") -> None:
        self._learner = learner
        centred: list[tuple[int, float, float]] = getattr(
            learner._native, "centred_columns", list
        )()
        columns, self.means, self._codes = np.reshape(centred, (-1, 3)).T
        self.centred = columns.astype(np.intp)

    def are_gaps(self, columns: Array, values: Array) -> Array:
        gaps: Array = np.isnan(values)
        cells, places = _find(columns, self.centred)
        gaps[cells] |= (values[cells] == self._codes[places]) & (values[cells] != 0)
        return gaps

    def logits(self, columns: Array, values: Array) -> Array:
        """Return what each cell adds to each action's score, before a linear model's link."""
        gaps, flags = self.are_gaps(columns, values), columns + self._learner._widths[0]
        logits: Array = self._logits(columns, np.where(gaps, 0, values)) * ~gaps[:, None]
        return logits + self._logits(flags, gaps.astype(float))

    def _logits(self, columns: Array, values: Array) -> Array:
        shard = self._shard
        logits = np.zeros((len(columns), len(shard.heads)))
        cells, places = _find(columns, shard.arrays["contexts.common"])
        means, scales = (shard.arrays[f"contexts.frames.{n}"][places] for n in ("means", "scales"))
        clips = shard.table("contexts.frames.clips", 2)[:, places]
        z = (values[cells].clip(*clips) - means) * scales
        logits[cells] = z[:, None] * shard.table("solver.weights").T[places]

        rare, scales, weights = self._rare
        cells, places = _find(columns, rare)
        z = (values[cells] * scales[places]).clip(-_core.RARE_CLIP, _core.RARE_CLIP)
        logits[cells] += z[:, None] * weights[places]
        return logits

    @cached_property
    def _shard(self) -> Shard:
        state = self._learner._native.save_state()
        arrays = {name.removeprefix("model."): array for name, array in state.items()}
        heads = np.arange(len(arrays.get("solver.levels", ())))
        return Shard(arrays, heads, {}, False, np.ones(len(heads)))

    @cached_property
    def _rare(self) -> tuple[Array, Array, Array]:
        cells = read_cells(self._shard)
        cells = cells.at(cells.columns.argsort())
        return cells.columns, cells.scales, cells.evidence / (cells.priors + cells.precisions)


def _find(columns: Array, known: Array) -> tuple[Array, Array]:
    """Return which columns are among the sorted `known` ones, and where."""
    places = known.searchsorted(columns)
    cells = np.flatnonzero(places < len(known))
    cells = cells[known[places[cells]] == columns[cells]]
    return cells, places[cells]
