"""The split of a run of moodbag 0.1.0, which stored none, recovered from its predictions.csv."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.source import Source, Splits
from moodbag.corpus.tasks import Task
from moodbag.runs.cross_validation import pool
from moodbag.runs.record import FoldAnswers, RunRecord, StoredSplit, check_unchanged, damaged, data_changed

ANSWER_COLUMNS = 3  # truth, predicted and correct, which precede a probability for each label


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
    if not known and not config["cv"]:
        positions["test"] = _find(folder, _predictions(folder, train)[0], train)
        positions["train"] = np.setdiff1d(positions["train"], positions["test"])
        # predictions.csv lacks the test rows that the task cannot use, so they pass for training rows here.
        known = len(task.usable(train)[0]) == len(train)
    if sampled and known:
        positions["train"] = source.sample(train, positions["train"], config["seed"], [])
    elif sampled and config["cv"]:  # the folds tested the sample, or with times all but its earliest rows
        positions["train"] = np.sort(_find(folder, _predictions(folder, train)[0], train))
    elif sampled:
        positions["train"] = np.empty(0, int)
    splits = Splits.of(files, positions)
    recorded = {
        name: then for name, then in record.fingerprints.items() if known or name not in ("train", "test")
    }
    check_unchanged(folder, recorded, splits.parts)
    if not config["cv"]:
        return StoredSplit(positions)
    return StoredSplit(positions, _fold_answers(folder, task.usable(pool(splits, sampled)[0])[0], task))


def _predictions(folder: Path, corpus: Corpus) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The data's own columns, and those that the run added. The added ones may have a prefix, so go by position."""
    path, added = folder / "predictions.csv", ANSWER_COLUMNS + len(corpus.labels)
    try:
        table = pl.read_csv(path.read_bytes(), infer_schema=False)
    except (FileNotFoundError, pl.exceptions.PolarsError) as error:
        raise damaged(path) from error
    if table.width <= added or table.is_empty():
        raise damaged(path)
    return table[:, :-added], table[:, -added:]


def _find(folder: Path, rows: pl.DataFrame, corpus: Corpus) -> np.ndarray:
    """The position in the corpus of each of these rows. Of equal rows, the first is the first, and so on."""
    assert corpus.columns is not None
    sides = [{_unescaped(cells.name): cells for cells in table} for table in (rows, corpus.columns)]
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


def _fold_answers(folder: Path, corpus: Corpus, task: Task) -> FoldAnswers:
    rows, added = _predictions(folder, corpus)
    cells = added[:, 1].fill_null("").to_list()
    marks = {cell: _marks(cell, corpus.labels, task.exclusive) for cell in set(cells)}
    probabilities = added[:, ANSWER_COLUMNS:].cast(pl.Float64, strict=False).to_numpy()
    if np.isnan(probabilities).any():
        raise damaged(folder / "predictions.csv")
    return FoldAnswers(_find(folder, rows, corpus), np.array([marks[cell] for cell in cells]), probabilities)


def _marks(cell: str, labels: tuple[str, ...], exclusive: bool) -> list[bool]:
    """Whether the cell names each label. They stand in order between commas, and may hold commas themselves."""
    if exclusive:
        return [_unescaped(cell) == _unescaped(label) for label in labels]
    marks, rest = [], cell + ","
    for label in labels:
        marks.append(_unescaped(rest).startswith(named := _unescaped(label) + ","))
        rest = _unescaped(rest).removeprefix(named)
    return marks


def _unescaped(cell: str) -> str:
    """The writer put an apostrophe before formulas. Users' own cannot be told from it, so all are ignored."""
    return cell.lstrip("'")
