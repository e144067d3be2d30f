"""One data config to training, validation and test rows."""

import glob
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moodbag._native.numbering import Numbering
from moodbag.corpus import labels
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.named import NamedSet
from moodbag.corpus.schema import Schema
from moodbag.corpus.splits import split_off, subsample
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.io import limits
from moodbag.io.fields import listed
from moodbag.io.files import matching
from moodbag.io.header import fold
from moodbag.io.readers import chunks

Paths = str | list[str] | None


@dataclass(frozen=True)
class Splits:
    """All with the training rows' labels."""

    train: Corpus
    val: Corpus | None
    test: Corpus
    notes: list[str]
    extra_tests: dict[str, Corpus] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Source(Schema):
    train: Paths = None
    val: Paths = None
    test: Paths = None
    root: str | None = None
    named: NamedSet | None = None
    test_share: float = 0.2
    train_size: int | None = None
    extra_labels: str | list[str] | None = None
    min_share: float = 0.0  # for the task's config to read

    def load(self, seed: int, shows_training_rows: bool = True) -> Splits:
        if (train_paths := self._paths("train")) is None:
            raise MoodbagError("No training file is named. Add data.train=posts.csv.")
        train, notes = self._schema(train_paths).corpus(
            train_paths, whole=shows_training_rows or self._paths("test") is None
        )
        if len(train.labels) < (1 if train.kind == "labels" else 2):
            raise MoodbagError(
                f"{', '.join(listed(train_paths))} has a single class, {', '.join(train.labels) or 'none'}. "
                "Add rows of another class, or check data.label. Plain text needs a file for each class."
            )

        train = _with_labels(train, listed(self.extra_labels))

        def read(paths: Paths) -> Corpus:
            corpus, more = self.read(paths, train.labels)
            notes.extend(more)
            return _with_fields_of(train, corpus)

        val = None if (paths := self._paths("val")) is None else read(paths)
        if (paths := self._paths("test")) is None:
            kept, held = split_off(train, self.test_share, seed)
            train, test = train.take(kept), train.take(held)
        else:
            test = read(paths)
        extra_tests = {}
        if self.named and self.named.extra_tests and self.test is None:
            folder = self.named.locate(self.root)
            extra_tests = {name: read(str(folder / file)) for name, file in self.named.extra_tests.items()}
        if self.train_size is not None:
            train = self._sample(train, seed, notes)
        others = {"validation": val, "test": test} | {
            f"{name} test": rows for name, rows in extra_tests.items()
        }
        return Splits(train, val, test, notes + _duplicates(train, others), extra_tests)

    def read(self, paths: Any, labels: tuple[str, ...]) -> tuple[Corpus, list[str]]:
        """Another labelled file, with the same options and a model's labels."""
        return self._schema(paths).corpus(paths, tuple(labels))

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
        if not (self.columns or self.votes) or (not self.named and paths == self.train):
            return self
        try:
            with closing(chunks(path, ["text", "label"], replace(self, columns=None))) as pieces:
                first = next(pieces, None)
        except MoodbagError:
            return self  # whose own reading names the fault, if it is one
        names = set(map(fold, first.frame.columns)) if first else set()
        if {"text", "label"} <= names and not (self.votes and set(map(fold, listed(self.votes))) <= names):
            return replace(self, text="text", label="label", votes=None, columns=None)
        return self

    def _sample(self, train: Corpus, seed: int, notes: list[str]) -> Corpus:
        size = self.train_size
        if not isinstance(size, int | float) or size % 1 or size < len(train.labels):
            raise MoodbagError(
                f"data.train_size={size} is not a number of rows. Use {len(train.labels)} or more."
            )
        if size > len(train):
            notes.append(
                f"data.train_size={size} is more than the {len(train):,} training rows: all are used."
            )
        return train.take(subsample(train, int(size), seed))


def _absolute(value: Any) -> Any:
    if value is None or isinstance(value, list):
        return value and [_absolute(item) for item in value]
    path = Path(str(value)).expanduser()
    return str(path.absolute() if path.exists() else Path(glob.escape(str(Path.cwd()))) / path)


def _with_labels(corpus: Corpus, extra: list[str]) -> Corpus:
    """With a column of no votes for each of these labels that it lacks."""
    named = {labels.key(label): label for label in (*map(labels.tidy, extra), *corpus.labels) if label}
    if len(named) == len(corpus.labels):
        return corpus
    names = tuple(sorted(named.values()))
    limits.check_labels(len(corpus), len(names), "data.extra_labels")
    votes = np.zeros((len(corpus), len(names)), np.float32)
    votes[:, [names.index(label) for label in corpus.labels]] = corpus.votes
    return replace(corpus, labels=names, votes=votes)


def _with_fields_of(train: Corpus, other: Corpus) -> Corpus:
    """So that joining the two loses neither queries nor weights."""
    if train.queries is not None and other.queries is None:
        other = replace(other, queries=train.queries.clear(len(other)))
    if train.weights is not None and other.weights is None:
        other = replace(other, weights=np.ones(len(other), np.float32))
    return other


def _duplicates(train: Corpus, others: dict[str, Corpus | None]) -> list[str]:
    notes = []
    known = Numbering(len(train))
    numbers = known.add(train.keys)
    for name, other in others.items():
        if other is not None and (seen := np.count_nonzero(known.find(other.keys) >= 0)):
            notes.append(
                f"{seen:,} of {len(other):,} {name} rows also occur in training, which flatters their scores."
            )
    repeated = np.flatnonzero((np.bincount(numbers) > 1)[numbers])
    copies = train.take(repeated)
    targets = Task().resolve(train).targets(copies)
    frame = pl.DataFrame({"key": numbers[repeated], "labels": np.packbits(targets, axis=1)})
    conflicts = frame.filter(pl.col("labels").n_unique().over("key") > 1)
    if len(conflicts):
        notes.append(
            f"{len(conflicts):,} training rows are duplicates with conflicting labels "
            f"(distinct texts: {conflicts['key'].n_unique():,})."
        )
    return notes
