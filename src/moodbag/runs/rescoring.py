"""A finished run's model, scored again: on the run's own rows, or on another file. Nothing here writes."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from moodbag import parts
from moodbag.corpus.partition import Splits
from moodbag.corpus.source import Source
from moodbag.corpus.tasks import Task
from moodbag.evaluation.findings import Findings
from moodbag.evaluation.scored import Scored
from moodbag.io.hints import NeedsOptions
from moodbag.runs import cross_validation, inspection
from moodbag.runs.format1 import recover_split
from moodbag.runs.lineage import Lineage
from moodbag.runs.record import RunRecord, StoredSplit, check_unchanged, damaged
from moodbag.runs.stored import stored_answers, stored_record
from moodbag.runs.testing import Tested, score, score_tests
from moodbag.scoring.predictor import Predictor


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    config: dict[str, Any]
    record: RunRecord
    figures: dict[str, float]  # metrics.json
    predictor: Predictor
    task: Task
    source: Source

    @classmethod
    def open(cls, folder: Path, config: dict[str, Any]) -> "FinishedRun":
        """`config` is the run's own, with any data keys that the user has changed."""
        record = stored_record(folder)
        try:
            figures = dict(json.loads((path := folder / "metrics.json").read_bytes()))
        except (ValueError, TypeError) as error:
            raise damaged(path) from error
        task = parts.build(config["task"], name=record.task)
        return cls(folder, config, record, figures, Predictor.load(folder), task, parts.build(config["data"]))

    def reproduce(self, command: str = "", with_features: bool = False) -> Findings:
        """Every figure but `val/*`, which came from a model fitted without the validation rows."""
        try:
            files, _ = self.source.files(shows_training_rows=bool(self.config["cv"]))
        except NeedsOptions:
            if self.record.format == 1:
                return self._from_predictions(command)
            raise
        labels = tuple(self.predictor.labels)
        if sorted(labels) == sorted(files["train"].labels):  # 0.1.0 put 10 before 2
            files = {name: corpus.with_labels(labels) for name, corpus in files.items()}
        if self.record.format == 1:
            if files["train"].labels != labels:
                return self._from_predictions(command)
            stored = recover_split(self.folder, self.record, self.config, self.source, self.task, files)
        else:
            check_unchanged(self.folder, self.record.fingerprints, files)
            stored = StoredSplit.load(self.folder)
        splits = Splits.of(files, stored.positions)
        if stored.folds:
            rows = cross_validation.pool(splits, self.source.train_size is not None)[0]
            tested = cross_validation.as_stored(stored.folds, self.predictor, self.task, rows)
        else:
            rows = splits.train if splits.val is None else splits.train.join(splits.val)
            tested = score_tests(self.predictor, self.task, splits.tests, rows.keys)
        scored = {"train": score(self.predictor, self.task, rows)} if len(splits.train) else {}
        findings = self._findings(command, scored, tested)
        if with_features and scored:
            findings = replace(
                findings, features=inspection.top_features(self.predictor, scored["train"], {})
            )
        return replace(findings, notes=[*self.record.notes, self._verdict(findings)])

    def _from_predictions(self, command: str) -> Findings:
        """For a run of 0.1.0 on files that are now refused or have other classes, such as a survey's export."""
        test = stored_answers(self.folder, self.source, len(self.predictor.labels), self.task.exclusive)
        test = replace(test, vote_shares=self.predictor.link.vote_shares)
        findings = self._findings(command, {}, Tested({"test": test}, inspection.mistakes(None, test), []))
        why = (
            "The run's files no longer read as they did in moodbag 0.1.0, which may have misread them: train again. "
            "test/* comes from the answers in predictions.csv, and train/* is missing."
        )
        return replace(findings, notes=[*self.record.notes, f"{why} {self._comparison(findings)}"])

    def score_file(self, command: str) -> Findings:
        """The file named by `data.test`. It needs none of the run's own data."""
        corpus, notes = self.source.for_part("test").read(self.source.test, tuple(self.predictor.labels))
        if self.source.by and corpus.by is None:
            notes.append(self.source.lacks_by(corpus, self.source.test))
        learned = Lineage.of(self.folder).keys
        if not len(learned):
            notes.append("The run did not record its training texts, so rows that repeat them go unnoticed.")
        tested = score_tests(self.predictor, self.task, {"test": corpus}, learned)
        findings = self._findings(command, {}, tested)
        facts = findings.facts | {"data": str(self.source.test)}
        return replace(findings, facts=facts, notes=notes + tested.notes)

    def _findings(self, command: str, scored: dict[str, Scored], tested: Tested) -> Findings:
        return Findings(
            title=self.record.title,
            command=command,
            metric=self.config["metric"],
            scored=scored | tested.with_baseline(self.record.majority),
            facts={"run": str(self.folder)} | self.record.facts,
            notes=[],
            cautions=Lineage.of(self.folder).cautions if self.config.get("init") else [],
            mistakes=tested.mistakes,
            c=self.record.c,
        )

    def _verdict(self, findings: Findings) -> str:
        said = ["The figures are computed afresh."]
        if self.config["cv"]:
            said.append("test/* comes from the folds' stored answers.")
        if "train" not in findings.scored:
            said.append("The run did not store its training sample, so train/* is missing.")
        return " ".join([*said, self._comparison(findings)])

    def _comparison(self, findings: Findings) -> str:
        """A figure that a later version added has nothing to be compared with."""
        now, then = findings.figures, self.figures
        differing = [key for key in now if key in then and abs(now[key] - then[key]) > 1e-9]
        return (
            f"These differ from metrics.json: {', '.join(differing)}."
            if differing
            else "All equal metrics.json."
        )
