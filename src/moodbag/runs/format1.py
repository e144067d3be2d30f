"""The split of a run of moodbag 0.1.0, which stored none, recovered from its predictions.csv."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moodbag.corpus.corpus import Corpus, Kind
from moodbag.corpus.partition import Splits
from moodbag.corpus.source import Source
from moodbag.corpus.tasks import Task
from moodbag.io.chunk import Chunk
from moodbag.io.fields import listed
from moodbag.io.header import column
from moodbag.runs.cross_validation import pool
from moodbag.runs.record import FoldAnswers, RunRecord, StoredSplit, check_unchanged, damaged, data_changed

ANSWER_COLUMNS = 3  # truth, predicted and correct, which precede a probability for each label
ESCAPED = r"^'(\s*[=+\-@\t\r])"  # a cell that a spreadsheet would have run as a formula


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
        positions["test"] = _find(folder, _predictions(folder, train.labels)[0], train)
        positions["train"] = np.setdiff1d(positions["train"], positions["test"])
        # predictions.csv lacks the test rows that the task cannot use, so they pass for training rows here.
        known = len(task.usable(train)[0]) == len(train)
    if sampled and known:
        positions["train"] = source.sample(train, positions["train"], config["seed"], [])
    elif sampled and config["cv"]:  # the folds tested the sample, or with times all but its earliest rows
        positions["train"] = np.sort(_find(folder, _predictions(folder, train.labels)[0], train))
    elif sampled:
        positions["train"] = np.empty(0, int)
    splits = Splits.of(files, positions)
    recorded = {
        name: then for name, then in record.fingerprints.items() if known or name not in ("train", "test")
    }
    check_unchanged(folder, recorded, splits.parts)
    if not config["cv"]:
        return StoredSplit(positions)
    return StoredSplit(positions, _answers(folder, task.usable(pool(splits, sampled)[0])[0], task))


def stored_test(
    folder: Path, source: Source, task: Task, labels: tuple[str, ...]
) -> tuple[Corpus, FoldAnswers]:
    """The test rows and the run's answers from predictions.csv alone, for files that 0.1.0 read otherwise."""
    rows, added = _predictions(folder, labels)
    rows = pl.DataFrame({_unescaped(cells.name): cells.str.replace(ESCAPED, "${1}") for cells in rows})
    # Plain text has its own name for the texts, whatever the options say.
    is_plain = not all(column(rows.columns, name, str(folder)) for name in listed(source.text))
    chunk, holder = Chunk(rows, 2, own_names=is_plain), str(folder / "predictions.csv")
    truth = _marks(added[:, 0], labels, task).astype(np.float32)
    kind: Kind = "label" if task.exclusive else "labels"
    corpus = Corpus(
        source.texts(chunk, holder), labels, truth, kind, source.queries(chunk, holder), columns=rows
    )
    return corpus, _answers(folder, corpus, task)


def _predictions(folder: Path, labels: tuple[str, ...]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The data's own columns, and those that the run added. The added ones may have a prefix, so go by position."""
    path, added = folder / "predictions.csv", ANSWER_COLUMNS + len(labels)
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


def _answers(folder: Path, corpus: Corpus, task: Task) -> FoldAnswers:
    rows, added = _predictions(folder, corpus.labels)
    probabilities = added[:, ANSWER_COLUMNS:].cast(pl.Float64, strict=False).to_numpy()
    if np.isnan(probabilities).any():
        raise damaged(folder / "predictions.csv")
    return FoldAnswers(_find(folder, rows, corpus), _marks(added[:, 1], corpus.labels, task), probabilities)


def _marks(answers: pl.Series, labels: tuple[str, ...], task: Task) -> np.ndarray:
    """bool [rows, labels]."""
    cells = answers.fill_null("").to_list()
    marks = {cell: _named(cell, labels, task.exclusive) for cell in set(cells)}
    return np.array([marks[cell] for cell in cells])


def _named(cell: str, labels: tuple[str, ...], exclusive: bool) -> list[bool]:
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
