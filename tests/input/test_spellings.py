"""Strings that are found by their bytes are found as a dict would find them."""

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcb
from fastcb._input.series import from_arrow

# They differ in one byte, at every place and length, or only in their length.
ALIKE = sorted({"a" * i + end + "a" * j for i in range(21) for j in range(21) for end in "ab"})
ODD = ["", "\0", "\0\0", "é", "x" * 2000, "7", "\7" + "\0" * 7 + "\xff", 7, -7, 2**70, 0, 0.5]


def test_each_name_is_its_own_action():
    names = ALIKE + ODD
    learner = fastcb.FastCB(actions=names, n_features=1)
    for place, name in enumerate(json.loads(json.dumps(names))):
        assert learner.probabilities([0.0], available=[name]).argmax() == place
    assert learner.choose([0.0], available=[7.0])[0] == 7
    for name in ("a" * 10 + "c" + "a" * 10, "c", 8, 2**64 + 7):
        with pytest.raises(ValueError, match="no action"):
            learner.choose([0.0], available=[name])


def cells_of(column):
    values, _, codes = from_arrow(column)
    return values if codes is None else [None if code < 0 else values[code] for code in codes]


@pytest.mark.parametrize("dtype", [pa.string(), pa.large_string()])
@given(st.lists(st.none() | st.text() | st.sampled_from(ALIKE), min_size=1), st.integers(0, 9))
def test_a_column_of_arrow_strings_keeps_its_cells(dtype, cells, start):
    column = pa.array(cells * 210, dtype)[start:]
    for each in (column, pa.chunked_array([column]), pa.chunked_array([column, column])):
        assert cells_of(each) == each.to_pylist()


@pytest.mark.parametrize("cells", [ALIKE, list(map(str, range(1024))), list(map(str, range(5000)))])
def test_so_do_many_and_alike_ones(cells):
    assert cells_of(pa.array(cells * 2)) == cells * 2


def test_the_text_under_a_null_is_no_level():
    _, offsets, text = pa.array(["a", "b"] * 200).buffers()
    valid = pa.py_buffer(np.packbits([1, 0] * 200, bitorder="little"))
    assert cells_of(pa.StringArray.from_buffers(400, offsets, text, valid)) == ["a", None] * 200
