"""One data config to training, validation and test rows."""

import glob
from contextlib import closing
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from moodbag.corpus import labels
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.named import NamedSet
from moodbag.corpus.partition import (
    Splits,
    conflict_notes,
    keep_time_order,
    left_out_notes,
    without_repeats_in_val,
)
from moodbag.corpus.schema import Schema, check_can_train
from moodbag.corpus.splits import split_off, subsample
from moodbag.errors import MoodbagError
from moodbag.io import limits
from moodbag.io.fields import listed
from moodbag.io.files import matching
from moodbag.io.header import fold
from moodbag.io.hints import NeedsOptions, Options, completed
from moodbag.io.readers import chunks

Paths = str | list[str] | None


@dataclass(frozen=True, kw_only=True)
class Source(Schema):
    train: Paths = None
    val: Paths = None
    test: Paths = None
    val_options: Options | None = None  # for this file alone, in place of those that read the training file
    test_options: Options | None = None
    root: str | None = None
    named: NamedSet | None = None
    test_share: float = 0.2
    train_size: int | None = None
    extra_labels: str | list[str] | None = None
    min_share: float = 0.0  # for the task's config to read

    def load(self, seed: int) -> Splits:
        files, notes = self.files()
        splits = self.split(files, seed)
        return replace(splits, notes=notes + splits.notes)

    def files(self, shows_training_rows: bool = True) -> tuple[dict[str, Corpus], list[str]]:
        """The rows of each part that has a file of its own, and notes for the user."""
        try:
            return self._files(shows_training_rows)
        except NeedsOptions as error:
            if self.val is None and self.test is None:
                raise
            # The command that mends one file should also mend those that are read after it.
            raise completed(error, lambda options: replace(self, **options)._files(False)) from None

    def _files(self, shows_training_rows: bool) -> tuple[dict[str, Corpus], list[str]]:
        if (train_paths := self._paths("train")) is None:
            raise MoodbagError("No training file is named. Add data.train=posts.csv.")
        whole, schema = shows_training_rows or self._paths("test") is None, self._schema(train_paths)
        train, notes = (schema if whole else replace(schema, by=None)).corpus(train_paths, whole=whole)
        check_can_train(train, train_paths)
        train = _with_extra_labels(train, listed(self.extra_labels))
        others = {name: self._paths(name) for name in ("val", "test")}
        if self.named and self.named.extra_tests and self.test is None:
            folder = self.named.locate(self.root)
            others |= {name: str(folder / file) for name, file in self.named.extra_tests.items()}
        files = {"train": train}
        for name, paths in others.items():
            if paths is not None:
                corpus, said = self._read_part("val" if name == "val" else "test", paths, train.labels)
                if self.by and corpus.by is None and name == "test":
                    raise MoodbagError(self.lacks_by(corpus, paths))
                files[name] = _with_fields_of(train, corpus)
                notes += said
        return files, notes

    def split(self, files: dict[str, Corpus], seed: int, needs_test: bool = True) -> Splits:
        """Choose each part's rows. Those marked as `seen` may train, and are in no other part."""
        train, notes = files["train"], []
        positions = {"train": np.arange(len(train))}
        for name, file in files.items():
            if name == "train":
                continue
            rows = np.arange(len(file)) if file.seen is None else np.flatnonzero(~file.seen)
            if len(rows):
                positions[name] = rows
            elif name == "test" and needs_test:
                raise MoodbagError(
                    "The init model learned from every test row. Name new rows with data.test."
                )
            if len(rows) < len(file):
                notes.append(
                    f"Left out {len(file) - len(rows):,} of {len(file):,} {name} rows, "
                    "which the init model learned from."
                )
        if needs_test and "test" not in files:
            positions["train"], positions["test"] = split_off(train, self.test_share, seed)
            notes += left_out_notes(train, positions["train"], positions["test"])
        if needs_test:
            notes += keep_time_order(files, positions)
        if self.train_size is not None:
            positions["train"] = self.sample(train, positions["train"], seed, notes)
        splits = Splits.of(files, positions)
        if needs_test:  # else the folds pool all files, and keep copies together
            splits = without_repeats_in_val(splits, notes)
        return replace(splits, notes=notes + conflict_notes(splits.train))

    def read(self, paths: Any, labels: tuple[str, ...]) -> tuple[Corpus, list[str]]:
        """Another labelled file, with the same options and a model's labels."""
        return self._schema(paths).corpus(paths, tuple(labels))

    def lacks_by(self, corpus: Corpus, paths: Any) -> str:
        """What to say of a test file without the column that `by` names."""
        names = [] if corpus.columns is None else corpus.columns.columns
        return (
            f'{", ".join(listed(paths))} has no column "{self.by}". It has: {", ".join(names)[:300]}. '
            "For test figures by a column, name one with data.by."
        )

    def for_part(self, part: str) -> "Source":
        """With the options that this part's file has for itself."""
        own = self._own_options(part)
        if not isinstance(own, dict) or not own.keys() <= {field.name for field in fields(Schema)}:
            raise MoodbagError(
                f"data.{part}_options={own} is not a map of options that read a file. "
                f"Write it as 'data.{part}_options={{text:body,label:mood}}'."
            )
        return replace(self, **own)

    def _own_options(self, part: str) -> Options:
        return (self.val_options if part == "val" else self.test_options) or {}

    def _read_part(self, part: str, paths: Any, labels: tuple[str, ...]) -> tuple[Corpus, list[str]]:
        """Its hints set the part's own options, since the others also read the training file."""
        try:
            return self.for_part(part).read(paths, labels)
        except NeedsOptions as error:
            error.readings = [
                reading._replace(options={f"{part}_options": self._own_options(part) | reading.options})
                for reading in error.readings
            ]
            raise

    def absolute(self) -> dict[str, Any]:
        """The keys of the config that hold paths, with values that work from any folder."""
        values = {key: getattr(self, key) for key in ("train", "val", "test", "root")}
        return {key: _absolute(value) for key, value in values.items()}

    def _paths(self, split: str) -> Paths:
        if getattr(self, split) is not None or not self.named or not getattr(self.named, split):
            return getattr(self, split)
        return str(self.named.locate(self.root) / getattr(self.named, split))

    def _schema(self, paths: Any) -> Schema:
        """A layout of votes or without a header does not bind an ordinary file of text and label."""
        path = matching(paths)[0]
        if self.named and path.absolute().parent.name == self.named.folder:
            return replace(self, encoding=self.named.encoding)
        if not (self.columns or self.separator or self.votes) or (not self.named and paths == self.train):
            return self
        ordinary = replace(self, text="text", label="label", votes=None, columns=None, separator=None)
        try:
            with closing(chunks(path, ["text", "label"], ordinary)) as pieces:
                first = next(pieces, None)
        except MoodbagError:
            return self  # whose own reading names the fault, if it is one
        names = set(map(fold, first.frame.columns)) if first else set()
        if {"text", "label"} <= names and not (self.votes and set(map(fold, listed(self.votes))) <= names):
            return ordinary
        return self

    def sample(self, train: Corpus, rows: np.ndarray, seed: int, notes: list[str]) -> np.ndarray:
        """`train_size` of these rows."""
        size = self.train_size
        if not isinstance(size, int | float) or size % 1 or size < len(train.labels):
            raise MoodbagError(
                f"data.train_size={size} is not a number of rows. Use {len(train.labels)} or more."
            )
        if size > len(rows):
            notes.append(
                f"data.train_size={size} is more than the {len(rows):,} training rows: all are used."
            )
        return rows[subsample(train.take(rows), int(size), seed)]


def _absolute(value: Any) -> Any:
    if value is None or isinstance(value, list):
        return value and [_absolute(item) for item in value]
    path = Path(str(value)).expanduser()
    return str(path.absolute() if path.exists() else Path(glob.escape(str(Path.cwd()))) / path)


def _with_extra_labels(corpus: Corpus, extra: list[str]) -> Corpus:
    """With a column of no votes for each of these labels that it lacks."""
    named = {labels.key(label): label for label in (*map(labels.tidy, extra), *corpus.labels) if label}
    if len(named) == len(corpus.labels):
        return corpus
    names = tuple(labels.in_order(named.values()))
    limits.check_labels(len(corpus), len(names), "data.extra_labels")
    return corpus.with_labels(names)


def _with_fields_of(train: Corpus, other: Corpus) -> Corpus:
    """So that joining the two loses neither queries, weights nor the column `by`."""
    if train.queries is not None and other.queries is None:
        other = replace(other, queries=train.queries.clear(len(other)))
    if train.by is not None and other.by is None:
        other = replace(other, by=train.by.clear(len(other)))
    if train.weights is not None and other.weights is None:
        other = replace(other, weights=np.ones(len(other), np.float32))
    return other
