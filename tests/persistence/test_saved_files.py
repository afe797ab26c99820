"""Files that earlier releases saved still open, play as they did, and go on learning."""

import json

import numpy as np
import pytest
from catalogue import LEARNERS, exported
from saved_files import FOLDER, missing, observe, write_missing
from specimens import ACTIVE_LEARNERS

import fastcb


def check(path):
    then, now = json.loads(path.with_suffix(".json").read_text()), observe(path)
    assert (now["rounds"], now["best"]) == (then["rounds"], then["best"]), path.name
    if path.name.startswith("BISTRO") and "probabilities" in then:
        # Its favourite comes from random noise, which a release may draw differently.
        for each in (then, now):
            each["probabilities"] = np.sort(each["probabilities"])
    if "probabilities" in then and "probabilities" in now:
        np.testing.assert_allclose(
            now["probabilities"], then["probabilities"], atol=1e-3, err_msg=path.name
        )
    assert now["relearned"] >= then["relearned"], path.name


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.fastcb")), ids=lambda path: path.stem)
def test_an_old_file_opens(path, isa):
    check(path)


def test_no_learner_or_part_lacks_a_file():
    assert [*missing(FOLDER)] == [], "run `make saved-files`, and commit tests/saved"


@pytest.fixture(scope="module")
def todays_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    write_missing(folder)
    return sorted(folder.glob("*.fastcb"))


def test_the_files_hold_every_exported_class_that_can_be_saved(todays_files):
    learners = [fastcb.load(path) for path in todays_files]
    parts = [getattr(each, name, None) for each in learners for name in ("model", "policies")]
    expected = {
        fastcb.Continuous,
        *LEARNERS,
        *ACTIVE_LEARNERS,
        fastcb.Ranker,
        *exported(fastcb.models, fastcb.models.Model),
        *exported(fastcb.policies, fastcb.policies.PolicyClass),
    }
    need_pickle = {fastcb.policies.Oracle, fastcb.policies.Sklearn}
    need_pickle |= {fastcb.Rule, fastcb.models.Sklearn}
    assert expected - set(map(type, learners + parts)) == need_pickle


def test_files_written_today_would_pass(todays_files, isa):
    for path in todays_files:
        check(path)
