"""The compiled loops behind `Bags`."""

import numpy as np

from moodbag._native.compiled import (
    FloatRows,
    FloatRowsOut,
    Floats,
    FloatsOut,
    Ints,
    IntsOut,
    LongRows,
    Longs,
    LongsOut,
    at,
    kernel,
    prefetch,
)


@kernel
def count(
    ids: Ints,
    offsets: LongRows,
    width: int,
    slots: IntsOut,
    found: IntsOut,
    counts: FloatsOut,
    ends: LongsOut,
) -> None:
    """`slots` is a hash table of places in `found`. Those before the row's start count as free."""
    filled, mask = 0, len(slots) - 1
    factor = 1 << 15 if width <= len(slots) else 0x9E3779B1  # with a slot for each id, none need collide
    for row in range(len(ends) - 1):
        first = filled
        for run in range(len(offsets)):
            for place in range(offsets[run, row], offsets[run, row + 1]):
                feature = ids[at(place)]
                known = feature >= 0
                slot = feature * factor >> 15 & mask
                while (slots[at(slot)] >= first) & known and found[at(slots[at(slot)])] != feature:
                    slot = (slot + 1) & mask
                if (slots[at(slot)] >= first) & known:
                    counts[at(slots[at(slot)])] += 1
                else:  # written for -1 too, and then overwritten: a branch on it could not be predicted
                    found[at(filled)], counts[at(filled)] = feature, 1
                    slots[at(slot)] += (filled - slots[at(slot)]) * known
                    filled += known
        ends[row + 1] = filled


@kernel
def tally(ids: Ints, offsets: Longs, out: IntsOut) -> None:
    """For each id, its number of rows beside one more than the last of them. The last pair is for other ids."""
    spare = at(len(out) // 2 - 1)
    for row in range(1, len(offsets)):
        for place in range(offsets[row - 1], offsets[row]):
            pair = at(2) * min(at(ids[at(place)]), spare)
            out[pair] += out[pair + at(1)] != row
            out[pair + at(1)] = row


@kernel
def transpose(
    ids: Ints, values: Floats, offsets: Longs, places: LongsOut, rows: IntsOut, moved: FloatsOut
) -> None:
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            place = places[at(ids[at(entry)])]
            rows[at(place)], moved[at(place)] = row, values[at(entry)]
            places[at(ids[at(entry)])] = place + 1


@kernel
def multiply(ids: Ints, values: Floats, offsets: Longs, table: FloatRows, sums: FloatRowsOut) -> None:
    outputs = table.shape[1]
    for row in range(len(sums)):
        start, end = offsets[row], offsets[row + 1]
        if outputs > 8:
            for entry in range(start, end):
                prefetch(table, ids[at(min(entry + 16, len(ids) - 1))] * outputs)
                value, feature = values[at(entry)], at(ids[at(entry)])
                for output in range(outputs):
                    sums[row, output] += value * table[feature, output]
            continue
        for output in range(0, outputs, 2):  # a few sums are quicker in registers
            other, one, two = min(output + 1, outputs - 1), np.float32(0), np.float32(0)
            for entry in range(start, end):
                one += values[at(entry)] * table[at(ids[at(entry)]), at(output)]
                two += values[at(entry)] * table[at(ids[at(entry)]), at(other)]
            sums[row, output], sums[row, other] = one, two
