"""A learner's state as a file, in the format that docs/saving.md describes."""

import json
import math
import os
import shutil
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastcb import _state

MAGIC = b"\x89fastcb\n"
PREAMBLE = struct.Struct("<8sIIQQ")  # magic, format, checksum, sizes of the header and the arrays
ALIGNMENT = 8
DTYPES = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8")


def save(state: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write what `_state.capture` returned."""
    blocks: list[Any] = []

    def place(value: Any) -> dict[str, Any]:
        if not (isinstance(value, np.ndarray) and value.dtype.str in DTYPES):
            raise TypeError(
                f"this learner holds {value!r:.80}, a Python object, and a saved file holds no "
                "code; store the learner with pickle"
            )
        offset = sum(block.nbytes for block in blocks)
        blocks.extend([value.ravel(), np.zeros(-value.nbytes % ALIGNMENT, np.uint8)])
        return {"dtype": value.dtype.str, "shape": value.shape, "offset": offset}

    contents = {key: value for key, value in state.items() if key != "format"}
    header = json.dumps(contents, default=place).encode()
    header += b" " * (-len(header) % ALIGNMENT)
    checksum = zlib.crc32(header)
    for block in blocks:
        checksum = zlib.crc32(block, checksum)
    array_bytes = sum(block.nbytes for block in blocks)
    preamble = PREAMBLE.pack(MAGIC, state["format"], checksum, len(header), array_bytes)
    _write_atomically(path, [preamble, header, *blocks])


def _write_atomically(path: str | os.PathLike[str], blocks: Iterable[Any]) -> None:
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"path is {str(path)!r}, which is not a regular file; name a file")
    draft = target.with_name(f".fastcb-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(blocks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the bandit or active learner that ``save`` wrote. No code from the file is run.

    Raises
    ------
    ValueError
        If the file is truncated, corrupt, from a newer fastcb, or no saved learner at all.

    Examples
    --------
    >>> import fastcb, tempfile
    >>> learner = fastcb.ExploreFirst(2, 1)
    >>> learner.update([1.0], 0, 1.0, 0.5)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     learner.save(f"{folder}/learner.fastcb")
    ...     fastcb.load(f"{folder}/learner.fastcb").rounds
    1
    """
    with open(os.fspath(path), "rb") as file:
        try:
            version, header, data = _read_checked(file)
            contents = json.loads(header, object_hook=_array_reader(data))
            return _state.restore({**contents, "format": version})
        except ValueError as error:
            raise ValueError(f"cannot load {str(path)!r}: {error}") from None
        except (TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
            raise ValueError(
                f"cannot load {str(path)!r}: it describes no learner that this fastcb can build "
                f"({error!r:.200}); if a newer fastcb wrote it, upgrade"
            ) from error


def _read_checked(file: BinaryIO) -> tuple[int, bytes, NDArray[np.uint8]]:
    """Return the format, header and array bytes. No size is believed before it is checked."""
    preamble = file.read(PREAMBLE.size)
    if not MAGIC.startswith(preamble[: len(MAGIC)]):
        raise ValueError("it is not a file that save() wrote; open a pickle with pickle.load")
    if len(preamble) < PREAMBLE.size:
        raise ValueError(f"it is truncated, to {len(preamble)} bytes; restore it from a copy")
    _, version, checksum, header_bytes, array_bytes = PREAMBLE.unpack(preamble)
    _state.check_format(version)
    size, expected = os.fstat(file.fileno()).st_size, PREAMBLE.size + header_bytes + array_bytes
    if size != expected:
        raise ValueError(
            f"it is {'truncated' if size < expected else 'corrupt'}, with {size} bytes in place "
            f"of {expected}; restore it from a copy"
        )
    header, data = file.read(header_bytes), np.fromfile(file, np.uint8, array_bytes)
    if zlib.crc32(data.data, zlib.crc32(header)) != checksum:
        raise ValueError("it is corrupt, as its checksum shows; restore it from a copy")
    return version, header, data


def _array_reader(data: NDArray[np.uint8]) -> Any:
    end = 0

    def read(entry: dict[str, Any]) -> Any:
        nonlocal end
        if entry.keys() != {"dtype", "shape", "offset"}:
            return entry
        # Arrays that overlapped could add up to far more memory than the file has.
        if entry["dtype"] not in DTYPES or entry["offset"] < end:
            raise ValueError(f"it is corrupt, with the array {entry!r:.200}")
        shape = [int(length) for length in entry["shape"]]
        array = np.frombuffer(data.data, entry["dtype"], math.prod(shape), entry["offset"])
        end = entry["offset"] + array.nbytes
        return array.reshape(shape)

    return read
