"""Replacing a file so that a crash leaves either the old one or the new one, whole."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft, which takes the file's place unless the block raises."""
    target = Path(os.path.realpath(os.fsdecode(path)))
    if target.exists() and not target.is_file():
        raise ValueError(f"path is {str(path)!r}, which is not a regular file; name a file")
    draft = target.with_name(f".fastcb-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_access(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(target: Path, draft: Path) -> None:
    """Keep the group, the owner and the permissions, as far as this user may set them."""
    old = target.stat()
    for owner, group in [(-1, old.st_gid), (old.st_uid, -1)]:
        with contextlib.suppress(OSError):
            os.chown(draft, owner, group)
    shutil.copystat(target, draft)  # access lists too; the writing then renews the time


def _sync_folder(folder: Path) -> None:
    """Until then, a power cut could undo the renaming."""
    with contextlib.suppress(PermissionError):  # a folder may be writable and not readable
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:  # which a file system gives if it has no such sync
                raise
        finally:
            os.close(descriptor)
