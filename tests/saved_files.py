"""Saved learners that every later release must open. Run this to write those that are missing:

    python tests/saved_files.py

Beside each file is a record of what its learner did. Neither is ever rewritten.
"""

import json
from pathlib import Path

import numpy as np
from catalogue import RECIPES
from tasks import CONTEXTS, matching

import fastcb

FOLDER = Path(__file__).parent / "saved"


def observe(path):
    """What a loaded learner does, apart from whatever hangs on its random draws."""
    learner = fastcb.load(path)
    record = {"rounds": learner.rounds, "best": learner.predict(CONTEXTS).tolist()}
    if learner.exact_probabilities:
        record["probabilities"] = learner.probabilities(CONTEXTS).round(6).tolist()
    # A log of every action in every context, after the paying action has moved on by one.
    contexts, actions = np.divmod(np.arange(1800) % 9, 3)
    paid = actions == (contexts + 1) % 3
    learner.update_batch(CONTEXTS[contexts], actions, paid, np.full(len(paid), 1 / 3))
    record["relearned"] = int((learner.predict(CONTEXTS) == [1, 2, 0]).sum())
    return record


def write_missing(folder):
    """Covers each learner and each class or model once; all pairings would add nothing."""
    folder.mkdir(exist_ok=True)
    covered = {word for path in folder.glob("*.fastcb") for word in path.stem.split("-")}
    for name, make in RECIPES.items():
        if covered.issuperset(name.split("-")):
            continue
        covered.update(name.split("-"))
        learner, path, (X, rewards) = make(), folder / f"{name}.fastcb", matching(45)
        # Rewards that differ little leave probabilities that depend on all of the state.
        fastcb.simulate(learner, X, 0.4 + 0.2 * rewards)
        learner.save(path)
        path.with_suffix(".json").write_text(json.dumps(observe(path)) + "\n")


if __name__ == "__main__":
    write_missing(FOLDER)
