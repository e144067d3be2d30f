"""Systems side by side: their figures with intervals, and paired tests against one of them.

A system has `Answers` for each seed. Those of two systems are paired in their order, on the rows that both have.
docs/compare.md says which test suits which design, and how often each errs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb, inf, sqrt
from typing import NamedTuple

import numpy as np

from moodbag.evaluation import uncertainty
from moodbag.evaluation.answers import Answers
from moodbag.evaluation.metrics import FIGURES, per_label
from moodbag.evaluation.significance import holm, student_bound, student_p

MANY_SPLITS = 10  # from which the variance between splits is known well enough to stand alone
SAME_ROWS = 0.5  # test sets that overlap by more, as those of a split by time do, count as one

RANDOMISATION = "paired randomisation test"
RESAMPLED = "corrected resampled t-test (Nadeau and Bengio)"
OVER_SEEDS = "paired t-test over rows and seeds"

Repeats = Sequence[Answers]  # one for each seed
Terms = Sequence[
    tuple[int, Answers]
]  # a signed sum of figures on the same rows: one system's, or a difference


@dataclass(frozen=True)
class Contrast:
    reference: float  # the reference's figure, on the rows that both answer
    difference: float
    test: str
    uncorrected: float
    corrected: float | None = None  # for the number of tests

    @property
    def p(self) -> float:
        return self.uncorrected if self.corrected is None else self.corrected


@dataclass(frozen=True, eq=False)
class Standing:
    """A line of a table. Figures are means over the seeds."""

    name: str
    repeats: Repeats
    contrast: Contrast | None = None

    @cached_property
    def rows(self) -> int:
        return len(np.unique(np.concatenate([answers.rows for answers in self.repeats])))

    def mean(self, figure: str) -> float:
        return float(np.mean([answers.figures[figure] for answers in self.repeats]))

    def deviation(self, figure: str) -> float | None:
        return deviation([answers.figures[figure] for answers in self.repeats])

    @cached_property
    def label_f1(self) -> np.ndarray:
        return per_label(np.stack([answers.counts for answers in self.repeats]))["f1"].mean(axis=0)

    @cached_property
    def intervals(self) -> dict[str, uncertainty.Interval]:
        """95%. With one seed, they are the bootstrap intervals of a run's report. Few rows get none."""
        if self.rows < uncertainty.MIN_ROWS:
            return {}
        if len(self.repeats) == 1:
            only = self.repeats[0]
            return uncertainty.intervals(only.truth, only.predicted, only.exclusive)
        found = {}
        for figure in FIGURES:
            error = _standard_error([[(1, answers)] for answers in self.repeats], figure)
            mean, margin = self.mean(figure), error.size * student_bound(error.freedom)
            found[figure] = max(mean - margin, 0), min(mean + margin, 1)
        return found


def deviation(values: Sequence[float]) -> float | None:
    """The standard deviation between seeds, if there are several."""
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def contrast(repeats: Repeats, reference: Repeats, metric: str) -> Contrast:
    """A two-sided test of the mean difference in `metric`, not yet corrected."""
    pairs = [
        (ours.on(theirs.rows), theirs.on(ours.rows)) for ours, theirs in zip(repeats, reference, strict=True)
    ]
    rounds = [[(1, ours), (-1, theirs)] for ours, theirs in pairs]
    difference = float(np.mean([_value(terms, metric) for terms in rounds]))
    level = float(np.mean([theirs.figures[metric] for _, theirs in pairs]))
    if len(pairs) == 1 and not _folds(rounds[0]):
        ours, theirs = pairs[0]
        p = uncertainty.paired_p(ours.truth, ours.predicted, theirs.predicted, ours.exclusive, metric)
        return Contrast(level, difference, RANDOMISATION, p)
    error = _standard_error(rounds, metric)
    excess = abs(difference) - error.continuity
    p = 1.0 if excess < 1e-12 else student_p(excess / error.size if error.size else inf, error.freedom)
    return Contrast(level, difference, error.test, p)


def corrected(contrasts: Sequence[Contrast], chosen: bool) -> list[Contrast]:
    """Holm's correction for the tests against one reference.

    A reference that was `chosen` for its figures could have been any of the systems, and is likely a lucky one.
    The family of tests is then that of all pairs.
    """
    family = comb(len(contrasts) + 1, 2) if chosen else len(contrasts)
    p_values = holm([one.uncorrected for one in contrasts], family) if contrasts else []
    return [replace(one, corrected=p) for one, p in zip(contrasts, p_values, strict=True)]


def against_first(
    standings: Sequence[Standing], metric: str, correction: Callable[[list[Contrast]], list[Contrast]] = list
) -> list[Standing]:
    """With each one's contrast to the first."""
    first, *others = standings
    contrasts = correction([contrast(other.repeats, first.repeats, metric) for other in others])
    return [first, *(replace(other, contrast=one) for other, one in zip(others, contrasts, strict=True))]


class _StandardError(NamedTuple):
    size: float
    freedom: float
    continuity: float  # one row's worth, where a count of rows is taken for normal, as in McNemar's test
    test: str


def _standard_error(rounds: Sequence[Terms], figure: str) -> _StandardError:
    """Of a figure's mean over rounds, of which there is one for each seed.

    With J splits whose figures have the variance s², Nadeau and Bengio's is sqrt(s² (1/J + test rows / other rows)),
    with J - 1 degrees of freedom. It is never taken to be below what the sampling of rows alone gives.
    Where all seeds have the same test rows, it is sqrt(variance from the rows + s² / seeds).
    """
    rows, numbers, tested = np.unique(
        np.concatenate([terms[0][1].rows for terms in rounds]), return_inverse=True, return_counts=True
    )
    contributions = [sum(sign * answers.contributions(figure) for sign, answers in terms) for terms in rounds]
    from_rows = float(np.sum(np.bincount(numbers, np.concatenate(contributions)) ** 2)) / len(rounds) ** 2

    folds = [_folds(terms) for terms in rounds]
    if all(folds):
        values, share = _by_fold(rounds, folds, figure), len(rounds) / sum(map(len, folds))
    else:  # the share of the data that a split tests on is also the share of its rows that another split has
        values = [_value(terms, figure) for terms in rounds]
        share = (tested * (tested - 1)).sum() / ((len(rounds) - 1) * tested.sum())
    splits, between = len(values), float(np.var(values, ddof=1))
    if resampled := share <= SAME_ROWS:
        variance = max(from_rows, between * (1 / splits + share / (1 - share)))
    else:
        variance = from_rows + between / splits
    if resampled and splits >= MANY_SPLITS:
        return _StandardError(sqrt(variance), splits - 1, 0, RESAMPLED)
    # Welch and Satterthwaite: of the variance, only the part beyond the rows' is estimated from few values.
    rough = 1 - from_rows / variance if variance else 0
    freedom = (splits - 1) / rough**2 if rough else inf
    return _StandardError(sqrt(variance), freedom, 1 / len(rows), RESAMPLED if resampled else OVER_SEEDS)


def _value(terms: Terms, figure: str) -> float:
    return sum(sign * answers.figures[figure] for sign, answers in terms)


def _folds(terms: Terms) -> list[np.ndarray]:
    """The positions of each fold's rows; none without cross-validation. Of two sets of folds, the smaller."""
    found = []
    for _, answers in terms:
        if answers.folds is not None and np.ptp(answers.folds):
            order = np.argsort(answers.folds, kind="stable")
            found.append(np.split(order, np.flatnonzero(np.diff(answers.folds[order])) + 1))
    return min(found, key=len, default=[])


def _by_fold(rounds: Sequence[Terms], folds: Sequence[list[np.ndarray]], figure: str) -> list[float]:
    """A value for each distinct fold. By time or by few groups, every seed has the same folds."""
    values: dict[bytes, list[float]] = {}
    for terms, positions in zip(rounds, folds, strict=True):
        for at in positions:
            held = [(sign, answers.take(at)) for sign, answers in terms]
            values.setdefault(held[0][1].rows.tobytes(), []).append(_value(held, figure))
    return [float(np.mean(repeated)) for repeated in values.values()]
