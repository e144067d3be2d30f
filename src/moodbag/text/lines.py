"""Many short strings in one buffer of UTF-8, which is searched and cut without a Python object for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from moodbag._native.arrays import offsets_of
from moodbag._native.compiled import Bytes, BytesOut, Longs, LongsOut, at, eight_bytes, inner, kernel
from moodbag._native.numbering import SEED, Numbering, mixed

LINE_END = ord("\n")
_IS_OTHER = bytes(not (bytes([byte]).isalnum() or byte == LINE_END) for byte in range(256))


@dataclass(frozen=True, eq=False)
class Lines:
    """Strings in one buffer, each followed by a line end."""

    data: np.ndarray  # uint8
    offsets: np.ndarray  # int64 [lines + 1]

    @classmethod
    def of(cls, strings: list[str]) -> "Lines":
        data = np.frombuffer("\n".join([*strings, ""]).encode(), np.uint8)
        offsets = np.zeros(1 + np.count_nonzero(ends := data == LINE_END), np.int64)
        np.add(ends.nonzero()[0], 1, out=offsets[1:])
        return cls(data, offsets)

    @classmethod
    def of_spans(cls, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> "Lines":
        """A line for each `data[start:end]`."""
        offsets = offsets_of(ends - starts + 1)
        _copy_spans(data, starts, offsets, out := np.empty(offsets[-1] + 8, np.uint8))
        return cls(out[:-8], offsets)

    @classmethod
    def joined(cls, parts: Sequence["Lines"]) -> "Lines":
        if len(parts) == 1:
            return parts[0]
        firsts = offsets_of([len(part.data) for part in parts])
        offsets = [part.offsets[:-1] + first for part, first in zip(parts, firsts, strict=False)]
        return cls(np.concatenate([part.data for part in parts]), np.concatenate([*offsets, firsts[-1:]]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def strings(self) -> list[str]:
        strings = str(self.data.data, "utf-8").split("\n")
        strings.pop()
        return strings

    def take(self, rows: np.ndarray) -> "Lines":
        return Lines.of_spans(self.data, self.offsets[:-1].take(rows), self.offsets[1:].take(rows) - 1)

    def prefixed(self, prefix: str) -> "Lines":
        start = prefix.encode()
        data = (start + self.data.tobytes().replace(b"\n", b"\n" + start))[: -len(start) or None]
        return Lines(np.frombuffer(data, np.uint8), self.offsets + len(start) * np.arange(len(self.offsets)))

    def fingerprints(self) -> np.ndarray:
        """They hold in this process only."""
        _fingerprint(self.data, self.offsets, SEED, keys := np.empty(len(self), np.int64))
        return keys

    def are_alphanumeric(self) -> np.ndarray:
        """A mask of the lines that hold only ASCII letters and digits."""
        others = np.frombuffer(self.data.tobytes().translate(_IS_OTHER), bool).nonzero()[0]
        mask = np.ones(len(self), bool)
        mask[self.offsets[1:].searchsorted(others, "right")] = False
        return mask

    def start_with(self, *prefixes: str) -> np.ndarray:
        """A mask of the lines that start with any of these."""
        return self._have(_affixes(prefixes), False)

    def end_with(self, *suffixes: str) -> np.ndarray:
        return self._have(_affixes(suffixes), True)

    def _have(self, affixes: "Lines", at_end: bool) -> np.ndarray:
        found = np.zeros(len(self), np.uint8)
        _find_affixes(self.data, self.offsets, affixes.data, affixes.offsets, at_end, found)
        return found.view(bool)


@cache
def _affixes(strings: tuple[str, ...]) -> Lines:
    return Lines.of(list(strings))


class WordIndex:
    """Finds fingerprints among those of some distinct words."""

    def __init__(self, words: list[str]) -> None:
        self._words, self.find = words, Numbering.of(fingerprints(words)).find

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process has other fingerprints."""
        return WordIndex, (self._words,)


def fingerprints(words: list[str]) -> np.ndarray:
    return Lines.of(words).fingerprints()


@inner
def eight_from(data: Bytes, start: int) -> Any:
    """Eight bytes as one number, with zeros past the end of the data."""
    if start + 8 <= len(data):
        return eight_bytes(data, start)
    word, place = at(0), len(data)
    while place > start:
        word, place = word << at(8) | at(data[at(place - 1)]), place - 1
    return word


@inner
def absorb(code: Any, word: Any, length: int) -> Any:
    """The fingerprint so far, with up to eight more bytes. A shift by all 64 bits at once is undefined."""
    return mixed(code ^ (word & ((at(1) << at(4 * length) << at(4 * length)) - at(1))))


@kernel
def _fingerprint(data: Bytes, offsets: Longs, seed: int, keys: LongsOut) -> None:
    for line in range(len(keys)):
        code, end = at(seed), offsets[line + 1]
        for place in range(offsets[line], end, 8):
            code = absorb(code, eight_from(data, place), min(8, end - place))
        keys[line] = code >> at(1)


@kernel
def _find_affixes(
    data: Bytes, offsets: Longs, affixes: Bytes, affix_offsets: Longs, at_end: bool, found: BytesOut
) -> None:
    for affix in range(len(affix_offsets) - 1):
        first, length = affix_offsets[affix], affix_offsets[affix + 1] - affix_offsets[affix] - 1
        for line in range(len(found)):
            start, same = max(offsets[line + 1] - 1 - length, 0) if at_end else offsets[line], 0
            while same < length and data[at(start + same)] == affixes[at(first + same)]:  # or a line ends
                same += 1
            found[line] |= same == length


@kernel
def _copy_spans(data: Bytes, starts: Longs, offsets: Longs, out: BytesOut) -> None:
    """Eight bytes at a time, so `out` needs eight to spare."""
    for line in range(len(starts)):
        for place in range(offsets[line], offsets[line + 1], 8):
            block = eight_from(data, starts[line] + place - offsets[line])
            for byte in range(8):
                out[at(place + byte)] = block >> at(8 * byte)
        out[at(offsets[line + 1] - 1)] = LINE_END
