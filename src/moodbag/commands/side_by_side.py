"""Two jobs of a sweep at once, in threads that share their features. While one runs Python, the other solves."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from threading import Event
from typing import Any

from omegaconf import DictConfig

from moodbag import presets
from moodbag._native.threads import cancellable, own_threads, thread_count
from moodbag.commands.jobs import targets
from moodbag.commands.startup import is_small_cpu_job
from moodbag.corpus.corpus import Corpus

JOBS_AT_ONCE = 2  # more would wait for the interpreter's lock
MOST_LABELS = 8  # with more, one job's solver uses several cores, and its weights much memory
KNOWN_PARTS = ("moodbag.", *(f"lightning.pytorch.loggers.{name}Logger" for name in ("TensorBoard", "CSV")))


def hydra_allows(cfg: DictConfig) -> bool:
    """These settings of Hydra's last for the call of its task function, which returns before a thread's job ends."""
    hydra = cfg.hydra
    return not (hydra.callbacks or hydra.job.chdir or hydra.job.env_set or hydra.job_logging.get("handlers"))


def job_allows(config: dict[str, Any], train: Corpus) -> bool:
    """Only moodbag's own parts and the loggers that write plain files are known to be safe in threads.

    A saved model may bring other parts, and an option of Lightning's may act on the whole process or watch the clock.
    """
    return (
        all(target.startswith(KNOWN_PARTS) for target in targets(config))
        and not config.get("init")
        and set(config["trainer"]) <= set(presets.preset("trainer", "auto"))
        and is_small_cpu_job(config, train)
        and len(train.labels) <= MOST_LABELS
    )


class SideBySide:
    """Leaving the block waits for the jobs. Ctrl-C, which reaches only the main thread, cancels them."""

    def __init__(self) -> None:
        self._cancelled, self._stack = Event(), ExitStack()
        self._running: set[Future[object]] = set()
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> "SideBySide":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            try:
                if error is None:
                    self.finish()
            finally:
                self._cancelled.set()

    def start(self, job: Callable[[], object]) -> None:
        """Then waits until a thread is free for the next job."""
        from moodbag.fitting.processes import quietly  # only now, as it imports torch

        if self._pool is None:
            # Each fit sets these for the whole process and restores them, which must not undo another's setting.
            self._stack.enter_context(quietly())
            self._stack.enter_context(own_threads())
            self._pool = self._stack.enter_context(ThreadPoolExecutor(JOBS_AT_ONCE, "job"))
        self._running.add(self._pool.submit(self._run, job, thread_count()))
        self._wait(JOBS_AT_ONCE - 1)

    def finish(self) -> None:
        """Waits for the jobs that have started, and restores the process's settings."""
        self._wait(0)
        self._stack.close()
        self._pool = None

    def _wait(self, most: int) -> None:
        while len(self._running) > most:
            # Polars' handler of Ctrl-C lets the system resume a wait, so an endless one would not be interrupted.
            done, self._running = wait(self._running, 0.1, FIRST_COMPLETED)
            for future in done:
                future.result()

    def _run(self, job: Callable[[], object], threads: int) -> None:
        with own_threads(threads), cancellable(self._cancelled):
            job()
