"""A run's training, validation and test rows, and the rules that keep them apart."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from moodbag._native.numbering import distinct
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError


@dataclass(frozen=True)
class Splits:
    """A run's rows by part: train, test, and any of val and a named set's further tests. All have the same labels."""

    parts: dict[str, Corpus]
    positions: dict[str, np.ndarray]  # of each part's rows in its file
    notes: list[str]

    @classmethod
    def of(cls, files: dict[str, Corpus], positions: dict[str, np.ndarray]) -> "Splits":
        """A part without a file of its own comes from the training file."""
        parts = {}
        for name, rows in positions.items():
            file = files.get(name, files["train"])
            if file is not files["train"] and file.times is not None:
                file = replace(file, times=None)  # they may have gaps, so no later split can use them
            parts[name] = file if len(rows) == len(file) else file.take(rows)
        return cls(parts, positions, [])

    @property
    def train(self) -> Corpus:
        return self.parts["train"]

    @property
    def val(self) -> Corpus | None:
        return self.parts.get("val")

    @property
    def test(self) -> Corpus:
        return self.parts["test"]

    @property
    def extra_tests(self) -> dict[str, Corpus]:
        return {name: rows for name, rows in self.parts.items() if name not in ("train", "val", "test")}

    @property
    def tests(self) -> dict[str, Corpus]:
        return {"test": self.test} | self.extra_tests


def left_out_notes(corpus: Corpus, train: np.ndarray, test: np.ndarray) -> list[str]:
    """Notes on the rows that a split puts on neither side."""
    if not (count := len(corpus) - len(train) - len(test)):
        return []
    rules = ["no test row repeats a training text"]
    rules += ["no group is on both sides"] * (corpus.groups is not None)
    rules += ["no training row is later than a test row"] * (corpus.times is not None)
    rules += ["no test row is one that the init model learned from"] * (corpus.seen is not None)
    if lacking := np.array(corpus.labels)[corpus.votes.any(0) & ~corpus.votes[train].any(0)].tolist():
        rules.append(f"no test row has a class that training lacks ({', '.join(lacking)})")
    return [f"Left out {count:,} of {len(corpus):,} rows, so that {', and '.join(rules)}."]


def keep_time_order(files: dict[str, Corpus], positions: dict[str, np.ndarray]) -> list[str]:
    """Leave out the rows that are later than a row of a following part. Validation rows train too, in the refit."""
    notes, first, following = [], np.inf, ""
    for part, name in (("test", "test"), ("val", "validation"), ("train", "training")):
        if part not in positions or (times := files.get(part, files["train"]).times) is None:
            continue
        rows = positions[part]
        if count := (late := times[rows] > first).sum():
            these = f"{count:,} of {len(rows):,} {name} rows"
            if count > len(rows) / 2:
                raise MoodbagError(
                    f"{these} are later than the first {following} row. Order the files by time (data.train, "
                    "data.val, data.test), or take them as they are with data.time=null."
                )
            notes.append(f"Left out {these}, which are later than the first {following} row.")
            positions[part] = rows[~late]
        if (earliest := np.fmin.reduce(times[rows])) < first:  # an unknown time is NaN
            first, following = earliest, name
    return notes


def without_repeats_in_val(splits: Splits, notes: list[str]) -> Splits:
    """Copies of training rows would tune the model to memorise, and the refit would learn copies of test rows."""
    if (val := splits.val) is None:
        return splits
    repeats = val.among(np.concatenate([part.keys for part in (splits.train, *splits.tests.values())]))
    if not (count := repeats.sum()):
        return splits
    notes.append(f"Left out {count:,} of {len(val):,} validation rows, which repeat training or test rows.")
    new = np.flatnonzero(~repeats)
    parts = splits.parts | {"val": val.take(new)}
    positions = splits.positions | {"val": splits.positions["val"][new]}
    if not len(new):
        del parts["val"], positions["val"]
    return replace(splits, parts=parts, positions=positions)


def conflict_notes(train: Corpus) -> list[str]:
    notes = []
    numbers = distinct(train.keys)[1]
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
