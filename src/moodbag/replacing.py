"""Replacing a file all at once: readers find the old one or the new one, even if the writer is killed."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from moodbag.errors import MoodbagError

if sys.platform != "win32":
    import fcntl

PARTIAL = ".moodbag-{}.partial"


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[BinaryIO]:
    """A binary file that takes the place and the permissions of `path` once it is whole.

    A link is followed, and a device or a pipe is written in place. If `durable`, the block ends only when the
    disk has the file.
    """
    in_place = path.exists() and not path.is_file()
    target = Path(os.path.realpath(path))
    try:
        stream = path.open("wb") if in_place else _open_partial(target)
    except OSError as error:
        raise MoodbagError(f"Cannot write {path} ({error.strerror}). Choose another place.") from error
    if in_place:
        with stream:
            yield stream
        return
    partial = Path(stream.name)
    try:
        with stream:
            _remove_abandoned(partial)
            yield stream
            stream.flush()
            if durable:
                os.fsync(stream.fileno())
            if sys.platform == "win32":
                stream.close()  # elsewhere it stays open, and so locked, until it has its final name
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    if durable:
        sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    """Wait until the disk has the folder's list of names, where the system allows it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _open_partial(target: Path) -> BinaryIO:
    """An empty file beside `target`, locked for as long as its writer lives, and never more readable than it."""
    try:
        old = target.stat()
    except FileNotFoundError:
        old = None
    mode = 0o600 if old else 0o666
    while True:
        partial = target.with_name(PARTIAL.format(uuid4().hex))
        stream = open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
        if sys.platform != "win32":
            # Each step may fail alone: some file systems have no locks or modes, and only root gives files away.
            with suppress(OSError):
                fcntl.flock(stream, fcntl.LOCK_EX)
            if old:
                for owner in (old.st_uid, -1):
                    with suppress(OSError):
                        os.fchown(stream.fileno(), owner, old.st_gid)
                with suppress(OSError):
                    os.fchmod(stream.fileno(), stat.S_IMODE(old.st_mode))
        if partial.exists():
            return stream
        stream.close()  # another writer took it for abandoned, just before it was locked


def _remove_abandoned(own: Path) -> None:
    """Delete the partial files that killed writers left in this folder. Windows itself refuses if one is open."""
    for partial in own.parent.glob(PARTIAL.format("*")):
        if partial == own:
            continue
        with suppress(OSError):
            if sys.platform == "win32":
                partial.unlink()
                continue
            with partial.open("rb") as stream:
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
                partial.unlink()
