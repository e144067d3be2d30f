"""`python evaluate.py` and `moodbag evaluate`: reproduce a run's figures, or score another file."""

import argparse
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from moodbag.commands.failures import exit_on_user_error
from moodbag.commands.overrides import command_line, parse, quoted, repeatable
from moodbag.errors import MoodbagError
from moodbag.paths import READY_MADE, starts_as_a_model
from moodbag.presets import unknown_key
from moodbag.runs.folders import EVALUATION_FILES, claim

KEYS = """\
run=DIR          the folder of a finished run; as the first argument, DIR alone will do
data.test=FILE   score this file in place of the run's own rows
data.KEY=VALUE   where the data now is, or how FILE differs, such as data.text=body
out=DIR          also write the metrics, the predictions and a report to this folder"""


def main(argv: Sequence[str] | None = None, program: str = "moodbag evaluate") -> None:
    """Exits with status 1 on bad input."""
    parser = argparse.ArgumentParser(
        program,
        description="Reproduce a run's figures, or score its model on another labelled file.",
        epilog=KEYS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    arguments = parser.parse_args(argv).overrides
    if arguments and ("=" not in arguments[0] or Path(arguments[0]).is_dir()):
        arguments[0] = f"run={quoted(arguments[0])}"
    with exit_on_user_error():
        given = {override.key_or_group: override.value() for override in parse(program, arguments, False)}
        run, out = _run_folder(given.pop("run", None)), given.pop("out", None)
        config = run_config(run, given)
        with claim(str(out), EVALUATION_FILES, inputs=config) if out else nullcontext() as folder:
            # A typing error or a taken folder should not wait for these imports.
            from moodbag.reports.files import write_findings
            from moodbag.reports.terminal import show_run
            from moodbag.runs.rescoring import FinishedRun

            command = command_line(program, repeatable(arguments))
            finished = FinishedRun.open(run, config)
            if given.get("data.test"):
                findings = finished.score_file(command)
            else:
                findings = finished.reproduce(command, with_features=bool(folder))
            if folder:
                write_findings(findings, folder)
        show_run(findings)
        if folder:
            print(f"Report: {folder / 'report.html'}")


def _run_folder(value: object) -> Path:
    if not value:
        raise MoodbagError("No run is named. Add run=DIR, with the folder that training wrote.")
    folder = Path(str(value)).expanduser()
    if (folder / "summary.csv").exists():
        raise MoodbagError(f"{folder} holds a sweep. Name one of the folders in it; summary.csv ranks them.")
    if starts_as_a_model(folder) or (value in READY_MADE and not folder.exists()):
        raise MoodbagError(
            f"{value} is a model, and evaluate takes a run's folder. To score it on your labels, run: "
            f"moodbag compare {value} --truth FILE"
        )
    if not folder.is_dir():
        raise MoodbagError(f"There is no folder {folder}. Set run= to the folder that training wrote.")
    needed = ("model.safetensors", "config.yaml", "run.json", "metrics.json")
    if missing := [name for name in needed if not (folder / name).is_file()]:
        raise MoodbagError(
            f"{folder} is not a finished run: it lacks {', '.join(missing)}. Name one, or train again."
        )
    return folder


def run_config(run: Path, given: dict[str, Any]) -> dict[str, Any]:
    """The run's config, with the given data keys."""
    from moodbag.runs.stored import stored_config

    config = stored_config(run)
    known = [f"data.{key}" for key in config["data"]]
    if given.get("data.test"):  # the stored ones were for another file
        config["data"]["test_options"] = None
    for key, value in given.items():
        if key in known:
            config["data"][key.removeprefix("data.")] = value
        elif key.startswith("data."):
            raise MoodbagError(unknown_key(key, list(config["data"])))
        else:
            raise MoodbagError(f"{key} cannot be set here: the run knows it. Use run=, out= and data.KEY=.")
    return config
