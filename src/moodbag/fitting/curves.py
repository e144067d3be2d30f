"""What a fit shows while it runs: curves in the run's loggers, and a line of progress."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from lightning.pytorch.loggers import Logger

from moodbag import progress


class SolveLogger(Logger):
    """Passes one solve's metrics on to the run's loggers, so that the solves of a fit form continuous curves.

    A blend's member puts its name first. A solve on held-out rows logs `tuning/` for `train/`, and its `val/c`.
    """

    name = version = ""

    def __init__(
        self,
        loggers: Sequence[Logger],
        points: Counter[str],
        member: str,
        tuning: bool,
        c: float | str | None,
    ) -> None:
        self.loggers, self.points, self.c = loggers, points, c
        self.prefix, self.renamed = f"{member}_" if member else "", {"train": "tuning"} if tuning else {}

    @property
    def experiment(self) -> Any:
        """For a user's callback."""
        return getattr(self.loggers[0], "experiment", None)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        curves: dict[str, dict[str, float]] = {}
        if "val/loss" in metrics and isinstance(self.c, int | float):
            metrics = {**metrics, "val/c": self.c}
        for key, value in metrics.items():
            if key != "epoch":
                group, slash, name = key.partition("/")
                group = self.prefix + self.renamed.get(group, group)
                curves.setdefault(group, {})[group + slash + name] = value
        for group, values in curves.items():
            self.points[group] += 1
            for logger in self.loggers:
                logger.log_metrics(values, self.points[group])

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """The run logs its own, once."""


@contextmanager
def progress_line(wanted: bool) -> Iterator[Callable[[str], None]]:
    """Gives a function that says what the fit is doing, if standard error is a terminal."""
    if not wanted or not progress.is_interactive():
        yield lambda doing: None
        return
    with progress.bar() as update:
        yield lambda doing: update(description=doing)
