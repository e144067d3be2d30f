"""Seeded splits and folds that leak nothing.

Near-duplicates, or the rows of a group, form a unit, and no unit is on both sides of a split. The rows are put in
one order, by time or else with their units shuffled and the classes evenly interleaved. Every split holds out a
stretch of that order. A row that may be on neither side is left out.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from moodbag._native.numbering import Numbering, first_appearances
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import MANY_LABELS, Task
from moodbag.errors import MoodbagError

Split = tuple[np.ndarray, np.ndarray]  # rows to fit on, rows held out; both sorted

PARTS = (
    "train",
    "val",
    "test",
    "baseline",
    "constant",
)  # of a run's figures; any other is a further test set
SMALL = 5_000  # rows; below this, margins are held out by folds
FOLDS = 5
HELD_ROWS = (1_500, 20_000)  # a tenth of the rows, but within these
MIN_HELD_OF_CLASS = 5  # rows; with fewer, the luck of one or two would choose c
CUTS_TRIED = 8  # for a split by time and group


def held_out_splits(corpus: Corpus, seed: int) -> list[Split]:
    """The splits that tune a model, or none if no row can be held out."""
    size = int(_unseen(corpus).sum())
    try:
        if size < SMALL or (len(corpus.labels) <= MANY_LABELS and has_rare_class(corpus)):
            return folds(corpus, FOLDS, seed)
        return [split_off(corpus, _held_share(size), seed)]
    except MoodbagError:
        return []


def has_rare_class(corpus: Corpus) -> bool:
    """Whether a single split would hold out too few rows of some class. A class's only row is never held out."""
    unseen = _unseen(corpus)
    counts = np.count_nonzero(_strata(corpus)[1][unseen], axis=0)
    return bool(((counts > 1) & (counts * _held_share(int(unseen.sum())) < MIN_HELD_OF_CLASS)).any())


def _held_share(size: int) -> float:
    return 1 / FOLDS if size < SMALL else float(np.clip(size / 10, *HELD_ROWS) / size)


def split_off(corpus: Corpus, share: float, seed: int) -> Split:
    """Hold out about `share` of the rows that can be held out: the latest, if the corpus has times."""
    if not isinstance(share, float) or not 0 < share < 1:
        raise MoodbagError(f"Cannot hold out a share of {share}. Use a number between 0 and 1, such as 0.2.")
    order = _Order.of(corpus, seed)
    # Where only some groups are held out after the cut, an earlier cut can leave out fewer rows.
    cuts_tried = 1 if order.groups is None else CUTS_TRIED
    cuts = [
        order.cuts(np.array([early]))[0] for early in np.linspace(1 - share, 0, cuts_tried, endpoint=False)
    ]
    splits = [order.split(cut, len(order.sizes), share) for cut in cuts]
    counts = np.array([[order.unseen[side].sum() for side in split] for split in splits])
    fit, held = splits[_rows_in_ratio(counts[:, 0], counts[:, 1], share).argmax()]
    if not len(held):
        raise _refusal(corpus)
    return fit, held


def folds(corpus: Corpus, k: int, seed: int) -> list[Split]:
    """Up to `k` splits that hold out different rows; fewer when the corpus has too few units.

    With times, the folds chain forward: each fits on what precedes its held rows. The earliest rows are then never
    held out, and neither is the only unit of a class.
    """
    if not isinstance(k, int) or k < 2:
        raise MoodbagError(f"Cannot make {k} folds. Use 2 or more.")
    order = _Order.of(corpus, seed)
    stretches = min(k + order.timed, len(order.sizes))
    edges = [0, *order.cuts(np.arange(1, stretches) / stretches), len(order.sizes)]
    splits = [order.split(start, stop, 1 - start / stop) for start, stop in pairwise(edges[order.timed :])]
    if not (splits := [split for split in splits if len(split[1])]):
        raise _refusal(corpus)
    return splits


def unit_numbers(corpus: Corpus) -> np.ndarray:
    """Each row's unit, numbered from 0 and whatever its time."""
    return np.unique(_units(replace(corpus, times=None), _first_alike(corpus.keys)), return_inverse=True)[1]


def subsample(corpus: Corpus, size: int, seed: int) -> np.ndarray:
    """`size` rows, stratified, with every class among them. A larger sample contains the smaller."""
    strata = _strata(corpus)[0]
    spread = _spread(strata, np.ones(len(corpus)), seed)
    by_spread = np.argsort(spread, kind="stable")
    spread[by_spread[np.unique(strata[by_spread], return_index=True)[1]]] -= 1
    return np.sort(np.argsort(spread, kind="stable")[:size])


@dataclass(frozen=True)
class _Order:
    """A sequence of places. A place holds one unit or, with times, the rows of one unit that have the same time."""

    places: np.ndarray  # [rows]; -1 for rows that precede every place, and so are never held out
    sizes: np.ndarray  # [places]: how many of its rows can be held out, at least one
    timed: bool
    groups: np.ndarray | None  # [rows], where the order is by time and so does not keep groups together
    originals: np.ndarray  # [rows]: the first of each row's near-duplicates
    unseen: np.ndarray  # bool [rows]
    strata: np.ndarray  # [rows]
    members: np.ndarray  # bool [rows, labels]

    @classmethod
    def of(cls, corpus: Corpus, seed: int) -> "_Order":
        originals, unseen, (strata, members) = _first_alike(corpus.keys), _unseen(corpus), _strata(corpus)
        places = _shuffled(_units(corpus, originals), unseen, strata, seed)
        counted, groups = unseen, None
        if corpus.times is not None:
            if corpus.groups is not None:
                groups = places + 1
            else:  # a text's later copies can be held out only with its earliest, so they must not move the cut
                earliest = corpus.times.copy()
                np.minimum.at(earliest, originals, corpus.times)
                counted = unseen & (corpus.times == earliest[originals])
            places = _by_time(corpus.times, places, counted)
        sizes = np.bincount(places[counted])
        if len(sizes) < 2:
            raise _refusal(corpus)
        return cls(places, sizes, corpus.times is not None, groups, originals, unseen, strata, members)

    def cuts(self, shares: np.ndarray) -> np.ndarray:
        """The places nearest to these rising shares of the rows, leaving no stretch empty."""
        nearest = np.searchsorted(np.cumsum(self.sizes) - self.sizes / 2, shares * self.sizes.sum())
        steps = np.arange(1, len(shares) + 1)
        return np.maximum.accumulate(np.clip(nearest - steps, 0, len(self.sizes) - 1 - len(shares))) + steps

    def split(self, start: int, stop: int, share: float) -> Split:
        """Hold out the rows at these places. `share` guides the choice of groups in a split by time."""
        held = (self.places >= start) & (self.places < stop)
        fit = self.places < start if self.timed else ~held
        if self.groups is not None:
            chosen = _held_groups(self.groups, fit & self.unseen, held & self.unseen, share)
            fit, held = fit & ~chosen, held & chosen
        fit, held = self._with_known_classes(fit, held)
        in_training = np.zeros(len(fit), bool)
        in_training[self.originals[fit]] = True
        return np.flatnonzero(fit), np.flatnonzero(held & self.unseen & ~in_training[self.originals])

    def _with_known_classes(self, fit: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A held class that `fit` lacks gives it its first unit. By time that is too late, so it is left out."""
        if self.timed and not (self.strata[fit] != self.strata[fit][:1]).any():
            return fit, np.zeros_like(held)  # nothing can be learned from one class
        for label in np.flatnonzero(~(fit @ self.members)):
            rows = self.members[:, label]
            if self.timed:
                held = held & ~rows
            elif (rows & held).any() and not (rows & fit).any():
                unit = self.places == self.places[rows & held].min()
                fit, held = fit | unit, held & ~unit
        return fit, held


def _shuffled(units: np.ndarray, unseen: np.ndarray, strata: np.ndarray, seed: int) -> np.ndarray:
    """The place of each row's unit in a stratified shuffle of the units that have an unseen row; else -1."""
    sizes = np.bincount(units[unseen], minlength=len(units))
    firsts, places = np.flatnonzero(sizes), np.full(len(units), -1)
    places[firsts[np.argsort(_spread(strata[firsts], sizes[firsts], seed))]] = np.arange(len(firsts))
    return places[units]


def _by_time(times: np.ndarray, shuffled: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Places by time, and for equal times as shuffled. A row that is not counted joins the place before it."""
    order = np.lexsort((~counted, shuffled, times))
    times, shuffled = times[order], shuffled[order]
    opens = np.append(True, (times[1:] != times[:-1]) | (shuffled[1:] != shuffled[:-1])) & counted[order]
    places = np.empty_like(order)
    places[order] = np.cumsum(opens) - 1
    return places


def _held_groups(groups: np.ndarray, early: np.ndarray, late: np.ndarray, share: float) -> np.ndarray:
    """bool [rows]: the groups with the largest part of their rows late, as many as leave out the fewest rows."""
    before, after = np.bincount(groups, early), np.bincount(groups, late)
    order = np.argsort(-after / np.maximum(before + after, 1), kind="stable")
    kept = _rows_in_ratio(before.sum() - before[order].cumsum(), after[order].cumsum(), share)
    return np.isin(groups, order[: kept.argmax() + 1])


def _rows_in_ratio(fit: np.ndarray, held: np.ndarray, share: float) -> np.ndarray:
    """The size of the largest split that holds out exactly `share`, given this many rows for each side."""
    return np.minimum(fit / (1 - share), held / share)


def _unseen(corpus: Corpus) -> np.ndarray:
    return np.ones(len(corpus), bool) if corpus.seen is None else ~corpus.seen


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


def _units(corpus: Corpus, originals: np.ndarray) -> np.ndarray:
    """The first row of each row's unit.

    Groups that share a text are merged, so that no row need be left out. They stay apart in a split by time, and
    where common texts such as "good" would merge most of the corpus.
    """
    if corpus.groups is None:
        return originals
    numbers = corpus.groups.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
    groups = _first_alike(np.where(numbers < 0, corpus.keys, numbers))
    if corpus.times is not None:
        return groups
    merged = _components(originals.copy(), groups)
    return merged if 2 * np.bincount(merged).max() <= len(corpus) else groups


def _components(roots: np.ndarray, mates: np.ndarray) -> np.ndarray:
    """Each row is linked to its root and its mate: the first row of its component, by hooking and pointer jumping."""
    while (roots != (others := roots[mates])).any():
        np.minimum.at(roots, np.maximum(roots, others), np.minimum(roots, others))
        while (roots != (jumped := roots[roots])).any():
            roots = jumped
    return roots


def _first_alike(keys: np.ndarray) -> np.ndarray:
    """For each row, the first with its key."""
    numbers = Numbering(len(keys)).add(keys)
    return np.flatnonzero(first_appearances(numbers))[numbers]


def _refusal(corpus: Corpus) -> MoodbagError:
    rules = ["near-duplicates stay on one side", "every class keeps a row for training"]
    fixes = ["Add other texts"]
    if corpus.groups is not None:
        rules.append("no group is divided")
        fixes.append("use finer groups")
    if corpus.times is not None:
        rules.append("two classes must precede the held rows in time")
        fixes.append("check data.time")
    if corpus.seen is not None:
        rules.append(f"the {corpus.seen.sum():,} rows that the init model learned from only train")
        fixes.append("name new rows with data.test")
    return MoodbagError(
        f"None of the {len(corpus):,} rows can be held out: {'; '.join(rules)}. {', or '.join(fixes)}."
    )
