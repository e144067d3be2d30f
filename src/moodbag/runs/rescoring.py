"""A finished run's model, scored again: on the run's own rows, or on another file. Nothing here writes."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from moodbag import fitting, parts
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.evaluation.findings import Findings
from moodbag.runs import inspection
from moodbag.runs.cross_validation import cross_validate, pool
from moodbag.runs.run import RunRecord, load
from moodbag.scoring.predictor import Predictor


def reproduce(folder: Path, config: dict[str, Any], command: str, explained: bool) -> Findings:
    """Every figure but `val/*`, which came from a model fitted without the validation rows."""
    record, recorded, predictor, task = _open(folder, config)
    data = load(config)
    changed = [name for name, then in record.fingerprints.items() if data.fingerprints.get(name) != then]
    if changed:
        raise MoodbagError(
            f"The data has changed since {folder} was trained: its {' and '.join(changed)} rows differ. "
            "Restore it to reproduce the figures, or score a file as it is now with data.test=FILE."
        )
    splits, majority = data.splits, np.array(record.majority)
    if config["cv"]:
        rows = task.usable(pool(splits, data.source.train_size is not None)[0])[0]
        folds = cross_validate(config, task, rows, None, progress=True)
        tests = {"test": folds.test, "baseline": inspection.always(majority, folds.test)}
        mistakes = folds.mistakes
    else:
        rows = splits.train if splits.val is None else splits.train.join(splits.val)
        tests, _ = inspection.tested(predictor, task, majority, splits.test, splits.extra_tests)
        mistakes = inspection.mistakes(predictor, tests["test"]) if explained else []
    scored = {"train": fitting.score(predictor, task, rows)} | tests
    features = inspection.top_features(predictor, scored["train"], {}) if explained else []
    facts = {"run": str(folder)} | record.facts
    findings = Findings(
        record.title, command, config["metric"], scored, facts, record.notes, mistakes, features
    )
    differing = [key for key, value in findings.figures.items() if abs(value - recorded.get(key, -1)) > 1e-9]
    verdict = (
        f"These differ from metrics.json: {', '.join(differing)}." if differing else "All equal metrics.json."
    )
    return replace(findings, notes=[*record.notes, f"The figures are computed afresh. {verdict}"])


def score_file(folder: Path, config: dict[str, Any], command: str, explained: bool) -> Findings:
    """Needs none of the run's own data."""
    record, _, predictor, task = _open(folder, config)
    source = parts.build(config["data"])
    corpus, notes = source.read(source.test, predictor.labels)
    scored, test_notes = inspection.tested(predictor, task, np.array(record.majority), corpus, {})
    mistakes = inspection.mistakes(predictor, scored["test"]) if explained else []
    facts = {"run": str(folder), "data": str(source.test)} | record.facts
    return Findings(record.title, command, config["metric"], scored, facts, notes + test_notes, mistakes)


def _open(folder: Path, config: dict[str, Any]) -> tuple[RunRecord, dict[str, float], Predictor, Task]:
    try:
        record = RunRecord(**json.loads((folder / "run.json").read_bytes()))
        recorded = dict(json.loads((folder / "metrics.json").read_bytes()))
    except (ValueError, TypeError) as error:
        raise MoodbagError(
            f"run.json or metrics.json in {folder} is damaged. Restore it, or train again."
        ) from error
    return record, recorded, Predictor.load(folder), parts.build(config["task"], name=record.task)
