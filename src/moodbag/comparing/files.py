"""The files that `compare` reads: another system's predictions, and the true labels."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import polars as pl

from moodbag.comparing.rows import Asked, Reply
from moodbag.corpus import labels
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.schema import Schema
from moodbag.corpus.source import Source
from moodbag.corpus.votes import LabelFields
from moodbag.errors import MoodbagError
from moodbag.evaluation.diagnostics import listed
from moodbag.io.batches import Flags, named_chunks
from moodbag.io.fields import Fields, find
from moodbag.io.files import Layout
from moodbag.io.header import fold
from moodbag.io.hints import Options, Spelling, as_flag
from moodbag.io.profiles import shortened

# Beside one of these, `label` holds the truth, as in the output of `moodbag predict` and in predictions.csv.
PREDICTED = ("predicted_label", "predicted_labels", "moodbag_predicted", "predicted", "prediction", "pred")
UNANSWERED = "which {} does not answer"

Read = TypeVar("Read")


def _as_flag(key: str, value: Any) -> list[str]:
    return as_flag(key, ",".join(value) if key in ("label", "votes") and isinstance(value, list) else value)


@dataclass(frozen=True, kw_only=True)
class TruthSchema(Schema):
    spell: ClassVar[Spelling] = staticmethod(_as_flag)


def read_truth(path: str, flags: Options, like: Source | None) -> tuple[Corpus, list[str]]:
    """With the columns that the flags name, or else those of a run's data, or else `text` and `label`."""
    given = {key: value for key, value in flags.items() if key != "predicted"}
    readings = [given]
    if like and not given.keys() & {"label", "votes"}:
        own = _options(like.for_part("test"), LabelFields, but=Layout) | {"strip": None}
        readings.insert(0, own | given)
    if "text" in given:  # it may be meant for a file of predictions
        readings += [reading | {"text": "text"} for reading in readings]
    return _first_to_work(readings, lambda options: TruthSchema(**options).corpus(path, whole=False))


class PredictionFile:
    labels = exclusive = None

    def __init__(self, path: Path, flags: Options, like: Source | None) -> None:
        self.path, self.separator = path, flags.get("label_separator") or ","
        self.names = [flags["predicted"], *PREDICTED] if "predicted" in flags else PREDICTED
        given = {field.name: flags[field.name] for field in fields(Fields) if field.name in flags}
        texts = [given.get("text", "text"), "text", *([like.for_part("test").text] if like else [])]
        self.table = _first_to_work([given | {"text": text} for text in texts], self._read)

    def _read(self, options: Options) -> pl.DataFrame:
        flags, parts = Flags(**options), []
        for chunk, holder in named_chunks(self.path, flags):
            # Of `label` and `labels`, the answers are those that were added later.
            plain = [name for name in reversed(chunk.frame.columns) if fold(name) in ("label", "labels")]
            found = (find(chunk, name, holder)[0] for name in (*self.names, *plain))
            if (answers := next((cells for cells in found if cells is not None), None)) is None:
                raise MoodbagError(
                    f'{holder} has no column "label". It has: {shortened(", ".join(chunk.frame.columns), 200)}. '
                    "Name the column of its answers with --predicted."
                )
            columns = {"text": flags.texts(chunk, holder), "answer": answers.fill_null("").str.strip_chars()}
            queries = flags.queries(chunk, holder)
            parts.append(pl.DataFrame(columns).with_columns(query=pl.lit(queries, pl.String)))
        if not sum(map(len, parts)):
            raise MoodbagError(
                f"{self.path} has no rows. A file of predictions has the columns text and label."
            )
        return pl.concat(parts)

    def reply(self, asked: Asked) -> Reply:
        found = asked.find(self.table["text"], self.table["query"], None)
        cells = self.table["answer"].gather(found.clip(0)).scatter(np.flatnonzero(found < 0), "")
        distinct, where = cells.unique().sort(), f"{self.path}, the column of answers,"
        labels.check_few_enough(distinct, None if asked.labels.exclusive else self.separator, None, where)
        named = [self._labels_in(cell, asked, where) for cell in distinct]
        names = sorted({name for some in named for name in some})
        translation = dict(zip(names, asked.labels.translation(names), strict=True))
        marks = np.zeros((len(distinct), len(asked.labels.names)), bool)
        for row, some in zip(marks, named, strict=True):
            row |= np.any([translation[name] for name in some], axis=0)
        kinds = cells.cast(pl.Enum(distinct)).to_physical().to_numpy()
        # With several labels a row, an empty cell says that none applies.
        unanswered = (found < 0) | (np.array([not some for some in named])[kinds] & asked.labels.exclusive)
        return Reply(
            marks[kinds], marks[kinds], {UNANSWERED: unanswered}, self._on_others(translation, asked)
        )

    def _labels_in(self, cell: str, asked: Asked, where: str) -> list[str]:
        cell = cell.removeprefix("'") if not asked.labels.translation([cell]).any() else cell
        if asked.labels.translation([cell]).any():
            return [cell]
        names, _ = labels.in_cell(cell, None if asked.labels.exclusive else self.separator, where)
        if asked.labels.exclusive and len(names) > 1:
            raise MoodbagError(f"{where} holds {shortened(cell, 60)}, but each row has one label. Keep one.")
        return names

    def _on_others(self, translation: Mapping[str, np.ndarray], asked: Asked) -> list[str]:
        if not (others := [shortened(name, 40) for name, marks in translation.items() if not marks.any()]):
            return []
        if len(others) == len(translation):
            raise unmatched_labels(str(self.path), others, asked.labels.names)
        outcome = "count as wrong" if asked.labels.exclusive else "are not scored"
        return [f"Its answers {listed(others)} are not among the table's labels, and {outcome}."]


def unmatched_labels(name: str, own: Iterable[str], wanted: Iterable[str]) -> MoodbagError:
    own, wanted = list(own), list(wanted)
    return MoodbagError(
        f"{name} has the labels {listed(own)}, and the rows have {listed(wanted)}. "
        "Say which mean the same, as in --map 0=negative,4=positive."
    )


def _options(source: Source, of: type, but: type) -> Options:
    return {field.name: getattr(source, field.name) for field in fields(of) if not hasattr(but, field.name)}


def _first_to_work(readings: list[Options], read: Callable[[Options], Read]) -> Read:
    errors = []
    for at, options in enumerate(readings):
        try:
            if options not in readings[:at]:
                return read(options)
        except MoodbagError as error:
            errors.append(error)
    raise errors[0]
