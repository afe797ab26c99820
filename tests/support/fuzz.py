"""Fuzz targets: `python tests/support/fuzz.py load|migrate|sparse --plain SEED RUNS`.

`make fuzz` runs all three so, on the sanitized build. Each input comes from its own seed, so a run
is exactly repeatable. With libFuzzer's options in place of `--plain`, atheris searches by coverage
instead. It writes an input that fails to a crash-* file; pass that as an option to replay it.
"""

import contextlib
import copy
import functools
import io
import json
import os
import pickle
import random
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from saved_files import FOLDER
from specimens import OPEN, SPECIMENS
from tasks import snapshot
from trained_states import STATES, offer

import fastcb
from fastcb import _state
from fastcb._persistence import files

INTEGERS = [0, 1, -1, 2, 3, 4, 16, 255, 65535, 2**31 - 1, -(2**31), 2**32, 2**59, 2**63 - 1]
REALS = [*INTEGERS, 0.5, -0.5, 1e-300, 1e-38, 1e38, -1e38, 1e308, -1e308, np.nan, np.inf]
ARGUMENTS = [*REALS[:8], -0.5, 1e-300, 1e308, 2**63, np.nan, None, True, "", [], {}, np.ones(2)]
SPARSE_READERS = ["FastCB-Logistic", "FastCB-wide", "ILTCB-Linear", "Exp4-LinearSet"]
STORED = sorted(FOLDER.rglob("*.fastcb"))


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
    raw, start = bytearray(path.read_bytes()), files.PREAMBLE.size
    raw[source.ConsumeIntInRange(0, len(raw) - 1)] = source.ConsumeUInt(1)
    raw[12:16] = zlib.crc32(raw[start:]).to_bytes(4, "little")
    path.write_bytes(raw)


@functools.cache
def sound_state(name, rounds):
    return _state.capture(SPECIMENS[name].practise(SPECIMENS[name].make(), rounds))


@functools.cache
def stored_state(path):
    """What a file holds, in its own format."""
    version, header, data = files._read_checked(io.BytesIO(path.read_bytes()), None)
    return {**json.loads(header, object_hook=files._array_reader(data)), "format": version}


def forge(source, sound, path):
    """Return the learner that a spoiled copy of the state gives, or None if it is refused."""
    state = copy.deepcopy(sound)
    for _ in range(source.ConsumeIntInRange(1, 3)):
        if source.ConsumeIntInRange(0, 7) == 7:
            spoil_arguments(source, state["learner"])
        else:
            name = pick(source, [*state["arrays"]])
            state["arrays"][name] = spoil_array(source, state["arrays"][name])
    with open(path, "wb") as file:
        files.write(state, file)
    if source.ConsumeIntInRange(0, 7) == 7:
        spoil_bytes(source, path)
    try:
        return fastcb.load(path)
    except ValueError:
        return None


def exercise(specimen, learner):
    # Numbers in range can still make no sense together, as with equations that have no solution.
    with contextlib.suppress(ValueError, RuntimeError):
        if isinstance(learner, fastcb.Continuous):
            assert learner.low <= learner.choose(np.ones(3))[0] <= learner.high
        else:
            assert set(specimen.best(learner)) <= set(range(getattr(learner, "n_actions", 2) or 3))
        specimen.probabilities(learner)
        pickle.loads(pickle.dumps(specimen.practise(learner, 30)))


def load(source, path):
    """A forged file is refused, or gives a learner that stays within its memory and its actions."""
    kind, specimen = pick(source, [*SPECIMENS.items()])
    if (learner := forge(source, sound_state(kind, pick(source, [40, 3, 0])), path)) is not None:
        exercise(specimen, learner)


def migrate(source, path):
    """The same for the files of earlier releases, which first go through the migrations."""
    stored = pick(source, STORED)
    if (learner := forge(source, stored_state(stored), path)) is None:
        return
    if stored.parent == FOLDER:
        exercise(SPECIMENS[stored.stem], learner)
        return
    X, rewards = (array[:30] for array in STATES[stored.stem][2:])
    with contextlib.suppress(ValueError, RuntimeError):
        run = fastcb.simulate(learner, X, rewards, **offer(learner))
        assert set(run.actions) <= {0, 1, 2}
        pickle.loads(pickle.dumps(learner))


def odd_matrix(source, shape):
    layout = pick(source, [sp.csr_array, sp.csc_array] if shape[1] < 9 else [sp.csr_array])
    runs, length = shape if layout is sp.csr_array else shape[::-1]
    matrix, counts = layout(shape), source.ConsumeIntListInRange(runs, 0, 5)
    matrix.indptr = np.cumsum([0, *counts], dtype=pick(source, [np.int32, np.int64]))
    positions = [pick(source, [0, 1 % length, length - 1]) for _ in range(sum(counts))]
    matrix.indices = np.array(positions, matrix.indptr.dtype)
    # Where wider integers overflow as duplicates, the dense form wraps round and fastcb does not.
    matrix.data = odd_numbers(source, pick(source, ["f8", "f4", "i2", "u1"]), sum(counts))
    if part := pick(source, [None, None, "indptr", "indices", "data"]):
        setattr(matrix, part, spoil_array(source, getattr(matrix, part)))
    return matrix


def sparse(source, _):
    """A matrix with any indices is refused with no trace, or teaches what its dense form does."""
    specimen, rows = OPEN[pick(source, SPARSE_READERS)], source.ConsumeIntInRange(1, 4)
    learner, twin = specimen.make(), specimen.make()
    matrix = odd_matrix(source, (rows, learner.n_features))
    method = "update" if rows == 1 else "update_batch"
    feedback = [np.full(rows, value).squeeze() for value in (1, 0.75, 0.5)]
    try:
        getattr(learner, method)(matrix, *feedback)
    except ValueError:
        pass
    else:
        getattr(twin, method)(matrix.toarray(), *feedback)
    assert snapshot(learner) == snapshot(twin)


class SeededSource(random.Random):
    """The calls of atheris's FuzzedDataProvider that the targets use."""

    ConsumeIntInRange = random.Random.randint

    def ConsumeUInt(self, size):
        return self.getrandbits(8 * size)

    def ConsumeBool(self):
        return bool(self.getrandbits(1))

    def ConsumeIntListInRange(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]


def run_plain(target, first, runs, path):
    for seed in range(first, first + runs):
        try:
            target(SeededSource(seed), path)
        except Exception as error:
            error.add_note(f"replay it with: {target.__name__} --plain {seed} 1")
            raise


TARGETS = {"load": load, "migrate": migrate, "sparse": sparse}


def run_guided(target, path):
    import atheris

    options = ["-max_len=64", "-len_control=0", "-timeout=60", "-verbosity=0", "-print_funcs=0"]
    options += ["-use_cmp=0", "-use_memmem=0"]  # what Python compares would upset the seed
    options += ["-rss_limit_mb=8192"]  # forged arguments may ask for a large, valid learner
    atheris.Setup(
        [sys.argv[0], *options, "-print_final_stats=1", *sys.argv[1:]],
        lambda data: target(atheris.FuzzedDataProvider(data), path),
    )
    atheris.Fuzz()


def main():
    target = TARGETS[sys.argv.pop(1)]
    os.fsync = lambda _: None  # syncing each input to disk would take most of the time
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "learner.fastcb")
        if sys.argv[1:2] == ["--plain"]:
            run_plain(target, *map(int, sys.argv[2:]), path)
        else:
            run_guided(target, path)


if __name__ == "__main__":
    main()
