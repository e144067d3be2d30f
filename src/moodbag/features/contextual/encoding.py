"""Many passages through an encoder: each distinct one once, in threads, and kept as soon as it is done."""

from contextlib import nullcontext
from hashlib import blake2b
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from moodbag import progress
from moodbag._native.arrays import offsets_of
from moodbag._native.threads import in_threads, own_threads, pieces
from moodbag.features.contextual.cache import EncodingCache
from moodbag.text.tokens import intern

if TYPE_CHECKING:
    from moodbag.features.contextual.encoder import Encoder

# The least and the most text in one thread's task. The most takes about two seconds.
PIECE_CHARACTERS = {"cpu": (500, 50_000), "cuda": (1_000_000, 2_000_000)}


def encode(encoder: "Encoder", passages: list[str], cache: EncodingCache | None) -> np.ndarray:
    """float16 [passages, width]. With a cache, it also shows its progress."""
    distinct, ids = intern(passages)
    means = np.zeros((len(distinct), encoder.width), np.float16)
    identity = blake2b(encoder.identity, digest_size=16)

    def key(row: int) -> bytes:
        (hasher := identity.copy()).update(distinct[row].encode())
        return hasher.digest()

    def missing(rows: list[int]) -> list[int]:
        """Fill in the rows that the cache has, and return the others."""
        if not cache:
            return rows
        found = cache.get(keys := list(map(key, rows)))
        for row, mean in zip(rows, map(found.get, keys), strict=True):
            means[row] = 0 if mean is None else mean
        return [row for row, its_key in zip(rows, keys, strict=True) if its_key not in found]

    def work(piece: slice) -> int:
        if rows := missing(wanted[piece]):  # another job may have done them since
            means[rows] = encoder.means([distinct[row] for row in rows])
            if cache:
                cache.put(list(map(key, rows)), means[rows])
        return int(offsets[piece.stop] - offsets[piece.start])

    # A batch holds texts with the same number of tokens, so sorting by length gives fuller batches.
    wanted = sorted(missing(list(range(len(distinct)))), key=lambda row: len(distinct[row]))
    offsets, done = offsets_of([len(distinct[row]) + 1 for row in wanted]), 0
    shown = progress.estimate(f"Encoding {len(wanted):,} texts", offsets[-1]) if cache and wanted else None
    with own_threads(), shown or nullcontext(lambda done: None) as show:
        parts = pieces(offsets, *PIECE_CHARACTERS[encoder.device.type])
        # Shuffled, so that jobs that run at once do different pieces, and early ones are typical of the rest.
        Random().shuffle(parts)
        for size in in_threads(work, parts):
            show(done := done + size)
    return means[ids]
