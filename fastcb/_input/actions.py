"""Actions by name. Native code knows only their indices."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb._input.arrays import listed
from fastcb._input.cells import plain
from fastcb._input.frames import read_numbers
from fastcb._input.labelled import Labelled
from fastcb._input.named import Table, are_positions, read_named
from fastcb._input.offers import Positions, masks_of_lists

Name: TypeAlias = str | int | float


def read_name(argument: str, value: Any) -> Name:
    name = plain(value)
    if not isinstance(name, str | int | float) or name != name:
        raise TypeError(
            f"{argument} is {reprlib.repr(value)}; name an action by a string or number"
        )
    return name


class ActionNames(Positions):
    """Names are only ever appended, so a thread may look one up while another adds one."""

    def __init__(self, given: Iterable[Any]) -> None:
        if isinstance(given, str | bytes | Set) or not np.iterable(given):
            raise TypeError(f"actions is {reprlib.repr(given)}; pass a list of the actions' names")
        self.index_names([read_name(f"actions[{i}]", name) for i, name in enumerate(given)])
        self._table = np.empty(0)  # of the names, as `named` last needed them
        if not self.names:
            raise ValueError("actions is empty; pass a name for each action")
        if len(self.positions) < len(self.names):
            twice = Counter(self.names).most_common(1)[0][0]
            raise ValueError(f"actions names {twice!r} twice; give each action its own name")

    def __reduce__(self) -> tuple[Any, ...]:
        return ActionNames, (self.names,)

    def append(self, name: Name) -> None:
        if name in self.positions:
            raise ValueError(f"name is {name!r}, which an action has already; pass a new one")
        self.positions[name] = len(self.names)
        self.names.append(name)

    def pop(self) -> None:
        del self.positions[self.names.pop()]
        self._table = np.empty(0)

    def first(self, count: int) -> tuple[Name, ...]:
        """Return `count` names. An action that compiled code added gets one here."""
        while len(self.names) < count:
            name = f"action {len(self.names)}"
            while name in self.positions:
                name += "'"
            self.append(name)
        return tuple(self.names[:count])

    def named(self, indices: NDArray[np.int64]) -> NDArray[Any]:
        """Return an array of numbers if all the names are such, and otherwise of objects."""
        count = max(len(self.names), indices.max(initial=0) + 1)
        if len(table := self._table) != count:
            names = self.first(count)
            table = np.array(names, object if str in map(type, names) else None)
            if table.tolist() != list(names):  # floats would round a large integer
                table = np.array(names, object)
            self._table = table
        return np.asarray(table[indices], table.dtype)

    def index(self, argument: str, name: Any) -> int:
        try:
            return self.positions[plain(name)]
        except (KeyError, TypeError):
            raise ValueError(
                f"{argument} is {reprlib.repr(name)}, which is no action; pass one of "
                f"{_SHORT.repr(self.names)}"
            ) from None

    def indices(self, argument: str, names: Any) -> NDArray[np.int64]:
        """Return the index of each name, in an array of the same shape."""
        array = np.asarray(names, object)
        flat = array.reshape(-1).tolist()
        try:
            found = np.fromiter(map(self.positions.__getitem__, flat), np.int64, len(flat))
        except (KeyError, TypeError):
            places = (f"{argument}{list(at) or ''}" for at in np.ndindex(array.shape))
            found = np.array(list(map(self.index, places, flat)), np.int64)
        return found.reshape(array.shape)

    def offer(self, available: Any, count: int) -> Any:
        """Return one offer, or one for each round, as masks."""
        if isinstance(available, Mapping) or hasattr(available, "columns"):
            return self.in_order("available", available) != 0
        if isinstance(available, str) or not np.iterable(available):
            raise TypeError(f"available is {reprlib.repr(available)}; pass a list of names")
        if str(getattr(available, "dtype", "")).lower().startswith("bool"):
            return np.asarray(self.in_order("available", available), bool)
        items = list(listed(available))
        if (masks := masks_of_lists(items, count, self)) is not None:
            return masks
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            return np.array(items)
        if items and not isinstance(plain(items[0]), str | int | float | None):
            return [self.offer(plain(item), count) for item in items]
        mask = np.zeros(count, bool)
        mask[self.indices("available", items)] = True
        return mask

    def in_order(self, argument: str, table: Any) -> Any:
        """Put columns that are labelled by action in the actions' order. Leave others alone."""
        if isinstance(table, Labelled):
            return table.arranged(self.names)
        named = read_named(argument, table)
        if named is None:
            return table
        first = named[0] if isinstance(named, list) else named
        labels = list(first.labels if isinstance(first, Table) else first)
        wanted = tuple(map(str, self.names))
        if not are_positions(labels) and set(map(str, labels)) != set(wanted):
            raise ValueError(
                f"{argument} has the columns {_SHORT.repr(labels)}; pass one for each of the "
                f"actions {_SHORT.repr(self.names)}, or an array in their order"
            )
        if isinstance(named, dict) and np.ndim(named[labels[0]]):
            by_name = {str(label): column for label, column in named.items()}
            return np.column_stack([by_name[name] for name in wanted if name in by_name])
        values = read_numbers(argument, named, wanted)[0]
        return values.to_rows() if hasattr(values, "to_rows") else values


_SHORT = reprlib.Repr()
_SHORT.maxlist = 12
