"""The arguments of `moodbag compare` to the lines of its table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import polars as pl

from moodbag.comparing.files import PredictionFile
from moodbag.comparing.systems import SavedModel, StoredRun, System, VaderBaseline
from moodbag.errors import MoodbagError
from moodbag.io.hints import Options
from moodbag.paths import READY_MADE, model_path, starts_as_a_model
from moodbag.reports.jobs import by_setting, named
from moodbag.runs.folders import SWEEP_FILES
from moodbag.runs.lineage import LINEAGE_FILE, Lineage
from moodbag.runs.overwriting import refuse_overwriting
from moodbag.runs.record import damaged
from moodbag.runs.stored import unescaped
from moodbag.scoring.predictor import MODEL_FILE

VADER = "vader"


@dataclass(frozen=True)
class Entry:
    name: str
    seeds: dict[str, System]  # a sweep's runs of one setting; any other system is alone
    ranked: bool = False  # it is one of several settings, in the order of their validation figures


def entries(arguments: Sequence[str], flags: Options) -> list[Entry]:
    """In the order of the arguments, each of which may be NAME=WHAT."""
    given = [_named(argument) for argument in dict.fromkeys(arguments)]
    sweeps = sum((model_path(what) / "summary.csv").is_file() for _, what in given)
    found = [_with_models(name, what, prefixed=sweeps > 1 or name != what) for name, what in given]
    run = first_run([entry for some in found for entry in some])
    return [
        entry
        for (name, what), some in zip(given, found, strict=True)
        for entry in some or [Entry(name, {"": PredictionFile(model_path(what), flags, run and run.source)})]
    ]


def refuse_overwriting_any(out: Path, arguments: Sequence[str]) -> None:
    """Refuse an output that is one of these files, or belongs to one of these runs or sweeps."""
    for _, what in map(_named, arguments):
        path = model_path(what)
        runs = [path, *(file.parent for file in path.glob("**/run.json"))]
        for run in runs:
            refuse_overwriting(out, [path / name for name in SWEEP_FILES] if path.is_dir() else [path], run)


def first_run(entries: Sequence[Entry]) -> StoredRun | None:
    systems = (system for entry in entries for system in entry.seeds.values())
    return next((system for system in systems if isinstance(system, StoredRun)), None)


def _named(argument: str) -> tuple[str, str]:
    name, _, what = argument.partition("=")
    return (name, what) if name and what and not os.path.lexists(argument) else (argument, argument)


def _with_models(name: str, what: str, prefixed: bool) -> list[Entry]:
    """None for a file of predictions."""
    path = model_path(what)
    if what == VADER and not path.exists():
        return [Entry(name, {"": VaderBaseline()})]
    if not path.exists():
        raise MoodbagError(
            f"There is no {what}. Name a run, a sweep, a model file, a file of predictions, "
            f"{', '.join(READY_MADE)} or {VADER}."
        )
    if (path / "summary.csv").is_file():
        return _settings(name, path, prefixed)
    # A model that was saved over a run's own is no longer that run's.
    if path.name == MODEL_FILE and (not path.with_name(LINEAGE_FILE).exists() or len(Lineage.of(path).keys)):
        path = path.parent
    if (path / "run.json").is_file():
        return [Entry(name, {"": StoredRun(path)})]
    if path.is_dir() or starts_as_a_model(path):
        return [Entry(name, {"": SavedModel(what)})]
    return []


def _settings(name: str, folder: Path, prefixed: bool) -> list[Entry]:
    """The finished runs of a sweep, with the seeds of each setting together."""
    try:
        table = pl.read_csv((folder / "summary.csv").read_bytes(), infer_schema=False)
        table = table.filter(status="finished")
        runs = [folder / unescaped(run) for run in table["run"]]
    except pl.exceptions.PolarsError as error:
        raise damaged(folder / "summary.csv") from error
    after_status = table.columns[table.columns.index("status") + 1 :]
    keys = list(takewhile(lambda key: not key.endswith("/accuracy"), after_status))
    swept = [{key: unescaped(row[key]) for key in keys if row[key]} for row in table.iter_rows(named=True)]
    settings = by_setting(zip(swept, map(StoredRun, runs), strict=True))
    return [
        Entry(f"{name * prefixed} {named(values)}".strip() or name, dict(seeds), len(settings) > 1)
        for values, seeds in settings
    ]
