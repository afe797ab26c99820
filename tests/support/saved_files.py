"""Saved learners that every later release must open. `make saved-files` writes any that is missing.

Beside each file is a record of what its learner did. Neither is ever rewritten.
"""

import json
from pathlib import Path

from specimens import SPECIMENS

import fastcb

FOLDER = Path(__file__).parents[1] / "saved"


def observe(path):
    """What a loaded learner does, apart from whatever hangs on its random draws."""
    specimen, learner = SPECIMENS[path.stem], fastcb.load(path)
    record = {"rounds": learner.rounds, "best": specimen.best(learner)}
    # How far to trust the evidence is a tuned default, which a release may change.
    if getattr(learner, "exact_probabilities", True) and not hasattr(learner, "alpha"):
        plain = learner.with_params(optimism=0) if hasattr(learner, "optimism") else learner
        record["probabilities"] = specimen.probabilities(plain).round(6).tolist()
    record["relearned"] = specimen.relearn(learner)
    return record


def covered_by(name):
    """Its learner and its part. A model and a policy class may share a name, but not a keyword."""
    learner, _, part = name.partition("-")
    return {learner, (part, "policies" in getattr(SPECIMENS[name].make, "keywords", ()))}


def missing(folder):
    """Each learner and each part needs a file; all their pairings would add nothing."""
    covered = set().union(*(covered_by(path.stem) for path in folder.glob("*.fastcb")))
    for name in SPECIMENS:
        if not covered >= covered_by(name):
            covered |= covered_by(name)
            yield name


def write_missing(folder):
    folder.mkdir(exist_ok=True)
    for name in missing(folder):
        specimen, path = SPECIMENS[name], folder / f"{name}.fastcb"
        specimen.practise(specimen.make(), 45).save(path)
        path.with_suffix(".json").write_text(json.dumps(observe(path)) + "\n")


if __name__ == "__main__":
    write_missing(FOLDER)
