"""Work spread over threads of moodbag's own. NumPy, Polars, torch and the kernels release the interpreter's lock.

Torch's threads spin while they wait for each other. Over a solver's thousands of short calls, that made a fit
twenty times slower whenever another program held a core. The threads of NumPy's BLAS spin too. So a fit runs both
on one thread and divides its long calls itself, which also gives the same model on any number of cores.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from itertools import islice, pairwise
from threading import Event, Lock, Thread, local, main_thread
from typing import Any, TypeVar

import numpy as np
from numba import config

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 16

# Once glibc has seen a block this large freed, it keeps smaller ones for the next piece of work, instead of
# handing their pages back to the system and faulting them in again. This one is never touched, and so is free.
np.empty(32_000_000, np.uint8)


class _Here(local):
    count: int | None = None  # None leaves it to torch's setting
    cancelled: Event | None = None


class _SerialBlas:
    """BLAS has one setting for the whole process, so the last thread to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._inside, self._limit = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit.enter_context(self._libraries.limit(limits=1))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.close()

    @cached_property
    def _libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController  # only now, as it takes 15 ms to find them

        return ThreadpoolController().select(user_api="blas")


_here, _serial_blas = _Here(), _SerialBlas()


def thread_count() -> int:
    """Torch's setting. Prediction does not import torch, and reads OMP_NUM_THREADS as torch would."""
    if _here.count:
        return _here.count
    if "torch" in sys.modules:
        import torch

        return min(torch.get_num_threads(), MAX_THREADS)
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return min((wanted.isdecimal() and int(wanted)) or config.NUMBA_NUM_THREADS, MAX_THREADS)  # type: ignore[attr-defined]


def has_own_threads() -> bool:
    return (_here.count or 0) > 1


@contextmanager
def own_threads(count: int | None = None) -> Iterator[None]:
    """Torch and BLAS get one thread, and `in_threads` those that torch had, or `count`."""
    import torch

    before = torch.get_num_threads(), _here.count
    _here.count = count or thread_count()
    torch.set_num_threads(1)
    try:
        with _serial_blas:
            yield
    finally:
        _here.count = before[1]
        torch.set_num_threads(before[0])


@contextmanager
def cancellable(cancelled: Event) -> Iterator[None]:
    """Once the event is set, this thread's next `in_threads` raises `CancelledError`. All long work calls it often."""
    _here.cancelled = cancelled
    try:
        yield
    finally:
        _here.cancelled = None


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Run `work` beside the block, if there is a second core. It only fills caches, so its errors are dropped."""
    count, failed = thread_count(), Event()

    def run() -> None:
        _here.count = count
        with suppress(Exception), cancellable(failed):
            work()

    if count == 1 or not main_thread().is_alive():
        yield
        return
    (thread := Thread(target=run, name="moodbag")).start()
    try:
        yield
    except BaseException:
        failed.set()
        raise
    finally:
        thread.join()


def in_threads(work: Callable[[T], R], items: Iterable[T], ahead: int = 2) -> Iterator[R]:
    """`map`, at most `ahead` items a thread ahead of its consumer. The work itself starts no further threads."""
    if _here.cancelled and _here.cancelled.is_set():
        raise CancelledError
    items, count = list(items), thread_count()
    if count == 1 or len(items) < 2 or not main_thread().is_alive():  # pools close with the main thread
        yield from map(work, items)
        return
    pool, waiting = _pool(count - 1, os.getpid()), iter(items)
    pending = deque((item, pool.submit(work, item)) for item in islice(waiting, ahead * count))
    try:
        while pending:
            # Rather than wait, the caller takes a task that no thread has begun.
            for index, (item, future) in enumerate(list(pending)):
                if not pending[0][1].done() and future.cancel():
                    pending[index] = item, _done_here(work, item)
            result = pending.popleft()[1].result()
            pending.extend((item, pool.submit(work, item)) for item in islice(waiting, 1))
            yield result
    finally:
        wait([future for _, future in pending if not future.cancel()])


def _done_here(work: Callable[[T], R], item: T) -> Future[R]:
    future: Future[R] = Future()
    before, _here.count = _here.count, 1
    try:
        future.set_result(work(item))
    except Exception as error:  # it is raised in its turn
        future.set_exception(error)
    finally:
        _here.count = before
    return future


def pieces(offsets: np.ndarray, least: int, most: int | None = None) -> list[slice]:
    """Runs of rows, about equal in size: one a thread if each gets `least`, and more if they exceed `most`."""
    size = int(offsets[-1])
    if size < 2 * least:
        return [slice(0, len(offsets) - 1)]
    count = min(thread_count(), size // least)
    count *= -(-size // (count * most)) if most else 1
    return cut(offsets, count)


def cut(offsets: np.ndarray, count: int) -> list[slice]:
    """Up to `count` runs of rows, about equal in size."""
    cuts = offsets.searchsorted(int(offsets[-1]) * np.arange(1, count) // count)
    return [slice(*pair) for pair in pairwise(np.unique([0, *cuts, len(offsets) - 1]).tolist())]


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """It lasts, so that its threads use their memory again; but a forked process needs its own."""
    return ThreadPoolExecutor(count, "moodbag", initializer=setattr, initargs=(_here, "count", 1))
