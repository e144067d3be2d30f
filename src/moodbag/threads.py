"""Work spread over threads. NumPy, Arrow and Polars release the interpreter's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 8  # the steps that hold the lock leave nothing to gain from more


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, on as many threads as torch may use, and never far ahead of its consumer."""
    threads = min(torch.get_num_threads(), MAX_THREADS)
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
