"""One job of a sweep, and what the jobs in one process share."""

import math
import os
import pickle
import re
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from moodbag import presets
from moodbag.commands.failures import USER_ERRORS, message
from moodbag.commands.jobs import Program, config_errors, job_choices, start_in
from moodbag.commands.side_by_side import SideBySide, job_allows
from moodbag.commands.startup import import_training
from moodbag.preparing.fit_cache import FitCache
from moodbag.reports.jobs import Job, Result
from moodbag.runs.data import RunData, data_key, load
from moodbag.runs.folders import RUN_FILES, claim

DATA_KEPT = 3


@dataclass(frozen=True)
class TrainJob:
    """Hydra's task function: trains any job of one sweep, in this process or in a launcher's."""

    program: Program
    outcomes: Path
    grid: list[dict[str, str]]  # each job's swept values; empty if a sweeper plug-in chooses them
    fixed: set[str]  # the keys that the command line gives one value
    threads: SideBySide | None = None  # may finish a job after the call returns

    def __call__(self, cfg: DictConfig) -> float:
        """The validation figure, for a sweeper to maximise; NaN if the job fails, has none or is still running."""
        hydra = HydraConfig.get()
        number = hydra.job.num
        if self.grid:
            swept = self.grid[number]
        else:
            pairs = (argument.partition("=") for argument in presets.as_dict(hydra.overrides)["task"])
            swept = {key.lstrip("+"): value.strip("'\"") for key, _, value in pairs if key not in self.fixed}
        job = self._recorded(number, swept, partial(self._start, cfg, number, swept))
        return (
            job.result.figures.get(f"val/{job.result.metric}", math.nan) if job and job.result else math.nan
        )

    def _recorded(self, number: int, swept: dict[str, str], work: Callable[[], Job | None]) -> Job | None:
        """The outcome of the work, which is also saved and shown; None if it handed the job to a thread."""
        try:
            if (job := work()) is None:
                return None
        except CancelledError:
            raise
        except USER_ERRORS as error:
            job = Job(swept, error=message(error))
        except Exception as error:
            traceback.print_exc()
            job = Job(swept, error=f"{type(error).__name__}: {error}")
        (self.outcomes / f"partial.{number}").write_bytes(pickle.dumps(job))
        (self.outcomes / f"partial.{number}").replace(self.outcomes / str(number))
        count = f"{number + 1}/{len(self.grid)}" if self.grid else number + 1
        outcome = f"{job.seconds:.1f} s" if job.result else "failed"
        print(f"[{count}] {job.name}: {outcome}\n", end="", file=sys.stderr, flush=True)  # in one write
        return job

    def _start(self, cfg: DictConfig, number: int, swept: dict[str, str]) -> Job | None:
        """All that reads Hydra's state happens here, during the call."""
        start, shared, root = time.perf_counter(), shared_by(self.outcomes), self.outcomes.parent
        with ExitStack() as stack:
            folder = stack.enter_context(claim(_wanted_folder(root, number, swept), RUN_FILES, or_next=True))
            if HydraConfig.get().job.chdir:
                os.chdir(folder)  # Hydra goes back after the job
            with config_errors():
                config = start_in(folder, cfg)
            data, command, choices = shared.data(config), self.program.command(cfg), job_choices(cfg)
            import_training(config, data.splits, shared.cache)
            from moodbag.runs import run

            threads = self.threads if job_allows(config, data.splits.train) else None
            if self.threads and not threads:
                self.threads.finish()
            claimed = stack.pop_all()

        def train() -> Job:
            with claimed:
                findings = run.train(
                    config,
                    data,
                    folder,
                    command,
                    choices,
                    shared.cache.for_job(),
                    swept=swept,
                    sweep=self.grid,
                    sweep_folder=_relative(root, folder),
                )
            return Job(
                swept, _relative(folder, root), Result.of(findings), seconds=time.perf_counter() - start
            )

        if threads is None:
            return train()
        threads.start(partial(self._recorded, number, swept, train))
        return None


def _wanted_folder(root: Path, number: int, swept: dict[str, str]) -> Path:
    wanted = Path(HydraConfig.get().runtime.output_dir)
    if wanted == Path(os.path.normpath(root)):  # no hydra.sweep.subdir
        return wanted / re.sub(r"[^\w.-]+", "-", "_".join([str(number), *swept.values()]))[:60].rstrip(".")
    with suppress(OSError):  # Hydra has made it, and `claim` would take it for another job's
        wanted.rmdir()
    return wanted


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()


class _Shared:
    """What the jobs of one sweep in one process read and compute only once."""

    def __init__(self) -> None:
        self.cache = FitCache()
        self._loaded: dict[str, RunData] = {}

    def data(self, config: dict[str, Any]) -> RunData:
        key = data_key(config)
        if key not in self._loaded:
            if len(self._loaded) == DATA_KEPT:
                del self._loaded[next(iter(self._loaded))]
            self._loaded[key] = load(config)
        return self._loaded[key]


@lru_cache(maxsize=1)
def shared_by(sweep: Path) -> _Shared:
    """A launcher's processes outlive a sweep, and the files may change before the next."""
    return _Shared()
