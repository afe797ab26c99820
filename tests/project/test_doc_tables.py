"""The manual's tables of learners and of policy classes say what the classes do."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest
from catalogue import LEARNERS, RECIPES, UNSAVED, exported

import fastcb
from fastcb.models import Kernel, Network

DOCS = Path(__file__).parents[2] / "docs"
YES = {True: "yes", False: "no"}


def table(page, heading):
    """The rows under a heading, by the class that each names."""
    section = (DOCS / page).read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0].strip("`").split(".")[-1]: dict(zip(header, row, strict=True)) for row in rows}


def grows(learner):
    random, sizes = np.random.default_rng(0), []
    for _ in range(2):
        fastcb.simulate(learner, random.normal(size=(2000, 3)), random.random((2000, 3)))
        sizes.append(len(pickle.dumps(learner._native.save_state())))
    return sizes[1] > sizes[0] + 500


def test_every_learner_has_a_row():
    assert set(table("learners.md", "What each needs and offers")) == {c.__name__ for c in LEARNERS}


@pytest.mark.parametrize("cls", LEARNERS)
def test_a_learners_row_is_true(cls):
    row = table("learners.md", "What each needs and offers")[cls.__name__]
    built = [make() for make in RECIPES.values() if make.func is cls]
    built = built or [UNSAVED[cls.__name__]()]
    takes_contexts = "contexts" in {field.name for field in dataclasses.fields(cls)}
    assert row["needs"] == cls.needs + ", `contexts=`" * takes_contexts
    assert row["exact `prob`"] == YES[cls.exact_probabilities]
    # These grow until their samples of rounds are full.
    plain = [each for each in built if not isinstance(getattr(each, "model", 0), Kernel | Network)]
    assert row["keeps a history"] == YES[grows(plain[0])]
    for learner in built:
        if row["`available=`"] == "ranking classes":
            assert learner.accepts_available == learner.policies.ranks_actions
        else:
            assert row["`available=`"] == YES[learner.accepts_available]


def test_the_table_of_policy_classes_is_true():
    rows = table("policy-classes.md", "The classes")
    assert {name: (row["finite"], row["ranks actions"]) for name, row in rows.items()} == {
        cls.__name__: (YES[issubclass(cls, fastcb.policies.FiniteClass)], YES[cls.ranks_actions])
        for cls in exported(fastcb.policies, fastcb.policies.PolicyClass)
    }
