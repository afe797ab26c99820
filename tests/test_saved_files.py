"""Files that earlier releases saved still open, play as they did, and go on learning."""

import json

import numpy as np
import pytest
from catalogue import LEARNERS
from saved_files import FOLDER, observe, write_missing

import fastcb


def check(path):
    then, now = json.loads(path.with_suffix(".json").read_text()), observe(path)
    assert (now["rounds"], now["best"]) == (then["rounds"], then["best"]), path.name
    if "probabilities" in then:
        np.testing.assert_allclose(
            now["probabilities"], then["probabilities"], atol=1e-3, err_msg=path.name
        )
    assert now["relearned"] >= then["relearned"], path.name


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.fastcb")), ids=lambda path: path.stem)
def test_an_old_file_opens(path, isa):
    check(path)


@pytest.fixture(scope="module")
def todays_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    write_missing(folder)
    return sorted(folder.glob("*.fastcb"))


def test_files_written_today_would_pass(todays_files, isa):
    assert {type(fastcb.load(path)) for path in todays_files} == set(LEARNERS)
    for path in todays_files:
        check(path)
