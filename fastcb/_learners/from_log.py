"""`update_batch` on a `Log`."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fastcb import _state
from fastcb._input.containers import count_rows, require_rows, take
from fastcb._input.log import Columns, Source, counting_from

if TYPE_CHECKING:
    from fastcb._learners.trainable import Trainable


def teach(learner: "Trainable", columns: Columns, weights: Any, ordered: bool) -> None:
    """A fault deep in a stream shows only after its earlier pieces were learned, so undo those."""
    source = Source(columns)
    with source.progress_bar() as show:
        if source.log is not None and source.log._is_in_memory():
            _teach_pieces(learner, source, weights, ordered, show)
        elif not learner._settled:  # its first rows settle its shape, which cannot be undone
            _teach_pieces(student := copy.deepcopy(learner), source, weights, ordered, show)
            _state.fill(learner, _state.capture(student))
        else:
            before = _state.capture(learner)
            try:
                _teach_pieces(learner, source, weights, ordered, show)
            except Exception:
                with learner._lock:
                    learner._forget()
                    _state.fill(learner, before)
                raise


def _teach_pieces(
    learner: "Trainable", source: Source, weights: Any, ordered: bool, show: Callable[[int], None]
) -> None:
    if weights is not None:
        require_rows("weights", count_rows("weights", weights), source.count())
    marks = learner._marks
    for X, actions, rewards, probs, available, action_features, first in source.batches():
        rows = range(first, first + len(actions))
        offer = {"available": available, "action_features": action_features}
        with counting_from(rows):
            learner.update_batch(  # type: ignore[attr-defined]
                X,
                actions,
                rewards,
                probs,
                **{name: given for name, given in offer.items() if given is not None},
                weights=take(weights, slice(rows.start, rows.stop)),
                ordered=ordered,
            )
        # A log is recognised by its start, whose marks the later pieces would crowd out.
        marks = marks if first else learner._marks
        learner._set("_marks", marks)
        show(rows.stop)
