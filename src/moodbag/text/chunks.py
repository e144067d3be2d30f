"""UTF-8 cut at white space and control characters, with each distinct chunk kept once."""

from collections.abc import Iterable

import numpy as np

from moodbag._native.compiled import Bytes, Ints, Longs, LongsOut, at, kernel, trailing_zeros, wide
from moodbag._native.numbering import SEED, Numbering
from moodbag.text.lines import Lines, absorb, eight_from

_SPACE = ord(" ")


def split(
    batches: Iterable[tuple[np.ndarray, np.ndarray]], expected: int
) -> tuple[Lines, list[tuple[np.ndarray, np.ndarray]]]:
    """The distinct chunks; and for each batch, the ids of its chunks with each text's offset among them.

    A batch is bytes and offsets: text t is `data[offsets[t]:offsets[t + 1]]`. Chunks are told apart by a random
    63-bit fingerprint: among a million, two share one once in 18 million runs.
    """
    numbering, found, written = Numbering(expected), [], []
    for data, offsets in batches:
        most = np.count_nonzero(data[offsets[0] : offsets[-1]] <= _SPACE) + len(offsets)
        (keys, starts, ends), counts = np.empty((3, most), np.int64), np.zeros(len(offsets), np.int64)
        known = len(numbering)
        ids = numbering.add(keys[: _cut(data, offsets, SEED, keys, starts, ends, counts)])
        new = _keep_new(ids, known, starts, ends)
        written.append(Lines.of_spans(data, starts[:new], ends[:new]))
        found.append((ids, counts))
    return Lines.joined(written), found


@kernel
def _cut(
    data: Bytes, offsets: Longs, seed: int, keys: LongsOut, starts: LongsOut, ends: LongsOut, counts: LongsOut
) -> int:
    count = 0
    for text in range(len(offsets) - 1):
        place, end = offsets[text], offsets[text + 1]
        while place < end:
            start, code, length = place, at(seed), 8
            while length == 8:
                # The subtraction borrows first at the first byte that is a space or below.
                word = eight_from(data, place)
                gaps = (word - at(0x2121212121212121)) & ~word & at(0x8080808080808080)
                length = min(wide(trailing_zeros(gaps)) >> 3, end - place)
                code, place = absorb(code, word, length), place + length
            if place > start:
                keys[at(count)], starts[at(count)], ends[at(count)] = code >> at(1), start, place
                count += 1
            place += 1
        counts[text + 1] = count
    return count


@kernel
def _keep_new(ids: Ints, known: int, starts: LongsOut, ends: LongsOut) -> int:
    """Move to the front the spans where the ids from `known` on first appear, and count them."""
    count = 0
    for index in range(len(ids)):
        starts[at(count)], ends[at(count)] = starts[index], ends[index]
        count += ids[index] == known + count
    return count
