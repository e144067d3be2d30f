"""Many runs in one folder, with their summary. A job that fails does not stop the others."""

import math
import os
import pickle
import re
import shutil
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override, run_job
from hydra.types import HydraContext
from joblib import cpu_count, effective_n_jobs
from omegaconf import DictConfig, OmegaConf

from moodbag import presets
from moodbag.commands.failures import USER_ERRORS, message
from moodbag.commands.jobs import Hooks, Program, config_errors, explained, job_choices, start_in
from moodbag.commands.overrides import quoted
from moodbag.commands.plans import Plan, uses_plugin
from moodbag.commands.startup import import_training
from moodbag.errors import MoodbagError
from moodbag.io.writers import write
from moodbag.preparing.fit_cache import FitCache
from moodbag.reports.jobs import Job, Result
from moodbag.reports.summary import Summary
from moodbag.reports.sweep_table import show_sweep
from moodbag.runs.data import RunData, data_key, load
from moodbag.runs.folders import RUN_FILES, claim

THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
DATA_KEPT = 3


def sweep(
    plans: list[Plan], overrides: list[Override], folder: Path, program: Program, command: str
) -> Summary:
    jobs = [Job(plan.settings, error=plan.error) for plan in plans if plan.error]
    jobs += _run_jobs([plan for plan in plans if not plan.error], overrides, folder.absolute(), program)
    metrics = {job.result.metric for job in jobs if job.result}
    if not metrics:
        raise MoodbagError("Every job failed. " + "\n".join(dict.fromkeys(job.error for job in jobs)))
    # Where jobs differ in their metric, macro F1 ranks them: accuracy means another thing for each task.
    summary = Summary(jobs, metrics.pop() if len(metrics) == 1 else "macro_f1", command)
    (folder / "summary.html").write_text(summary.page(), encoding="utf-8")
    write(summary.table(), folder / "summary.csv")
    show_sweep(summary)
    print(f"Summary: {folder / 'summary.html'}")
    return summary


def _run_jobs(plans: list[Plan], overrides: list[Override], folder: Path, program: Program) -> list[Job]:
    """Each job leaves its outcome in a file, as a launcher returns none at all once a process is killed."""
    for plan in plans:
        OmegaConf.set_readonly(plan.cfg.hydra, False)
        plan.cfg.hydra.sweep.dir = str(folder)
        plan.cfg.hydra.overrides.hydra.append(
            f"hydra.sweep.dir={quoted(str(folder))}"
        )  # launchers compose anew
    cfg, hooks = plans[0].cfg, Hooks(plans[0].cfg)
    grid = [] if uses_plugin(cfg, "sweeper") else [plan.settings for plan in plans]
    fixed = {override.get_key_element() for override in overrides if not override.is_sweep_override()}
    task = _TrainJob(program, folder / f".outcomes-{uuid4().hex}", grid, fixed)
    about, reason = {"config": cfg, "config_name": cfg.hydra.job.config_name}, ""
    task.outcomes.mkdir(mode=0o700)
    try:
        hooks.call("on_multirun_start", **about)
        with env_override(_share_cores(cfg.hydra.launcher, len(grid))):
            _launch(task, plans, overrides, hooks.context())
        hooks.call("on_multirun_end", **about)
    except Exception as error:  # each plug-in has errors of its own
        reason = f"The sweep stopped: {explained(error)[:300]}"
    finally:
        done = {int(path.name): pickle.loads(path.read_bytes()) for path in task.outcomes.glob("[0-9]*")}
        shutil.rmtree(task.outcomes)
        _shared.cache_clear()
    lost = {number: Job(swept, error=reason or "It left no result.") for number, swept in enumerate(grid)}
    jobs = [job for _, job in sorted((lost | done).items())]
    if reason and not grid:
        jobs.append(Job({"hydra/sweeper": cfg.hydra.runtime.choices["hydra/sweeper"]}, error=reason))
    return jobs


def _launch(task: "_TrainJob", plans: list[Plan], overrides: list[Override], context: HydraContext) -> None:
    cfg, plugins = plans[0].cfg, Plugins.instance()
    if uses_plugin(cfg, "sweeper"):
        sweeper = plugins.instantiate_sweeper(hydra_context=context, task_function=task, config=cfg)
        sweeper.sweep(
            [str(override.input_line) for override in overrides if not override.is_hydra_override()]
        )
    elif uses_plugin(cfg, "launcher"):
        arguments = [presets.as_dict(plan.cfg.hydra.overrides)["task"] for plan in plans]
        plugins.instantiate_launcher(context, task, cfg).launch(arguments, initial_job_idx=0)
    else:  # as Hydra's basic launcher, which would compose each config again
        for number, plan in enumerate(plans):
            plan.cfg.hydra.job.id = plan.cfg.hydra.job.num = number
            run_job(task, plan.cfg, "hydra.sweep.dir", "hydra.sweep.subdir", context)


def _share_cores(launcher: DictConfig, jobs: int) -> dict[str, str]:
    """The environment of joblib's processes. Threads that outnumber the cores slow a solver many times over."""
    if "n_jobs" not in launcher:
        return {}
    launcher.n_jobs = min(effective_n_jobs(launcher.n_jobs), jobs or sys.maxsize)
    return dict.fromkeys(THREAD_LIMITS, str(max(1, cpu_count() // launcher.n_jobs)))


@dataclass(frozen=True)
class _TrainJob:
    """Hydra's task function: trains any job of one sweep, in this process or in a launcher's."""

    program: Program
    outcomes: Path
    grid: list[dict[str, str]]  # each job's swept values; empty if a sweeper plug-in chooses them
    fixed: set[str]  # the keys that the command line gives one value

    def __call__(self, cfg: DictConfig) -> float:
        """The validation figure, for a sweeper to maximise; NaN if the job fails or has none."""
        hydra = HydraConfig.get()
        number = hydra.job.num
        if self.grid:
            swept = self.grid[number]
        else:
            pairs = (argument.partition("=") for argument in presets.as_dict(hydra.overrides)["task"])
            swept = {key.lstrip("+"): value.strip("'\"") for key, _, value in pairs if key not in self.fixed}
        try:
            job = self._train(cfg, number, swept)
        except USER_ERRORS as error:
            job = Job(swept, error=message(error))
        except Exception as error:
            traceback.print_exc()
            job = Job(swept, error=f"{type(error).__name__}: {error}")
        (self.outcomes / f"partial.{number}").write_bytes(pickle.dumps(job))
        (self.outcomes / f"partial.{number}").replace(self.outcomes / str(number))
        count = f"{number + 1}/{len(self.grid)}" if self.grid else number + 1
        outcome = f"{job.seconds:.1f} s" if job.result else "failed"
        print(f"[{count}] {job.name}: {outcome}", file=sys.stderr, flush=True)
        return job.result.figures.get(f"val/{job.result.metric}", math.nan) if job.result else math.nan

    def _train(self, cfg: DictConfig, number: int, swept: dict[str, str]) -> Job:
        start, shared, root = time.perf_counter(), _shared(self.outcomes), self.outcomes.parent
        wanted = Path(HydraConfig.get().runtime.output_dir)
        if wanted == Path(os.path.normpath(root)):  # no hydra.sweep.subdir
            wanted /= re.sub(r"[^\w.-]+", "-", "_".join([str(number), *swept.values()]))[:60].rstrip(".")
        else:
            with suppress(OSError):  # Hydra has made it, and `claim` would take it for another job's
                wanted.rmdir()
        with claim(wanted, RUN_FILES, or_next=True) as folder:
            if HydraConfig.get().job.chdir:
                os.chdir(folder)  # Hydra goes back after the job
            with config_errors():
                config = start_in(folder, cfg)
            data = shared.data(config)
            import_training(config, data.splits, shared.cache)
            from moodbag.runs import run

            findings = run.train(
                config,
                data,
                folder,
                self.program.command(cfg),
                job_choices(cfg),
                shared.cache,
                swept=swept,
                sweep=self.grid,
                sweep_folder=_relative(root, folder),
            )
        return Job(swept, _relative(folder, root), Result.of(findings), seconds=time.perf_counter() - start)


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
def _shared(sweep: Path) -> _Shared:
    """A launcher's processes outlive a sweep, and the files may change before the next."""
    return _Shared()
