"""Features that are runs of symbols, such as two words or five characters, each stored as one integer."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import reduce

import numpy as np
import polars as pl

_ODD = np.uint64(0x9E3779B97F4A7C15)


class Runs:
    """A mixin for blocks. A key's digits, in base len(symbols), are the positions of the run's symbols."""

    separator = ""

    @abstractmethod
    def _spelling(self) -> tuple[list[str], np.ndarray, int]:
        """The symbols, the keys, and the number of digits in a key."""

    def names(self) -> pl.Series:
        symbols, keys, length = self._spelling()
        columns = map(pl.Series(symbols, dtype=pl.String).gather, _digits(len(symbols), keys, length))
        return reduce(lambda rest, first: first + self.separator + rest, columns)

    def fingerprints(self) -> np.ndarray:
        """Without the names, which take ten times as long to make."""
        symbols, keys, length = self._spelling()
        codes = pl.Series(symbols, dtype=pl.String).hash().to_numpy()
        columns = map(codes.take, _digits(len(symbols), keys, length))
        return (reduce(lambda rest, first: rest * _ODD + first, columns) >> 1).view(np.int64)


def _digits(radix: int, keys: np.ndarray, length: int) -> Iterator[np.ndarray]:
    """From the last to the first."""
    for _ in range(length):
        higher = keys // max(radix, 1)
        yield keys - higher * radix
        keys = higher
