"""Encoded texts in SQLite, so that folds, jobs and later runs encode no text twice."""

import os
import sqlite3
import sys
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from moodbag.paths import cache_folder

TEMPORARY_BYTES = 16e9
# `position` counts the bytes written so far, so the oldest rows past a limit are one range.
_SCHEMA = """
    PRAGMA page_size = 32768;
    PRAGMA auto_vacuum = FULL; -- or the file would never shrink to a lower limit
    CREATE TABLE IF NOT EXISTS vectors (position INTEGER PRIMARY KEY, key BLOB UNIQUE, vector BLOB, checksum INTEGER);
"""
_LAST = "(SELECT ifnull(max(position), 0) FROM vectors)"


class EncodingCache:
    """A float16 vector for each key. The oldest go first, and a damaged one is only a miss.

    Without a path, or once its file fails, the table is in a temporary file that ends with the process.
    """

    def __init__(self, path: Path | None, limit: float) -> None:
        self.path, self.limit, self._lock = path, limit, Lock()
        self._connection: sqlite3.Connection | None = None

    def get(self, keys: list[bytes]) -> dict[bytes, np.ndarray]:
        """The vectors of those keys that have one."""
        select = "SELECT key, vector, checksum FROM vectors WHERE key = ?"
        return {
            key: np.frombuffer(vector, np.float16)
            for key, vector, checksum in self._run([(select, [key]) for key in keys])
            if zlib.crc32(vector) == checksum
        }

    def put(self, keys: list[bytes], vectors: np.ndarray) -> None:
        insert = f"INSERT OR REPLACE INTO vectors VALUES ({_LAST} + ?, ?, ?, ?)"
        rows = [
            (vector.nbytes, key, vector.tobytes(), zlib.crc32(vector.data))
            for key, vector in zip(keys, vectors, strict=True)
        ]
        trim = f"DELETE FROM vectors WHERE position <= {_LAST} - ?", [int(min(self.limit, 2**62))]
        self._run([*((insert, row) for row in rows), trim])

    def _run(self, statements: list[tuple[str, Sequence[object]]]) -> list[Any]:
        """Run them in one transaction, and return their rows. If that fails, there are none."""
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                with self._connection as connection:
                    return [row for statement in statements for row in connection.execute(*statement)]
            except (sqlite3.Error, OSError) as error:
                if self.path:
                    print(
                        f"Encodings cannot be kept in {self.path} ({error}). Delete it, or make room.",
                        file=sys.stderr,
                    )
                self.path = self._connection = None
                return []

    def _connect(self) -> sqlite3.Connection:
        if self.path:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # vectors tell of their texts
        connection = sqlite3.connect(self.path or "", timeout=60, check_same_thread=False)
        connection.executescript(_SCHEMA)
        return connection


def of_user(gigabytes: float) -> EncodingCache:
    """In the user's cache folder; for zero gigabytes, in a temporary file."""
    if not gigabytes:
        return _shared(None, TEMPORARY_BYTES, os.getpid())
    return _shared(cache_folder() / "encodings" / "vectors.sqlite", gigabytes * 1e9, os.getpid())


@cache
def _shared(path: Path | None, limit: float, process: int) -> EncodingCache:
    """A forked process needs a connection of its own."""
    return EncodingCache(path, limit)
