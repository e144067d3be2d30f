"""The differences between groups, and the changes over time, that chance does not explain.

`alpha` is the chance of any false finding, and is divided among the comparisons (Bonferroni).
"""

from typing import NamedTuple

import numpy as np

from moodbag.evaluation.shares import Tally, estimate, true_shares


class Difference(NamedTuple):
    """Labels and groups are positions."""

    label: int
    group: int | None  # None for the whole file
    period: str | None  # "from 2024-03 on" or "in 2024-03"; None if groups are compared
    share: float
    other: float  # among the other groups, or at other times
    clearness: float  # the difference over its margin of error


def between_groups(tally: Tally, exclusive: bool, alpha: float) -> list[Difference]:
    """Each group against all the others."""
    others = tally.apply(lambda sums: sums.sum(0) - sums)
    clear = _clearness(tally, others, alpha)
    shares, other = (true_shares(part, exclusive).share for part in (tally, others))
    return [
        Difference(label, group, None, shares[group, label], other[group, label], clear[group, label])
        for group, label in np.argwhere(clear > 1).tolist()
    ]


def over_time(
    tally: Tally, exclusive: bool, alpha: float, names: list[str], group: int | None
) -> list[Difference]:
    """For each label the clearest of all lasting shifts and single periods.

    Labels that exclude each other move together, so they share the clearest one.
    """
    filled = np.flatnonzero(tally.rows[:, 0])
    if len(filled) < 2:
        return []
    tally = tally.apply(lambda sums: sums[filled])
    periods = [f"from {names[at]} on" for at in filled[1:]] + [f"in {names[at]}" for at in filled[1:-1]]

    def inside(sums: np.ndarray) -> np.ndarray:
        """The sums for each of `periods`."""
        return np.vstack([sums.sum(0) - sums.cumsum(0)[:-1], sums[1:-1]])

    then, outside = tally.apply(inside), tally.apply(lambda sums: sums.sum(0) - inside(sums))
    clear = _clearness(then, outside, alpha)
    shares, other = then.y / then.rows, outside.y / outside.rows
    clearest = np.full(clear.shape[1], clear.max(1).argmax()) if exclusive else clear.argmax(0)
    return [
        Difference(label, group, periods[at], shares[at, label], other[at, label], clear[at, label])
        for label, at in enumerate(clearest.tolist())
        if clear[at, label] > 1
    ]


def _clearness(first: Tally, second: Tally, alpha: float) -> np.ndarray:
    """[sets, labels]: the difference of two shares over its margin of error, so that it is real above 1.

    The margin joins those halves of the two intervals that face each other, as in Newcombe's method.
    """
    alpha /= int(np.count_nonzero(first.labelled)) or 1
    a, b = (estimate(tally, alpha, beyond_rows=True) for tally in (first, second))
    higher = a.share > b.share
    margin = np.hypot(a.share - np.where(higher, a.low, a.high), b.share - np.where(higher, b.high, b.low))
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(abs(a.share - b.share) / margin)
