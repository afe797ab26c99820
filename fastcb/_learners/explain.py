"""Each column's share of each action's score, for any model.

The columns are moved one by one from the typical row to the given one, and each is credited with
the change in the scores. Shapley's value is the mean of that over all orders of the columns. A few
orders stand in for all here, each with its reverse, which is exact for a model whose columns act
alone or in pairs.

That takes 16 scores for each column, and each score reads the whole row. So the columns of a wide
row are first probed one by one. The lesser ones then move in a few teams, and divide what those
earn by their probes.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb._arguments import coerce
from fastcb._input.contexts import ContextLike, Rows
from fastcb._input.rounds import ActionFeatures
from fastcb._tables import as_html, as_text, printable

if TYPE_CHECKING:
    from fastcb._learners.over_model import ModelChooser

_ALL_ORDERS = 4  # of so many columns, or fewer
_ORDERS = 8  # otherwise, and their reverses
_NARROW = 256  # so many columns all move alone
_ALONE, _TEAMS = 32, 32  # of more
_MOST_TYPICAL = 4096  # the values of a sparse typical row; rarer levels and words count as 0
_CELLS = 2**17  # in one call of `scores`, so that they stay in the cache
_SHOWN = 20
OTHERS = "(others)"

Scorer: TypeAlias = Callable[[NDArray[np.float64]], NDArray[np.float64]]
Centred: TypeAlias = list[tuple[int, float, list[float]]]  # columns, their means and their codes


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """``typical + shares.sum(axis=-2)`` is the scores. ``explanation[column]`` is one's shares.

    Attributes
    ----------
    columns : tuple
        Their names, or else their positions. For a sparse matrix, all the columns that are 0 in
        every row make one, named "(others)".
    actions : tuple
        Their names, or else their positions.
    typical : ndarray of shape (n_actions,)
        The scores of a row that has the mean of each column.
    shares : ndarray of shape (n_columns, n_actions) or (n, n_columns, n_actions)
        How far each column moves each action's score from the typical one.
    """

    columns: tuple[Hashable, ...]
    actions: tuple[Hashable, ...]
    typical: NDArray[np.float64]
    shares: NDArray[np.float64]

    def __getitem__(self, column: Hashable) -> NDArray[np.float64]:
        if column not in self.columns:
            raise KeyError(f"no column is named {column!r}; pass one of explanation.columns")
        return self.shares[..., self.columns.index(column), :]

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """Return a dataframe with the columns ``row``, ``column``, ``action`` and ``share``."""
        import narwhals.stable.v2 as nw

        library = coerce("library", library, Literal["pandas", "polars"])
        rows, columns, actions = np.indices(self._stack.shape).reshape(3, -1)
        table = {
            "row": rows,
            "column": _labels(self.columns, columns),
            "action": _labels(self.actions, actions),
            "share": self.shares.ravel(),
        }
        return nw.from_dict(table, backend=library).to_native()

    def __repr__(self) -> str:
        return as_text(self._cells())

    def _repr_html_(self) -> str:
        return as_html(self._cells())

    @property
    def _stack(self) -> NDArray[np.float64]:
        return self.shares if self.shares.ndim == 3 else self.shares[None]

    def _cells(self) -> list[list[str]]:
        """One row's shares, or their mean size over many, with the largest first."""
        one = len(self._stack) == 1
        shares = (
            self._stack[0] if one else np.abs(self._stack).sum(axis=0) / max(len(self._stack), 1)
        )
        order = np.argsort(-np.abs(shares).sum(axis=1), kind="stable")
        largest = np.abs(shares).max(initial=0) or 1
        form = f"z,.{min(max(0, 2 - math.floor(math.log10(largest))), 9)}f"
        lines = [(printable(self.columns[j]), shares[j]) for j in order[:_SHOWN]]
        if len(order) > _SHOWN:
            lines.append((f"{len(order) - _SHOWN:,} more", shares[order[_SHOWN:]].sum(axis=0)))
        cells = [[name, *(f"{v:{'+' * one}{form}}" for v in values)] for name, values in lines]
        if one:
            cells.insert(0, ["typical score", *(f"{v:{form}}" for v in self.typical)])
            cells.append(["score", *(f"{v:{form}}" for v in self.typical + shares.sum(axis=0))])
        return [["" if one else "mean size", *map(printable, self.actions)], *cells]


def _labels(names: tuple[Hashable, ...], places: NDArray[Any]) -> list[Any]:
    mixed = len(set(map(type, names))) > 1  # a column of a frame has one type
    return [str(names[place]) if mixed else names[place] for place in places]


def explain(
    learner: "ModelChooser", x: ContextLike, background: ContextLike, candidates: ActionFeatures
) -> Explanation:
    offer = None if candidates is None else [candidates]
    rows = learner._read_rows("x", x)
    learner.scores(x, action_features=candidates if rows.single else offer)  # checks the input
    if not learner.rounds:
        raise ValueError("the learner has learned nothing, so no row is typical; train it first")
    centred: Centred = getattr(learner._native, "centred_columns", list)()
    means = (
        _own_means(learner, rows, centred)
        if background is None
        else _means_of(learner, background, centred)
    )
    used, typical, matrix = _in_common_columns(rows, *means)
    names, groups = _groups(learner, rows, used, matrix)

    def scores(columns: NDArray[Any], block: NDArray[np.float64]) -> NDArray[np.float64]:
        return learner.scores(_widened(block, columns, rows), action_features=offer)

    origin = scores(used, typical[None])[0]
    shares = np.zeros((rows.n, len(names), len(origin)))
    for (at, row), total in zip(_each_row(matrix, typical), shares, strict=True):
        differs = row != typical[at]
        moved, places = np.unique(groups[at][differs], return_inverse=True)
        players = np.full(len(at), -1)
        players[differs] = places
        task = partial(scores, used[at]), row, typical[at], players
        if len(moved) > _NARROW:
            total[moved] = _shares_by_teams(*task, learner.model._is_linear and candidates is None)
        elif len(moved):
            total[moved] = _shares(*task)
    actions = tuple(learner.actions or range(len(origin)))
    return Explanation(names, actions, origin, shares[0] if rows.single else shares)


def _shares(
    scores: Scorer, row: NDArray[Any], typical: NDArray[np.float64], players: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return the share of each player, whose cells move together. A cell that stays has -1."""
    orders = _orders(players.max() + 1)
    turns = orders.argsort(axis=1).astype(np.int32)
    paths = _scored(scores, _paths(row, typical, turns[:, players]))
    steps = np.diff(paths.reshape(len(orders), -1, paths.shape[1]), axis=1)
    return np.asarray(np.take_along_axis(steps, turns[..., None], axis=1).mean(axis=0))


def _shares_by_teams(
    scores: Scorer,
    row: NDArray[Any],
    typical: NDArray[np.float64],
    players: NDArray[np.intp],
    additive: bool,
) -> NDArray[np.float64]:
    """The same for many players. A small share is in step with the player's move alone."""
    moves = _moves(scores, typical, row, players)
    if not additive:  # a pair's effect shows only at the other end
        moves -= _moves(scores, row, typical, players)
    ranks = np.argsort(-np.abs(moves).max(axis=1), kind="stable").argsort()
    teams = np.where(small := ranks >= _ALONE, _ALONE + ranks % _TEAMS, ranks)
    found = _shares(scores, row, typical, np.where(players >= 0, teams[players], -1))

    earned, moves, moved = found[_ALONE:], moves[small], np.zeros_like(found[_ALONE:])
    np.add.at(moved, teams[small] - _ALONE, moves)
    fitted = moves * _ratio((earned * moved).sum(axis=0), (moved**2).sum(axis=0))
    sizes = np.abs(moves) + 1e-30
    shares: NDArray[np.float64] = found[teams]
    rest = earned.sum(axis=0) - fitted.sum(axis=0)
    shares[small] = fitted + rest * sizes / sizes.sum(axis=0)  # so that they add up
    return shares


def _moves(
    scores: Scorer, start: NDArray[Any], end: NDArray[Any], players: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return how far each player alone moves the scores."""
    probes, ends = np.arange(-1, players.max() + 1), np.where(players >= 0, end, start)
    blocks = (np.where(players == probes[at, None], ends, start) for at in _blocks(probes, start))
    found = _scored(scores, blocks)
    return np.asarray(found[1:] - found[0])


def _scored(scores: Scorer, blocks: Iterator[NDArray[np.float64]]) -> NDArray[np.float64]:
    # A retired action scores minus infinity wherever it is.
    return np.asarray(np.nan_to_num(np.concatenate(list(map(scores, blocks))), neginf=0))


def _ratio(above: NDArray[np.float64], below: NDArray[np.float64]) -> NDArray[np.float64]:
    return above / np.where(below > 0, below, np.inf)


def _own_means(
    learner: "ModelChooser", rows: Rows, centred: Centred
) -> tuple[NDArray[Any], NDArray[Any]]:
    # Of a sparse matrix, every column may be so rare that its typical value is 0.
    may_be_rare = rows.indices is not None and not (learner._schema and learner._schema.names)
    if not centred and not may_be_rare:
        raise ValueError(
            "typical is None, but this learner keeps no means of its columns; pass some rows that "
            "are typical, such as those it was trained on"
        )
    columns, means = np.reshape([each[:2] for each in centred], (-1, 2)).T
    return columns.astype(np.intp), means


def _means_of(
    learner: "ModelChooser", data: ContextLike, centred: Centred
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the columns that some rows use, and their means where the model sees no gap."""
    from scipy.sparse import coo_array

    rows = learner._read_rows("typical", data)
    if not rows.n:
        raise ValueError("typical has no rows; pass at least one")
    cells = coo_array(rows.matrix())
    cells.eliminate_zeros()
    columns, places = np.unique(cells.col, return_inverse=True)
    codes = [complex(column, code) for column, _, own in centred for code in own]  # as pairs
    kept = ~np.isnan(cells.data) & ~np.isin(cells.col + 1j * cells.data, codes)
    sums, counts = (np.bincount(places, values) for values in (np.where(kept, cells.data, 0), kept))
    counts += np.where(np.isin(columns, codes), 0, rows.n - np.bincount(places))  # the zeros
    return columns, sums / np.where(counts > 0, counts, np.nan)


def _in_common_columns(
    rows: Rows, columns: NDArray[Any], means: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.float64], Any]:
    """Return the native columns that matter, and the typical row and the given ones in those."""
    matrix: Any
    if rows.indices is None:
        used, matrix = np.arange(rows.width), rows.dense()
    else:
        from scipy.sparse import csr_array

        common = np.argsort(-np.abs(means), kind="stable")[:_MOST_TYPICAL]
        columns, means = columns[common], means[common]
        used = np.union1d(columns, rows.indices)
        parts = rows.values, used.searchsorted(rows.indices), rows.row_starts
        matrix = csr_array(parts, (rows.n, len(used)))  # type: ignore[arg-type]
    typical = np.zeros(len(used))
    typical[used.searchsorted(columns)] = means
    return used, typical, matrix


def _each_row(
    matrix: Any, typical: NDArray[np.float64]
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Yield the columns that a row or the typical one uses, and the row's values in those.

    A sparse row then costs nothing for the words of the other rows.
    """
    if isinstance(matrix, np.ndarray):
        yield from zip(itertools.repeat(np.arange(len(typical))), matrix)
        return
    usual = np.flatnonzero(typical)
    for start, end in itertools.pairwise(matrix.indptr):
        at = np.union1d(usual, own := matrix.indices[start:end])
        yield at, np.bincount(at.searchsorted(own), matrix.data[start:end], len(at))


def _widened(block: NDArray[np.float64], used: NDArray[Any], rows: Rows) -> Any:
    if rows.indices is None:
        return block
    from scipy.sparse import csr_array

    # The zeros stay, since finding them costs more than reading them.
    columns, starts = np.tile(used, len(block)), np.arange(len(block) + 1) * len(used)
    parts = block.ravel(), columns.astype(np.int32), starts.astype(np.int32)
    return csr_array(parts, (len(block), rows.width))


def _groups(
    learner: "ModelChooser", rows: Rows, used: NDArray[Any], matrix: Any
) -> tuple[tuple[Hashable, ...], NDArray[np.intp]]:
    """Return the user's columns, and which of them each native one belongs to."""
    owners: list[Hashable]
    if (schema := learner._schema) is not None:
        # What the learner has never met has no weight, wherever it is counted.
        owners = [OTHERS if owner is None else owner for owner in schema.owners(used)]
        names: list[Hashable] = [*(schema.names or ()), *[OTHERS] * bool(schema.shared)]
    else:
        labels = learner.feature_names or rows.names
        owners = [labels[j] if labels else j for j in used.tolist()]
        if rows.indices is not None:
            given = np.bincount(matrix.indices, matrix.data != 0, len(used)) > 0
            owners = [owner if kept else OTHERS for owner, kept in zip(owners, given, strict=True)]
        names = sorted(dict.fromkeys(owners), key=lambda name: name is OTHERS)
    places = {name: place for place, name in enumerate(names)}
    return tuple(names), np.array([places.get(owner, 0) for owner in owners], np.intp)


def _orders(count: int) -> NDArray[np.intp]:
    if count <= _ALL_ORDERS:
        return np.array(list(itertools.permutations(range(count))), np.intp)
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(count), (_ORDERS, 1)), axis=1)
    return np.concatenate([orders, orders[:, ::-1]])


def _paths(
    row: NDArray[Any], typical: NDArray[np.float64], turns: NDArray[np.int32]
) -> Iterator[NDArray[np.float64]]:
    """Yield every row on the way from the typical one, in blocks. A column moves at its turn."""
    orders, steps = np.indices((len(turns), turns.max() + 2), np.int32).reshape(2, -1)
    for block in _blocks(steps, row):
        yield np.where(turns[orders[block]] < steps[block, None], row, typical)


def _blocks(rows: NDArray[Any], row: NDArray[Any]) -> Iterator[slice]:
    size = max(1, _CELLS // len(row))
    return (slice(start, start + size) for start in range(0, len(rows), size))
