"""Fuzz targets for atheris: `python tests/fuzz.py load|sparse [libFuzzer's options]`.

`make fuzz` runs both on the sanitized build. An input that fails is written to a crash-* file;
pass that as an option to replay it.
"""

import contextlib
import copy
import functools
import os
import pickle
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from catalogue import RECIPES
from tasks import CONTEXTS, matching, snapshot, trained

import fastcb
from fastcb import _saving, _state

INTEGERS = [0, 1, -1, 2, 3, 4, 16, 255, 65535, 2**31 - 1, -(2**31), 2**32, 2**59, 2**63 - 1]
REALS = [*INTEGERS, 0.5, -0.5, 1e-300, 1e-38, 1e38, -1e38, 1e308, -1e308, np.nan, np.inf]
ARGUMENTS = [*REALS[:8], -0.5, 1e-300, 1e308, 2**63, np.nan, None, True, "", [], {}, np.ones(2)]


def pick(source, options):
    return options[source.ConsumeIntInRange(0, len(options) - 1)]


def odd_numbers(source, dtype, size):
    options = np.array(REALS if np.dtype(dtype).kind == "f" else INTEGERS)
    with np.errstate(over="ignore"):
        return np.array([pick(source, options) for _ in range(size)]).astype(dtype)


def spoil_array(source, array):
    match source.ConsumeIntInRange(0, 4) if array.size else 0:
        case 0:
            return np.resize(array, source.ConsumeIntInRange(0, 2 * array.size + 4))
        case 1:
            array.fill(odd_numbers(source, array.dtype, 1)[0])
        case 2:
            position = source.ConsumeIntInRange(0, array.nbytes - 1)
            array.view(np.uint8)[position] ^= source.ConsumeUInt(1)
        case _:
            position = source.ConsumeIntInRange(0, array.size - 1)
            array[position] = odd_numbers(source, array.dtype, 1)[0]
    return array


def spoil_arguments(source, described):
    name, value = pick(source, [*described["arguments"].items()] or [("unknown", None)])
    if isinstance(value, dict) and value and source.ConsumeBool():
        spoil_arguments(source, value)
    else:
        described["arguments"][name] = pick(source, ARGUMENTS)


def spoil_bytes(source, path):
    """Changes a byte and mends the checksum, which would otherwise stop every input."""
    raw, start = bytearray(path.read_bytes()), _saving.PREAMBLE.size
    raw[source.ConsumeIntInRange(0, len(raw) - 1)] = source.ConsumeUInt(1)
    raw[12:16] = zlib.crc32(raw[start:]).to_bytes(4, "little")
    path.write_bytes(raw)


@functools.cache
def sound_state(name, rounds):
    return _state.capture(trained(RECIPES[name](), rounds))


def load(source, path):
    """A forged file is refused, or gives a learner that stays within its memory and its actions."""
    state = copy.deepcopy(sound_state(pick(source, [*RECIPES]), pick(source, [40, 3, 0])))
    for _ in range(source.ConsumeIntInRange(1, 3)):
        if source.ConsumeIntInRange(0, 7) == 7:
            spoil_arguments(source, state["learner"])
        else:
            name = pick(source, [*state["arrays"]])
            state["arrays"][name] = spoil_array(source, state["arrays"][name])
    _saving.save(state, path)
    if source.ConsumeIntInRange(0, 7) == 7:
        spoil_bytes(source, path)
    with contextlib.suppress(ValueError):
        learner = fastcb.load(path)
        actions = [*learner.predict(CONTEXTS), *learner.choose_batch(CONTEXTS)[0]]
        assert set(actions) <= set(range(learner.n_actions)), actions
        learner.probabilities(CONTEXTS[0])
        fastcb.simulate(learner, *matching(30))
        pickle.loads(pickle.dumps(learner))


def sparse(source, _):
    """A matrix with any indices is refused with no trace, or plays as its dense form does."""
    make, rows = RECIPES[pick(source, [*RECIPES])], source.ConsumeIntInRange(1, 4)
    lengths = source.ConsumeIntListInRange(rows, 0, 5)
    matrix = sp.csr_array((rows, 3))
    matrix.indptr = np.cumsum([0, *lengths], dtype=pick(source, [np.int32, np.int64]))
    matrix.indices = np.array(source.ConsumeIntListInRange(sum(lengths), 0, 2), matrix.indptr.dtype)
    matrix.data = odd_numbers(source, pick(source, ["f8", "f4", "i8", "u1"]), sum(lengths))
    if part := pick(source, [None, None, "indptr", "indices", "data"]):
        setattr(matrix, part, spoil_array(source, getattr(matrix, part)))
    learner, twin, rewards = make(), make(), matching(rows)[1]
    try:
        fastcb.simulate(learner, matrix, rewards)
    except ValueError:
        pass
    else:
        fastcb.simulate(twin, matrix.toarray(), rewards)
    assert snapshot(learner) == snapshot(twin)


def main():
    import atheris

    target = {"load": load, "sparse": sparse}[sys.argv.pop(1)]
    os.fsync = lambda _: None  # syncing each input to disk would take most of the time
    options = ["-max_len=64", "-len_control=0", "-timeout=60", "-verbosity=0"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "learner.fastcb")
        atheris.Setup(
            [sys.argv[0], *options, "-print_final_stats=1", *sys.argv[1:]],
            lambda data: target(atheris.FuzzedDataProvider(data), path),
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
