"""A learner as plain data: its class, its arguments, named arrays and a format version."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from fastcb._arguments import Configured
from fastcb._migrations import FORMAT_VERSION, migrate

if TYPE_CHECKING:
    from fastcb._learners.trainable import Trainable


def _describe(value: Any) -> Any:
    if not isinstance(value, Configured):
        return value
    cls = type(value)
    built_in = Configured._by_saved_name.get(cls._saved_name()) is cls
    arguments = {name: _describe(argument) for name, argument in value._arguments().items()}
    return {"class": cls._saved_name() if built_in else cls, "arguments": arguments}


def _rebuild(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    cls = value["class"]
    if isinstance(cls, str):
        cls = Configured._by_saved_name[cls]
    return cls(**{name: _rebuild(argument) for name, argument in value["arguments"].items()})


def _aligned(array: Any) -> Any:
    """Pickle's out-of-band buffers, as Dask sends them, can lie at any address."""
    # numpy's own flag calls every empty array aligned.
    crooked = isinstance(array, np.ndarray) and not (array.size and array.flags.aligned)
    return array.copy() if crooked else array


def capture(learner: "Trainable") -> dict[str, Any]:
    """Return all that `restore` needs. Defaults are spelled out, so later ones cannot change it."""
    with learner._lock:
        arrays, inputs = learner._native.save_state(), learner._save_inputs()
        described = _describe(learner)
    if "n_actions" in arrays:  # compiled code may have added one in between
        arguments, count = described["arguments"], int(arrays["n_actions"][0])
        arguments["n_actions"] = count
        arguments["actions"] = arguments["actions"] and arguments["actions"][:count]
    return {
        "format": FORMAT_VERSION,
        "learner": described,
        "feature_names": learner._names,
        "action_feature_names": learner._action_names,
        "inputs": inputs,
        "marks": learner._marks,
        "arrays": arrays,
    }


def restore(state: dict[str, Any]) -> "Trainable":
    """Build the learner that `capture` saw. Pickles name this function, so it must stay here."""
    state = migrate(state)
    learner = cast("Trainable", _rebuild(state["learner"]))
    fill(learner, state)
    return learner


def fill(learner: "Trainable", state: dict[str, Any]) -> None:
    """Give an untrained learner the training that `capture` saw."""
    if (inputs := state.get("inputs")) is not None:
        learner._load_inputs(inputs)
    learner._native.load_state({name: _aligned(a) for name, a in state["arrays"].items()})
    learner._set("_marks", np.array(state.get("marks", ()), np.uint32).reshape(-1, 3))
    both = state["feature_names"], state["action_feature_names"]
    learner._adopt_names(*(None if names is None else tuple(map(str, names)) for names in both))
