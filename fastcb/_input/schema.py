"""The raw columns and levels that a learner has met, and the native column of each.

Reading rows never changes a schema. What is new in them is noted in a `Draft`, and numbered from
`PROVISIONAL`, where no model has learned anything. To learn from the rows, a learner moves those
numbers to the schema's end, and commits the draft once it has learned.

A row marks each column that it lacks, so rows with ever new keys would take ever longer. Once it
would lack too many, a new column is *sparse*: a row marks that it has it, and a gap costs nothing.
"""

import hashlib
import reprlib
import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.arrays import joined_faults
from fastcb._input.cells import disguise
from fastcb._input.encoder import NO_ROOM, PROVISIONAL, Column, Kind
from fastcb._input.named import Record, Table

MAX_COLUMNS = 2**14
# The columns that are not sparse outnumber the keys of the widest row by at most this.
MOST_ABSENT = 256
# Past this many levels, tags and words in all, new ones share a fixed number of hashed columns.
MAX_LEVELS = 2**20
SHARED_LEVELS = 2**18
LONGEST_LEVEL = 128

_HOLDS = {
    Kind.NUMBER: "numbers",
    Kind.LEVELS: "strings",
    Kind.IDS: "categories",
    Kind.TEXT: "text",
    Kind.TIME: "times without a zone",
    Kind.ZONED_TIME: "times with a zone",
    Kind.VECTOR: "arrays of {} numbers",
}


class Schema:
    """An open schema gains columns and levels. One of `fixed_width` closes at its first commit."""

    def __init__(
        self, categorical: Iterable[str] = (), text: Iterable[str] = (), fixed_width: bool = False
    ) -> None:
        self.declared = dict.fromkeys(categorical, Kind.IDS) | dict.fromkeys(text, Kind.TEXT)
        self.spellings = {_spelling(name): name for name in self.declared}
        self.fixed_width = fixed_width
        self.in_use = False  # whether the learner has taken to raw rows
        self.columns: list[Column] = []  # but the sparse ones; each commit makes a new list
        self.sparse: dict[str, Column] = {}
        self.shared: dict[int, int] = {}
        self.size = 0
        self.n_levels = 0

    @property
    def closed(self) -> bool:
        return self.fixed_width and self.in_use

    @property
    def all_columns(self) -> list[Column]:
        return self.columns + list(self.sparse.copy().values())  # another thread may add one

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(column.name for column in self.all_columns) or None

    @property
    def width(self) -> int:
        """The native learner's number of features."""
        return max(self.size, 1) if self.fixed_width else _core.MAX_FEATURES

    def draft(self, columns: list[Column]) -> "Draft":
        return Draft(self, columns)

    def owners(self, numbers: NDArray[Any]) -> list[str | None]:
        """Return the raw column of each of these native ones; None if it is hashed or unknown."""
        columns = self.all_columns
        names = [*(column.name for column in columns), None]
        levels = [np.fromiter(column.levels.values(), np.intp) for column in columns]
        places = np.full(self.size + 1, -1, np.int16)
        for place, (column, own) in enumerate(zip(columns, levels, strict=True)):
            places[own] = places[column.own] = place
            if column.first != NO_ROOM:
                places[column.first : column.first + column.size] = place
        return [names[place] for place in places.take(numbers, mode="clip").tolist()]

    def absorb(self, other: "Schema", label: str) -> NDArray[np.int64]:
        """Gain another's columns and levels. Return the number here of each native column there."""
        draft, numbers = self.draft(self.columns), np.zeros(other.size, np.int64)
        positions = {column.name: i for i, column in enumerate(self.columns)}
        for theirs in other.all_columns:
            if (position := positions.get(theirs.name)) is None:
                position = draft.position(theirs.name, theirs.sparse)
            ours = draft.reconcile(position, theirs)
            numbers[theirs.own] = ours.own
            block = np.arange(min(theirs.size, ours.size))
            numbers[theirs.first + block] = ours.first + block
            for level, number in theirs.levels.items():
                known = ours.levels.get(level)
                numbers[number] = draft.short_level(position, level) if known is None else known
        for bucket, number in other.shared.items():
            numbers[number] = draft.bucket(bucket)
        draft.raise_faults(label)
        numbers[numbers >= PROVISIONAL] += self.size - PROVISIONAL
        draft.commit()
        return numbers

    def save_state(self) -> dict[str, Any]:
        def table(numbers: dict[Any, int]) -> dict[str, Any]:
            return {"keys": list(numbers), "numbers": np.array(list(numbers.values()), np.int32)}

        columns = [
            {"name": c.name, "kind": Kind(c.kind).name, "levels": table(c.levels)}
            | {"own": c.own, "first": c.first, "size": c.size}
            | ({"sparse": True} if c.sparse else {})
            for c in self.all_columns
        ]
        return {"size": self.size, "columns": columns, "shared": table(self.shared)}

    def load_state(self, state: dict[str, Any]) -> None:
        def table(saved: dict[str, Any], key: type) -> dict[Any, int]:
            return dict(zip(map(key, saved["keys"]), map(int, saved["numbers"]), strict=True))

        self.size, self.shared, self.in_use = int(state["size"]), table(state["shared"], int), True
        columns = []
        for c in state["columns"]:
            place, levels = (c["own"], c["first"], c["size"]), table(c["levels"], str)
            columns.append(Column(c["name"], Kind[c["kind"]], *place, levels, "sparse" in c))
        self.columns = [column for column in columns if not column.sparse]
        self.sparse = {column.name: column for column in columns if column.sparse}
        self.n_levels = sum(len(column.levels) for column in columns)
        taken = [np.array(list(self.shared.values()), int)]
        for c in columns:
            taken.append(np.array([c.own, *c.levels.values()]))
            if c.first != NO_ROOM and 0 <= c.size <= self.size <= PROVISIONAL:
                taken.append(np.arange(c.first, c.first + c.size))
        numbers = np.sort(np.concatenate(taken))
        stray = any((c.first == NO_ROOM) != (c.size == 0) for c in columns)
        if stray or len(numbers) != self.size or (numbers != np.arange(self.size)).any():
            raise ValueError("the saved learner is damaged: its schema numbers a column wrongly")


class Draft:
    """What some rows would add to a schema, and what is wrong with them."""

    def __init__(self, schema: Schema, columns: list[Column]) -> None:
        self.schema = schema
        self.columns = columns.copy()  # then the sparse ones that the rows have, and new ones
        self.regular = list(range(len(columns)))  # the positions of those that are not sparse
        self.levels: dict[int, dict[str, int]] = {}  # by the position of their column
        self.shared: dict[int, int] = {}
        self.size = 0
        self.n_levels = 0
        self._n_columns = len(columns) + len(schema.sparse)
        self._appended: dict[str, int] = {}
        self._changed: set[int] = set()
        self._faults: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self.size or self._changed)

    def is_full(self, keys: int) -> bool:
        """Whether a new column of a row with so many keys is sparse. Policies keep dense rows."""
        return len(self.regular) >= MOST_ABSENT + keys and not self.schema.fixed_width

    def position(self, name: str, sparse: bool) -> int:
        """Find or append a column that is not among the schema's `columns`; NO_ROOM if refused."""
        if (position := self._appended.get(name)) is not None:
            return position
        if self.schema.closed:
            self.refuse(name, "is unknown, and this learner's first batch fixed its columns")
            return NO_ROOM
        position = self._appended[name] = len(self.columns)
        if (column := self.schema.sparse.get(name)) is None:
            if self._n_columns >= MAX_COLUMNS:
                raise _too_many_columns(name)
            kind = self.schema.declared.get(name, Kind.UNKNOWN)
            if kind == Kind.UNKNOWN and (meant := self.schema.spellings.get(_spelling(name))):
                self.refuse(name, f"is spelled {meant!r} in categorical= or text=; make them agree")
            column = Column(name, kind, self._take(1), NO_ROOM, 0, {}, sparse)
            self._n_columns += 1
            self._changed.add(position)
            if not sparse:
                self.regular.append(position)
        self.columns.append(column)
        return position

    def check_room(self, rows: list[dict[Any, Any]]) -> None:
        """Refuse rows with too many keys in all, without reading a gap for each that one lacks."""
        names = {column.name for column in self.columns}
        for name in map(str, chain.from_iterable(rows)):
            names.add(name)
            if len(names) > MAX_COLUMNS:
                raise _too_many_columns(name)

    def admit(self, position: int, kind: int, size: int, cell: Any, row: int | None) -> bool:
        """Give its kind to a column that has had only gaps. Any other cannot change."""
        column = self.columns[position]
        if column.kind != Kind.UNKNOWN:
            holds = _HOLDS[Kind(column.kind)].format(column.size)
            cure = "convert it"
            if column.kind == kind == Kind.VECTOR:
                cure = (
                    "pass that many, or if they are ids, build the learner with "
                    f"categorical=[{column.name!r}]"
                )
            self.refuse_cell(position, cell, row, f"but it holds {holds}; {cure}")
            return False
        size = max(size, column.sparse and kind == Kind.NUMBER)
        first = self._take(size) if size else NO_ROOM
        self.columns[position] = column.changed(kind=kind, first=first, size=size, levels={})
        self._changed.add(position)
        return True

    def reconcile(self, position: int, theirs: Column) -> Column:
        """Make a column fit what another schema knows of it, and return it."""
        ours = self.columns[position]
        if ours.sparse and not theirs.sparse:  # their model has weights for its gaps
            ours = self.columns[position] = ours.changed(sparse=False)
            self.regular.append(position)
            self.schema.sparse.pop(ours.name, None)
        if ours.kind == Kind.UNKNOWN:
            self.admit(position, theirs.kind, theirs.size, None, None)
        elif {ours.kind, theirs.kind} == {Kind.LEVELS, Kind.IDS}:  # a frame's type may say either
            self.columns[position] = ours.changed(kind=Kind.IDS)
        elif ours.kind == theirs.kind == Kind.NUMBER:
            if theirs.size > ours.size:
                self.columns[position] = ours.changed(first=self._take(1), size=1)
                self._changed.add(position)
        elif theirs.kind != Kind.UNKNOWN and (ours.kind, ours.size) != (theirs.kind, theirs.size):
            new, old = (_HOLDS[Kind(c.kind)].format(c.size) for c in (theirs, ours))
            self.refuse(ours.name, f"holds {new}, but in an earlier learner {old}; convert it")
        return self.columns[position]

    def level(self, position: int, level: str) -> int:
        """Return the number of a level that the schema lacks as it is spelled."""
        if len(level) > LONGEST_LEVEL:
            digest = hashlib.blake2b(_bytes(level), digest_size=8).hexdigest()
            level = f"{level[: LONGEST_LEVEL - len(digest)]}…{digest}"
            if level in self.columns[position].levels:
                return self.columns[position].levels[level]
        return self.short_level(position, level)

    def short_level(self, position: int, level: str) -> int:
        """The same for a level as schemas spell it."""
        levels = self.levels.setdefault(position, {})
        if (number := levels.get(level)) is not None:
            return number
        if self.schema.closed:
            return NO_ROOM
        if self.schema.n_levels + self.n_levels < MAX_LEVELS:
            self.n_levels += 1
            number = levels[level] = self._take(1)
            return number
        name = self.columns[position].name
        return self.bucket(zlib.crc32(_bytes(f"{name}={level}")) % SHARED_LEVELS)

    def bucket(self, bucket: int) -> int:
        """Return the number of a hashed column."""
        if (number := self.schema.shared.get(bucket, self.shared.get(bucket))) is None:
            number = self.shared[bucket] = self._take(1)
        return number

    def refuse(self, name: str, fault: str) -> None:
        self._faults.setdefault(name, fault)

    def refuse_cell(self, position: int, cell: Any, row: int | None, why: str) -> None:
        if (name := self.columns[position].name) not in self._faults:
            where = "" if row is None else f" in row {row}"
            self.refuse(name, f"is {reprlib.repr(cell)}{where}, {why}")

    def check(self, argument: str) -> None:
        """Raise one error for all the columns at fault."""
        for position in self._changed:
            if self.columns[position].kind == Kind.LEVELS:
                self._refuse_disguised(self.columns[position].name, self.levels.get(position, {}))
        self.raise_faults(argument)

    def raise_faults(self, argument: str) -> None:
        if lines := [f"column {name!r} of {argument} {f}" for name, f in self._faults.items()]:
            raise ValueError(joined_faults(lines, ".\n"))

    def renumber(self, parts: Iterable[Record | list[Record] | Table]) -> None:
        """Number what is new in these rows by name, so that their order plays no part."""
        self._make_the_rarest_sparse(parts)
        self.size = 0
        for position, c in sorted(enumerate(self.columns), key=lambda pair: pair[1].name):
            if position in self._changed:
                own = self._take(1) if c.own >= PROVISIONAL else c.own
                size = int(c.sparse) if c.kind == Kind.NUMBER else c.size
                first = self._take(size) if size else NO_ROOM
                self.columns[position] = c.changed(own=own, first=first, size=size)
            for level in sorted(levels := self.levels.get(position, {})):
                levels[level] = self._take(1)
        for bucket in sorted(self.shared):
            self.shared[bucket] = self._take(1)

    def commit(self) -> None:
        """Add it all to the schema, which must not have changed since the rows were read."""
        schema, shift = self.schema, self.schema.size - PROVISIONAL

        def moved(number: int) -> int:
            return number + shift if number >= PROVISIONAL else number

        schema.size += self.size
        schema.n_levels += self.n_levels
        for position in self._changed:
            c = self.columns[position]
            self.columns[position] = c.changed(own=moved(c.own), first=moved(c.first))
        for position, levels in self.levels.items():
            known = self.columns[position].levels
            for level, number in levels.items():
                known[level] = number + shift
        for bucket, number in self.shared.items():
            schema.shared[bucket] = number + shift
        if len(self.regular) == len(self.columns):
            schema.columns = self.columns
            return
        for name, position in self._appended.items():
            if self.columns[position].sparse:
                schema.sparse[name] = self.columns[position]
        schema.columns = [self.columns[position] for position in sorted(self.regular)]

    def _make_the_rarest_sparse(self, parts: Iterable[Record | list[Record] | Table]) -> None:
        """Choose again among the new columns, which were judged in the order that they came."""
        new = {n: p for n, p in self._appended.items() if self.columns[p].own >= PROVISIONAL}
        if not any(self.columns[position].sparse for position in new.values()):
            return
        counts: Counter[str] = Counter()
        widest = 0
        for part in parts:
            if isinstance(part, Table):
                counts.update(dict.fromkeys(part.names, part.rows))
                widest = max(widest, len(part.labels))
            else:
                rows = part if isinstance(part, list) else [part]
                counts.update(map(str, chain.from_iterable(rows)))
                widest = max([widest, *map(len, rows)])
        self.regular = list(range(len(self.columns) - len(self._appended)))
        for name in sorted(new, key=lambda name: (-counts[name], name)):
            position, sparse = new[name], self.is_full(widest)
            self.columns[position] = self.columns[position].changed(sparse=sparse)
            self.regular += [position] * (not sparse)

    def _take(self, count: int) -> int:
        if self.schema.closed:
            return NO_ROOM
        if self.schema.size + self.size + count > PROVISIONAL:
            raise ValueError(f"the rows have more than {PROVISIONAL} features; pass shorter arrays")
        self.size += count
        return PROVISIONAL + self.size - count

    def _refuse_disguised(self, name: str, levels: Iterable[str]) -> None:
        """Refuse a new column of strings if most of them spell numbers, or dates."""
        spelled = {level: disguise(level) for level in islice(levels, 100)}
        for what, count in Counter(spelled.values()).items():
            if what and 2 * count > len(spelled):
                example = next(level for level in spelled if spelled[level] == what)
                self.refuse(
                    name,
                    f"has {what} as strings, such as {example!r}; convert them, or if they are "
                    f"codes, build the learner with categorical=[{name!r}]",
                )


def _too_many_columns(name: str) -> ValueError:
    return ValueError(
        f"column {name!r} is one more than the {MAX_COLUMNS} that raw rows may have; put words or "
        "tags in one column, as a list, or build the learner with n_features"
    )


def _spelling(name: str) -> str:
    """A name without its case or the blanks around it, which files often change."""
    return name.strip(" \t\r\n\ufeff").casefold()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
