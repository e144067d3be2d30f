"""Seeded splits and folds that leak nothing.

Rows that share a text or a group form a unit, and a unit is never divided. The units are put in one order,
by time or else shuffled with the classes evenly interleaved, and every split is a cut of that order.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from moodbag._native.numbering import Numbering, first_appearances
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError

Split = tuple[np.ndarray, np.ndarray]  # rows to fit on, rows held out; both sorted

SMALL = 5_000  # rows; below this, margins are held out by folds
FOLDS = 5
HELD_ROWS = (1_500, 20_000)  # a tenth of the rows, but within these


def held_out_splits(corpus: Corpus, seed: int, required: bool) -> list[Split]:
    try:
        if len(corpus) < SMALL:
            return folds(corpus, FOLDS, seed)
        return [split_off(corpus, float(np.clip(len(corpus) / 10, *HELD_ROWS) / len(corpus)), seed)]
    except MoodbagError:
        if required:
            raise
        return []


def split_off(corpus: Corpus, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """(kept rows, held rows), with about `share` of the rows held: the latest, if the corpus has times."""
    if not isinstance(share, float) or not 0 < share < 1:
        raise MoodbagError(f"Cannot hold out a share of {share}. Use a number between 0 and 1, such as 0.2.")
    order = _Order.of(corpus, seed)
    (cut,) = order.cuts(np.array([1 - share]))
    kept, held = order.sides(order.places < cut, order.places >= cut)
    if not len(held):
        raise _too_small(corpus)
    return kept, held


def folds(corpus: Corpus, k: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `k` pairs of (fit rows, held rows); fewer when the corpus has too few units.

    With times, the folds chain forward: each fits on all that precedes its held rows. The earliest rows are
    then never held, and neither is the only unit of a class.
    """
    if not isinstance(k, int) or k < 2:
        raise MoodbagError(f"Cannot make {k} folds. Use 2 or more.")
    order = _Order.of(corpus, seed)
    chained = corpus.times is not None
    pieces = min(k + chained, len(order.sizes))
    edges = [0, *order.cuts(np.arange(1, pieces) / pieces), len(order.sizes)]
    pairs = []
    for start, stop in pairwise(edges[chained:]):
        held = (order.places >= start) & (order.places < stop)
        pairs.append(order.sides(order.places < start if chained else ~held, held))
    pairs = [pair for pair in pairs if len(pair[1])]
    if not pairs:
        raise _too_small(corpus)
    return pairs


def subsample(corpus: Corpus, size: int, seed: int) -> np.ndarray:
    """`size` rows, stratified, with every class among them. A larger sample contains the smaller."""
    strata = _strata(corpus)[0]
    spread = _spread(strata, np.ones(len(corpus)), seed)
    by_spread = np.argsort(spread, kind="stable")
    spread[by_spread[np.unique(strata[by_spread], return_index=True)[1]]] -= 1
    return np.sort(np.argsort(spread, kind="stable")[:size])


@dataclass(frozen=True)
class _Order:
    places: np.ndarray  # [rows]: the place of each row's unit in the order
    sizes: np.ndarray  # [units], in order
    members: np.ndarray  # bool [rows, labels]

    @classmethod
    def of(cls, corpus: Corpus, seed: int) -> "_Order":
        roots = _roots(corpus)
        is_root = roots == np.arange(len(corpus))
        if is_root.sum() < 2:
            raise _too_small(corpus)
        units = (np.cumsum(is_root) - 1)[roots]
        sizes = np.bincount(units)
        strata, members = _strata(corpus)
        order = np.argsort(_spread(strata[is_root], sizes, seed))
        if corpus.times is not None:
            # A unit dates from its earliest row, so that no held row precedes the cut.
            earliest = corpus.times[is_root]
            np.minimum.at(earliest, units, corpus.times)
            order = order[np.argsort(earliest[order], kind="stable")]
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return cls(places[units], sizes[order], members)

    def cuts(self, shares: np.ndarray) -> np.ndarray:
        """The unit boundaries nearest to these rising shares of the rows, leaving no piece empty."""
        nearest = np.searchsorted(np.cumsum(self.sizes) - self.sizes / 2, shares * len(self.places))
        steps = np.arange(1, len(shares) + 1)
        return np.maximum.accumulate(np.clip(nearest - steps, 0, len(self.sizes) - 1 - len(shares))) + steps

    def sides(self, fit: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both masks as rows, once each held class that `fit` lacks has given it its first unit."""
        for label in np.flatnonzero(~(fit @ self.members)):
            rows = self.members[:, label]
            if (rows & held).any() and not (rows & fit).any():
                unit = self.places == self.places[rows & held].min()
                fit, held = fit | unit, held & ~unit
        return np.flatnonzero(fit), np.flatnonzero(held)


def _strata(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Each row's stratum (its max label, or the rarest of its labels), and the classes that it belongs to."""
    if corpus.kind != "labels":
        winners = Task().winners(corpus)
        voted = corpus.votes[np.arange(len(corpus)), winners] > 0
        strata = np.where(voted, winners, len(corpus.labels))
        return strata, strata[:, None] == np.arange(len(corpus.labels))
    members = corpus.votes > 0
    rarest = members[:, np.argsort(members.sum(axis=0), kind="stable")].argmax(axis=1)
    return np.where(members.any(axis=1), rarest, len(corpus.labels)), members


def _spread(strata: np.ndarray, sizes: np.ndarray, seed: int) -> np.ndarray:
    """Shuffle each stratum and spread it evenly over (0, 1), so that every interval is stratified."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(strata))
    order = order[np.argsort(strata.astype(np.uint16)[order], kind="stable")]
    totals = np.bincount(strata, weights=sizes)
    strata, sizes = strata[order], sizes[order]
    middles = np.cumsum(sizes) - sizes / 2 - (np.cumsum(totals) - totals)[strata]
    spread = np.empty(len(order))
    spread[order] = middles / totals[strata] + 1e-12 * random.random(len(totals))[strata]  # no two are equal
    return spread


def _roots(corpus: Corpus) -> np.ndarray:
    """The first row of each row's unit: connected components, by hooking and pointer jumping."""
    roots = _first_alike(corpus.keys)
    if corpus.groups is None:
        return roots
    mates = _first_alike(corpus.groups.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy())
    while (roots != (others := roots[mates])).any():
        np.minimum.at(roots, np.maximum(roots, others), np.minimum(roots, others))
        while (roots != (jumped := roots[roots])).any():
            roots = jumped
    return roots


def _first_alike(keys: np.ndarray) -> np.ndarray:
    """For each row, the first with its key. Rows with the key -1 stand alone."""
    numbers = Numbering(len(keys)).add(keys)
    firsts = np.append(np.flatnonzero(first_appearances(numbers)), 0)
    return np.where(numbers < 0, np.arange(len(keys)), firsts[numbers])


def _too_small(corpus: Corpus) -> MoodbagError:
    grouped = corpus.groups is not None
    together = "Rows that share a text or a group" if grouped else "Rows that share a text"
    return MoodbagError(
        f"None of the {len(corpus):,} rows can be held out. {together} stay on one side, and every "
        f"class keeps a row for training. Add other texts{', or use finer groups' if grouped else ''}."
    )
