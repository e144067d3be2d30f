"""UTF-8 cut at white space and control characters, with each distinct chunk kept once."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from moodbag._native.arrays import offsets_of
from moodbag._native.compiled import (
    Bytes,
    BytesOut,
    Ints,
    IntsOut,
    Longs,
    LongsOut,
    at,
    eight_bytes,
    inner,
    kernel,
    trailing_zeros,
    wide,
)
from moodbag._native.numbering import SEED, Numbering, mixed

LINE_END = ord("\n")
_SPACE = ord(" ")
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

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def batches(self, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """For `split`: runs of lines, each as one text of about this many bytes."""
        ends = [
            *self.offsets[self.offsets.searchsorted(np.arange(0, len(self.data) or 1, size))],
            len(self.data),
        ]
        return [(self.data, np.array(pair)) for pair in pairwise(ends)]

    def strings(self) -> list[str]:
        strings = str(self.data.data, "utf-8").split("\n")
        strings.pop()
        return strings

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


def split(
    batches: Iterable[tuple[np.ndarray, np.ndarray]], expected: int
) -> tuple[Lines, list[tuple[np.ndarray, np.ndarray]]]:
    """The distinct chunks; and for each batch, the ids of its chunks with each text's offset among them.

    A batch is bytes and offsets: text t is `data[offsets[t]:offsets[t + 1]]`. Chunks are told apart by a random
    63-bit fingerprint: among a million, two share one once in 18 million runs.
    """
    numbering, found, written, lengths = Numbering(expected), [], [], []
    for data, offsets in batches:
        texts, known = data[offsets[0] : offsets[-1]], len(numbering)
        most = np.count_nonzero(texts <= _SPACE) + len(offsets)
        keys, spans, ends = (
            np.empty(most, np.int64),
            np.empty(2 * most, np.int32),
            np.zeros(len(offsets), np.int64),
        )
        ids = numbering.add(keys[: _cut(texts, offsets - offsets[0], SEED, keys, spans, ends)])
        new, sizes = (
            np.empty(len(texts) + len(offsets) + 8, np.uint8),
            np.empty(len(numbering) - known, np.int64),
        )
        written.append(new[: _copy_new(texts, spans, ids, known, new, sizes)].copy())
        found.append((ids, ends))
        lengths.append(sizes)
    return Lines(np.concatenate(written), offsets_of(np.concatenate(lengths))), found


@inner
def _word(data: Bytes, start: int) -> Any:
    if start + 8 <= len(data):
        return eight_bytes(data, start)
    word, place = at(0), len(data)
    while place > start:
        word, place = word << at(8) | at(data[at(place - 1)]), place - 1
    return word


@inner
def _absorb(code: Any, word: Any, length: int) -> Any:
    """The fingerprint so far, with up to eight more bytes. A shift by all 64 bits at once is undefined."""
    return mixed(code ^ (word & ((at(1) << at(4 * length) << at(4 * length)) - at(1))))


@kernel
def _fingerprint(data: Bytes, offsets: Longs, seed: int, keys: LongsOut) -> None:
    for line in range(len(keys)):
        code, end = at(seed), offsets[line + 1]
        for place in range(offsets[line], end, 8):
            code = _absorb(code, _word(data, place), min(8, end - place))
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
def _cut(data: Bytes, offsets: Longs, seed: int, keys: LongsOut, spans: IntsOut, ends: LongsOut) -> int:
    count = 0
    for text in range(len(offsets) - 1):
        place, end = offsets[text], offsets[text + 1]
        while place < end:
            start, code, length = place, at(seed), 8
            while length == 8:
                # The subtraction borrows first at the first byte that is a space or below.
                word = _word(data, place)
                gaps = (word - at(0x2121212121212121)) & ~word & at(0x8080808080808080)
                length = min(wide(trailing_zeros(gaps)) >> 3, end - place)
                code, place = _absorb(code, word, length), place + length
            if place > start:
                keys[at(count)], spans[at(2 * count)], spans[at(2 * count + 1)] = code >> at(1), start, place
                count += 1
            place += 1
        ends[text + 1] = count
    return count


@kernel
def _copy_new(data: Bytes, spans: Ints, ids: Ints, known: int, out: BytesOut, sizes: LongsOut) -> int:
    """Write each chunk with an id from `known` on, where it first appears. `out` has eight bytes to spare."""
    count = filled = 0
    for index in range(len(ids)):  # first note where they are, without a branch that could not be predicted
        if count < len(sizes):
            sizes[at(count)] = index
        count += ids[index] == known + count
    for count in range(len(sizes)):
        start, end = wide(spans[at(2 * sizes[count])]), wide(spans[at(2 * sizes[count] + 1)])
        for place in range(start, end, 8):
            word = _word(data, place)
            for byte in range(8):
                out[at(filled + place - start + byte)] = word >> at(8 * byte)
        sizes[count] = end - start + 1
        filled += end - start + 1
        out[at(filled - 1)] = LINE_END
    return filled
