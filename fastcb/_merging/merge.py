"""`fastcb.merge`: what may be merged, and all of a learner that lies outside its model."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fastcb import _state
from fastcb._arguments import same
from fastcb._merging.inputs import SIDES, Numbering, Saved, merge_actions, merge_columns
from fastcb._merging.model import merge_models
from fastcb._merging.shard import Array, Arrays, Shard

if TYPE_CHECKING:
    from fastcb._learners.over_model import ModelChooser

Merged = TypeVar("Merged", bound="ModelChooser")

# What was learned means the same only under equal values of these.
_SHARED_ARGUMENTS = ("model", "reward_range", "categorical", "text", "slots")
_SUMS = ("rounds", "positions.earned", "positions.expected")


def merge(learners: Iterable[Merged], base: Merged | None = None) -> Merged:
    """Return one learner that knows what several have learned apart. They are left as they are.

    It adds up their evidence, and counts the prior once. The learners may have met different
    columns, levels and named actions, in any order.

    Parameters
    ----------
    learners : iterable of learners
        Bandits, or rankers, over the same `models.Logistic`, `models.Linear` or
        `models.Ridge`. The result has the class, settings and random stream of the first.
    base : learner, optional
        The trained learner that each began as a copy of. What it knew is then counted once.

    Returns
    -------
    learner
        It has all their actions. One that any of them has retired is retired.

    Examples
    --------
    >>> import fastcb
    >>> north, south = fastcb.FastCB(actions=["coat", "hat"]), fastcb.FastCB(actions=["hat", "fan"])
    >>> north.update_batch([{"sky": "snow"}] * 40, ["coat", "hat"] * 20, [1, 0] * 20)
    >>> south.update_batch([{"sky": "sun"}] * 40, ["hat", "fan"] * 20, [0, 1] * 20)
    >>> both = fastcb.merge([north, south])
    >>> both.rounds, both.actions, both.predict({"sky": "snow"}, available=["coat", "hat"])
    (80, ('coat', 'hat', 'fan'), 'coat')
    """
    if isinstance(learners, str | Mapping) or not np.iterable(learners):
        raise TypeError(f"learners is {reprlib.repr(learners)}; pass a list of learners")
    if not (given := [_saved(f"learners[{i}]", each) for i, each in enumerate(learners)]):
        raise ValueError("learners is empty; pass at least one")
    bases = [] if base is None else [_saved("base", base)]
    _check_alike(given, bases)
    # A learner that has learned nothing may still have added or retired an action.
    trained = [each for each in given if each.rounds > sum(base.rounds for base in bases)]
    trained = trained or [each for each in given if each.rounds][:1]
    bases = [base for base in bases if base.rounds and len(trained) > 1]
    per_action = not (trained and trained[0].learner._widths[1])
    everyone = given + bases
    names, places = merge_actions(everyone, per_action)
    heads = {each.label: at for each, at in zip(everyone, places, strict=True)}
    n_actions = len(names or places[0]) or None

    merged: Any = given[0].learner._untrained_with({"actions": names, "n_actions": n_actions})
    if trained:
        _state.fill(merged, _merge_states(merged, trained, bases, heads))
    for each in given:
        for action in heads[each.label][each.state["arrays"].get("retired", [])]:
            merged._native.retire_action(action)
    return merged  # type: ignore[no-any-return]


def _saved(label: str, learner: Any) -> Saved:
    if not hasattr(type(learner), "_merges"):
        raise TypeError(f"{label} is {reprlib.repr(learner)}; pass a fastcb learner")
    if not learner._merges:
        model = getattr(learner, "model", None)
        raise TypeError(
            f"{label} is {type(learner).__name__}{f' over {type(model).__name__}' * bool(model)}, "
            "whose training does not add up; merge learners such as FastCB over Logistic, Linear "
            "or Ridge, or teach one learner all the logs"
        )
    return Saved(label, learner, _state.capture(learner))


def _check_alike(given: list[Saved], bases: list[Saved]) -> None:
    first = given[0]
    for each in given + bases:
        for name in _SHARED_ARGUMENTS:
            own, wanted = (getattr(one.learner, name, None) for one in (each, first))
            if not same(own, wanted):
                raise ValueError(
                    f"{each.label} has the {name} {own!r}, but {first.label} has "
                    f"{wanted!r}; pass learners that were built alike"
                )
        if bases and each.rounds < bases[0].rounds:
            raise ValueError(
                f"base has learned {bases[0].rounds:,} rounds, and {each.label} only "
                f"{each.rounds:,}; pass the learner that they all began as a copy of"
            )


def _merge_states(
    merged: "ModelChooser", trained: list[Saved], bases: list[Saved], heads: dict[str, Array]
) -> dict[str, Any]:
    everyone, widths = trained + bases, trained[0].learner._widths
    state: dict[str, Any] = {"inputs": {"widths": list(widths)}}
    numberings: dict[str, list[Numbering]] = {}
    for side, (_, schema, names) in SIDES.items():
        state["inputs"][schema], state[names], numberings[side] = merge_columns(everyone, side)
    if merged.n_features is not None and state["inputs"]["schema"]:
        raise ValueError(
            f"learners[0] has n_features={merged.n_features}, but {trained[0].label} takes raw "
            "rows; pass learners that were built alike"
        )
    sides = {side: width for side, width in zip(SIDES, widths, strict=True) if width}
    shards, marks = [], []
    for i, each in enumerate(everyone):
        own = {side: numberings[side][i] for side in sides}
        shard = _shard(each, own, sides, heads[each.label], merged.n_actions or 1)
        shards.append(shard._replace(is_base=i >= len(trained)))
        # A mark is of a row's numbered columns and action.
        if not own["contexts"].moves() and (shard.heads == np.arange(len(shard.heads))).all():
            marks.extend(each.state["marks"])
    marks = list(np.unique(np.reshape(marks, (-1, 3)), axis=0))
    model = merge_models(shards, sides, merged.model)
    arrays = _outside_the_model(merged, trained, bases, len(sides) == 1)
    arrays |= {f"model.{name}": array for name, array in model.items()}
    return state | {"arrays": arrays, "marks": marks[:: 1 + len(marks) // (merged._most_marks + 1)]}


def _shard(
    each: Saved, numberings: dict[str, Numbering], widths: dict[str, int], heads: Array, count: int
) -> Shard:
    saved = each.state["arrays"].items()
    arrays = {key.removeprefix("model."): a for key, a in saved if key.startswith("model.")}
    for side, numbering in numberings.items():
        if len(widths) > 1 and len(arrays[f"{side}.rare"]):
            raise ValueError(
                f"{each.label} has action features, and rare columns such as ids or words, whose "
                "products cannot be merged; teach one learner all the logs"
            )
        for name in (f"{side}.common", f"{side}.rare"):
            arrays[name] = numbering.apply(arrays[name], widths[side])
    if len(widths) > 1:  # one head serves all the candidates
        heads, count = np.zeros(1, int), 1
    missing = {side: numbering.missing for side, numbering in numberings.items()}
    return Shard(arrays, heads, missing, False, np.ones(count))


def _outside_the_model(
    merged: "ModelChooser", trained: list[Saved], bases: list[Saved], per_action: bool
) -> Arrays:
    arrays = trained[0].learner._hand_over(dict(trained[0].state["arrays"]), merged)
    for name in arrays.keys() & _SUMS:
        own = np.array([each.state["arrays"][name] for each in trained])
        base = sum(each.state["arrays"][name] for each in bases)
        arrays[name] = np.maximum(own.sum(0) - (len(own) - 1) * base, own.max(0))
    if per_action:
        arrays["n_actions"] = np.array([merged.n_actions], arrays["n_actions"].dtype)
        arrays["retired"] = arrays["retired"][:0]
    return arrays
