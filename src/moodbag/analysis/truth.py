"""The labelled sample of `--truth`: which rows of the file it is, and whether it can stand for them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from moodbag._native.numbering import Numbering
from moodbag.analysis.answered import Answered
from moodbag.analysis.groups import Periods
from moodbag.analysis.reading import AnalysisFlags, FileRows, chunks_of, is_path
from moodbag.corpus import labels
from moodbag.corpus.duplicates import duplicate_keys
from moodbag.corpus.groups import Groups
from moodbag.errors import MoodbagError
from moodbag.io.batches import Flags
from moodbag.io.chunk import Chunk
from moodbag.io.fields import find
from moodbag.io.files import Layout
from moodbag.io.profiles import shortened
from moodbag.runs.lineage import Lineage
from moodbag.scoring.predictor import Predictor

UNLIKELY = 4.5  # standard errors, by which a random sample strays once in 150,000 times
COMPARED = 30  # the labels, and the groups of each column, by which a sample is compared with the file
FEW_SKIPPED = 0.05  # of the sample; more can move a share by as much as its margin of error
NOT_RANDOM = (
    "The labelled rows do not look like a random sample of the file, so the shares and their intervals may be "
    "wrong. Draw them with moodbag label --sample."
)


@dataclass(frozen=True, eq=False)
class Truth:
    holder: str
    rows: np.ndarray  # of the file, each once
    marks: np.ndarray  # bool [rows, labels]
    skipped: int  # the sample's rows without a label
    notes: list[str]

    @classmethod
    def read(cls, source: Any, file: FileRows, flags: AnalysisFlags, predictor: Predictor) -> "Truth":
        holder = str(source) if is_path(source) else "truth"
        given = _table(source, flags, holder).filter(pl.col("text").str.contains(r"\S"))
        if not predictor.exclusive and not given["label"].str.contains(r"^\s*\[").any():
            # Where labels are not written as lists, an empty cell says that none applies, as `predict` writes it.
            given = given.with_columns(pl.col("label").replace("", "[]") if given["label"].max() else "label")
        labelled = given.filter(pl.col("label") != "")
        if labelled.is_empty():
            raise MoodbagError(f"{holder} has no labelled row. Label some, or leave out --truth.")
        marks = _marks(labelled["label"], predictor, holder)
        rows = _rows_of(labelled, file, holder)
        rows, first = np.unique(rows, return_index=True)
        skipped, repeated = len(given) - len(labelled), len(labelled) - len(rows)
        left_out = {"which have no label": skipped, "which repeat a row that is already labelled": repeated}
        notes = [
            f"Left out {n:,} of the sample's {len(given):,} rows, {why}." for why, n in left_out.items() if n
        ]
        return cls(holder, rows, marks[first], skipped, notes)

    def check_unlearned(self, lineage: Lineage, file: FileRows) -> None:
        """Texts such as "good" are in any training set. The harm is in a sample that has more than its share."""
        learned = _among(file.keys, lineage.keys)
        if self._excess(learned) > UNLIKELY:
            raise MoodbagError(
                f"The model has learned from {learned[self.rows].sum():,} of the {len(self.rows):,} texts in "
                f"{self.holder}, so they would hide its errors. Label a new sample, with another --seed."
            )

    def doubts(self, answered: Answered, groupings: Sequence[Groups], periods: Periods | None) -> list[str]:
        """Warnings that the sample cannot stand for the file."""
        warnings = []
        if any(abs(self._excess(has)) > UNLIKELY for has in _traits(answered, groupings, periods)):
            warnings.append(NOT_RANDOM)
        if (part := self.skipped / (self.skipped + len(self.rows))) > FEW_SKIPPED:
            warnings.append(
                f"{part:.0%} of the sample has no label. If those rows differ from the rest, the shares and their "
                "intervals are wrong. Label them too."
            )
        return warnings

    def _excess(self, has: np.ndarray) -> float:
        """In standard errors, how many more of the sample's rows have something than a random sample's would."""
        expected = has.mean() * len(self.rows)
        return (has[self.rows].sum() - expected) / np.sqrt(expected * (1 - has.mean()) + 1)


def _traits(answered: Answered, groupings: Sequence[Groups], periods: Periods | None) -> Iterator[np.ndarray]:
    """Each is bool [rows]: long texts, sure answers, a probable label, late dates, or one group."""
    probabilities = answered.probabilities
    measures = [answered.texts.str.len_bytes().to_numpy(), probabilities.max(1), *probabilities.T[:COMPARED]]
    for measure in measures:
        yield measure > np.median(measure)
    if periods:
        for cut in np.quantile(periods.codes, [0.25, 0.5, 0.75]):
            yield periods.codes >= cut
    for groups in groupings:
        for group in range(min(len(groups.names), COMPARED)):
            yield groups.codes == group


def _table(source: Any, flags: AnalysisFlags, holder: str) -> pl.DataFrame:
    """text, label, and those columns of the file that the sample has too, by their positions."""
    plain = Flags(strip=flags.strip)
    layout = {field.name: getattr(flags, field.name) for field in fields(Layout)}
    names, errors = ["query", *flags.divisions], []

    def columns(chunk: Chunk, reading: Flags) -> pl.DataFrame:
        if (label := find(chunk, "label", holder)[0]) is None:
            raise MoodbagError(f'{holder} has no column "label".')
        found = {"text": reading.texts(chunk, holder), "label": label.fill_null("").str.strip_chars()}
        for position, name in enumerate(names):
            cells = find(chunk, "source_label" if name == "label" else name, holder)[0]
            found |= {} if cells is None else {str(position): cells}
        return pl.DataFrame(found)

    # As `moodbag label` writes it, or else as rows cut from the file.
    for reading in (plain, replace(plain, text=flags.text), replace(plain, text=flags.text, **layout)):
        try:
            parts = [columns(chunk, reading) for chunk, _ in chunks_of(source, reading, ["label", *names])]
            return pl.concat(parts or [pl.DataFrame(schema={"text": str, "label": str})], how="diagonal")
        except MoodbagError as error:
            errors.append(getattr(error, "problem", str(error)).partition(" Name one")[0])
    raise MoodbagError(f"{errors[0]} --truth takes a UTF-8 file with the columns text and label.")


def _marks(cells: pl.Series, predictor: Predictor, holder: str) -> np.ndarray:
    columns = {labels.key(label): column for column, label in enumerate(predictor.labels)}
    distinct = cells.unique(maintain_order=True)
    marks = np.zeros((len(distinct), len(columns)), bool)
    for row, cell in enumerate(distinct):
        is_one = predictor.exclusive or labels.key(cell) in columns
        names, _ = labels.in_cell(cell, None if is_one else ",", f'{holder}, column "label",')
        if strangers := [name for name in names if labels.key(name) not in columns]:
            raise MoodbagError(
                f'{holder} has the label "{shortened(strangers[0], 60)}", which the model lacks. '
                f"Use only its labels: {shortened(', '.join(predictor.labels), 300)}."
            )
        marks[row, [columns[labels.key(name)] for name in names]] = True
        if predictor.exclusive and marks[row].sum() != 1:
            raise MoodbagError(
                f"{holder} has the labels {shortened(cell, 60)} in one row, but the model gives a text exactly "
                "one. Keep one a row."
            )
    return marks[cells.cast(pl.Enum(distinct)).to_physical().to_numpy()]


def _rows_of(sample: pl.DataFrame, file: FileRows, holder: str) -> np.ndarray:
    """For each row of the sample, a row of the file that agrees with it in as many columns as possible.

    Among equal rows the choice is random: a sample of only text and label does not say which "good" it drew.
    """
    sample = sample.drop("label").insert_column(0, pl.Series("key", duplicate_keys(sample["text"])))
    near = np.flatnonzero(_among(file.keys, sample["key"].to_numpy()))
    near = np.random.default_rng(0).permutation(near)
    own = {"key": pl.Series(file.keys), "text": file.texts}
    own |= {str(at): cells for at, cells in enumerate([file.queries, *file.columns.values()])}
    tidy = pl.col(pl.String).fill_null("").str.strip_chars()
    rows = pl.DataFrame({name: own[name][near] for name in sample.columns}).with_columns(tidy, row=near)
    found, waiting = np.full(len(sample), -1), sample.with_columns(tidy).with_row_index("at")
    # Should a spreadsheet have respelled the dates or the text, fewer columns agree.
    for width in range(sample.width, 0, -1):
        on = sample.columns[:width]
        copies = rows.group_by(on).agg("row")
        turn = pl.int_range(pl.len()).over(on) % pl.col("row").list.len()
        matched = waiting.join(copies, on, maintain_order="left").select("at", pl.col("row").list.get(turn))
        found[matched["at"].to_numpy()] = matched["row"].to_numpy()
        waiting = waiting.join(matched, "at", "anti", maintain_order="left")
    if len(waiting):
        raise MoodbagError(
            f"{len(waiting):,} of the {len(sample):,} texts in {holder} are not in {file.holder}, such as "
            f'"{shortened(waiting["text"][0], 60)}". --truth takes a random sample of the same file.'
        )
    return found


def _among(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    return Numbering.of(known).find(keys) >= 0
