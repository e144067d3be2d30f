"""Arrays of [rows, labels] made a batch of rows at a time, so that many labels need no large temporaries."""

from collections.abc import Callable

import numpy as np

BATCH_CELLS = 4_000_000


def in_batches(work: Callable[[slice], np.ndarray], rows: int, labels: int) -> np.ndarray:
    """`work(slice(0, rows))`, for work that treats each row by itself."""
    step = max(1, BATCH_CELLS // labels)
    if rows <= step:
        return work(slice(0, rows))
    first = work(slice(0, step))
    result = np.empty((rows, *first.shape[1:]), first.dtype)
    result[:step] = first
    for start in range(step, rows, step):
        result[start : start + step] = work(slice(start, start + step))
    return result
