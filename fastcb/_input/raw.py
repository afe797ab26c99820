"""Raw rows in any container, through a schema."""

import reprlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastcb._input.contexts import ContextLike, Names, Rows, read_rows
from fastcb._input.encoder import Encoder, encoder_for
from fastcb._input.named import Record, Table, are_positions, is_record, read_named, table_of
from fastcb._input.schema import Schema
from fastcb._input.sparse import densified, is_sparse

Named = Record | list[Record] | Table


class Reader(NamedTuple):
    """How a learner reads its contexts, or its action features.

    It takes numbers of a given `shape` and perhaps `names`, or else raw rows through a `schema`.
    Until that schema is in use, it also takes arrays of any width.
    """

    shape: tuple[int, ...] | None
    names: Names | None = None
    schema: Schema | None = None

    def read(self, name: str, data: ContextLike, *, many: bool = False) -> Rows:
        if self.schema and (raw := as_raw(name, data, self.schema, many=many)) is not None:
            return encode(name, [raw], self.schema)
        return read_rows(name, data, self.shape, self.names, many=many)


def as_raw(name: str, data: ContextLike, schema: Schema, *, many: bool = False) -> Named | None:
    """Return the rows by name, or None if they are plain numbers for the native learner."""
    if many and hasattr(data, "to_frame") and not hasattr(data, "columns"):
        data = _from_column(data)
    if data is None and many:
        raise TypeError(f"{name} is None; for n rounds without a context, pass [{{}}] * n")
    if many and isinstance(data, list) and not data:
        return data
    named = {} if data is None else read_named(name, data)
    if many and isinstance(named, dict):
        raise TypeError(f"{name} is one row, {reprlib.repr(data)}; pass a list of dicts or a frame")
    if isinstance(named, Table):
        _refuse_vast_sparse(name, named)
    if not schema.in_use:
        return named
    if named is None:
        # Rows that `Rows.matrix` returned come back as they are.
        encoded = is_sparse(data) and data.shape[-1] == schema.width
        return None if encoded else _name_array(name, data, schema, many)
    return _name_positions(name, named, schema)


def count_rows(named: Named) -> int:
    return named.rows if isinstance(named, Table) else len(named) if isinstance(named, list) else 1


def without_context(rows: int) -> Table:
    return table_of((), np.empty((rows, 0)))


def encode(name: str, parts: Iterable[Named], schema: Schema) -> Rows:
    """Return the rows of all the parts, in order."""
    encoder, single = encoder_for(schema, name), False
    for part in parts:
        if single := isinstance(part, dict):
            encoder.add_row(part)
        elif isinstance(part, Table):
            encoder.add_table(part)
        else:
            encoder.add_rows(part)
    encoder.finish()
    return _rows(encoder, single)


def placed(rows: Rows, schema: Schema, *, as_set: bool = False) -> Rows:
    """Return the rows with lasting numbers for what is new in them. The caller holds the lock.

    The numbers follow the order of the rows, unless those are taken `as_set`.
    """
    encoder = rows.encoder
    assert encoder is not None
    if not encoder.place(schema):
        return placed(_rows(encoder.again(schema), rows.single), schema, as_set=as_set)
    if as_set and encoder.draft is not None:
        encoder.draft.renumber(part for _, part in encoder.parts)
        return placed(_rows(encoder.again(schema, encoder.draft), rows.single), schema)
    return rows


def _rows(encoder: Encoder, single: bool) -> Rows:
    schema, width = encoder.schema, encoder.schema.width
    if schema.fixed_width and encoder.draft is not None and not schema.closed:
        encoder.place(schema)  # a native learner will be built for these rows alone
        width = encoder.draft.size
    values, indices, starts = encoder.matrix()
    return Rows(values, single, None, indices, starts, width, encoder=encoder)


def _refuse_vast_sparse(name: str, table: Table) -> None:
    """Raw rows are read cell by cell, which for these could take all the memory."""
    if table.frame is None or table.rows * len(table.labels) <= 2**28:
        return
    if sum(str(t).startswith("Sparse") for t in table.frame.dtypes) > len(table.labels) / 2:
        raise ValueError(
            f"{name} has sparse columns, too many to read as raw ones; build the learner with "
            f"n_features={len(table.labels)}, or pass the columns that they encode"
        )


def _from_column(column: Any) -> Any:
    """Among many rows, a Series holds either their one column or the rows themselves."""
    if len(column) and is_record(next(iter(column))):
        return column.tolist() if hasattr(column, "tolist") else column
    return column.to_frame()


def _name_array(name: str, data: Any, schema: Schema, many: bool) -> Named:
    """Read rows without names in the order of the schema's columns."""
    names = schema.names or ()
    array: Any = np.zeros(())
    if not is_sparse(data) or data.shape[-1] == len(names):
        data = densified(name, data)
        array = np.asanyarray(data, object if isinstance(data, list | tuple) else None)
    if many and array.ndim == 1 and (len(names) == 1 or not array.size):
        return table_of(names[:1], array[:, None])
    if array.ndim not in (1, 2) or array.shape[-1] != len(names):
        in_order = f", or {len(names)} values in the order of its feature_names" if names else ""
        raise ValueError(
            f"{name} is {reprlib.repr(data)}, but the learner reads rows by name; pass dicts or a "
            f"dataframe{in_order}"
        )
    return table_of(names, array) if array.ndim == 2 else dict(zip(names, array, strict=True))


def _name_positions(name: str, named: Named, schema: Schema) -> Named:
    """Give the schema's names to columns that pandas has only numbered."""
    first = named[0] if isinstance(named, list) else named
    labels = first.labels if isinstance(first, Table) else list(first)
    if not labels or isinstance(labels[0], str) or not are_positions(labels):
        return named
    if not (names := schema.names) or not set(names).isdisjoint(map(str, labels)):
        return named
    if len(labels) != len(names):
        raise ValueError(
            f"{name} has {len(labels)} columns without names, but the learner has "
            f"{len(names)}; name them as in its feature_names"
        )
    name_of = dict(enumerate(names))

    def renamed(record: Record) -> Record:
        return {name_of.get(key, key): cell for key, cell in record.items()}

    if isinstance(named, Table):
        return named._replace(labels=[name_of[label] for label in labels])
    return renamed(named) if isinstance(named, dict) else list(map(renamed, named))
