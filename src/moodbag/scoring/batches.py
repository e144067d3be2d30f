"""Arrays of [rows, labels] made a batch of rows at a time, so that many labels need no large temporaries."""

from collections.abc import Callable
from typing import Any

import numpy as np

BATCH_CELLS = 4_000_000


def in_batches(work: Callable[..., np.ndarray], labels: int, *columns: Any) -> np.ndarray:
    """`work(*columns)`, for work that treats each row by itself. A column after the first may be None."""
    rows, step = len(columns[0]), max(1, BATCH_CELLS // labels)
    if rows <= step:
        return work(*columns)
    first = work(*sliced(columns, slice(step)))
    result = np.empty((rows, *first.shape[1:]), first.dtype)
    result[:step] = first
    for start in range(step, rows, step):
        result[start : start + step] = work(*sliced(columns, slice(start, start + step)))
    return result


def sliced(columns: tuple[Any, ...], rows: slice) -> list[Any]:
    return [None if column is None else column[rows] for column in columns]
