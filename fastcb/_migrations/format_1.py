"""From format 1 to format 2, in which models are built from a scaler, a structure and a solver.

What format 1 kept to judge trends, restarts, loose ranges and trials is converted or dropped.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb._migrations import format_1_features as features
from fastcb._migrations.arrays import Arrays, part, typed, under
from fastcb._migrations.format_1_models import Setting, model

DROPPED = {"reward_scale", "trials", "noise", "plays", "standardizer"}


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    old, arguments = state["arrays"], state["learner"]["arguments"]
    new = dict(old)

    def replace(name: str, arrays: Arrays) -> None:
        for key in under(name, part(old, name)):
            del new[key]
        new.update(arrays)

    for name in "model", "reward_model":
        # A table's average rewards have not changed.
        if (arrays := part(old, name)) and "sums" not in arrays:
            setting = _setting(arguments[name], old)
            replace(name, under(name, model(arrays, setting)))
    if standardizer := part(old, "oracle.standardizer"):
        clock = typed("f8", shown=standardizer["offered"], next_review=0)
        frames = under("frames", features.dense_frames(standardizer))
        replace("oracle.standardizer", under("oracle", frames | clock))
    if rivals := part(old, "rivals"):
        weights = rivals["weights"].reshape(-1, len(old["gains"]))
        replace("rivals", under("rivals", features.corrections(rivals, weights)))
    if "correction0" in old:
        weights = _take_cover(new, len(old["plays"])) / new["model.width"]
        new |= under("cover", features.corrections(old, weights))
    arrays = {key: array for key, array in new.items() if key.partition(".")[0] not in DROPPED}
    return {**state, "arrays": arrays}


def _setting(described: dict[str, Any], old: Arrays) -> Setting:
    cls = described["class"]  # a pickle holds the user's subclass itself
    names = [cls.partition(".")[2]] if isinstance(cls, str) else [c.__name__ for c in cls.__mro__]
    logistic = "Logistic" in names or "Kernel" in names
    return Setting(
        logistic, described["arguments"], int(old["rounds"][0]), part(old, "reward_scale")
    )


def _take_cover(arrays: Arrays, n_actions: int) -> Any:
    """Remove each voter's matrix, and return them side by side, padded as the rule has them."""
    width = 4 if n_actions <= 4 else -(-n_actions // 16) * 16
    voters: list[NDArray[Any]] = []
    while (weights := arrays.pop(f"correction{len(voters)}", None)) is not None:
        voters.append(np.pad(weights.reshape(-1, n_actions), [(0, 0), (0, width - n_actions)]))
    return np.hstack(voters)
