"""The systems that answer rows with a model: runs, model files and VADER."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from moodbag import parts
from moodbag._native.numbering import Numbering
from moodbag.comparing.rows import Asked, Reply
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.markers import find_markers
from moodbag.corpus.source import Source
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.evaluation.diagnostics import listed
from moodbag.evaluation.scored import Scored
from moodbag.io.batches import CELLS_AT_ONCE
from moodbag.io.fields import strip_texts
from moodbag.runs.format1 import recover_split
from moodbag.runs.lineage import Lineage
from moodbag.runs.record import StoredSplit
from moodbag.runs.stored import stored_answers, stored_config, stored_record
from moodbag.scoring.predictor import Predictor

LEARNED = "which {} learned from (near-duplicates count)"
NOT_TESTED = "which are not among the test rows of {}, or have other true labels there"
UNKNOWN_PAST = "Not all the texts that it learned from are known. Any among these rows flatter its figures."

Decided = tuple[np.ndarray, np.ndarray]  # answers and probabilities, [rows, the system's own labels]


class System(Protocol):
    @property
    def labels(self) -> Sequence[str] | None:
        """Those that it can answer, if that is known."""

    @property
    def exclusive(self) -> bool | None: ...

    def reply(self, asked: Asked) -> Reply: ...

    def __hash__(self) -> int: ...


class SavedModel:
    """A model file or a ready-made model."""

    def __init__(self, name: str | Path) -> None:
        self.predictor, self.lineage = Predictor.load(name), Lineage.of(name)
        self.labels, self.exclusive = self.predictor.labels, self.predictor.exclusive

    def reply(self, asked: Asked) -> Reply:
        decided = _decided(self.predictor, asked, np.arange(len(asked)))
        learned = _learned(asked, self.lineage, self.predictor.inputs.get("strip"))
        return _reply(asked, self.labels, decided, {LEARNED: learned}, self.lineage.complete)


class VaderBaseline:
    exclusive = True

    def __init__(self) -> None:
        from moodbag.scoring import vader  # NLTK takes a second to import

        self.labels, self._neutral, self._vader = vader.LABELS, vader.NEUTRAL, vader.Vader()

    def reply(self, asked: Asked) -> Reply:
        compound = self._vader.compound(asked.texts)
        answers = 1 + np.sign(compound) * (abs(compound) >= self._neutral)
        # They are no true probabilities, but they put the labels and the rows in the right order.
        strengths = np.column_stack([(-compound).clip(0), 1 - abs(compound), compound.clip(0)])
        return _reply(asked, self.labels, (answers[:, None] == np.arange(3), strengths), {}, True)


class StoredRun:
    """It answers its test rows as predictions.csv has them, and other rows of `--truth` with its model."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.config, self.record = folder, stored_config(folder), stored_record(folder)
        self.source: Source = parts.build(self.config["data"])
        self.task: Task = parts.build(self.config["task"], name=self.record.task)
        test = stored_answers(folder, self.source, len(self.record.majority), self.task.exclusive)
        stored = StoredSplit.load(folder).folds if self.config["cv"] and self.record.format > 1 else None
        self.test: Scored = replace(
            test, corpus=replace(test.corpus, columns=None), folds=stored.folds if stored else None
        )
        self.labels, self.exclusive = test.corpus.labels, test.exclusive

    def reply(self, asked: Asked) -> Reply:
        test, strip = self.test, self.source.strip
        truth = test.truth @ asked.labels.translation(self.labels) if asked.from_run else None
        found = asked.find(test.corpus.texts, test.corpus.queries, truth, strip)
        predicted, probabilities, new = test.predicted[found], test.probabilities[found], found < 0
        # The saved model of a cross-validated run knows every row, but the fold that answered a row did not.
        learned = self._learned(asked) & (new | (not self.config["cv"]))
        left_out = {LEARNED: learned}
        if asked.from_run:
            left_out[NOT_TESTED] = new
        elif len(rows := np.flatnonzero(new & ~learned)):
            predicted[rows], probabilities[rows] = _decided(Predictor.load(self.folder), asked, rows)
        reply = _reply(asked, self.labels, (predicted, probabilities), left_out, self._lineage.complete)
        if test.folds is None or (not asked.from_run and (new & ~learned).any()):
            return reply
        return replace(reply, folds=test.folds[found])

    def _learned(self, asked: Asked) -> np.ndarray:
        """A run that is labelled by emoticons has learned its texts without them, and others' rows still have them."""
        forms = [asked]
        if self.source.markers:
            forms.append(replace(asked, texts=find_markers(asked.texts, self.source.markers)[0]))
        return np.any([_learned(form, self._lineage, self.source.strip) for form in forms], axis=0)

    @cached_property
    def _lineage(self) -> Lineage:
        if self.record.format > 1:
            return Lineage.of(self.folder)
        try:  # moodbag 0.1.0 kept no keys, so they come from the run's data
            files, _ = self.source.files(shows_training_rows=True)
        except (MoodbagError, OSError):
            return Lineage(np.empty(0, np.int64), complete=False)
        pooled = ("train", "val", "test") if self.config["cv"] else ("train", "val")
        keys, copies = np.unique(
            np.concatenate([files[part].keys for part in pooled if part in files]), return_counts=True
        )
        if "test" not in files and not self.config["cv"]:  # its test rows came out of the training file
            tested = Numbering.of(keys).find(self.test.corpus.keys)
            keys = keys[copies > np.bincount(tested[tested >= 0], minlength=len(keys))]
        return Lineage(keys, complete=not self.config.get("init") and self._has_its_data(files))

    def _has_its_data(self, files: dict[str, Corpus]) -> bool:
        """Whether the files of a run of 0.1.0 are unchanged."""
        if sorted(files["train"].labels) != sorted(self.labels):
            return False
        ordered = {name: corpus.with_labels(self.labels) for name, corpus in files.items()}
        try:
            recover_split(self.folder, self.record, self.config, self.source, self.task, ordered)
        except MoodbagError:
            return False
        return True


def _learned(asked: Asked, lineage: Lineage, strip: str | None) -> np.ndarray:
    return Numbering.of(lineage.keys).find(asked.keys(strip)) >= 0


def _decided(predictor: Predictor, asked: Asked, rows: np.ndarray) -> Decided:
    def margins(at: np.ndarray) -> np.ndarray:
        queries: pl.Series | None = None if asked.queries is None else asked.queries[at]
        return predictor.margins(strip_texts(asked.texts[at], predictor.inputs.get("strip")), queries)

    batches = np.array_split(rows, 1 + len(rows) * len(predictor.labels) // CELLS_AT_ONCE)
    found = np.concatenate(list(map(margins, batches)))
    return predictor.decide(found), predictor.probabilities(found)


def _reply(
    asked: Asked, labels: Sequence[str], decided: Decided, left_out: dict[str, np.ndarray], known_past: bool
) -> Reply:
    """Where the answer is a label that the table lacks, it is the likeliest of those that the table has."""
    translation, notes = asked.labels.translation(labels), [] if known_past else [UNKNOWN_PAST]
    predicted, probabilities = (values @ translation for values in decided)
    others = [label for label, row in zip(labels, translation, strict=True) if not row.any()]
    if asked.labels.exclusive and others:
        rows = np.flatnonzero(~predicted.any(axis=1))
        predicted[rows, probabilities[rows].argmax(axis=1)] = True
        notes.append(f"In place of {listed(others)}, its answer is the likeliest of the table's labels.")
    return Reply(predicted, probabilities, left_out, notes)
