"""Whole-array steps on ragged data, which stand in for loops over tokens and documents."""

from collections.abc import Sequence

import numpy as np

from moodbag._native.compiled import Ints, IntsOut, Longs, LongsOut, at, kernel


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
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
    return ranges(starts, offsets[1:].take(runs) - starts)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges of these lengths from these starts, laid end to end, and the offsets of that layout."""
    taken = offsets_of(lengths)
    positions = (starts - taken[:-1]).repeat(lengths)
    positions += np.arange(taken[-1])
    return positions, taken


def gathered(items: np.ndarray, offsets: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`gather` for int32 items, which gives them in place of their positions."""
    taken = offsets_of(offsets[1:].take(runs) - offsets[:-1].take(runs))
    spread(
        runs.astype(np.int32) % max(len(offsets) - 1, 1),
        offsets,
        items,
        result := np.empty(taken[-1], np.int32),
    )
    return result, taken


def spread_offsets(runs: np.ndarray, offsets: np.ndarray, places: np.ndarray) -> np.ndarray:
    """With these runs laid end to end, how many items come before each of some rising places among them."""
    result = np.empty(len(places), np.int64)
    _spread_offsets(runs, offsets, places, result)
    return result


@kernel
def _spread_offsets(runs: Ints, offsets: Longs, places: Longs, out: LongsOut) -> None:
    total = done = 0
    for index in range(len(places)):
        for place in range(done, places[index]):
            run = runs[at(place)]
            total += offsets[at(run + 1)] - offsets[at(run)]
        out[index], done = total, places[index]


@kernel
def spread(runs: Ints, offsets: Longs, items: Ints, out: IntsOut) -> None:
    """Lay the items of these runs end to end. `out` has just the room that `spread_offsets` gives."""
    filled = 0
    for run in runs:
        place, end = offsets[at(run)], offsets[at(run + 1)]
        if filled + 2 <= len(out) and place + 2 <= len(items):
            # Most runs have one item or two. Writing two in any case saves a branch that cannot be predicted.
            out[at(filled)], out[at(filled + 1)] = items[at(place)], items[at(place + 1)]
            filled, place = filled + min(end - place, 2), place + 2
        while place < end:
            out[at(filled)] = items[at(place)]
            filled, place = filled + 1, place + 1


def mapped(table: np.ndarray, ids: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """`table[ids]` in int32, without NumPy's int64 copy of the ids. The id -1 stays -1."""
    out = np.empty(len(ids), np.int32) if out is None else out
    if _map(
        table if len(table) else np.full(1, -1, np.int32), np.ascontiguousarray(ids, np.int32), out
    ) >= len(table):
        raise IndexError(f"An id is not below {len(table)}.")
    return out


@kernel
def _map(table: Ints, ids: Ints, out: IntsOut) -> int:
    largest = -1
    for index in range(len(ids)):
        found = ids[index]
        largest = max(largest, found)
        out[index] = table[min(at(found), at(len(table) - 1))] | found >> 31
    return largest


def renumbering(kept: np.ndarray) -> np.ndarray:
    """Each item's place among those that the mask keeps, or -1."""
    return kept.cumsum(dtype=np.int32) * kept - 1


def run_starts(values: np.ndarray) -> np.ndarray:
    """The offsets of the runs of equal values."""
    changes = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    return changes.nonzero()[0]
