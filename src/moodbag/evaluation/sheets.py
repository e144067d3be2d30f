"""The blind sheet on which people answer: `id`, `text`, perhaps `query`, `answer` and `choices`.

A sheet says by itself what may be answered, so it can be filled without the run that it came from.
"""

import codecs
import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from moodbag.corpus.labels import key
from moodbag.errors import MoodbagError
from moodbag.io.batches import Flags
from moodbag.io.header import column
from moodbag.io.readers import chunks
from moodbag.io.writers import FORMULA, write
from moodbag.replacing import replacing

EXAMPLE = "example"  # the id of a training row, shown with its answer

Answer = list[str] | None  # None: not answered. []: no label applies.


@dataclass(frozen=True)
class Question:
    labels: tuple[str, ...]
    exclusive: bool  # one label a row, or any number

    @cached_property
    def _by_key(self) -> dict[str, str]:
        # A spreadsheet saves +1 as 1.
        return {key(label).lstrip("+") or "+": label for label in self.labels} | {
            key(label): label for label in self.labels
        }

    @property
    def _nothing(self) -> str:
        return next(word for word in ("none", "no label", "[]") if word not in self._by_key)

    def __str__(self) -> str:
        listed = _joined(self.labels)
        return f"one of: {listed}" if self.exclusive else f"any of: {listed} (or {self._nothing})"

    @classmethod
    def stated_in(cls, cell: str) -> Self | None:
        found = re.fullmatch(r"one of: (.+)|any of: (.+) \(or [^()]+\)", cell.strip(), re.DOTALL)
        return cls(tuple(_split(found[1] or found[2], ",")), bool(found[1])) if found else None

    def cell(self, answer: Answer) -> str:
        return "" if answer is None else _joined(answer) or self._nothing

    def answer(self, cell: str, place: str) -> Answer:
        """The labels in a cell, in any case and order, between commas, semicolons, bars, slashes or spaces."""
        if not (cell := " ".join(_unguarded(cell).split())):
            return None
        if not self.exclusive and key(cell) == self._nothing:
            return []
        for parts in [[cell], *(_split(cell, mark) for mark in ",;|/ "), re.split("[,;|/ ]+", cell)]:
            named = {self._by_key.get(key(part)) for part in parts if part.strip()}
            if named and None not in named and (len(named) == 1 or not self.exclusive):
                return [label for label in self.labels if label in named]
        raise MoodbagError(f'{place} has the answer "{cell[:60]}". Leave it empty, or write {self}.')


@dataclass
class Sheet:
    """Examples come with their answers. Set `answers[row]` and `save` to fill the other rows."""

    question: Question
    ids: list[str]
    texts: list[str]
    queries: list[str | None]
    answers: list[Answer]
    notes: pl.DataFrame | None = None  # the columns that a person has added

    @property
    def asked(self) -> list[int]:
        """The rows that are not examples."""
        return [row for row, name in enumerate(self.ids) if name != EXAMPLE]

    def save(self, path: Path) -> None:
        """As CSV or TSV, all or nothing."""
        if (format := path.suffix[1:].lower()) not in ("csv", "tsv"):
            raise MoodbagError(f"A sheet is written as CSV or TSV, which {path} is not. Name a .csv file.")
        columns = {
            "id": self.ids,
            "text": self.texts,
            **({"query": self.queries} if any(self.queries) else {}),
            "answer": [self.question.cell(answer) or None for answer in self.answers],
            "choices": [str(self.question)] * len(self.ids),
        }
        frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
        with replacing(path, durable=True) as stream:
            stream.write(codecs.BOM_UTF8)  # without it, Excel reads the texts in the system's code page
            write(frame if self.notes is None else frame.hstack(self.notes), stream, format)

    @classmethod
    def read(cls, path: Path, question: Question | None = None, encoding: str = "utf-8") -> Self:
        """From any format that moodbag reads. The `question` is by default the one that the sheet states."""
        pieces = list(chunks(path, ["id", "answer"], Flags(encoding=encoding)))
        frame = pl.concat(piece.frame for piece in pieces) if pieces else pl.DataFrame()
        names = {
            name: column(frame.columns, name, str(path))
            for name in ("id", "text", "query", "answer", "choices")
        }
        if missing := [name for name in ("id", "answer") if not names[name]]:
            raise MoodbagError(
                f'{path} has no column "{missing[0]}". Fill in a sheet from `moodbag people export`, '
                "and keep its header."
            )
        ids, texts, queries, cells, choices = (
            frame[name].fill_null("").to_list() if name else [""] * len(frame) for name in names.values()
        )
        stated = next(filter(None, map(Question.stated_in, choices)), None)
        if question and stated and stated != question:
            raise MoodbagError(
                f'{path} asks for "{stated}", and this run for "{question}". Name the run that it came from.'
            )
        if not (question := question or stated):
            raise MoodbagError(f'{path} does not list its "choices". Restore that column from a fresh sheet.')
        ids = [name.strip().lower() for name in ids]
        places = [f"{path}, row {pieces[0].first_row + row:,}," for row in range(len(ids))]
        for name, cell, place in zip(ids, cells, places, strict=True):
            if cell.strip() and not name:
                raise MoodbagError(f"{place} has an answer but no id. Restore the id, or delete the row.")
        kept = [row for row, name in enumerate(ids) if name not in ("", "id")]
        notes = frame.drop(filter(None, names.values()))
        return cls(
            question,
            [ids[row] for row in kept],
            [_unguarded(texts[row]) for row in kept],
            [_unguarded(queries[row]) or None for row in kept],
            [question.answer(cells[row], places[row]) for row in kept],
            notes[kept] if notes.width else None,
        )


def _joined(labels: Sequence[str]) -> str:
    return ", ".join('"' + x.replace('"', '""') + '"' if "," in x or '"' in x else x for x in labels)


def _split(cell: str, mark: str) -> list[str]:
    return next(csv.reader([cell], delimiter=mark, skipinitialspace=mark != " "))


def _unguarded(cell: str) -> str:
    """Without the apostrophe that kept a spreadsheet from running the cell."""
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell[1:]) else cell
