"""A hash table that numbers keys in order of first appearance."""

import secrets
from typing import Any

import numpy as np

from moodbag._native.compiled import Ints, IntsOut, Longs, LongsOut, at, inner, kernel, prefetch, wide

SEED = secrets.randbits(63)  # no result depends on it, and nobody can write a text to collide under it
_BLOCK = 256  # keys, whose slots are fetched together
_CACHED = 1 << 16  # slots, which need no fetching


class Numbering:
    """Keys are int64. A negative key has the number -1."""

    def __init__(self, expected: int = 0) -> None:
        self._size, self._keys = 0, np.empty(0, np.int64)
        self._make_room(expected)

    @classmethod
    def of(cls, keys: np.ndarray) -> "Numbering":
        numbering = cls(len(keys))
        numbering.add(keys)
        return numbering

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process has another seed."""
        return Numbering.of, (self.keys,)

    def __len__(self) -> int:
        return self._size

    @property
    def keys(self) -> np.ndarray:
        return self._keys[: self._size]

    def add(self, keys: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The number of each key, new or not."""
        numbers, done = np.empty(len(keys), np.int32) if out is None else out, 0
        while True:
            more, self._size = _add(keys[done:], SEED, self._slots, self._keys, self._size, numbers[done:])
            if (done := done + more) == len(keys):
                return numbers
            self._make_room(2 * self._size + (len(keys) - done) // 4)

    def find(self, keys: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The number of each key, or -1."""
        numbers = np.empty(len(keys), np.int32) if out is None else out
        _find(keys, SEED, self._slots, self._keys, numbers)
        return numbers

    def _make_room(self, count: int) -> None:
        known, room = self.keys, 1 << max(count - 1, 63).bit_length()
        self._size, self._keys, self._slots = 0, np.empty(room, np.int64), np.zeros(2 * room, np.int32)
        if len(known):
            self.add(known)


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and each key's place among them."""
    numbering = Numbering(len(keys) // 8)
    numbers = numbering.add(keys)
    return numbering.keys, numbers


def first_appearances(numbers: np.ndarray) -> np.ndarray:
    """A mask of the places where a numbering met a new key."""
    return numbers > np.maximum.accumulate(np.append(np.int32(-1), numbers[:-1]))


@inner
def mixed(bits: Any) -> Any:
    """SplitMix64's finaliser: every bit changes about half of the result's."""
    bits = (bits ^ (bits >> at(30))) * at(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> at(27))) * at(0x94D049BB133111EB)
    return bits ^ (bits >> at(31))


@inner
def _fetch(keys: Longs, start: int, seed: int, slots: Ints, known: Longs, codes: IntsOut) -> int:
    """Hash a block of keys into `codes`, and start to fetch what they will look at. Returns the block's end."""
    end, mask = min(start + _BLOCK, len(keys)), len(slots) - 1
    for index in range(start, end):
        codes[at(index)] = mixed(at(keys[at(index)] ^ seed))
    if len(slots) > _CACHED:
        for index in range(start, end):
            prefetch(slots, wide(codes[at(index)] & mask))
        for index in range(start, end):
            prefetch(known, wide((slots[at(codes[at(index)] & mask)] & mask) - 1))
    return end


@inner
def _probe(key: int, code: int, slots: Ints, known: Longs) -> int:
    """The slot where this key is or belongs.

    A slot holds one more than the key's number and, in the bits to spare, its hash: that saves looks at other keys.
    """
    mask = len(slots) - 1
    slot = code & mask
    while True:
        held = slots[at(slot)]
        if not held or ((held ^ code) & ~mask == 0 and known[at((held & mask) - 1)] == key):
            return slot
        slot = (slot + 1) & mask


@kernel
def _add(keys: Longs, seed: int, slots: IntsOut, known: LongsOut, size: int, out: IntsOut) -> tuple[int, int]:
    """How many keys were numbered before the room ran out, and the new size."""
    mask = len(slots) - 1
    for start in range(0, len(keys), _BLOCK):
        for index in range(start, _fetch(keys, start, seed, slots, known, out)):
            key, code = keys[at(index)], out[at(index)]
            slot = at(_probe(key, code, slots, known))
            if not slots[slot] and key >= 0:
                if size == len(known):
                    return index, size
                known[at(size)], slots[slot] = key, code & ~mask | (size + 1)
                size += 1
            out[at(index)] = (slots[slot] & mask) - 1
    return len(keys), size


@kernel
def _find(keys: Longs, seed: int, slots: Ints, known: Longs, out: IntsOut) -> None:
    for start in range(0, len(keys), _BLOCK):
        for index in range(start, _fetch(keys, start, seed, slots, known, out)):
            slot = _probe(keys[at(index)], out[at(index)], slots, known)
            out[at(index)] = (slots[at(slot)] & (len(slots) - 1)) - 1
