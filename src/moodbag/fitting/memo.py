"""Tokens and bags that the fits of one sweep share."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Any, TypeVar

import numpy as np
import polars as pl

T = TypeVar("T")


class Memo:
    """Keeps the latest results, up to a total size in tokens and bag entries (about 30 bytes each)."""

    def __init__(self, capacity: int = 60_000_000) -> None:
        self.capacity = capacity
        self._kept: dict[bytes, tuple[Any, int]] = {}

    def get(self, inputs: tuple[Any, ...], make: Callable[[], T], size: Callable[[T], int]) -> T:
        """`inputs` is all that the result depends on: arrays and columns by content, the rest by repr."""
        if not self.capacity:
            return make()
        key = digest(inputs)
        if key in self._kept:
            self._kept[key] = self._kept.pop(key)
            return self._kept[key][0]
        value = make()
        self._kept[key] = value, size(value)
        while sum(size for _, size in self._kept.values()) > self.capacity:
            del self._kept[next(iter(self._kept))]
        return value


def digest(inputs: tuple[Any, ...]) -> bytes:
    hasher = blake2b(digest_size=16)
    for value in inputs:
        if isinstance(value, pl.Series):
            value = value.hash().to_numpy()
        if isinstance(value, np.ndarray):
            hasher.update(np.ascontiguousarray(value).data)
            value = value.shape
        hasher.update(repr(value).encode())
    return hasher.digest()
