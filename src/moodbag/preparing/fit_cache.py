"""What fits share: tokens and bags in memory within a sweep, and the cache on disk between runs."""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from hashlib import sha256
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import polars as pl

from moodbag.preparing.cache import DiskCache

T = TypeVar("T")

_MISSING: Any = object()


class FitCache:
    """Keeps the latest results, up to a total size in tokens and bag entries (about 30 bytes each)."""

    def __init__(self, capacity: int = 60_000_000, disk: DiskCache | None = None) -> None:
        self.capacity, self.disk = capacity, disk
        self.checkpoints: set[bytes] = set()
        self._kept: dict[bytes, tuple[Any, int]] = {}
        self.waiting: dict[bytes, Any] = {}  # results made ahead of the fit, which takes each once
        self._lock, self._making = Lock(), defaultdict[bytes, Lock](Lock)

    @property
    def keeps(self) -> bool:
        return bool(self.capacity or self.disk or self.waiting)

    def finish(self) -> None:
        """The run is done: its checkpoints can go, and so can what was made ahead in vain."""
        self.waiting.clear()
        while self.disk and self.checkpoints:
            self.disk.discard(self.checkpoints.pop())

    def for_job(self) -> "FitCache":
        """With the same results, which jobs in several threads may share, and checkpoints of its own."""
        other = copy(self)
        other.checkpoints = set()
        return other

    def on_disk_only(self) -> "FitCache":
        other = FitCache(0, self.disk)
        other.checkpoints = self.checkpoints
        return other

    def get(
        self, inputs: tuple[Any, ...], make: Callable[[], T], size: Callable[[T], int] | None = None
    ) -> T:
        """`inputs` is all that the result depends on: arrays and columns by content, the rest by repr.

        A result without a `size` is not kept.
        """
        if not (self.capacity or self.waiting):
            return make()
        key = digest(inputs)
        with self._lock:
            making = self._making[key]
        with making:  # a second thread waits for the first one's result
            if not (found := self._kept.get(key)):
                value = self.waiting.pop(key, _MISSING)
                value = make() if value is _MISSING else value
                if not (size and self.capacity):
                    return value
                found = value, size(value)
            self._keep(key, found)
        return found[0]

    def _keep(self, key: bytes, found: tuple[Any, int]) -> None:
        with self._lock:
            self._kept.pop(key, None)
            self._kept[key] = found
            while sum(size for _, size in self._kept.values()) > self.capacity:
                del self._kept[next(iter(self._kept))]


def digest(inputs: tuple[Any, ...]) -> bytes:
    hasher = sha256()
    for value in inputs:
        if isinstance(value, pl.Series):
            value = value.hash().to_numpy()
        if isinstance(value, np.ndarray):
            hasher.update(np.ascontiguousarray(value).data)
            value = value.shape
        hasher.update(repr(value).encode())
    return hasher.digest()
