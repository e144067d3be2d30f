"""The arguments of `moodbag compare` to the lines of its table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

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
from moodbag.runs.stored import stored_table, unescaped
from moodbag.scoring.predictor import MODEL_FILE

VADER = "vader"

SweptRun = tuple[dict[str, str], Path]  # the swept values, and the run's folder


@dataclass(frozen=True)
class Entry:
    name: str
    seeds: dict[str, System]  # a sweep's runs of one setting; any other system is alone
    ranked: bool = False  # it is one of several settings, in the order of their validation figures


def entries(arguments: Sequence[str], flags: Options, only: Sequence[str] = ()) -> list[Entry]:
    """In the order of the arguments, each of which may be NAME=WHAT. `only` narrows sweeps, by KEY=VALUE,..."""
    given = [_named(argument) for argument in dict.fromkeys(arguments)]
    sweeps = sum((model_path(what) / "summary.csv").is_file() for _, what in given)
    if only and not sweeps:
        raise MoodbagError(f"--only {only[0]} chooses among a sweep's runs, and none of these is a sweep.")
    found = [_with_models(name, what, sweeps > 1 or name != what, only) for name, what in given]
    run = first_run([entry for some in found for entry in some])
    like = run.source if run else None
    return [
        entry
        for (name, what), some in zip(given, found, strict=True)
        for entry in some or [Entry(name, {"": PredictionFile(model_path(what), flags, like)})]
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


def _with_models(name: str, what: str, prefixed: bool, only: Sequence[str]) -> list[Entry]:
    """Empty for a file of predictions."""
    path = model_path(what)
    if what == VADER and not path.exists():
        return [Entry(name, {"": VaderBaseline()})]
    if not path.exists():
        raise MoodbagError(
            f"There is no {what}. Name a run, a sweep, a model file, a file of predictions, "
            f"{', '.join(READY_MADE)} or {VADER}."
        )
    if (path / "summary.csv").is_file():
        return _settings(name, path, prefixed, only)
    # A model that was saved over a run's own is no longer that run's.
    if path.name == MODEL_FILE and (not path.with_name(LINEAGE_FILE).exists() or len(Lineage.of(path).keys)):
        path = path.parent
    if (path / "run.json").is_file():
        return [Entry(name, {"": StoredRun(path)})]
    if path.is_dir() or starts_as_a_model(path):
        return [Entry(name, {"": SavedModel(what)})]
    return []


def _settings(name: str, folder: Path, prefixed: bool, only: Sequence[str]) -> list[Entry]:
    """The finished runs of a sweep, with the seeds of each setting together."""
    table = stored_table(folder / "summary.csv")
    if not {"status", "run"} <= set(table.columns):
        raise damaged(folder / "summary.csv")
    after_status = table.columns[table.columns.index("status") + 1 :]
    keys = list(takewhile(lambda key: not key.endswith("/accuracy"), after_status))
    runs = [
        ({key: unescaped(row[key]) for key in keys if row[key]}, folder / unescaped(row["run"]))
        for row in table.filter(status="finished").iter_rows(named=True)
    ]
    for choice in only:
        runs = _narrowed(runs, choice, folder)
    settings = by_setting((swept, StoredRun(run)) for swept, run in runs)
    return [
        Entry(f"{name * prefixed} {named(values)}".strip() or name, dict(seeds), len(settings) > 1)
        for values, seeds in settings
    ]


def _narrowed(runs: list[SweptRun], choice: str, folder: Path) -> list[SweptRun]:
    """The runs with one of the values in KEY=VALUE,... A single value says nothing more, and leaves their names."""
    key, _, listed = choice.partition("=")
    values = [listed] if any(swept.get(key) == listed for swept, _ in runs) else listed.split(",")
    if not (kept := [(swept, run) for swept, run in runs if swept.get(key) in values]):
        options = sorted({named({key: value}) for swept, _ in runs for key, value in swept.items()})
        raise MoodbagError(f"--only {choice} matches no run of {folder}. It has: {', '.join(options)}.")
    return [({k: v for k, v in swept.items() if k != key or len(values) > 1}, run) for swept, run in kept]
