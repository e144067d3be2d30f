"""What a fit shows while it runs: a progress bar, and curves for a Lightning logger."""

from collections import Counter
from typing import Self

from lightning.pytorch.loggers import Logger
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


class Monitor:
    def __init__(self, logger: Logger | None = None, progress: bool = False) -> None:
        self.logger = logger
        self._steps: Counter[str] = Counter()
        self._bar = None
        if progress and (console := Console(stderr=True)).is_interactive:
            columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
            self._bar = Progress(*columns, console=console, transient=True)
            self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, doing: str) -> None:
        if self._bar:
            self._bar.update(self._task, description=doing)

    def log(self, curve: str, readings: dict[str, float]) -> None:
        """The next point of each `curve/name`."""
        if self.logger:
            self._steps[curve] += 1
            self.logger.log_metrics({f"{curve}/{k}": v for k, v in readings.items()}, self._steps[curve])
