"""The split of a run of moodbag 0.1.0, which stored none, recovered from its predictions.csv."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.partition import Splits
from moodbag.corpus.source import Source
from moodbag.corpus.tasks import Task
from moodbag.runs.cross_validation import pool
from moodbag.runs.record import FoldAnswers, RunRecord, StoredSplit, check_unchanged, data_changed
from moodbag.runs.stored import stored_answers, unescaped


def recover_split(
    folder: Path,
    record: RunRecord,
    config: dict[str, Any],
    source: Source,
    task: Task,
    files: dict[str, Corpus],
) -> StoredSplit:
    """The training rows are empty where they were a sample that cannot be drawn again."""
    train, sampled = files["train"], source.train_size is not None
    positions = {name: np.arange(len(corpus)) for name, corpus in files.items()}
    known = "test" in files  # whether `positions` ends up as the run had it, row for row
    tested = stored_answers(folder, source, len(train.labels), task.exclusive)
    if not known and not config["cv"]:
        positions["test"] = _find(folder, tested.corpus, train)
        positions["train"] = np.setdiff1d(positions["train"], positions["test"])
        # predictions.csv lacks the test rows that the task cannot use, so they pass for training rows here.
        known = len(task.usable(train)[0]) == len(train)
    if sampled and known:
        positions["train"] = source.sample(train, positions["train"], config["seed"], [])
    elif sampled and config["cv"]:  # the folds tested the sample, or with times all but its earliest rows
        positions["train"] = np.sort(_find(folder, tested.corpus, train))
    elif sampled:
        positions["train"] = np.empty(0, int)
    splits = Splits.of(files, positions)
    recorded = {
        name: then for name, then in record.fingerprints.items() if known or name not in ("train", "test")
    }
    check_unchanged(folder, recorded, splits.parts)
    if not config["cv"]:
        return StoredSplit(positions)
    rows = _find(folder, tested.corpus, task.usable(pool(splits, sampled)[0])[0])
    return StoredSplit(positions, FoldAnswers(rows, tested.predicted, tested.probabilities))


def _find(folder: Path, rows: Corpus, corpus: Corpus) -> np.ndarray:
    """The position in the corpus of each of these rows. Of equal rows, the first is the first, and so on."""
    assert rows.columns is not None and corpus.columns is not None
    sides = [{unescaped(cells.name): cells for cells in table} for table in (rows.columns, corpus.columns)]
    names = [name for name in sides[0] if name in sides[1]]
    if not names:
        raise data_changed(folder, "it has none of the columns of predictions.csv")
    wanted, there = (
        pl.DataFrame({name: side[name].fill_null("").str.strip_chars_start("'") for name in names})
        .select(key=pl.struct(pl.all()).hash())
        .with_columns(copy=pl.int_range(pl.len()).over("key"))
        for side in sides
    )
    found = wanted.join(there.with_row_index("position"), ["key", "copy"], "left", maintain_order="left")[
        "position"
    ]
    if missing := found.null_count():
        raise data_changed(folder, f"it lacks {missing:,} of the rows of predictions.csv")
    return found.to_numpy().astype(np.int64)
