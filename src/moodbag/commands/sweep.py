"""Many runs in one folder, with their summary. A job that fails does not stop the others."""

import pickle
import re
import shutil
import sys
import time
import traceback
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from hydra import compose
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from hydra.types import HydraContext
from joblib import cpu_count, effective_n_jobs
from omegaconf import DictConfig

from moodbag.commands.failures import USER_ERRORS, message
from moodbag.commands.overrides import quoted
from moodbag.commands.plans import Plan
from moodbag.errors import MoodbagError
from moodbag.fitting import FitCache
from moodbag.io.writers import write
from moodbag.reports.summary import Job, Result, Summary
from moodbag.reports.terminal import show_sweep
from moodbag.runs import run
from moodbag.runs.folders import RUN_FILES, claim

THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
DATA_KEPT = 3


def sweep(plans: list[Plan], folder: Path, program: str, command: str) -> Summary:
    worker = _Worker(plans, folder.absolute(), program, uuid4().hex)
    composed = [index for index, plan in enumerate(plans) if not plan.error]
    try:
        done = _launch(worker, composed) if plans[composed[0]].launched else {}
        jobs = [done.get(index) or worker.job(index) for index in range(len(plans))]
    finally:
        _shared.cache_clear()
    metrics = [job.result.metric for job in jobs if job.result]
    if not metrics:
        raise MoodbagError("Every job failed. " + "\n".join(dict.fromkeys(job.error for job in jobs)))
    summary = Summary(jobs, metrics[0], command)
    (folder / "summary.html").write_text(summary.page(), encoding="utf-8")
    write(summary.table(), folder / "summary.csv")
    show_sweep(summary)
    print(f"Summary: {folder / 'summary.html'}")
    return summary


@dataclass(frozen=True)
class _Worker:
    """Runs any job of one sweep, in this process or in a launcher's."""

    plans: list[Plan]
    folder: Path
    program: str
    sweep_id: str

    def job(self, index: int) -> Job:
        plan = self.plans[index]
        try:
            job = Job(plan.settings, error=plan.error) if plan.error else self._train(index, plan)
        except USER_ERRORS as error:
            job = Job(plan.settings, error=message(error))
        except Exception as error:
            traceback.print_exc()
            job = Job(plan.settings, error=f"{type(error).__name__}: {error}")
        outcome = f"{job.seconds:.1f} s" if job.result else "failed"
        print(f"[{index + 1}/{len(self.plans)}] {job.name}: {outcome}", file=sys.stderr, flush=True)
        return job

    def _train(self, index: int, plan: Plan) -> Job:
        start, config = time.perf_counter(), plan.config
        shared = _shared(self.sweep_id)
        data, command = shared.data(config), plan.command(self.program)
        name = re.sub(r"[^\w.-]+", "-", "_".join([str(index), *plan.settings.values()]))[:60].rstrip(".")
        with claim(self.folder / name, RUN_FILES, or_next=True) as folder:
            result = Result.of(run.train(config, data, folder, command, plan.choices, shared.cache))
        return Job(plan.settings, folder.name, result, seconds=time.perf_counter() - start)


class _Shared:
    """What the jobs of one sweep in one process read and compute only once."""

    def __init__(self) -> None:
        self.cache = FitCache()
        self._loaded: dict[str, run.RunData] = {}

    def data(self, config: dict[str, Any]) -> run.RunData:
        key = repr((config["data"], config["seed"], run.shows_training_rows(config)))
        if key not in self._loaded:
            if len(self._loaded) == DATA_KEPT:
                del self._loaded[next(iter(self._loaded))]
            self._loaded[key] = run.load(config)
        return self._loaded[key]


@lru_cache(maxsize=1)
def _shared(sweep_id: str) -> _Shared:
    """A launcher's processes outlive a sweep, and the files may change before the next."""
    return _Shared()


def _launch(worker: _Worker, indices: list[int]) -> dict[int, Job]:
    """Each job leaves its outcome in a file, as a launcher returns none at all once a process is killed."""
    outcomes = worker.folder / f".outcomes-{worker.sweep_id}"

    def task(_: DictConfig) -> None:
        index = indices[HydraConfig.get().job.num]
        (outcomes / f"partial.{index}").write_bytes(pickle.dumps(worker.job(index)))
        (outcomes / f"partial.{index}").replace(outcomes / str(index))

    place = f"hydra.sweep.dir={quoted(str(worker.folder))}"
    cfg = compose("config", [*worker.plans[indices[0]].arguments, place], return_hydra_config=True)
    limits = {}
    if "n_jobs" in cfg.hydra.launcher:
        # Threads that outnumber the cores slow a solver many times over.
        cfg.hydra.launcher.n_jobs = min(effective_n_jobs(cfg.hydra.launcher.n_jobs), len(indices))
        limits = dict.fromkeys(THREAD_LIMITS, str(max(1, cpu_count() // cfg.hydra.launcher.n_jobs)))
    context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(cfg))
    launcher = Plugins.instance().instantiate_launcher(context, task, cfg)
    arguments = [[a for a in worker.plans[index].arguments if not a.startswith("hydra")] for index in indices]
    reason = "it left no result"
    outcomes.mkdir(mode=0o700)
    try:
        with env_override(limits):
            launcher.launch(arguments, initial_job_idx=0)
    except Exception as error:  # each launcher has errors of its own
        reason = " ".join(str(error).split())[:300]
    finally:
        done = {int(path.name): pickle.loads(path.read_bytes()) for path in outcomes.glob("[0-9]*")}
        shutil.rmtree(outcomes)
    return {
        i: done.get(i) or Job(worker.plans[i].settings, error=f"The launcher failed: {reason}")
        for i in indices
    }
