"""For each loss, a row's step of dual coordinate ascent. Only the kernels call these.

A row has a margin, a target, and its dual's `share` of the row's cost. Moving the share by one moves the margin by
`reach`. The losses are written again here, since a kernel cannot call torch; a test holds them equal to the modules'.
"""

import numpy as np

from moodbag._native.compiled import DoubleRowsOut, FloatRows, FloatRowsOut, inner

HINGE, SQUARED_HINGE, LOGISTIC, SOFTMAX = range(4)
MARGIN, REACH, CHANGE = range(3)  # the rows of a kernel's scratch array, which has a column for each output
LOSS, GAP, SQUARE, DISTANCE = range(4)  # the rows of its sums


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


@inner
def separable_step(
    kind: int,
    row: int,
    targets: FloatRows,
    costs: FloatRows,
    shares: FloatRowsOut,
    scratch: FloatRowsOut,
    sums: DoubleRowsOut,
    moves: bool,
) -> float:
    """Each output on its own. Returns how far all margins may move before a dual changes."""
    least_room = np.inf
    for output in range(shares.shape[1]):
        cost, share = np.float64(costs[row, min(output, costs.shape[1] - 1)]), np.float64(shares[row, output])
        margin, target = np.float64(scratch[MARGIN, output]), np.float64(targets[row, output])
        if kind == LOGISTIC:
            loss, gap, best, room = _logistic(margin, target, share, cost * scratch[REACH, output], not moves)
        else:
            loss, gap, best, room = _hinge(kind, margin, target, share, cost * scratch[REACH, output])
        sums[LOSS, output] += cost * loss
        sums[GAP, output] += cost * gap
        least_room = min(least_room, room)
        if moves:
            shares[row, output] = best
            scratch[CHANGE, output] = cost * (shares[row, output] - share)
    return least_room


@inner
def softmax_step(
    row: int,
    targets: FloatRows,
    costs: FloatRows,
    shares: FloatRowsOut,
    scratch: FloatRowsOut,
    sums: DoubleRowsOut,
    moves: bool,
) -> float:
    """The duals hold a distribution q = target - share, which is to equal p = softmax(margins). The gap is KL(q, p).

    q moves by (z p - q) / (1 + reach max(p, q)), a damped Newton step. The one z keeps its sum, and it stays positive.
    """
    outputs, cost, top = shares.shape[1], np.float64(costs[row, 0]), scratch[MARGIN, 0]
    for output in range(outputs):
        top = max(top, scratch[MARGIN, output])
    total = 0.0
    for output in range(outputs):
        scratch[CHANGE, output] = np.exp(scratch[MARGIN, output] - top)
        total += scratch[CHANGE, output]
    log_total, loss, gap, moved_held, moved_chance = top + np.log(total), 0.0, 0.0, 0.0, 1e-30
    for output in range(outputs):
        log_chance, chance = scratch[MARGIN, output] - log_total, scratch[CHANGE, output] / total
        held = max(np.float64(targets[row, output]) - shares[row, output], 0.0)
        steepest = max(chance, held, 1e-30)
        loss -= targets[row, output] * log_chance
        if moves:
            gap += (chance - held) ** 2 / (2 * steepest)
        else:
            gap += held * (np.log(max(held, 1e-30)) - log_chance) + chance - held
        scratch[REACH, output] = step = 1 / (1 + cost * scratch[REACH, output] * steepest)
        moved_held, moved_chance = moved_held + step * held, moved_chance + step * chance
    sums[LOSS, 0] += cost * loss
    sums[GAP, 0] += cost * gap
    for output in range(outputs * moves):
        share, chance = shares[row, output], scratch[CHANGE, output] / total
        held = max(np.float64(targets[row, output]) - share, 0.0)
        held += scratch[REACH, output] * (moved_held / moved_chance * chance - held)
        shares[row, output] = targets[row, output] - held
        scratch[CHANGE, output] = cost * (shares[row, output] - share)
    return 0.0
