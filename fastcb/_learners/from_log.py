"""`update_batch` on a `Log`."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastcb import _state
from fastcb._input.arrays import one_per_row
from fastcb._input.containers import count_rows, require_rows, take
from fastcb._input.log import PIECE_ROWS, Columns, Log, Source, counting_from
from fastcb._input.partitions import Partitions, reduced, within
from fastcb._merging.merge import merge

if TYPE_CHECKING:
    from fastcb._learners.trainable import Trainable

_LEAST_STRIDE = 8  # so that the caller's sample leaves most of a short log to the workers


def teach(learner: "Trainable", columns: Columns, weights: Any, ordered: bool) -> None:
    """A fault deep in a stream shows only after its earlier pieces were learned, so undo those."""
    source = Source(columns)
    apart = learner._merges and not (ordered or learner._has_half_life)
    log = source.log if apart else None
    # With action features, only the rows can tell whether there will be rare columns.
    if log and log.action_features is None and (partitions := Partitions.of(log)):
        _become(learner, _state.capture(_taught_by_workers(learner, partitions, weights)))
        return
    if weights is not None:
        require_rows("weights", count_rows("weights", weights), source.count())
    with source.progress_bar() as show:
        if source.log is not None and source.log._is_in_memory():
            _teach_pieces(learner, source.batches(), weights, ordered, show)
        elif not learner._settled:  # its first rows settle its shape, which cannot be undone
            student = copy.deepcopy(learner)
            _teach_pieces(student, source.batches(), weights, ordered, show)
            _become(learner, _state.capture(student))
        else:
            before = _state.capture(learner)
            try:
                _teach_pieces(learner, source.batches(), weights, ordered, show)
            except Exception:
                _become(learner, before)
                raise


def _become(learner: "Trainable", state: dict[str, Any]) -> None:
    with learner._lock:
        if learner._settled:
            learner._forget()
        _state.fill(learner, state)


def _teach_pieces(
    learner: "Trainable",
    pieces: Iterable[Columns],
    weights: Any,
    ordered: bool = False,
    show: Callable[[int], None] = lambda rows: None,
    skipped: int = 0,
) -> None:
    """The pieces and the `weights` both come after so many `skipped` rows of the log."""
    marks = learner._marks
    for X, actions, rewards, probs, available, action_features, first in pieces:
        stop = first + len(actions)
        offer = {"available": available, "action_features": action_features}
        with counting_from(range(skipped + first, skipped + stop)):
            learner.update_batch(  # type: ignore[attr-defined]
                X,
                actions,
                rewards,
                probs,
                **{name: given for name, given in offer.items() if given is not None},
                weights=take(weights, slice(first, stop)),
                ordered=ordered,
            )
        # A log is recognised by its start, whose marks the later pieces would crowd out.
        marks = marks if skipped + first else learner._marks
        learner._set("_marks", marks)
        show(stop)


class _Job:
    """A plain object, which Dask sends as it is and does not search for tasks."""

    def __init__(self, base: Any, log: Log, sample: range) -> None:
        self.base, self.log, self.sample = base, log, sample


def _taught_by_workers(learner: "Trainable", partitions: Partitions, weights: Any) -> Any:
    """Return a copy that has learned the log's head and a sample here, and the rest in shards.

    Shards merge well if they start near the optimum, with the same frames and levels, and if each
    has many rows, however finely the log was cut.
    """
    import dask

    starts = partitions.starts
    if weights is not None:
        require_rows("weights", count_rows("weights", weights), starts[-1])
        weights = one_per_row("weights", weights, starts[-1])
    base = copy.deepcopy(learner)
    _teach_pieces(base, [partitions.fetch(range(PIECE_ROWS))], weights)
    sample = range(PIECE_ROWS, starts[-1], max(starts[-1] // PIECE_ROWS + 1, _LEAST_STRIDE))
    if not sample:
        return base
    marks, own = base._marks, take(weights, slice(sample.start, None, sample.step))
    with counting_from(sample):
        _teach_pieces(base, [partitions.fetch(sample)], own)
    base._set("_marks", marks)
    job = dask.delayed(_Job(base, partitions.log, sample), traverse=False)
    shards, first, start = [], 0, 0
    for last, stop in enumerate(starts[1:], 1):
        if stop <= PIECE_ROWS:
            first, start = last, stop
        elif stop - max(start, PIECE_ROWS) >= PIECE_ROWS or stop == starts[-1] > start:
            own = dask.delayed(take(weights, slice(start, stop)), traverse=False)
            shards.append(dask.delayed(_shard)(job, start, own, *partitions.parts[first:last]))
            first, start = last, stop
    return reduced(_merged, job, shards)[0]


def _shard(job: _Job, start: int, weights: Any, *parts: Any) -> Any:
    student, rows = copy.deepcopy(job.base), sum(map(len, parts))
    weights = np.ones(rows) if weights is None else weights.copy()
    weights[np.array(within(job.sample, start, start + rows), int) - start] = 0
    pieces = replace(job.log, source=parts)._batches(max(PIECE_ROWS - start, 0))
    _teach_pieces(student, pieces, weights, skipped=start)
    return student


def _merged(job: _Job, *shards: Any) -> Any:
    merged = merge(shards, job.base)
    merged._set("_marks", job.base._marks)
    return merged
