"""How much a figure owes to the choice of rows: bootstrap intervals, a paired test and the jackknife.

Rows with the same truth and prediction are interchangeable, so all three work on the count of each distinct kind
of row, and not on rows. With one label a row there are at most labels² kinds, however many rows.
"""

from collections.abc import Callable, Iterator

import numpy as np

from moodbag.evaluation.metrics import FIGURES, averages
from moodbag.features.bags import Bags

DRAWS = 2000
MIN_ROWS = 10  # an interval from fewer says nothing: three right answers would give 100% to 100%
CELLS_AT_ONCE = 2_000_000

Interval = tuple[float, float]


def intervals(truth: np.ndarray, predicted: np.ndarray, exclusive: bool) -> dict[str, Interval]:
    """The 95% percentile bootstrap interval of each figure."""
    (truth, predicted), sizes, _ = _kinds(truth, predicted)
    counts, random = _counter(truth, predicted), np.random.default_rng(0)
    samples = [averages(counts(_resampled(sizes, draws, random)), exclusive) for draws in _batches(truth)]
    bounds = {
        name: np.quantile(np.concatenate([sample[name] for sample in samples]), [0.025, 0.975])
        for name in samples[0]
    }
    return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}


def paired_p(truth: np.ndarray, first: np.ndarray, second: np.ndarray, exclusive: bool, metric: str) -> float:
    """Two-sided randomisation test of two models' predictions for the same rows.

    Each draw swaps the two answers of every row with probability 1/2:
    p = (1 + draws whose difference in `metric` is at least the observed one) / (1 + draws).
    For accuracy with one label a row, this converges on McNemar's exact test.
    Draws cannot show a p below 1 / draws, which a correction for many tests needs. So p is capped by Hoeffding's
    bound for a sum of random signs, 2 exp(-observed² / 2 variance).
    """
    (truth, first, second), sizes, _ = _kinds(truth, first, second)
    of_first, of_second = _counter(truth, first), _counter(truth, second)
    counts, other_counts = of_first(sizes[None]), of_second(sizes[None])

    def difference(swapped: np.ndarray) -> np.ndarray:
        moved = of_second(swapped) - of_first(swapped)
        return abs(
            averages(counts + moved, exclusive)[metric] - averages(other_counts - moved, exclusive)[metric]
        )

    observed, random = difference(np.zeros_like(sizes[None])).item(), np.random.default_rng(0)
    if observed < 1e-12:
        return 1.0
    drawn = np.concatenate(
        [difference(random.binomial(sizes, 0.5, (draws, len(sizes)))) for draws in _batches(truth)]
    )
    estimate = (1 + (drawn >= observed - 1e-12).sum()) / (1 + DRAWS)
    return float(min(estimate, 2 * np.exp(-(observed**2) / (2 * np.mean(drawn**2)))))


def jackknife(
    truth: np.ndarray, predicted: np.ndarray, exclusive: bool
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """For each figure, what one row of each kind adds to it; and each row's kind.

    The squares of the rows' contributions add up to the figure's variance between samples of rows.
    """
    (truth, predicted), sizes, kinds = _kinds(truth, predicted)
    counts = _counter(truth, predicted)(sizes[None])
    batches = np.array_split(np.arange(len(sizes)), 1 + 4 * truth.size // CELLS_AT_ONCE)
    parts = [averages(counts - np.stack(_cells(truth[at], predicted[at]), -1), exclusive) for at in batches]
    without = {name: np.concatenate([part[name] for part in parts]) for name in FIGURES}
    return {name: np.average(values, weights=sizes) - values for name, values in without.items()}, kinds


def _resampled(sizes: np.ndarray, draws: int, random: np.random.Generator) -> np.ndarray:
    """[draws, kinds]: how many rows of each kind a sample has. Drawing a kind's count costs as much as ten rows."""
    rows = sizes.sum()
    if rows > 10 * len(sizes):
        return random.multinomial(rows, sizes / rows, draws)
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    return np.array(
        [np.bincount(kinds[random.integers(rows, size=rows)], minlength=len(sizes)) for _ in range(draws)]
    )


def _kinds(*answers: np.ndarray) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """One row of each distinct kind, how many there are of it, and each row's kind."""
    packed = np.ascontiguousarray(np.packbits(np.hstack(answers), axis=1))
    _, first, kinds, sizes = np.unique(packed.view(f"S{packed.shape[1]}").ravel(), True, True, True)
    return [answer[first] for answer in answers], sizes, kinds


def _cells(truth: np.ndarray, predicted: np.ndarray) -> list[np.ndarray]:
    """bool [kinds, labels]: the true positives, false positives, true negatives and false negatives."""
    return [truth & predicted, ~truth & predicted, ~truth & ~predicted, truth & ~predicted]


def _counter(truth: np.ndarray, predicted: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From the rows of each kind, [draws, kinds], to the counts [draws, labels, 4].

    All cells but the true negatives are sparse, and those are the rest.
    """
    hits, false_alarms, _, misses = _cells(truth, predicted)
    bags = Bags.dense(np.hstack([hits, false_alarms, misses]).T)

    def counts(sizes: np.ndarray) -> np.ndarray:
        tp, fp, fn = np.split(bags.times(sizes.T).T.astype(np.float64), 3, axis=1)
        return np.stack([tp, fp, sizes.sum(1, keepdims=True) - tp - fp - fn, fn], axis=-1)

    return counts


def _batches(truth: np.ndarray) -> Iterator[int]:
    step = max(1, CELLS_AT_ONCE // max(len(truth), 4 * truth.shape[1]))
    return (min(step, DRAWS - done) for done in range(0, DRAWS, step))
