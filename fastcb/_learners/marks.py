"""Fingerprints of a few rows that a learner was trained on, by which it knows that log again.

Nothing in the figures of a log shows that a policy has learned it by heart. But a row that has the
context of a marked one repeats its action only as often as its probability says, unless it is the
same row. Contexts that take few values are told apart by the 15 contexts before them.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastcb._input.containers import take
from fastcb._input.contexts import Rows
from fastcb._input.sparse import is_sparse

if TYPE_CHECKING:
    from fastcb._learners.trainable import Trainable

SEARCHED_ROWS = 2**18  # of a batch or a log, from its start
_RUNS, _RUN = 8, 32  # a batch is marked in so many runs of rows
MOST_MARKS = 512
_SMALL = 1024  # marking a smaller batch would cost a learner that is in service too much time
_EVIDENCE = math.log(1e6)  # so one fresh log in a million is taken for a known one
_AT_STAKE = 0.75

Marks = NDArray[np.uint32]  # a row for each: its context, its last 16 contexts, and its outcome
NO_MARKS: Marks = np.zeros((0, 3), np.uint32)


def remember(
    learner: "Trainable",
    X: Any,
    actions: NDArray[Any],
    rewards: NDArray[Any],
    read: Rows | None = None,
) -> None:
    """Mark a batch that the learner has just learned, and for which it may have `read` X."""
    if actions.ndim > 1:  # a page is known by its first slot
        actions, rewards = actions[:, 0], np.nan_to_num(rewards[:, 0])
    count = min(len(actions), SEARCHED_ROWS)
    small = count < _SMALL and learner.rounds > _SMALL + len(actions)
    if X is None or not count or small or not learner._keeps_marks:
        return
    starts = np.arange(_RUNS) * count // _RUNS
    # Not `np.unique`, in which a daemon thread aborts the process when Python exits.
    rows = np.flatnonzero(np.bincount(np.add.outer(starts, np.arange(_RUN)).ravel())[:count])
    # Raw rows need no second reading if the schema has numbered their columns as they stand.
    if read is not None and read.encoder is not None and read.encoder.draft is None:
        matrix = read.matrix()[rows]
    else:
        matrix = _read(learner, take(X, rows))
    new, old = _marks(learner, matrix, actions[rows], rewards[rows]), learner._marks
    # Older batches keep an ever smaller share.
    learner._set("_marks", np.concatenate([old[:: 1 + (len(old) + len(new) > MOST_MARKS)], new]))


def has_seen(
    learner: "Trainable", X: Any, actions: NDArray[Any], rewards: NDArray[Any], probs: NDArray[Any]
) -> bool:
    if X is None or not len(learner._marks):
        return False
    found = _marks(learner, _read(learner, X), actions, rewards)
    for key in (0, 1):
        keys, first = np.unique(learner._marks[:, key], return_index=True)
        rows = np.flatnonzero(np.isin(found[:, key].astype(np.uint16), keys.astype(np.uint16)))
        places = np.minimum(keys.searchsorted(found[rows, key]), len(keys) - 1)
        known = keys[places] == found[rows, key]
        rows, outcomes = rows[known], learner._marks[first[places[known]], 2]
        # On a fresh log this bet is at best fair.
        payouts = (found[rows, 2] == outcomes) / np.maximum(probs[rows], 1e-100, dtype=float)
        if np.log1p(_AT_STAKE * (payouts - 1)).sum() > _EVIDENCE:
            return True
    return False


def _read(learner: "Trainable", X: Any) -> Any:
    return learner._read_rows("X", X, many=True).matrix()


def _marks(
    learner: "Trainable", matrix: Any, actions: NDArray[Any], rewards: NDArray[Any]
) -> Marks:
    if is_sparse(matrix):
        cells = _bits(matrix.data) * _mixed(matrix.indices)
        sums = np.concatenate([np.zeros(1, np.uint64), cells.cumsum()])
        contexts = _mixed(np.diff(sums[matrix.indptr]))
    else:
        contexts = _mixed(np.einsum("nd,d->n", _bits(matrix), _mixed(np.arange(matrix.shape[1]))))
    recent = contexts.copy()
    for step in (1, 2, 4, 8):
        recent[step:] += _mixed(recent[:-step])
    actions = _bits(actions) if learner._plays_numbers else actions
    outcomes = _mixed(_mixed(actions) + _bits(rewards))
    return np.column_stack([contexts, recent, outcomes]).astype(np.uint32)


def _bits(values: NDArray[Any]) -> NDArray[np.uint32]:
    with np.errstate(over="ignore"):
        single: NDArray[np.float32] = np.add(values, 0, dtype=np.float32)  # -0 + 0 is 0
    return single.view(np.uint32)


def _mixed(numbers: NDArray[Any]) -> NDArray[np.uint64]:
    """Spread whole numbers over 64 bits. Saved marks rest on this, so it must not change."""
    mixed: NDArray[np.uint64] = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xD6E8FEB86659FD93)
    return mixed ^ mixed >> np.uint64(32)
