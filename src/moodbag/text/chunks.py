"""UTF-8 cut at white space and control characters, with each distinct chunk kept once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from moodbag.compiled import Bytes, BytesOut, Ints, Longs, LongsOut, at, eight_bytes, inner, kernel
from moodbag.numbering import SEED, distinct, mixed

LINE_END = ord("\n")
_SPACE = ord(" ")


@dataclass(frozen=True, eq=False)
class Lines:
    """Strings in one buffer, each followed by a line end."""

    data: np.ndarray  # uint8
    offsets: np.ndarray  # int64 [lines + 1]

    @classmethod
    def of(cls, strings: list[str]) -> "Lines":
        data = np.frombuffer("\n".join([*strings, ""]).encode(), np.uint8)
        return cls(data, np.append(0, (data == LINE_END).nonzero()[0] + 1))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def strings(self) -> list[str]:
        strings = str(self.data.data, "utf-8").split("\n")
        strings.pop()
        return strings


def fingerprints(words: list[str]) -> np.ndarray:
    lines = Lines.of(words)
    _fingerprint(lines.data, lines.offsets, SEED, keys := np.empty(len(lines), np.int64))
    return keys


def split(data: np.ndarray, offsets: np.ndarray) -> tuple[Lines, np.ndarray, np.ndarray]:
    """The distinct chunks of the texts `data[offsets[t]:offsets[t + 1]]`, each text's ids, and their offsets.

    Chunks are told apart by a random 63-bit fingerprint: among a million, two share one once in 18 million runs.
    """
    texts = data[offsets[0] : offsets[-1]]
    most = np.count_nonzero(texts <= _SPACE) + len(offsets)
    keys, starts = np.empty(most, np.int64), np.empty(most, np.int64)
    ends = np.zeros(len(offsets), np.int64)
    count = _cut(data, offsets, SEED, keys, starts, ends)
    keys, ids = distinct(keys[:count])
    lines = Lines(np.empty(len(texts) + len(offsets), np.uint8), np.zeros(len(keys) + 1, np.int64))
    _copy_firsts(data, offsets, starts, ids, ends, lines.data, lines.offsets)
    return Lines(lines.data[: lines.offsets[-1]], lines.offsets), ids, ends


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
def _cut(data: Bytes, offsets: Longs, seed: int, keys: LongsOut, starts: LongsOut, ends: LongsOut) -> int:
    count = 0
    for text in range(len(offsets) - 1):
        place, end = offsets[text], offsets[text + 1]
        while place < end:
            start, code, length = place, at(seed), 8
            while length == 8:
                # The subtraction borrows first at the first byte that is a space or below.
                word = _word(data, place)
                gaps = (word - at(0x2121212121212121)) & ~word & at(0x8080808080808080)
                length = min(np.int64(trailing_zeros(gaps)) >> 3, end - place)
                code, place = _absorb(code, word, length), place + length
            if place > start:
                keys[at(count)], starts[at(count)] = code >> at(1), start
                count += 1
            place += 1
        ends[text + 1] = count
    return count


@kernel
def _copy_firsts(
    data: Bytes, offsets: Longs, starts: Longs, ids: Ints, ends: Longs, out: BytesOut, out_offsets: LongsOut
) -> None:
    found = filled = 0
    for text in range(len(ends) - 1):
        for index in range(ends[text], ends[text + 1]):
            if ids[at(index)] == found:
                place = starts[at(index)]
                while place < offsets[text + 1] and data[at(place)] > _SPACE:
                    out[at(filled)] = data[at(place)]
                    filled, place = filled + 1, place + 1
                out[at(filled)] = LINE_END
                filled, found = filled + 1, found + 1
                out_offsets[at(found)] = filled
