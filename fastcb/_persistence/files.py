"""A learner's state as a file, in the format that docs/saving.md describes."""

import contextlib
import io
import itertools
import json
import math
import os
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastcb import _core, _state
from fastcb._migrations import check_format
from fastcb._persistence import atomic

MAGIC = b"\x89fastcb\n"
PREAMBLE = struct.Struct("<8sIIQQ")  # magic, format, checksum, sizes of the header and the arrays
ALIGNMENT = 8
PIECE_BYTES = 2**16
DTYPES = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8")
BYTES_A_READ = 2**22

Place: TypeAlias = str | os.PathLike[str] | IO[bytes] | io.IOBase


def opened_to_save(path: Place) -> contextlib.AbstractContextManager[Any]:
    if isinstance(path, str | bytes | os.PathLike):
        return atomic.replacing(path)
    return contextlib.nullcontext(_binary_file(path, "write"))


def write(state: dict[str, Any], file: IO[bytes]) -> None:
    """Write what `_state.capture` returned, with no copy of any array."""
    arrays: list[Any] = []
    array_bytes = 0

    def place(value: Any) -> dict[str, Any]:
        nonlocal array_bytes
        if not (isinstance(value, np.ndarray | _core.LentArray) and value.dtype.str in DTYPES):
            raise TypeError(
                f"this learner holds {value!r:.80}, a Python object, and a saved file holds no "
                "code; store the learner with pickle"
            )
        arrays.append(value)
        offset, size = array_bytes, value.size * value.dtype.itemsize
        array_bytes += size + -size % ALIGNMENT
        shape = getattr(value, "shape", (value.size,))
        return {"dtype": value.dtype.str, "shape": shape, "offset": offset}

    header = json.dumps(state, default=place).encode()
    header += b" " * (-len(header) % ALIGNMENT)
    checksum = zlib.crc32(header)
    for piece in _pieces(arrays):
        checksum = zlib.crc32(piece, checksum)
    preamble = PREAMBLE.pack(MAGIC, state["format"], checksum, len(header), array_bytes)
    for piece in itertools.chain([preamble, header], _pieces(arrays)):
        left = memoryview(piece)
        while left:  # an unbuffered file may take only a part
            left = left[file.write(left) or len(left) :]


def _pieces(arrays: list[NDArray[Any] | _core.LentArray]) -> Iterator[Any]:
    for array in arrays:
        size = array.size * array.dtype.itemsize
        if isinstance(array, np.ndarray):
            yield array.ravel().view(np.uint8)
        else:
            yield from (array.piece(start, PIECE_BYTES) for start in range(0, size, PIECE_BYTES))
        yield bytes(-size % ALIGNMENT)


def _binary_file(file: Any, method: str) -> Any:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise TypeError(f"path is {file!r:.80}; pass a path, or a file opened in binary mode")
    return file


def load(path: Place) -> Any:
    """Return the bandit or active learner that ``save`` wrote. No code from the file is run.

    `path` may also be an open binary file, which is read up to the learner's end.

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
    with contextlib.ExitStack() as stack:
        file, size = path, None
        if isinstance(path, str | bytes | os.PathLike):
            file = stack.enter_context(open(path, "rb"))
            size = os.fstat(file.fileno()).st_size
        file = _binary_file(file, "read")
        try:
            version, header, data = _read_checked(file, size)
            contents = json.loads(header, object_hook=_array_reader(data))
            # The checksum covers only the header's copy, which formats 1 and 2 lack.
            state = {"format": version, **contents}
            if state["format"] != version:
                raise ValueError("the file is corrupt: it names two formats")
            return _state.restore(state)
        except ValueError as error:
            raise ValueError(f"cannot load {str(path)!r}: {error}") from None
        except (TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
            raise ValueError(
                f"cannot load {str(path)!r}: it describes no learner that this fastcb can build "
                f"({error!r:.200}); if a newer fastcb wrote it, upgrade"
            ) from error


def _read(file: Any, count: int) -> bytearray:
    """Read up to `count` bytes, and never ask for memory that the file may not fill."""
    data = bytearray()
    while len(data) < count and (part := file.read(min(count - len(data), BYTES_A_READ))):
        data += part
    return data


def _read_checked(file: Any, size: int | None) -> tuple[int, bytearray, NDArray[np.uint8]]:
    """Return the format, header and array bytes. The file's `size` is None if it is a stream."""
    preamble = _read(file, PREAMBLE.size)
    if not MAGIC.startswith(preamble[: len(MAGIC)]):
        raise ValueError("it is not a file that save() wrote; open a pickle with pickle.load")
    if len(preamble) < PREAMBLE.size:
        raise ValueError(f"it is truncated, to {len(preamble)} bytes; restore it from a copy")
    _, version, checksum, header_bytes, array_bytes = PREAMBLE.unpack(preamble)
    check_format(version)
    expected = PREAMBLE.size + header_bytes + array_bytes
    if size in (None, expected):
        header, data = _read(file, header_bytes), np.frombuffer(_read(file, array_bytes), np.uint8)
        size = PREAMBLE.size + len(header) + len(data)
    assert size is not None
    if size != expected:
        raise ValueError(
            f"it is {'truncated' if size < expected else 'corrupt'}, with {size} bytes in place "
            f"of {expected}; restore it from a copy"
        )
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
