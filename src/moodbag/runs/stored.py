"""A finished run's config, record and answers, read back from its folder without its model or its data."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml

from moodbag.corpus.corpus import Corpus, Kind
from moodbag.corpus.markers import find_markers
from moodbag.corpus.source import Source
from moodbag.evaluation.scored import Scored
from moodbag.io.chunk import Chunk
from moodbag.io.fields import listed
from moodbag.io.header import column
from moodbag.migrations import current_data
from moodbag.runs.record import RunRecord, damaged

ANSWER_COLUMNS = 3  # truth, predicted and correct, which precede a probability for each label
ESCAPED = r"^'(\s*[=+\-@\t\r])"  # a cell that a spreadsheet would have run as a formula


def stored_config(folder: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load((folder / "config.yaml").read_bytes())
        return config | {"data": current_data(dict(config["data"]))}
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder / "config.yaml") from error


def stored_record(folder: Path) -> RunRecord:
    try:
        return RunRecord(**json.loads((folder / "run.json").read_bytes()))
    except (ValueError, TypeError) as error:
        raise damaged(folder / "run.json") from error


def stored_table(path: Path) -> pl.DataFrame:
    """Every cell as text. The header is read as a row, since Polars leaves a header's quotation marks doubled."""
    try:
        rows = pl.read_csv(path.read_bytes(), has_header=False, infer_schema=False)
        return rows[1:].rename({cells.name: cells[0] or "" for cells in rows})
    except (FileNotFoundError, pl.exceptions.PolarsError) as error:
        raise damaged(path) from error


def stored_answers(folder: Path, source: Source, labels: int, exclusive: bool) -> Scored:
    """The test rows and the run's answers, from predictions.csv. `labels` is their number."""
    path, width = folder / "predictions.csv", ANSWER_COLUMNS + labels
    table = stored_table(path)
    if table.width <= width or table.is_empty():
        raise damaged(path)
    # The columns that the run added may have a prefix, so they go by position.
    own, added = table[:, :-width], table[:, -width:]
    names = tuple(name.partition("p_")[2] for name in added.columns[ANSWER_COLUMNS:])
    truth, predicted = (_marks(added[:, at], names, exclusive) for at in (0, 1))
    probabilities = added[:, ANSWER_COLUMNS:].cast(pl.Float64, strict=False).to_numpy()
    if np.isnan(probabilities).any():
        raise damaged(path)

    rows = pl.DataFrame({unescaped(cells.name): cells.str.replace(ESCAPED, "${1}") for cells in own})
    texts, queries = _texts(rows, source, str(path))
    kind: Kind = "label" if exclusive else "labels"
    corpus = Corpus(texts, names, truth.astype(np.float32), kind, queries, columns=rows)
    return Scored(corpus, truth, predicted, probabilities, exclusive)


def _texts(rows: pl.DataFrame, source: Source, holder: str) -> tuple[pl.Series, pl.Series | None]:
    """The texts and queries, as the model saw them."""
    reader = source.for_part("test")
    # Plain text has its own name for the texts, whatever the options say.
    is_plain = not all(column(rows.columns, name, holder) for name in listed(reader.text))
    chunk = Chunk(rows, 2, own_names=is_plain)
    texts = reader.texts(chunk, holder)
    if reader.markers and not (source.test and column(rows.columns, reader.label_columns()[0], holder)):
        texts = find_markers(texts, reader.markers)[0]  # they are the labels
    return texts, reader.queries(chunk, holder)


def _marks(answers: pl.Series, labels: tuple[str, ...], exclusive: bool) -> np.ndarray:
    """bool [rows, labels]."""
    cells = answers.fill_null("")
    distinct = cells.unique()
    marks = np.array([_named(cell, labels, exclusive) for cell in distinct])
    return marks[cells.cast(pl.Enum(distinct)).to_physical().to_numpy()]


def _named(cell: str, labels: tuple[str, ...], exclusive: bool) -> list[bool]:
    """Whether the cell names each label. They stand in order between commas, and may hold commas themselves."""
    if exclusive:
        return [unescaped(cell) == unescaped(label) for label in labels]
    marks, rest = [], cell + ","
    for label in labels:
        marks.append(unescaped(rest).startswith(named := unescaped(label) + ","))
        rest = unescaped(rest).removeprefix(named)
    return marks


def unescaped(cell: str) -> str:
    """The writer put an apostrophe before formulas. Users' own cannot be told from it, so all are ignored."""
    return cell.lstrip("'")
