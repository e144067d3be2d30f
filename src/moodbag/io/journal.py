"""Files that one process keeps adding to, and that survive its being killed."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from moodbag.errors import MoodbagError
from moodbag.replacing import replacing, sync_folder

Record = dict[str, Any]


@dataclass(frozen=True)
class Journal:
    """JSON Lines. `append` and `rewrite` return once the disk has the records."""

    path: Path

    def read(self, keys: Collection[str]) -> list[Record]:
        """The records, which must have a text and these keys. Drops a last line that a crash cut short."""
        data = self.path.read_bytes() if self.path.exists() else b""
        lines = data.split(b"\n")
        records: list[Record] = []
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except ValueError:
                if number == len(lines) and b'{"text": "'.startswith(line[:10]):
                    os.truncate(self.path, len(data) - len(line))
                    return records
                record = None
            if not (
                isinstance(record, dict) and isinstance(record.get("text"), str) and record.keys() >= {*keys}
            ):
                raise MoodbagError(
                    f"{self.path}, line {number:,}, is not a JSON object with text and {', '.join(keys)}. "
                    "Correct it, or name another file with --out."
                )
            records.append(record)
        if lines[-1]:
            self._add(b"\n")
        return records

    def append(self, records: list[Record]) -> None:
        self._add(_lines(records))

    def rewrite(self, records: list[Record]) -> None:
        with replacing(self.path, durable=True) as stream:
            stream.write(_lines(records))

    def _add(self, data: bytes) -> None:
        with self.path.open("ab", buffering=0) as stream:
            size = stream.tell()
            try:
                while data:
                    data = data[stream.write(data) :]
                os.fsync(stream.fileno())
            except OSError:
                stream.truncate(size)  # or the next record would be joined to half of this one
                raise
        if not size:
            sync_folder(self.path.parent)


@contextmanager
def claimed(path: Path, suffix: str) -> Iterator[Path]:
    """The file that `--out` names, for this process alone."""
    if path.suffix.lower() != suffix:
        raise MoodbagError(f"{path} does not end in {suffix}. Give --out a name that does.")
    path = path.expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(blocking=False)
    except Timeout:
        raise MoodbagError(
            f"Another moodbag is writing {path}. Stop it, or name another file with --out."
        ) from None
    with lock:
        yield path


def _lines(records: list[Record]) -> bytes:
    # The text comes first, which is how `read` knows a cut line for one of its own.
    return "".join(json.dumps({"text": r["text"]} | r, ensure_ascii=False) + "\n" for r in records).encode()
