"""`python train.py` and `moodbag train`: one run, or a sweep."""

import argparse
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.global_hydra import GlobalHydra

from moodbag.commands.failures import exit_on_user_error
from moodbag.commands.imports import preload
from moodbag.commands.overrides import command_line, parse, quoted
from moodbag.commands.plans import plans, repeatable
from moodbag.errors import MoodbagError
from moodbag.parts import build
from moodbag.runs.folders import RUN_FILES, SWEEP_FILES, claim

SHIPPED_CONF = Path(str(files("moodbag.conf")))
HYDRA_FLAGS = {"-h", "--help", "--hydra-help", "-c", "--cfg", "-i", "--info", "-sc", "--shell-completion"}


def main(
    argv: Sequence[str] | None = None, program: str = "moodbag train", conf: Path = SHIPPED_CONF
) -> None:
    """Exits with status 1 on bad input, or when any job of a sweep fails."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    conf_dir = str(conf.resolve())
    if HYDRA_FLAGS & {argument.partition("=")[0] for argument in arguments}:
        with patch.object(sys, "argv", [program, *arguments]):
            hydra.main(conf_dir, "config", version_base="1.3")(lambda cfg: None)()
        return
    parser = argparse.ArgumentParser(program, add_help=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    options = parser.parse_intermixed_args(arguments)
    with exit_on_user_error(), hydra.initialize_config_dir(conf_dir, "train", version_base="1.3"):
        if options.config_dir:
            if not Path(options.config_dir).is_dir():
                raise MoodbagError(f"--config-dir {options.config_dir} is not a folder. Check the path.")
            options.overrides.append(f"hydra.searchpath=[{quoted(f'file://{options.config_dir}')}]")
        _train(program, options.overrides, options.multirun)


def _train(program: str, arguments: list[str], multirun: bool) -> None:
    sweep_program = f"{program} -m" if multirun else program
    jobs = plans(parse(sweep_program, arguments, multirun, GlobalHydra.instance().config_loader()))
    first = next((job for job in jobs if not job.error), None)
    if first is None:
        raise MoodbagError("\n".join(dict.fromkeys(job.error for job in jobs)))
    if first.config["trainer"].get("devices", 1) != 1 or first.config["trainer"].get("nodes", 1) != 1:
        from moodbag.fitting import team

        if team.is_follower():
            return team.follow(build(first.config["trainer"]))
    # The imports take seconds, and a typing error or a taken folder should not wait for them.
    if multirun or len(jobs) > 1:
        with claim(first.out, SWEEP_FILES) as folder:
            preload("moodbag.commands.sweep")
            from moodbag.commands.sweep import sweep

            summary = sweep(jobs, folder, program, command_line(sweep_program, repeatable(arguments)))
        if summary.failed:
            failures = "".join(f"\n  {job.name}: {job.error}" for job in summary.failed)
            raise MoodbagError(f"{len(summary.failed)} of {len(jobs)} jobs failed.{failures}")
    else:
        with claim(first.out, RUN_FILES) as folder:
            preload("moodbag.runs.run")
            from moodbag.reports.terminal import show_run
            from moodbag.runs.run import load, train

            findings = train(
                first.config, load(first.config), folder, first.command(program), first.choices, progress=True
            )
        show_run(findings)
        print(f"Model and report: {folder / 'report.html'}")
