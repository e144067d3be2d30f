"""The compiled loops of coordinate ascent, for a group of outputs. `coordinate.py` has the formulas.

Each is compiled for one output, and for SIMD vectors of eight. `pairs` has a row for each column of the bags, the
bias last: for each vector of outputs, its weights and then their gains, which say how far each follows an update.
"""

from types import SimpleNamespace
from typing import Any

from moodbag._native.compiled import (
    BagArrays,
    DoubleRowsOut,
    FloatRows,
    FloatRowsOut,
    Floats,
    FloatsOut,
    Ints,
    IntsOut,
    at,
    inner,
    kernel,
    prefetch,
    wide,
)
from moodbag._native.lanes import doubled, load, store, zeros
from moodbag.matrices.rows import LANES
from moodbag.solvers.duals import (
    CHANGE,
    DISTANCE,
    MARGIN,
    REACH,
    SOFTMAX,
    SQUARE,
    separable_step,
    softmax_step,
)

_AHEAD = 6  # rows, whose bags are already being fetched
COPIED = 16  # parts of a word at a time, so a row's buffer needs this much spare room
# Words share parts. Left as separate entries, they understate a row's reach, and a long row would overshoot.
LONG_ROW = 1024


@inner
def _fetch(ids: Ints, values: Floats, first: int, entries: int) -> None:
    for line in range(first, first + entries, 16):
        prefetch(ids, line)
        prefetch(values, line)


@inner
def _spell_out(words: Any, parts: Any, rows: Any, ids: IntsOut, values: FloatsOut) -> int:
    """Copy the parts of the words of `rows[0]` to `ids[1:]` and `values[1:]`, and return where they end.

    Meanwhile, fetch those of `rows[1]`, and the offsets of those of `rows[2]`.
    """
    (word_ids, word_values, word_offsets), (part_ids, part_values, part_offsets) = words, parts
    first, last, filled, vector = word_offsets[rows[0]], len(word_ids) - 1, 1, zeros(COPIED)
    to_second, to_third = word_offsets[rows[1]] - first, word_offsets[rows[2]] - first
    for entry in range(first, word_offsets[rows[0] + at(1)]):
        prefetch(part_offsets, wide(word_ids[at(min(entry + to_third, last))]))
        _fetch(part_ids, part_values, part_offsets[at(word_ids[at(min(entry + to_second, last))])], 32)
        word, value = at(word_ids[at(entry)]), word_values[at(entry)]
        part, count, copied = part_offsets[word], part_offsets[word + at(1)] - part_offsets[word], 0
        # Most words take one turn of this loop, where the end of a loop over parts could not be predicted.
        while copied < max(count, 1) and part + copied + COPIED <= len(part_ids):
            store(ids, filled + copied, load(part_ids, part + copied, vector))
            store(values, filled + copied, load(part_values, part + copied, vector) * value)
            copied += COPIED
        for each in range(copied, count):  # at the very end of the parts
            ids[at(filled + each)] = part_ids[at(part + each)]
            values[at(filled + each)] = part_values[at(part + each)] * value
        filled += count
    return filled


@inner
def _merge_repeats(ids: IntsOut, values: FloatsOut, filled: int, places: IntsOut) -> int:
    """Add up the entries of each id, and return their new end. `places` is a sparse set, so it needs no clearing."""
    kept = 1
    for entry in range(1, filled):
        feature, value = ids[at(entry)], values[at(entry)]
        place = places[at(feature)]
        is_new = (place >= kept) | (ids[at(place)] != feature)  # a branch on it could not be predicted
        place = at(place + (kept - place) * is_new)
        ids[place], values[place] = feature, value + values[place] * (not is_new)
        places[at(feature)], kept = place, kept + is_new
    return kept


@inner
def _dots(
    ids: Ints, values: Floats, span: Any, pairs: FloatRowsOut, first: int, lanes: int, zero: Any
) -> Any:
    """Over the entries in `span`: sum of value * weight, and of value^2 * gain. `first` is the place of id 0."""
    (start, end, ahead), dot, square = span, zero, zero
    for entry in range(start, end):
        place, value = first + ids[at(entry)] * pairs.shape[1], values[at(entry)]
        if ahead:
            prefetch(pairs, first + ids[at(min(entry + ahead, len(ids) - 1))] * pairs.shape[1])
        dot = dot + load(pairs, place, zero) * value
        square = square + load(pairs, place + lanes, zero) * (value * value)
    return dot, square


@inner
def _update(
    ids: Ints, values: Floats, span: Any, pairs: FloatRowsOut, first: int, lanes: int, change: Any
) -> None:
    for entry in range(span[0], span[1]):
        place = first + ids[at(entry)] * pairs.shape[1]
        moved = change * values[at(entry)] * load(pairs, place + lanes, change)
        store(pairs, place, load(pairs, place, change) + moved)


def _compiled(lanes: int) -> SimpleNamespace:
    @kernel
    def sweep(
        bags: BagArrays,
        words: BagArrays,
        parts: BagArrays,
        flat_width: int,
        row_ids: IntsOut,
        row_values: FloatsOut,
        places: IntsOut,
        order: IntsOut,
        targets: FloatRows,
        costs: FloatRows,
        bases: FloatRows,
        shares: FloatRowsOut,
        pairs: FloatRowsOut,
        scratch: FloatRowsOut,
        sums: DoubleRowsOut,
        kind: int,
        moves: bool,
        shrink_at: float,
    ) -> int:
        """Visit the rows in `order`, add their losses and gaps to `sums`, and update their duals if `moves`.

        A row is its flat bag, and in `row_ids` and `row_values` the bias and the parts of its words.
        Rows stay active, at the front of `order`, unless their margins could move by `shrink_at` without changing
        a dual. Returns the number of active rows.
        """
        (ids, values, offsets), zero, kept, last = bags, zeros(lanes), 0, len(order) - 1
        outputs, nested = scratch.shape[1], flat_width * pairs.shape[1]
        row_ids[0], row_values[0] = len(pairs) - 1 - flat_width, 1
        for place in range(len(order)):
            later = wide(order[at(min(place + 2 * _AHEAD, last))])
            prefetch(offsets, later)
            prefetch(targets, later * targets.shape[1])
            prefetch(costs, later * costs.shape[1])
            prefetch(shares, later * shares.shape[1])
            soon = at(order[at(min(place + _AHEAD, last))])
            _fetch(ids, values, offsets[soon], 64)
            row, following, filled = at(order[at(place)]), at(order[at(min(place + 1, last))]), 1
            if len(words[0]):
                prefetch(words[2], later)
                _fetch(words[0], words[1], words[2][soon], 48)
                rows = row, following, at(order[at(min(place + 2, last))])
                filled = _spell_out(words, parts, rows, row_ids, row_values)
                if moves and filled > LONG_ROW:
                    filled = _merge_repeats(row_ids, row_values, filled, places)
            flat = offsets[row], offsets[row + at(1)], offsets[following] - offsets[row]
            for output in range(0, outputs, lanes):
                dot, square = _dots(ids, values, flat, pairs, 2 * output, lanes, zero)
                rest = _dots(row_ids, row_values, (0, filled, 0), pairs, nested + 2 * output, lanes, zero)
                store(scratch, MARGIN * outputs + output, dot + rest[0])
                store(scratch, REACH * outputs + output, square + rest[1])
            for output in range(bases.shape[1]):
                scratch[MARGIN, output] += bases[row, output]
            if kind == SOFTMAX:
                room = softmax_step(row, targets, costs, shares, scratch, sums, moves)
            else:
                room = separable_step(kind, row, targets, costs, shares, scratch, sums, moves)
            order[at(kept)] = row
            kept += room < shrink_at
            for output in range(0, outputs * moves, lanes):
                changes = False
                for lane in range(lanes):
                    changes |= scratch[CHANGE, output + lane] != 0
                if changes:
                    change = load(scratch, CHANGE * outputs + output, zero)
                    _update(ids, values, flat, pairs, 2 * output, lanes, change)
                    _update(row_ids, row_values, (0, filled), pairs, nested + 2 * output, lanes, change)
        return kept

    @kernel
    def pair_up(
        theta: FloatRowsOut,
        image: FloatRows,
        scales: FloatRows,
        mass: FloatRows,
        damping: Floats,
        columns: Ints,
        moves: bool,
        pairs: FloatRowsOut,
    ) -> None:
        """Begin a sweep. If it moves, theta first follows the image by its share."""
        zero, outputs = zeros(lanes), theta.shape[1]
        for index in range(len(theta)):
            for output in range(0, outputs, lanes):
                here, there = index * outputs + output, 2 * (columns[index] * outputs + output)
                weight, scale = load(theta, here, zero), load(scales, here, zero)
                inertia = load(damping, output, zero) * scale * scale * mass[index, 0] + 1
                if moves:
                    weight = weight + (load(image, here, zero) - weight) / inertia
                    store(theta, here, weight)
                store(pairs, there, scale * weight)
                store(pairs, there + lanes, scale * scale / inertia)

    @kernel
    def settle(
        theta: FloatRowsOut,
        image: FloatRowsOut,
        scales: FloatRows,
        columns: Ints,
        pairs: FloatRows,
        sums: DoubleRowsOut,
    ) -> None:
        """End a sweep, and add |theta|^2 and |theta - image|^2 to `sums`."""
        zero, outputs = zeros(lanes), theta.shape[1]
        for index in range(len(theta)):
            for output in range(0, outputs, lanes):
                here, there = index * outputs + output, 2 * (columns[index] * outputs + output)
                weight, scale = load(theta, here, zero), load(scales, here, zero)
                moved = (load(pairs, there, zero) - scale * weight) * scale  # zero where the scale is
                weight = weight + moved / (scale * scale + 1e-30)
                target = load(image, here, zero) + moved / (load(pairs, there + lanes, zero) + 1e-30)
                store(theta, here, weight)
                store(image, here, target)
                for place, each in ((SQUARE, weight), (DISTANCE, weight - target)):
                    total = load(sums, place * outputs + output, zero)
                    store(sums, place * outputs + output, total + doubled(each * each))

    return SimpleNamespace(sweep=sweep, pair_up=pair_up, settle=settle)


FOR_LANES = {lanes: _compiled(lanes) for lanes in (1, LANES)}


@kernel
def shuffle(order: IntsOut, seed: int) -> None:
    state = at(seed)
    for place in range(1, len(order)):
        state = state * at(6364136223846793005) + at(1442695040888963407)  # Knuth's generator for MMIX
        other = (state >> at(32)) * at(place + 1) >> at(32)
        order[at(place)], order[other] = order[other], order[at(place)]
