"""Progress bars on standard error. All tasks share one display, since two would draw over each other."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from threading import Lock

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

QUIET_SECONDS = 3  # a count that ends sooner is not worth a line in a log
LINE_SECONDS = 60

_tasks_lock = Lock()


@cache
def _display() -> Progress:
    columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    return Progress(*columns, console=Console(stderr=True), transient=True)


def is_interactive() -> bool:
    return Console(stderr=True).is_interactive


@contextmanager
def bar(total: int | None = None) -> Iterator[Callable[..., None]]:
    """Gives a function that takes the bar's `description`, and how much is `completed`."""
    display = _display()
    with _tasks_lock:
        task = display.add_task("", total=total)
        display.start()
    try:
        yield lambda **state: display.update(task, **state)
    finally:
        with _tasks_lock:
            display.remove_task(task)
            if not display.tasks:
                display.stop()


@contextmanager
def estimate(doing: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes how much of `total` is done. A terminal gets a bar, a log a line a minute."""
    started = time.monotonic()
    next_line = started + QUIET_SECONDS

    def describe(done: int) -> str:
        left = (time.monotonic() - started) * (total - done) / max(done, 1)
        return f"{doing}: {done / total:.0%}, about {timedelta(seconds=round(left))} left"

    def print_line(done: int) -> None:
        nonlocal next_line
        if done < total and time.monotonic() >= next_line:
            print(describe(done), file=sys.stderr, flush=True)
            next_line = time.monotonic() + LINE_SECONDS

    if not is_interactive():
        yield print_line
        return
    with bar(total) as update:
        yield lambda done: update(description=describe(done), completed=done)
