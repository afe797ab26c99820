"""A saved file resumes its learner, and a bad file or a failed save does no harm."""

import contextlib
import ctypes
import dataclasses
import gc
import gzip
import io
import json
import os
import pickle
import signal
import struct
import subprocess
import sys
import weakref
import zlib

import numpy as np
import pandas as pd
import pytest
from catalogue import RECIPES
from tasks import CONTEXTS, matching, play, snapshot, trained

import fastcb
from fastcb import _core


@pytest.fixture
def path(tmp_path):
    return tmp_path / "learner.fastcb"


@pytest.fixture(params=RECIPES)
def make(request):
    """Only the learners that a file can hold."""
    return RECIPES[request.param]


def split(raw):
    """Reads a file as docs/saving.md describes it."""
    magic, version, checksum, header_bytes, array_bytes = struct.unpack("<8sIIQQ", raw[:32])
    assert (magic, version, checksum) == (b"\x89fastcb\n", 4, zlib.crc32(raw[32:]))
    assert len(raw) == 32 + header_bytes + array_bytes
    return json.loads(raw[32 : 32 + header_bytes]), raw[32 + header_bytes :]


def join(header, data, version=4):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    sizes = struct.pack("<IIQQ", version, zlib.crc32(text + data), len(text), len(data))
    return b"\x89fastcb\n" + sizes + text + data


@pytest.mark.parametrize("rounds", [0, 333])
def test_a_loaded_learner_goes_on_exactly_as_the_original(make, rounds, path):
    original = trained(make(reward_range=(-1, 1), seed=2**64 - 1), rounds)
    original.save(path)
    twin = fastcb.load(str(path))
    assert (type(twin), repr(twin)) == (type(original), repr(original))
    assert play(twin, *matching(200)) == play(original, *matching(200))


def test_a_pickles_buffers_may_arrive_at_any_address():
    learner, buffers = trained(fastcb.FastCB(3, 3), 20), []
    pickled = pickle.dumps(learner, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(bytearray(1) + buffer.raw())[1:] for buffer in buffers]
    assert snapshot(pickle.loads(pickled, buffers=shifted)) == snapshot(learner)


def test_column_names_are_saved(path):
    learner = fastcb.FastCB(3, 3)
    learner.choose_batch(pd.DataFrame(CONTEXTS, columns=["größe", '"', "offset"]))
    learner.save(path)
    assert fastcb.load(path).feature_names == ("größe", '"', "offset")


def test_the_file_is_as_documented(path):
    table = [[0, 1, 1], [1, 0, 0]]
    fastcb.Exp4(2, 1, policies=fastcb.policies.Table(table)).save(path)
    header, data = split(path.read_bytes())
    assert header["learner"]["class"] == "learners.Exp4"
    entry = header["learner"]["arguments"]["policies"]["arguments"]["table"]
    assert np.ndarray(entry["shape"], entry["dtype"], data, entry["offset"]).tolist() == table


def test_state_opens_under_every_instruction_set(make, isa):
    here = trained(make(), 200)
    saved, expected = pickle.dumps(here), here.probabilities(CONTEXTS)
    _core.force_isa("baseline")
    there = pickle.loads(saved)
    assert snapshot(there) == snapshot(here)
    if there.exact_probabilities:
        np.testing.assert_allclose(there.probabilities(CONTEXTS), expected, atol=1e-4)
    saved, expected = pickle.dumps(trained(there, 200)), there.predict(CONTEXTS)
    _core.force_isa(isa)
    np.testing.assert_array_equal(pickle.loads(saved).predict(CONTEXTS), expected)


def test_every_cut_and_every_damaged_byte_is_refused(path):
    trained(fastcb.FastCB(3, 3), 10).save(path)
    raw = path.read_bytes()

    def refused(contents, message):
        path.unlink()
        path.write_bytes(contents)
        with pytest.raises(ValueError, match=f"learner.fastcb': .*({message})"):
            fastcb.load(path)

    for size in range(len(raw)):
        refused(raw[:size], "truncated")
        flipped = raw[:size] + bytes([raw[size] ^ 1 << size % 8]) + raw[size + 1 :]
        refused(flipped, "corrupt|truncated|format|not a file that save")
    refused(raw + b"\0", "corrupt")


def test_a_newer_file_and_a_pickle_are_named(path):
    path.write_bytes(join("anything", b"", version=99))
    with pytest.raises(ValueError, match=r"format 99.*upgrade"):
        fastcb.load(path)
    path.write_bytes(pickle.dumps(fastcb.FastCB(3, 3)))
    with pytest.raises(ValueError, match=r"pickle\.load"):
        fastcb.load(path)


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        (["learner", "class"], "learners.FromTheFuture"),
        (["learner", "class"], "builtins.print"),
        (["learner", "class"], ["learners.FastCB"]),
        (["learner"], {"class": "models.Logistic", "arguments": {}}),
        (["learner", "arguments", "new_option"], 1),
        (["learner", "arguments", "n_actions"], 4),
        (["learner", "arguments", "n_features"], 2**40),
        (["feature_names"], 7),
        (["arrays"], None),
        (["arrays", "rounds", "dtype"], "|O"),
        (["arrays", "rounds", "shape"], [2**40]),
        (["arrays", "rounds", "shape"], [2**70]),
        (["arrays", "rounds", "shape"], [-1]),
        (["arrays", "rounds", "offset"], 2**40),
        (["arrays", "random.state", "offset"], 0),
    ],
)
def test_a_sound_checksum_does_not_excuse_wrong_contents(path, keys, value):
    fastcb.FastCB(3, 3).save(path)
    header, data = split(path.read_bytes())
    path.write_bytes(join(header, data))
    fastcb.load(path)
    entry = header
    for key in keys[:-1]:
        entry = entry[key]
    entry[keys[-1]] = value
    path.write_bytes(join(header, data))
    with pytest.raises(ValueError, match="cannot load"):
        fastcb.load(path)


@pytest.mark.parametrize("header", ["", "[]", "{}", "[" * 100_000], ids=len)
def test_a_header_that_describes_nothing_is_refused(path, header):
    path.write_bytes(join(header, b""))
    with pytest.raises(ValueError, match="cannot load"):
        fastcb.load(path)


def test_state_that_is_not_finite_is_refused():
    learner = fastcb.FastCB(2, 100)
    fastcb.simulate(learner, np.eye(100), np.ones((100, 2)))  # both common and rare columns
    restore, (state,) = learner.__reduce__()
    for name, array in state["arrays"].items():
        for value in (np.nan, -np.inf) if array.dtype.kind == "f" and array.size else ():
            spoiled = np.append(array[:-1], array.dtype.type(value))
            with pytest.raises(ValueError, match="not finite"):
                restore({**state, "arrays": {**state["arrays"], name: spoiled}})


@dataclasses.dataclass(frozen=True, eq=False)
class Mine(fastcb.FastCB):
    pass


def test_a_class_of_the_users_needs_pickle(path):
    with pytest.raises(TypeError, match=r"Mine.*pickle"):
        Mine(3, 3).save(path)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize("disposition", ["SIG_IGN", "SIG_DFL"], ids=["disk full", "killed"])
def test_a_save_that_stops_halfway_leaves_the_previous_file(path, disposition):
    fastcb.FastCB(3, 3).save(path)
    before = path.read_bytes()
    script = f"""if True:
        import fastcb, resource, signal, sys
        signal.signal(signal.SIGXFSZ, signal.{disposition})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        fastcb.FastCB(10_000, 3).save(sys.argv[1])
    """
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert path.read_bytes() == before
    if disposition == "SIG_DFL":
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert f"File too large: '{path}'" in done.stderr
        assert list(path.parent.iterdir()) == [path]


def test_saving_keeps_links_and_permissions(path):
    link = path.with_name("latest")
    link.symlink_to(path)
    path.touch(0o600)
    trained(fastcb.FastCB(3, 3), 5).save(link)
    assert link.is_symlink()
    assert (fastcb.load(path).rounds, path.stat().st_mode & 0o777) == (5, 0o600)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_saving_keeps_the_owner(path):
    path.touch()
    os.chown(path, 1234, 5678)
    fastcb.FastCB(3, 3).save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_saving_syncs_the_file_and_then_the_folder_that_names_it(tmp_path, monkeypatch):
    path, synced = tmp_path / "new", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    fastcb.FastCB(3, 3).save(path)
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_lent_history_cannot_be_read_once_the_save_is_over():
    learner, lent = fastcb.ExploreFirst(3, 3, explore_rounds=10**6), {}
    fastcb.simulate(learner, *matching(100_000))
    learner._native.lend_state(lambda: lent.update(learner._native.save_state()))
    with pytest.raises(ValueError, match="no longer lends"):
        lent["oracle.features"].piece(0, 8)


def test_saving_replaces_only_a_regular_file(path):
    os.mkfifo(path)
    for other in (path, path.parent):
        with pytest.raises(ValueError, match="not a regular file"):
            fastcb.FastCB(3, 3).save(other)
    with pytest.raises(FileNotFoundError, match="nowhere/learner"):
        fastcb.FastCB(3, 3).save(path.parent / "nowhere" / "learner")


def test_a_dropped_learner_is_freed_at_once(make):
    learner = pickle.loads(pickle.dumps(trained(make(), 20)))
    native = weakref.ref(learner._native)
    del learner
    assert native() is None


def test_loading_and_dropping_leaks_nothing(make, path, heap_bytes):
    trained(make(), 100).save(path)
    restore, (state,) = fastcb.load(path).__reduce__()

    def heap_after(cycles):
        for _ in range(cycles):
            fastcb.load(path).choose(CONTEXTS[0])
            with contextlib.suppress(ValueError):
                restore({**state, "arrays": dict(list(state["arrays"].items())[:-1])})
        gc.collect(1)
        return heap_bytes()

    # Caches and hash tables grow now and then; a leak would show in every block of cycles.
    assert min(np.diff([heap_after(20) for _ in range(5)])) < 20 * 32


@pytest.fixture(scope="module")
def heap_bytes():
    class Usage(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None) or pytest.skip("needs glibc 2.33")
    mallinfo.restype = Usage
    mapped, in_use = 4, 7
    return lambda: sum(mallinfo().counts[field] for field in (mapped, in_use))


def test_learners_follow_one_another_in_an_open_file(tmp_path):
    learners = [trained(fastcb.FastCB(3, 3), 50), trained(fastcb.ILTCB(3, 3), 50)]
    with gzip.open(tmp_path / "both", "wb") as file:
        for learner in learners:
            learner.save(file)
    with gzip.open(tmp_path / "both") as file:
        assert [snapshot(fastcb.load(file)) for _ in learners] == list(map(snapshot, learners))


def test_a_short_stream_and_a_text_file_are_refused():
    fastcb.FastCB(3, 3).save(file := io.BytesIO())
    with pytest.raises(ValueError, match="truncated"):
        fastcb.load(io.BytesIO(file.getvalue()[:-1]))
    for call in (fastcb.load, fastcb.FastCB(3, 3).save):
        with pytest.raises(TypeError, match="binary mode"):
            call(io.StringIO())
