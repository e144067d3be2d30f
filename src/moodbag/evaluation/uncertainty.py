"""How much a figure owes to the choice of rows: bootstrap intervals and a paired test.

Rows with the same truth and prediction are interchangeable, so both draw a count for each distinct kind of
row in place of drawing rows. With one label a row there are at most labels² kinds, however many rows.
"""

from collections.abc import Iterator

import numpy as np

from moodbag.evaluation.metrics import averages

DRAWS = 2000
CELLS_AT_ONCE = 2_000_000

Interval = tuple[float, float]


def intervals(truth: np.ndarray, predicted: np.ndarray, exclusive: bool) -> dict[str, Interval]:
    """The 95% percentile bootstrap interval of each figure."""
    (truth, predicted), sizes = _kinds(truth, predicted)
    cells, random = _cells(truth, predicted), np.random.default_rng(0)
    samples = [
        averages(_counts(random.multinomial(sizes.sum(), sizes / sizes.sum(), draws), cells), exclusive)
        for draws in _batches(cells)
    ]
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
    """
    (truth, first, second), sizes = _kinds(truth, first, second)
    cells, other_cells = _cells(truth, first), _cells(truth, second)
    counts, other_counts, change = _counts(sizes, cells), _counts(sizes, other_cells), other_cells - cells

    def difference(swapped: np.ndarray) -> np.ndarray:
        moved = _counts(swapped, change)
        return abs(
            averages(counts + moved, exclusive)[metric] - averages(other_counts - moved, exclusive)[metric]
        )

    observed, random = difference(np.zeros_like(sizes)), np.random.default_rng(0)
    extreme = sum(
        (difference(random.binomial(sizes, 0.5, (draws, len(sizes)))) >= observed - 1e-12).sum()
        for draws in _batches(cells)
    )
    return float(1 + extreme) / (1 + DRAWS)


def _kinds(*answers: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """One row of each distinct kind, and how many there are of it."""
    packed = np.ascontiguousarray(np.packbits(np.hstack(answers), axis=1))
    _, first, sizes = np.unique(packed.view(f"S{packed.shape[1]}").ravel(), True, return_counts=True)
    return [answer[first] for answer in answers], sizes


def _cells(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """[kinds, labels * 4]: what one row of each kind adds to the counts."""
    cells = [truth & predicted, ~truth & predicted, ~truth & ~predicted, truth & ~predicted]
    return np.stack(cells, axis=-1).reshape(len(truth), -1).astype(np.float32)


def _counts(sizes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return (sizes.astype(np.float32) @ cells).astype(np.float64).reshape(*sizes.shape[:-1], -1, 4)


def _batches(cells: np.ndarray) -> Iterator[int]:
    step = max(1, CELLS_AT_ONCE // max(cells.shape))
    return (min(step, DRAWS - done) for done in range(0, DRAWS, step))
