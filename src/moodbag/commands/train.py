"""`python train.py` and `moodbag train`: one run, or a sweep."""

import argparse
import math
import os
import shlex
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig

from moodbag.commands import jobs, primary_config
from moodbag.commands.failures import exit_on_user_error
from moodbag.commands.imports import preload
from moodbag.commands.overrides import command_line, parse, repeatable
from moodbag.commands.plans import plans
from moodbag.errors import MoodbagError
from moodbag.parts import build
from moodbag.runs.folders import RUN_FILES, SWEEP_FILES, claim

SHIPPED_CONF = Path(str(files("moodbag.conf")))
CLUSTER_VARIABLES = {"TORCHELASTIC_RUN_ID", "SLURM_NTASKS"}  # by which Lightning detects torchrun and SLURM
# Hydra's flags that show something and train nothing.
SHOWING: dict[str, dict[str, Any]] = {
    "-h --help": {"action": "store_true"},
    "--hydra-help": {"action": "store_true"},
    "-c --cfg": {},
    "--resolve": {"action": "store_true"},
    "-p --package": {},
    "-i --info": {"nargs": "?", "const": "all"},
    "-sc --shell-completion": {"action": "store_true"},
}


def main(
    argv: Sequence[str] | None = None, program: str = "moodbag train", conf: Path = SHIPPED_CONF
) -> None:
    """Exits with status 1 on bad input, or when any job of a sweep fails."""
    options = vars(_parser(program).parse_intermixed_args(argv))
    arguments, multirun = options.pop("overrides"), options.pop("multirun")
    multirun |= "hydra.mode=MULTIRUN" in arguments
    sources = {flag: options.pop(f"config_{flag}") for flag in ("path", "dir", "name")}
    program += "".join(f" --config-{flag} {shlex.quote(value)}" for flag, value in sources.items() if value)
    typed = f"{program} -m" if multirun else program
    with exit_on_user_error():
        with jobs.config_errors():
            given = [argument.partition("=")[0] for argument in arguments]
            primary = primary_config.find(conf, sources["path"], sources["dir"], sources["name"], given)
            if any(options.values()):
                return _show(typed, primary, options, arguments)
        with hydra.initialize_config_dir(primary.folder, "train", version_base="1.3"):
            loader = GlobalHydra.instance().config_loader()
            overrides = parse(typed, arguments, multirun, loader) + parse(typed, primary.overrides, False)
            command = command_line(typed, repeatable(arguments))
            _train(jobs.Program(program, primary.overrides), primary.name, overrides, multirun, command)


def _parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(program, add_help=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    for flag in ("path", "dir", "name"):
        parser.add_argument(f"-c{flag[0]}", f"--config-{flag}")
    for names, settings in SHOWING.items():
        parser.add_argument(*names.split(), **settings)
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    return parser


def _show(
    program: str, primary: primary_config.PrimaryConfig, flags: dict[str, Any], arguments: list[str]
) -> None:
    """Only `hydra.main` answers these flags, and it reads them from `sys.argv`."""
    overrides = [str(override.input_line) for override in parse(program, arguments, True)]
    argv = [program, *overrides, *primary.overrides, "hydra.runtime.output_dir=RUN_FOLDER"]
    for name, value in flags.items():
        if value:
            argv.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    original, sys.argv = sys.argv, argv
    try:
        hydra.main(primary.folder, primary.name, version_base="1.3")(lambda cfg: None)()
    finally:
        sys.argv = original


def _train(program: jobs.Program, name: str, overrides: list[Override], multirun: bool, command: str) -> None:
    """Every check comes before the slow imports, since a typing error or a taken folder should not wait for them."""
    planned = plans(name, overrides)
    cfg = next((plan.cfg for plan in planned if not plan.error), None)
    if cfg is None:
        raise MoodbagError("\n".join(dict.fromkeys(plan.error for plan in planned)))
    HydraConfig.instance().set_config(cfg)
    config = jobs.job_config(cfg)
    if _followed(config):
        return
    multirun |= len(planned) > 1 or cfg.hydra.mode == RunMode.MULTIRUN
    with jobs.config_errors():
        out = str(cfg.out or (cfg.hydra.sweep if multirun else cfg.hydra.run).dir)
    with claim(out, SWEEP_FILES if multirun else RUN_FILES, inputs=config) as folder:
        if not multirun:
            return _run(program, cfg, folder)
        preload("moodbag.commands.sweep")
        from moodbag.commands.sweep import sweep

        summary = sweep(planned, overrides, folder, program, command)
    if summary.failed:
        failures = "".join(f"\n  {job.name}: {job.error}" for job in summary.failed)
        raise MoodbagError(f"{len(summary.failed)} of {len(summary.jobs)} jobs failed.{failures}")


def _followed(config: dict[str, Any]) -> bool:
    """A further process of a distributed fit only serves the first, and writes no run."""
    if jobs.is_distributed(config) and CLUSTER_VARIABLES & set(os.environ):
        from moodbag.fitting import processes

        if processes.is_follower(trainer := build(config["trainer"])):
            processes.follow(trainer)
            return True
    return False


def _run(program: jobs.Program, cfg: DictConfig, folder: Path) -> None:
    preload("moodbag.commands.startup")
    from moodbag.commands.startup import import_training
    from moodbag.preparing.fit_cache import FitCache
    from moodbag.runs.data import load

    absolute = folder.absolute()  # hydra.job.chdir may change the working directory

    def train(job: DictConfig) -> float:
        with exit_on_user_error():
            config, choices = jobs.start_in(absolute, job), jobs.job_choices(job)
            data, cache = load(config), FitCache(capacity=0)
            import_training(config, data.splits, cache)
            from moodbag.reports.terminal import show_run
            from moodbag.runs import run

            findings = run.train(config, data, absolute, program.command(job), choices, cache, progress=True)
        show_run(findings)
        print(f"Model and report: {folder / 'report.html'}")
        return findings.figures.get(f"val/{findings.metric}", math.nan)

    jobs.run_once(train, cfg, absolute)
