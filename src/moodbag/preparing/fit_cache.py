"""What fits share: tokens and bags in memory within a sweep, and the cache on disk between runs."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
import polars as pl

from moodbag.preparing.cache import DiskCache

T = TypeVar("T")


class FitCache:
    """Keeps the latest results, up to a total size in tokens and bag entries (about 30 bytes each)."""

    def __init__(self, capacity: int = 60_000_000, disk: DiskCache | None = None) -> None:
        self.capacity, self.disk = capacity, disk
        self.checkpoints: set[bytes] = set()
        self._kept: dict[bytes, tuple[Any, int]] = {}
        self.waiting: dict[bytes, Any] = {}  # results made ahead of the fit, which takes each once

    @property
    def keeps(self) -> bool:
        return bool(self.capacity or self.disk or self.waiting)

    def finish(self) -> None:
        """The run is done: its checkpoints can go, and so can what was made ahead in vain."""
        self.waiting.clear()
        while self.disk and self.checkpoints:
            self.disk.discard(self.checkpoints.pop())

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
        if key in self._kept:
            self._kept[key] = self._kept.pop(key)
            return self._kept[key][0]
        value = self.waiting.pop(key) if key in self.waiting else make()
        if size and self.capacity:
            self._kept[key] = value, size(value)
            while sum(size for _, size in self._kept.values()) > self.capacity:
                del self._kept[next(iter(self._kept))]
        return value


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
