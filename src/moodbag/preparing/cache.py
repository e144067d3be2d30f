"""Fitted features and solver checkpoints on disk, shared by all runs of one user.

An entry is written whole under a name made from all that it depends on, and carries a checksum. So jobs need
no lock, nothing stale is ever found, and a damaged entry is only a miss.
"""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from hashlib import blake2b, file_digest
from importlib.metadata import version
from os.path import isdir, isfile
from pathlib import Path
from typing import Any

from moodbag import storage
from moodbag.errors import MoodbagError
from moodbag.paths import cache_folder

LIBRARIES = ("moodbag", "numpy", "polars", "pyarrow", "regex", "torch", "PyStemmer", "symspellpy", "nltk")
LARGE_FILE = 50_000_000  # bytes; such a file is known by its size and time, a smaller one by its content


@dataclass(frozen=True)
class DiskCache:
    folder: Path
    limit: float  # bytes; the entries used longest ago go first

    @classmethod
    def of_user(cls, gigabytes: float) -> "DiskCache | None":
        check_limit(gigabytes)
        return cls(cache_folder() / "fits", gigabytes * 1e9) if gigabytes else None

    def get(self, key: bytes) -> Any:
        path = self._path(key)
        try:
            value = storage.read(path)
        except MoodbagError:
            return None
        with suppress(OSError):
            path.touch()
        return value

    def put(self, key: bytes, value: object) -> None:
        """A full or read-only disk, or a part that cannot be saved, costs only the entry."""
        with suppress(MoodbagError, OSError):
            # Entries hold words of the user's texts.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            storage.write(value, self._path(key))
            self._trim()

    def discard(self, key: bytes) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def _path(self, key: bytes) -> Path:
        return self.folder / f"{key.hex()}.safetensors"

    def _trim(self) -> None:
        entries = []
        for path in [*self.folder.glob("*.safetensors"), *self.folder.glob(".*.partial")]:
            with suppress(FileNotFoundError):  # another job is trimming too
                entries.append(((stat := path.stat()).st_mtime_ns, stat.st_size, path))
        room = self.limit
        for _, size, path in sorted(entries, reverse=True):
            room -= size
            if room < 0:
                path.unlink(missing_ok=True)


def check_limit(gigabytes: object) -> None:
    if not isinstance(gigabytes, int | float) or not gigabytes >= 0:
        raise MoodbagError(f"cache_gb={gigabytes} must be a number. Use 0 for no cache.")


def provenance(part: object) -> tuple[object, ...]:
    """What a part's repr leaves out: the code that runs it, and the files that it names."""
    return _code(), *_sources(part)


@cache
def _code() -> bytes:
    hasher = blake2b(repr([version(name) for name in LIBRARIES]).encode())
    for path in sorted(Path(storage.__file__).parent.rglob("*.py")):
        hasher.update(path.read_bytes())
    return hasher.digest()


def _sources(value: object) -> Iterator[object]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sources(item)
    elif is_dataclass(value):
        if not type(value).__module__.startswith("moodbag."):
            yield from _sources(getattr(inspect.getmodule(value), "__file__", None))
        yield from _sources([getattr(value, field.name) for field in fields(value) if field.init])
    elif isinstance(value, str | Path) and value:
        path = Path(value).expanduser() if str(value).startswith("~/") else Path(value)
        for file in filter(isfile, sorted(path.iterdir()) if isdir(path) else [path]):  # noqa: PTH112 (never raises)
            if (stat := file.stat()).st_size > LARGE_FILE:
                yield stat.st_size, stat.st_mtime_ns
            else:
                with file.open("rb") as stream:
                    yield file_digest(stream, "blake2b").digest()
