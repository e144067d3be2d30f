"""One resolved config to one run folder."""

import json
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from moodbag import fitting, parts
from moodbag.corpus.arff import write_matrix
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.source import Source, Splits
from moodbag.corpus.tasks import Task
from moodbag.evaluation.findings import Findings
from moodbag.fitting.cache import DiskCache
from moodbag.io.writers import write
from moodbag.models.baselines import majority_rule
from moodbag.models.two_stage import TwoStage
from moodbag.reports.files import write_findings
from moodbag.reports.summary import fingerprint
from moodbag.runs import induction, inspection, noise
from moodbag.runs.cross_validation import cross_validate, pool
from moodbag.runs.tracking import Tracker


@dataclass(frozen=True)
class RunData:
    source: Source
    splits: Splits
    _illustrations: dict[str, inspection.Illustrations] = field(default_factory=dict)

    def illustrations(self, config: dict[str, Any], task: str | None) -> inspection.Illustrations:
        """Examples of features, which a sweep's runs share if they differ only in how they weigh them."""
        key = repr([task, *(config[name] for name in ("task", "text", "features", "cv"))])
        return self._illustrations.setdefault(key, {})

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        splits = self.splits
        named = {"train": splits.train, "val": splits.val, "test": splits.test} | splits.extra_tests
        return {
            name: fingerprint(corpus, corpus.votes) for name, corpus in named.items() if corpus is not None
        }


@dataclass(frozen=True)
class RunRecord:
    """run.json: what a run knows beyond its config and its model."""

    command: str
    choices: dict[str, str]  # the option of each config group
    task: str
    c: float | None
    majority: list[bool]  # the baseline's answer for each label
    fingerprints: dict[str, str]
    notes: list[str]
    version: str

    @property
    def title(self) -> str:
        features = self.choices.get("features")
        return self.choices["model"] + (f" on {features} features" if features else "")

    @property
    def facts(self) -> dict[str, str]:
        return {"task": self.task} | ({} if self.c is None else {"c": f"{self.c:.3g}"})


def load(config: dict[str, Any]) -> RunData:
    source = parts.build(config["data"])
    return RunData(source, source.load(config["seed"], shows_training_rows(config)))


def shows_training_rows(config: dict[str, Any]) -> bool:
    return bool(config["cv"] or config["noisy_labels"])


def train(
    config: dict[str, Any],
    data: RunData,
    folder: Path,
    command: str,
    choices: dict[str, str],
    cache: fitting.FitCache | None = None,
    progress: bool = False,
) -> Findings:
    """Fit, score and fill `folder`, which the caller has claimed."""
    splits, cache = data.splits, cache or fitting.FitCache(capacity=0)
    cache.disk = DiskCache.of_user(config.get("cache_gb", 0))
    rows, val, notes = splits.train, splits.val, list(splits.notes)
    if config["cv"]:
        (rows, left_out), val = pool(splits, data.source.train_size is not None), None
        notes += left_out
    if data.source.extra_labels and (unseen := _unseen(rows, val)):
        config = config | {"calibrate": False}  # it would learn that those classes never occur
        notes.append(
            f"No training or validation row is {' or '.join(unseen)}. Their figures count each such answer as "
            "wrong and cannot show how well it is found, and the probabilities are not calibrated."
        )
    recipe = fitting.Recipe.from_config(config).resolved(rows)
    task, config = recipe.task, config | {"metric": recipe.metric}
    if recipe.base or not recipe.model.selects:  # such a model brings its own features
        choices = {group: option for group, option in choices.items() if group != "features"}
    notes += _caveats(recipe, task, rows)
    if data.source.train_size is not None and val is not None:
        notes.append(
            f"The saved model also learns from the {len(val):,} validation rows, beyond data.train_size."
        )
    saved = config | {"data": config["data"] | data.source.absolute()}
    if isinstance(recipe.model, TwoStage) and (first := recipe.model.first):
        saved["model"] = config["model"] | {"first": config["model"]["first"] | first.absolute()}
        notes += _first_stage(recipe.model, splits, recipe.seed)
    if config["lexicon"]:
        categories = induction.induce(task.usable(splits.train)[0], task, recipe.featurizer.text.html)
        (folder / "lexicon.dic").write_text(induction.as_dic(categories), "utf-8")
    kept, held, dropping = rows, val, config["noisy_labels"] == "drop"
    if config["noisy_labels"]:
        if dropping:
            audit, held = noise.cleaned(recipe, task, rows, val, cache, progress)
            kept = audit.kept
        else:
            audit = noise.audit(recipe, task, rows, cache, progress)
        write(audit.table(), folder / "noisy_labels.csv")
        notes.append(audit.note(dropping))
    with closing(Tracker(config, choices, folder)) as tracker:
        fit = fitting.fit(
            recipe, kept, held, validate=True, cache=cache, loggers=tracker.loggers, progress=progress
        )
        predictor = fit.predictor
        assert fit.held_out is not None
        scored = {"train": fit.train, "val": fit.held_out}
        if dropping:  # the rows that are left would flatter the model
            scored["train"] = fitting.score(predictor, task, rows if val is None else rows.join(val))
        majority = majority_rule(scored["train"].truth, task.exclusive)
        notes += fit.notes
        if config["cv"]:
            folds = cross_validate(config, task, task.usable(rows)[0], cache, progress)
            scored |= {"test": folds.test, "baseline": inspection.always(majority, folds.test)}
            mistakes = folds.mistakes
            notes += folds.notes
        else:
            tests, test_notes = inspection.tested(
                predictor, task, majority, splits.test, splits.extra_tests, cache
            )
            scored |= tests
            mistakes = inspection.mistakes(predictor, scored["test"])
            notes += test_notes
        record = RunRecord(
            command,
            choices,
            str(task.name),
            fit.c,
            majority.tolist(),
            data.fingerprints,
            notes,
            version("moodbag"),
        )
        findings = Findings(
            title=record.title,
            command=command,
            metric=config["metric"],
            scored=scored,
            facts={"data": str(config["data"].get("train") or choices["data"])} | record.facts,
            notes=notes,
            mistakes=mistakes,
            features=inspection.top_features(predictor, fit.train, data.illustrations(config, task.name)),
            topics=predictor.topics(),
            path=fit.path,
        )
        tracker.log(findings, fit.c)

    predictor.inputs |= data.source.fields()
    predictor.save(folder / "model.safetensors")
    (folder / "config.yaml").write_text(yaml.safe_dump(saved, sort_keys=False, allow_unicode=True), "utf-8")
    (folder / "run.json").write_text(json.dumps(asdict(record), indent=2, ensure_ascii=False) + "\n", "utf-8")
    if config["arff"]:
        for part in ("train",) if config["cv"] else ("train", "test"):
            corpus = scored[part].corpus
            offsets, ids, values, names = predictor.export(corpus.texts, corpus.queries)
            write_matrix(folder / f"{part}.arff", offsets, ids, values, names, corpus, task)
    write_findings(findings, folder)
    cache.finish()
    return findings


def _caveats(recipe: fitting.Recipe, task: Task, rows: Corpus) -> list[str]:
    """Where a recipe does not do what its figures would suggest."""
    notes = []
    if recipe.base:
        notes.append("Any held-out row that the init model was trained on flatters these scores.")
    if recipe.selection and recipe.model.selects and recipe.featurizer.nested:
        notes.append(
            "The selection leaves whole the blocks with a scale, such as character n-grams. "
            "To select among all features, use features=ngram."
        )
    if getattr(recipe.model, "from_presence", False) and task.exclusive:
        notes += replace(task, name="presence").usable(task.usable(rows)[0])[1]
    return notes


def _unseen(train: Corpus, val: Corpus | None) -> list[str]:
    seen = train.votes.any(0) | (val is not None and val.votes.any(0))
    return [train.labels[column] for column in np.flatnonzero(~seen)]


def _first_stage(model: TwoStage, splits: Splits, seed: int) -> list[str]:
    """The first stage's own data passes through no split of this run, so it may hold the held-out texts."""
    first = model.first_rows(splits.train, seed)
    notes = [f"The first stage learns from {len(first):,} rows of other data."]
    named = {"training": splits.train, "validation": splits.val, "test": splits.test} | splits.extra_tests
    for name, corpus in named.items():
        if corpus is not None and (seen := np.isin(corpus.keys, first.keys).sum()):
            notes.append(
                f"{seen:,} of {len(corpus):,} {name} rows also occur in the first stage's data, "
                "which flatters their scores when they are held out."
            )
    return notes
