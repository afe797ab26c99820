"""One list of actions and one numbering of the columns, for learners that each have their own."""

import reprlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastcb._input.schema import Schema
from fastcb._merging.shard import Array

if TYPE_CHECKING:
    from fastcb._learners.over_model import ModelChooser

# For each side of the model: its place among the widths, and the keys of its schema and its names.
SIDES = {
    "contexts": (0, "schema", "feature_names"),
    "actions": (1, "action_schema", "action_feature_names"),
}


class Saved(NamedTuple):
    """A learner as `capture` saw it, and what errors call it."""

    label: str
    learner: "ModelChooser"
    state: dict[str, Any]

    @property
    def rounds(self) -> int:
        return int(self.state["arrays"]["rounds"][0])

    def argument(self, name: str) -> Any:
        return self.state["learner"]["arguments"][name]

    def schema(self, side: str) -> dict[str, Any] | None:
        return self.state["inputs"] and self.state["inputs"][SIDES[side][1]]  # type: ignore[no-any-return]


class Numbering(NamedTuple):
    """The merged number of each of a learner's columns, and the merged ones that it lacks."""

    numbers: Array | None = None  # None if they stay
    missing: Array = np.zeros(0, int)

    def moves(self) -> bool:
        return self.numbers is not None and (self.numbers != np.arange(len(self.numbers))).any()

    def apply(self, columns: Array, width: int) -> Array:
        """Column j is missing where column width + j is 1."""
        if self.numbers is None:
            return columns
        return np.asarray(self.numbers[columns % width] + columns // width * width, columns.dtype)


def merge_actions(learners: list[Saved], may_differ: bool) -> tuple[Any, list[Array]]:
    """Return the names, or else the count, and where each learner's actions go."""
    first, lists = learners[0], []
    for each in learners:
        names, count = each.argument("actions"), each.argument("n_actions")
        lists.append(names or range(count or 0))
        if not (may_differ and names and first.argument("actions")) and lists[-1] != lists[0]:
            raise ValueError(
                f"{each.label} has the actions {reprlib.repr(lists[-1])}, but {first.label} has "
                f"{reprlib.repr(lists[0])}; pass learners with the same actions"
                + ", or name them all by actions="
                * may_differ
            )
    places = {name: i for i, name in enumerate(dict.fromkeys(n for each in lists for n in each))}
    merged = first.argument("actions") and list(places)
    return merged, [np.array([places[name] for name in each], int) for each in lists]


def merge_columns(learners: list[Saved], side: str) -> tuple[Any, Any, list[Numbering]]:
    """Return the merged schema's state or the merged names, and each learner's numbering."""
    first, (place, _, key) = learners[0], SIDES[side]

    def takes(each: Saved) -> str:
        return "raw rows" if each.schema(side) else f"{each.learner._widths[place]} numbers"

    for each in learners:
        if takes(each) != takes(first):
            what = "action features" if place else "contexts"
            raise ValueError(
                f"{each.label} takes {takes(each)} as {what}, but {first.label} takes "
                f"{takes(first)}; pass learners that were trained on one kind of rows"
            )
    if first.schema(side):
        schema, numberings = _merge_schemas(learners, side)
        return schema.save_state(), None, numberings
    names = next(filter(None, (each.state[key] for each in learners)), None)
    return None, names, [_by_name(each, each.state[key], names) for each in learners]


def _merge_schemas(learners: list[Saved], side: str) -> tuple[Schema, list[Numbering]]:
    schemas = [Schema() for _ in learners]
    for schema, each in zip(schemas, learners, strict=True):
        schema.load_state(each.schema(side) or {})
    merged, names = schemas[0], [set(schema.names or ()) for schema in schemas]
    numbers = [np.arange(merged.size)]
    for schema, each in zip(schemas[1:], learners[1:], strict=True):
        numbers.append(merged.absorb(schema, each.label))
    missing = (np.array([c.own for c in merged.columns if c.name not in own], int) for own in names)
    return merged, list(map(Numbering, numbers, missing))


def _by_name(each: Saved, own: tuple[str, ...] | None, names: Any) -> Numbering:
    if own is None or own == names:
        return Numbering()
    if odd := sorted(set(own) ^ set(names)):
        raise ValueError(
            f"{each.label} and an earlier learner differ in the columns {reprlib.repr(odd)}; build "
            "the learners without n_features, so that their columns may differ"
        )
    places = {name: i for i, name in enumerate(names)}
    return Numbering(np.array([places[name] for name in own]))
