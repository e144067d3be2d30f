"""Whole-array steps on ragged data, which stand in for loops over tokens and documents."""

import numpy as np

_STEP = 1 << 16


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def owners(offsets: np.ndarray) -> np.ndarray:
    """For each item, the run that it is in."""
    return np.arange(len(offsets) - 1, dtype=np.int32).repeat(offsets[1:] - offsets[:-1])


def gather(offsets: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the items of these runs, laid end to end, and the offsets of that layout."""
    starts = offsets[:-1].take(runs)
    lengths = offsets[1:].take(runs) - starts
    taken = offsets_of(lengths)
    starts -= taken[:-1]
    positions = starts.repeat(lengths)
    positions += np.arange(taken[-1])
    return positions, taken


def mapped(table: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """`table.take(ids)`, which would first copy all int32 ids to int64."""
    if len(ids) <= _STEP:
        return table.take(ids)
    result = np.empty(len(ids), table.dtype)
    for at in range(0, len(ids), _STEP):
        table.take(ids[at : at + _STEP], out=result[at : at + _STEP], mode="clip")
    return result


def renumbering(kept: np.ndarray) -> np.ndarray:
    """Each item's place among those that the mask keeps, or -1."""
    return kept.cumsum(dtype=np.int32) * kept - 1


def run_starts(values: np.ndarray) -> np.ndarray:
    """The offsets of the runs of equal values."""
    changes = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    return changes.nonzero()[0]


def sort_with_order(keys: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """Keys in [0, bound) sorted stably, and where each came from. int64 keys are overwritten.

    NumPy sorts values five times faster than it sorts indices, so the index rides in the low bits if it fits.
    """
    bits = len(keys).bit_length()
    if bits > 31 or bits + bound.bit_length() > 63:
        order = keys.argsort(kind="stable")
        return keys[order], order
    packed = keys.astype(np.int64, copy=False)
    packed <<= bits
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    order = np.bitwise_and(packed, (1 << bits) - 1, out=np.empty(len(keys), np.int32), casting="unsafe")
    packed >>= bits
    return packed, order


def find(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The place of each key in a sorted table, or -1."""
    places = table.searchsorted(keys).astype(np.int32)
    places[table.take(places, mode="clip") != keys if len(table) else ...] = -1
    return places


def distinct(keys: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(keys, return_inverse=True)` for keys in [0, bound). int64 keys are overwritten."""
    ordered, order = sort_with_order(keys, bound)
    starts = run_starts(ordered)
    inverse = np.empty(len(keys), np.int32)
    inverse[order] = owners(starts)
    return ordered[starts[:-1]], inverse
