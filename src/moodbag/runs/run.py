"""One resolved config to one run folder."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from lightning.pytorch.loggers import Logger

from moodbag import fitting
from moodbag._native.threads import own_threads
from moodbag.corpus.arff import write_matrix
from moodbag.corpus.corpus import Corpus
from moodbag.evaluation.findings import Findings
from moodbag.evaluation.metrics import majority_rule
from moodbag.evaluation.scored import Scored
from moodbag.io.writers import write
from moodbag.models.two_stage import TwoStage
from moodbag.preparing.cache import DiskCache
from moodbag.reports.files import write_findings
from moodbag.runs import caveats, effects, induction, inspection, noise
from moodbag.runs.cross_validation import cross_validate, pool
from moodbag.runs.data import RunData
from moodbag.runs.record import FORMAT, FoldAnswers, RunRecord, StoredSplit
from moodbag.runs.testing import Tested, score, score_tests
from moodbag.runs.tracking import Tracker
from moodbag.scoring.compression import tolerance_asked
from moodbag.scoring.predictor import Predictor


@own_threads()
def train(
    config: dict[str, Any],
    data: RunData,
    folder: Path,
    command: str,
    choices: dict[str, str],
    cache: fitting.FitCache | None = None,
    progress: bool = False,
    swept: dict[str, str] | None = None,
    sweep: Sequence[dict[str, str]] = (),
    sweep_folder: str = "..",
) -> Findings:
    """Fit, test and fill `folder`, which the caller has claimed.

    In a sweep, `swept` has this job's value of each swept key, and `sweep` those of every job.
    `sweep_folder` is relative to `folder`.
    """
    run = _Run(config, data, folder, cache or fitting.FitCache(capacity=0), progress)
    if run.recipe.base or not run.recipe.model.selects:  # such a model brings its own features
        choices = {group: option for group, option in choices.items() if group != "features"}
    if config["lexicon"]:
        run.write_lexicon()
    with closing(Tracker(run.config, choices, folder, sweep)) as tracker:
        fit, scored = run.fit(tracker.loggers)
        tested, fold_answers = run.test(fit.predictor)
        record = run.record(command, choices, fit, scored["train"])
        findings = replace(
            run.findings(record, fit, scored, tested), swept=swept or {}, sweep_folder=sweep_folder
        )
        tracker.log(findings, fit.c)
    run.save(fit.predictor, record, fold_answers)
    if config["arff"]:
        run.write_arff(fit.predictor, findings)
    write_findings(findings, folder)
    run.cache.finish()
    return findings


class _Run:
    """The steps of `train`. Each adds to `notes` what the user should know."""

    def __init__(
        self, config: dict[str, Any], data: RunData, folder: Path, cache: fitting.FitCache, progress: bool
    ) -> None:
        self.data, self.folder, self.cache, self.progress = data, folder, cache, progress
        self.timed_out = False  # whether `trainer.max_time` had run out when the latest fit ended
        cache.disk = DiskCache.of_user(config.get("cache_gb", 0))
        self.rows, self.val, self.notes = data.splits.train, data.splits.val, list(data.splits.notes)
        if config["cv"]:
            (self.rows, left_out), self.val = pool(data.splits, data.source.train_size is not None), None
            self.notes += left_out
        if data.source.extra_labels and caveats.untrained_classes(self.rows, self.val):
            config = config | {"calibrate": False}  # it would learn that those classes never occur
        self.recipe = fitting.Recipe.from_config(config).resolved(self.rows)
        self.config: dict[str, Any] = config | {"metric": self.recipe.metric}
        self.tolerance = tolerance_asked(config.get("compress", False))
        self.refits = effects.samples_asked(config.get("effects"), self.recipe, self.rows)
        self.notes += caveats.on_data(data.source, self.rows, self.val)
        self.notes += caveats.on_recipe(self.recipe, self.rows, data.splits)
        self.learned = data.base.extended(self.rows)
        if self.val is not None:
            self.learned = self.learned.extended(self.val)
        if isinstance(model := self.recipe.model, TwoStage) and model.first:
            self.learned = self.learned.extended(model.first_rows(self.rows, self.recipe.seed))

    def fit(self, loggers: Sequence[Logger]) -> tuple[fitting.Fit, dict[str, Scored]]:
        """The model to save, and its answers to the parts train and, if any row can be held out, val."""
        rows, val, dropping = self.rows, self.val, self.config["noisy_labels"] == "drop"
        if dropping:
            rows, val, left_out = noise.set_aside(self.recipe, rows, val)
            self.notes += left_out
        if self.config["noisy_labels"]:
            audit = noise.audit(self._fit, self.recipe, rows)
            write(audit.table(), self.folder / "noisy_labels.csv")
            self.notes += [audit.note(dropping)] + [caveats.AUDIT_OUT_OF_TIME] * self.timed_out
            rows = audit.kept if dropping else rows
        fit = self._fit(rows, val, validate=True, loggers=loggers)
        self.notes += fit.notes
        scored = {"train": fit.train}
        if dropping:  # scored on the kept rows alone, the model would be flattered
            every_row = self.rows if self.val is None else self.rows.join(self.val)
            scored["train"] = score(fit.predictor, self.recipe.task, every_row)
        if fit.held_out is None:
            self.notes.append("No training row can be held out, so nothing is tuned and there is no val/*.")
        else:
            scored["val"] = fit.held_out
        return fit, scored

    def test(self, predictor: Predictor) -> tuple[Tested, FoldAnswers | None]:
        """The model's answers to the test rows or, with `cv`, those of a model for each fold."""
        if k := self.config["cv"]:
            tested, answers = cross_validate(self._fit_fold, self.recipe, self.rows, k, self.progress)
            self.notes += [caveats.FOLDS_OUT_OF_TIME] * self.timed_out
        else:
            task, tests, answers = self.recipe.task, self.data.splits.tests, None
            tested = score_tests(predictor, task, tests, self.learned.keys, self.cache)
        self.notes += tested.notes
        return tested, answers

    def record(self, command: str, choices: dict[str, str], fit: fitting.Fit, train: Scored) -> RunRecord:
        return RunRecord(
            command=command,
            choices=choices,
            task=str(self.recipe.task.name),
            c=fit.c,
            majority=majority_rule(train.truth, train.exclusive).tolist(),
            fingerprints=self.data.fingerprints,
            notes=self.notes,
            version=version("moodbag"),
            format=FORMAT,
        )

    def findings(
        self, record: RunRecord, fit: fitting.Fit, scored: dict[str, Scored], tested: Tested
    ) -> Findings:
        illustrations = self.data.illustrations(self.config, record.task)
        return Findings(
            title=record.title,
            command=record.command,
            metric=self.recipe.metric,
            scored=scored | tested.with_baseline(record.majority),
            facts={"data": str(self.config["data"].get("train") or record.choices["data"])} | record.facts,
            notes=record.notes,
            cautions=self.learned.cautions,
            mistakes=tested.mistakes,
            features=inspection.top_features(fit.predictor, fit.train, illustrations),
            effects=effects.estimate(self.recipe, fit, self.refits) if self.refits else None,
            topics=fit.predictor.topics(),
            path=fit.path,
            path_measure=fit.path_measure,
            c=fit.c,
        )

    def save(self, predictor: Predictor, record: RunRecord, fold_answers: FoldAnswers | None) -> None:
        """All that predicting, evaluating and a later `init` read."""
        predictor.inputs |= self.data.source.fields()
        predictor.save(self.folder)
        self.learned.save(self.folder)
        StoredSplit(self.data.splits.positions, fold_answers).save(self.folder)
        record.save(self.folder)
        config = self.config | {"data": self.config["data"] | self.data.source.absolute()}
        if isinstance(model := self.recipe.model, TwoStage) and model.first:
            config["model"] = config["model"] | {"first": config["model"]["first"] | model.first.absolute()}
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        (self.folder / "config.yaml").write_text(text, "utf-8")

    def write_lexicon(self) -> None:
        task, html = self.recipe.task, self.recipe.featurizer.text.html
        categories = induction.induce(task.usable(self.data.splits.train)[0], task, html)
        (self.folder / "lexicon.dic").write_text(induction.as_dic(categories), "utf-8")

    def write_arff(self, predictor: Predictor, findings: Findings) -> None:
        for part in ("train",) if self.config["cv"] else ("train", "test"):
            corpus = findings.scored[part].corpus
            matrix = predictor.export(corpus.texts, corpus.queries)
            write_matrix(self.folder / f"{part}.arff", *matrix, corpus, self.recipe.task)

    def _fit(self, rows: Corpus, val: Corpus | None = None, **options: Any) -> fitting.Fit:
        fit = fitting.fit(
            self.recipe, rows, val, cache=self.cache, folder=self.folder, progress=self.progress, **options
        )
        self.timed_out = fit.timed_out
        return fit if self.tolerance is None else _compressed(fit, self.tolerance)

    def _fit_fold(self, rows: Corpus) -> fitting.Fit:
        """With `noisy_labels=drop`, each fold finds and drops its own."""
        if self.config["noisy_labels"] != "drop":
            return self._fit(rows)
        rows, val, _ = noise.set_aside(self.recipe, rows, None)
        return self._fit(noise.audit(self._fit, self.recipe, rows).kept, val)


def _compressed(fit: fitting.Fit, tolerance: float) -> fitting.Fit:
    predictor, rows = fit.predictor.compressed(tolerance), fit.corpus
    margins = None if fit.margins is None else predictor.margins(rows.texts, rows.queries)
    return replace(fit, predictor=predictor, margins=margins, notes=[*fit.notes, caveats.COMPRESSED])
