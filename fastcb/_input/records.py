"""A list of dicts, with as much of a frame's interface as a `Log` reads."""

from typing import Any, NamedTuple


class Cells(NamedTuple):
    """One column. It stays a list, since an array would turn names of mixed types into strings."""

    cells: list[Any]

    def to_list(self) -> list[Any]:
        return self.cells

    def to_numpy(self) -> list[Any]:
        return self.cells


class Records:
    """No dataframe library is required, so none can be asked to convert them."""

    def __init__(self, rows: list[dict[Any, Any]]) -> None:
        self.rows = rows

    @property
    def columns(self) -> list[Any]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> "Records | Cells":
        if isinstance(key, slice):
            return Records(self.rows[key])
        return Cells([row.get(key) for row in self.rows])

    def select(self, names: Any) -> list[dict[Any, Any]]:
        wanted = set(names)
        return [{name: cell for name, cell in row.items() if name in wanted} for row in self.rows]
