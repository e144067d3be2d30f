"""Arrays of [rows, labels] made a batch of rows at a time, so that many labels need no large temporaries."""

from collections.abc import Callable
from typing import Any

import numpy as np

BATCH_CELLS = 4_000_000  # for work that has a cost for each call, such as scoring texts
CACHED_CELLS = 100_000  # for plain arithmetic, which is three times as fast within the processor's cache


def batches(rows: int, labels: int, in_cache: bool = False) -> list[slice]:
    step = max(1, (CACHED_CELLS if in_cache else BATCH_CELLS) // labels)
    return [slice(start, start + step) for start in range(0, rows, step)]


def in_batches(
    work: Callable[..., np.ndarray], labels: int, *columns: Any, in_cache: bool = False
) -> np.ndarray:
    """`work(*columns)`, for work that treats each row by itself. A column after the first may be None."""
    if len(runs := batches(len(columns[0]), labels, in_cache)) < 2:
        return work(*columns)
    for rows in runs:
        part = work(*sliced(columns, rows))
        if not rows.start:
            result = np.empty((len(columns[0]), *part.shape[1:]), part.dtype)
        result[rows] = part
    return result


def sliced(columns: tuple[Any, ...], rows: slice) -> list[Any]:
    return [None if column is None else column[rows] for column in columns]
