"""Many runs in one folder, with their summary. A job that fails does not stop the others."""

import pickle
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override, run_job
from hydra.types import HydraContext
from joblib import cpu_count, effective_n_jobs
from omegaconf import DictConfig, OmegaConf

from moodbag import presets
from moodbag.commands.jobs import Hooks, Program, explained
from moodbag.commands.overrides import quoted
from moodbag.commands.plans import Plan, uses_plugin
from moodbag.commands.side_by_side import SideBySide, hydra_allows
from moodbag.commands.sweep_job import TrainJob, shared_by
from moodbag.errors import MoodbagError
from moodbag.io.writers import write
from moodbag.reports.jobs import Job
from moodbag.reports.summary import Summary
from moodbag.reports.sweep_table import show_sweep

THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")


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
    task = TrainJob(program, folder / f".outcomes-{uuid4().hex}", grid, fixed)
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
        shared_by.cache_clear()
    lost = {number: Job(swept, error=reason or "It left no result.") for number, swept in enumerate(grid)}
    jobs = [job for _, job in sorted((lost | done).items())]
    if reason and not grid:
        jobs.append(Job({"hydra/sweeper": cfg.hydra.runtime.choices["hydra/sweeper"]}, error=reason))
    return jobs


def _launch(task: TrainJob, plans: list[Plan], overrides: list[Override], context: HydraContext) -> None:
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
        with SideBySide() as threads:
            if len(plans) > 1 and all(hydra_allows(plan.cfg) for plan in plans):
                task = replace(task, threads=threads)
            for number, plan in enumerate(plans):
                plan.cfg.hydra.job.id = plan.cfg.hydra.job.num = number
                run_job(task, plan.cfg, "hydra.sweep.dir", "hydra.sweep.subdir", context)


def _share_cores(launcher: DictConfig, jobs: int) -> dict[str, str]:
    """The environment of joblib's processes. Threads that outnumber the cores slow a solver many times over."""
    if "n_jobs" not in launcher:
        return {}
    launcher.n_jobs = min(effective_n_jobs(launcher.n_jobs), jobs or sys.maxsize)
    return dict.fromkeys(THREAD_LIMITS, str(max(1, cpu_count() // launcher.n_jobs)))
