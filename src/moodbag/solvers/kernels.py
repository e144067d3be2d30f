"""The compiled loops of coordinate ascent, for one output. `coordinate.py` has the formulas.

The losses are written again here, since a kernel cannot call torch. A test holds them equal to the modules' own.
"""

import numpy as np

from moodbag._native.compiled import (
    DoublesOut,
    FloatRowsOut,
    Floats,
    FloatsOut,
    Ints,
    IntsOut,
    Longs,
    at,
    inner,
    kernel,
    prefetch,
    wide,
)

HINGE, SQUARED_HINGE, LOGISTIC = range(3)
_AHEAD = 6  # rows, whose bags are already being fetched


@inner
def _hinge(kind: int, margin: float, target: float, share: float, reach: float) -> tuple[float, ...]:
    """The loss, the row's gap, its best share, and how far the margin may move before that changes."""
    sign = 2 * target - 1
    slack, alpha = 1 - sign * margin, abs(share / sign) if sign else 1.0
    loss, reach = max(slack, 0.0), max(reach * sign * sign, 1e-30)
    if kind == HINGE:
        best = min(max(alpha + slack / reach, 0.0), 1.0)
        return loss, loss - alpha * slack, sign * best, abs(slack) * (best == alpha)
    alpha = alpha if sign else 2.0
    best = max(alpha + (slack - alpha / 2) / (reach + 0.5), 0.0)
    return loss * loss, loss * loss - alpha * (slack - alpha / 4), sign * best, -slack * (best == alpha)


@inner
def _logistic(margin: float, target: float, share: float, reach: float, exact: bool) -> tuple[float, ...]:
    odds = np.exp(np.float32(-abs(margin)))
    chance, held = (1 if margin > 0 else odds) / (1.0 + odds), min(max(target - share, 0.0), 1.0)
    # The sigmoid's steepest slope between the two never overshoots, and needs no logarithm.
    middle = min(max(0.5, min(held, chance)), max(held, chance))
    slope = max(middle * (1 - middle), 1e-30)
    loss = max(margin, 0.0) - target * margin + np.log(1.0 + odds)
    gap = (chance - held) ** 2 / (2 * slope)
    if exact:
        entropy = held * np.log(max(held, 1e-30)) + (1 - held) * np.log(max(1 - held, 1e-30))
        gap = loss + share * margin + entropy
    return loss, gap, target - held - (chance - held) / (1 + reach * slope), 0.0


@kernel
def sweep(
    ids: Ints,
    values: Floats,
    offsets: Longs,
    order: IntsOut,
    targets: Floats,
    costs: Floats,
    bases: Floats,
    shares: FloatsOut,
    pairs: FloatRowsOut,
    kind: int,
    moves: bool,
    shrink_at: float,
) -> tuple[int, float, float]:
    """Visit the rows in `order`, and update their duals if `moves`. `pairs` holds each weight and its share e.

    Rows stay active, at the front of `order`, unless their margin could move by `shrink_at` without changing their
    dual. Returns the number of active rows, the sum of the losses and the sum of the gaps.
    """
    bias, bias_follows = np.float64(pairs[-1, 0]), np.float64(pairs[-1, 1])
    kept, losses, gaps, last = 0, 0.0, 0.0, len(order) - 1
    for place in range(len(order)):
        later = wide(order[at(min(place + 2 * _AHEAD, last))])
        prefetch(offsets, later)
        prefetch(targets, later)
        prefetch(costs, later)
        prefetch(shares, later)
        soon = offsets[at(order[at(min(place + _AHEAD, last))])]
        for line in range(soon, soon + 64, 16):
            prefetch(ids, line)
            prefetch(values, line)
        row = at(order[at(place)])
        start, end = offsets[row], offsets[row + at(1)]
        to_next = offsets[at(order[at(min(place + 1, last))])] - start
        dot = square = np.float32(0)
        for entry in range(start, end):
            feature, value = at(ids[at(entry)]), values[at(entry)]
            prefetch(pairs, 2 * wide(ids[at(min(entry + to_next, len(ids) - 1))]))
            dot += value * pairs[feature, 0]
            square += value * value * pairs[feature, 1]
        cost, share = np.float64(costs[row]), np.float64(shares[row])
        margin, reach = dot + bias + (bases[row] if len(bases) else 0.0), cost * (square + bias_follows)
        if kind == LOGISTIC:
            loss, gap, best, room = _logistic(margin, np.float64(targets[row]), share, reach, not moves)
        else:
            loss, gap, best, room = _hinge(kind, margin, np.float64(targets[row]), share, reach)
        losses, gaps = losses + cost * loss, gaps + cost * gap
        order[at(kept)] = row
        kept += room < shrink_at
        if moves and np.float32(best) != share:
            shares[row] = best
            change = np.float32(cost * (shares[row] - share))
            bias += change * bias_follows
            for entry in range(start, end):
                feature = at(ids[at(entry)])
                pairs[feature, 0] += change * values[at(entry)] * pairs[feature, 1]
    pairs[-1, 0] = bias
    return kept, losses, gaps


@kernel
def shuffle(order: IntsOut, seed: int) -> None:
    state = at(seed)
    for place in range(1, len(order)):
        state = state * at(6364136223846793005) + at(1442695040888963407)  # Knuth's generator for MMIX
        other = (state >> at(32)) * at(place + 1) >> at(32)
        order[at(place)], order[other] = order[other], order[at(place)]


@kernel
def scatter(
    ids: Ints, values: Floats, offsets: Longs, weights: Floats, squared: bool, sums: DoublesOut
) -> None:
    """sums += X' weights, the bias last."""
    total = 0.0
    for row in range(len(weights)):
        weight = weights[row]
        total += weight
        if weight:
            for entry in range(offsets[row], offsets[row + 1]):
                value = values[at(entry)]
                sums[at(ids[at(entry)])] += weight * value * (value if squared else np.float32(1))
    sums[-1] += total


@kernel
def pair_up(
    theta: FloatsOut,
    image: Floats,
    follow: Floats,
    scales: Floats,
    columns: Ints,
    moves: bool,
    pairs: FloatRowsOut,
) -> None:
    """Begin a sweep. If it moves, theta first follows the image by its share."""
    for index in range(len(theta)):
        if moves:
            theta[index] += follow[index] * (image[index] - theta[index])
        pairs[at(columns[index]), 0] = scales[index] * theta[index]
        pairs[at(columns[index]), 1] = scales[index] * scales[index] * follow[index]


@kernel
def settle(
    theta: FloatsOut, image: FloatsOut, follow: Floats, scales: Floats, columns: Ints, pairs: FloatRowsOut
) -> tuple[float, float]:
    """End a sweep. Returns |theta|^2 and |theta - image|^2."""
    square = distance = 0.0
    for index in range(len(theta)):
        moved = pairs[at(columns[index]), 0] - np.float32(scales[index] * theta[index])
        change = moved / scales[index] if scales[index] else np.float32(0)
        theta[index] += change
        image[index] += change / follow[index]
        square += np.float64(theta[index]) ** 2
        distance += np.float64(theta[index] - image[index]) ** 2
    return square, distance
