"""A label's true share of some rows, from a random sample that people labelled and the model's probabilities.

This is prediction-powered inference with a tuned weight (Angelopoulos and others, 2023), which survey statistics
knows as the regression estimator. With y the sample's labels and f the model's probabilities,

    share = mean(y) + slope * (mean of f over all rows - mean of f over the sample),  slope = cov(y, f) / var(f)

and its variance is that of the residuals y - slope * f. A useless model gets a slope of 0, and does no harm.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

ALPHA = 0.05
FEW = 20  # with fewer labelled rows for or against a label, the normal approximation fails
# A sample in which the model makes hardly any errors does not show that it makes none. So the sum of the squared
# residuals counts as at least that of this many errors.
LEAST_ERRORS = 10


@dataclass(frozen=True)
class Tally:
    """The sums that an estimate needs, for several sets of rows. Each is float64 [sets, labels]."""

    rows: np.ndarray
    all_f: np.ndarray
    all_ff: np.ndarray
    labelled: np.ndarray  # this and the rest are over the sample
    y: np.ndarray
    f: np.ndarray
    ff: np.ndarray
    yf: np.ndarray

    @classmethod
    def of_sample(
        cls, sets: np.ndarray, size: int, probabilities: np.ndarray, sample: np.ndarray, truth: np.ndarray
    ) -> Self:
        """`sets` gives each row's set, below `size`. `truth` is bool [sample, labels], for the rows `sample`."""
        f = probabilities[sample].astype(np.float64)
        over_all = (np.ones_like(probabilities[:, :1]), probabilities, np.square(probabilities, dtype=float))
        over_sample = (np.ones_like(f), truth, f, f * f, truth * f)
        sums = [sums_by(sets, size, values) for values in over_all]
        sums += [sums_by(sets[sample], size, values) for values in over_sample]
        return cls(*np.broadcast_arrays(*sums))

    @classmethod
    def of_counts(cls, rows: np.ndarray, counts: np.ndarray) -> Self:
        """Where every row has a label: `rows` is [sets], and `counts` [sets, labels]."""
        none = np.zeros(counts.shape)
        return cls(none + rows[:, None], none, none, none + rows[:, None], none + counts, none, none, none)

    def apply(self, change: Callable[[np.ndarray], np.ndarray]) -> "Tally":
        """With each sum changed alike, as to join sets or to take some."""
        return Tally(*(change(getattr(self, field.name)) for field in fields(self)))


class Estimate(NamedTuple):
    """Each is [sets, labels], and NaN for a set without a labelled row."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray


def sums_by(sets: np.ndarray, size: int, values: np.ndarray) -> np.ndarray:
    """float64 [size, columns]: the sum of each set's rows."""
    return np.column_stack([np.bincount(sets, column, size) for column in values.T])


def true_shares(tally: Tally, exclusive: bool) -> Estimate:
    """With 95% intervals. Exclusive labels add up to 1, for which the least certain shares give way most."""
    share, low, high = estimate(tally)
    # Whether a share is corrected must not depend on its own count, or a high one would be and a low one not.
    share = np.where(tally.labelled >= 2 * FEW, _regression(tally)[0], share)
    if exclusive:
        variance = (high - low) ** 2 + 1e-12
        share = share + (1 - share.sum(1, keepdims=True)) * variance / variance.sum(1, keepdims=True)
    return Estimate(share.clip(low, high), low, high)


@np.errstate(divide="ignore", invalid="ignore")
def estimate(tally: Tally, alpha: float = ALPHA, beyond_rows: bool = False) -> Estimate:
    """The share among these very rows or, `beyond_rows`, among all the texts that they might have been."""
    hits, n = tally.y, tally.labelled
    share, variance = _regression(tally)
    share = share.clip(0.5 / tally.rows, 1 - 0.5 / tally.rows)
    low, high = _wilson(share, variance + beyond_rows * share * (1 - share) / tally.rows, alpha)
    few = np.minimum(hits, n - hits) < FEW
    share[few] = (hits / n)[few]
    low[few], high[few] = clopper_pearson(hits[few], n[few], alpha)
    return Estimate(share, *(np.where(n > 0, bound, np.nan) for bound in (low, high)))


@np.errstate(divide="ignore", invalid="ignore")
def _regression(t: Tally) -> tuple[np.ndarray, np.ndarray]:
    """The corrected share, and its variance for a sample without replacement."""
    n = t.labelled
    yy, ff, yf = t.y - t.y**2 / n, t.ff - t.f**2 / n, t.yf - t.y * t.f / n  # about the sample's means
    ff = np.where(ff > 1e-9 * n, ff, np.inf)  # equal probabilities say nothing
    slope, shift = yf / ff, t.all_f / t.rows - t.f / n
    residual = np.maximum(yy - slope * yf, LEAST_ERRORS) / (n - 2)
    return t.y / n + slope * shift, residual * (1 / n - 1 / t.rows + shift**2 / ff)


def clopper_pearson(hits: np.ndarray, n: np.ndarray, alpha: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
    """The exact binomial interval. Its time grows with the rarer of hits and misses."""
    rarer = np.minimum(hits, n - hits)
    low = np.where(rarer > 0, _binomial_root(rarer - 1, n, 1 - alpha / 2), 0)
    high = _binomial_root(rarer, n, alpha / 2)
    return np.where(rarer == hits, low, 1 - high), np.where(rarer == hits, high, 1 - low)


def _wilson(share: np.ndarray, variance: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval, for the number of labels that would give this variance without a model."""
    pull = NormalDist().inv_cdf(alpha / 2) ** 2 * variance / (share * (1 - share))  # z² / that number
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - half) / (1 + pull), (share + pull / 2 + half) / (1 + pull)


def _binomial_root(most: np.ndarray, n: np.ndarray, chance: float) -> np.ndarray:
    """By bisection, the p at which `most` hits or fewer in `n` draws have this chance."""
    cases, places = np.unique(n + 1j * most, return_inverse=True)  # many sets have the same counts
    n, most, hits = cases.real[:, None], cases.imag[:, None], np.arange(most.max(initial=0) + 1)
    steps = np.log(np.maximum(n - hits + 1, 1) / np.maximum(hits, 1)) * (hits > 0)
    log_ways = np.where(hits <= most, steps.cumsum(1), -np.inf)
    p = np.full(n.shape, 0.5)
    for step in 0.5 ** np.arange(2, 36):
        found = np.exp(log_ways + hits * np.log(p) + (n - hits) * np.log1p(-p)).sum(1, keepdims=True)
        p += np.where(found > chance, step, -step)
    return p[places, 0]
