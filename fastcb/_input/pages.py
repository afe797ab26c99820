"""Tables with a value for each round and action, and perhaps for each slot of a page too."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb._input.arrays import floats
from fastcb._input.labelled import Labelled
from fastcb._input.named import read_named
from fastcb._input.rounds import Rounds
from fastcb._input.sparse import densified


def read_page_table(rounds: Rounds, slots: int, name: str, values: Any) -> NDArray[Any]:
    """Read a table of the rounds' own shape, or with one more axis for the slot."""
    if isinstance(values, Labelled) or read_named(name, values) is not None:
        return rounds.table(name, values)
    table = floats(name, densified(name, values))
    if rounds.offsets is None:
        shapes = [(rounds.n, rounds.n_actions), (rounds.n, slots, rounds.n_actions)]
    else:
        shapes = [(int(rounds.offsets[-1]),), (slots, int(rounds.offsets[-1]))]
    if table.shape not in shapes:
        raise ValueError(
            f"{name} has shape {table.shape}; pass {shapes[0]}, a value for each round and action, "
            f"or {shapes[1]} where the slot matters"
        )
    return table


def at_pages(rounds: Rounds, table: NDArray[Any], pages: NDArray[np.int64]) -> NDArray[Any]:
    """Return the value of each page's action in each slot."""
    slots = np.arange(pages.shape[1])
    if not _has_slots(rounds, table):
        return np.asarray(table.take(rounds.cells(pages.T).T))
    if rounds.offsets is None:
        return np.asarray(table[np.arange(rounds.n)[:, None], slots, pages])
    return np.asarray(table[slots, rounds.cells(pages.T).T])


def best_pages(rounds: Rounds, table: NDArray[Any], slots: int) -> NDArray[np.float64]:
    """Return the total of each round's best page of actions on offer."""
    from scipy.optimize import linear_sum_assignment

    by_slot = _has_slots(rounds, table)
    if (mask := rounds.mask) is not None:
        table = np.where(mask[:, None] if by_slot and mask.ndim == 2 else mask, table, -np.inf)
    if rounds.offsets is None and not by_slot:
        return np.asarray(np.partition(table, -slots, axis=1)[:, -slots:].sum(axis=1, dtype=float))
    each = table if rounds.offsets is None else np.split(table, rounds.offsets[1:-1], axis=-1)
    totals = np.empty(rounds.n)
    for i, values in zip(range(rounds.n), each, strict=False):
        values = values if by_slot else np.tile(values, (slots, 1))
        totals[i] = values[linear_sum_assignment(values, maximize=True)].sum(dtype=float)
    return totals


def _has_slots(rounds: Rounds, table: NDArray[Any]) -> bool:
    return table.ndim == (3 if rounds.offsets is None else 2)
