"""From a frame's columns to texts and queries, in the same way for training and predicting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain, islice
from typing import Any

import polars as pl

from moodbag._native.forks import evaluate
from moodbag.errors import MoodbagError
from moodbag.io import limits, nested
from moodbag.io.chunk import Chunk
from moodbag.io.files import AS_LINES, Layout
from moodbag.io.header import column, fold
from moodbag.io.header_rows import is_header
from moodbag.io.hints import NeedsOptions, Options, Reading
from moodbag.io.profiles import (
    SAMPLE_ROWS,
    SHOWN_COLUMNS,
    Profile,
    likely_text,
    profiles_of,
    shortened,
    table_of,
)

SAMPLED_CHUNKS = 100  # a file may be sorted by its labels, so a sample must come from all of it


def listed(value: Any) -> list[str]:
    """A config value that may be one name, several or none."""
    return [] if value is None else list(map(str, value if isinstance(value, list | tuple) else [value]))


def strip_texts(texts: pl.Series, pattern: str | None) -> pl.Series:
    return (
        evaluate(texts, pl.first().str.replace_all(str(pattern), " ").str.strip_chars()) if pattern else texts
    )


def find(chunk: Chunk, name: str, holder: str) -> tuple[pl.Series | None, bool]:
    """A column, or a field inside one; and whether it holds objects or lists."""
    if found := column(chunk.frame.columns, name, holder):
        return chunk.frame[found], found in chunk.nested
    values = nested.values_at(chunk.frame, name, holder)
    return (None, False) if values is None else nested.as_cells(values)


@dataclass(frozen=True, kw_only=True)
class Fields(Layout):
    text: str | list[str] = "text"
    query: str | None = None  # by default the column "query", if there is one
    strip: str | None = None

    def fields(self) -> dict[str, Any]:
        """What a model stores, to pass to `batches`."""
        return {"text": listed(self.text), "query": self.query, "strip": self.strip}

    def text_columns(self, chunk: Chunk) -> list[tuple[str, str]]:
        """The options that name columns, each with a column's name."""
        if chunk.own_names:
            return []
        return [("text", name) for name in listed(self.text) or ["text"]] + [
            ("query", name) for name in listed(self.query or None)
        ]

    def cells(self, chunk: Chunk, name: str, holder: str, is_text: bool = False) -> pl.Series:
        cells, is_nested = find(chunk, name, holder)
        if cells is None:
            names = ", ".join(shortened(name, 40) for name in chunk.frame.columns[:SHOWN_COLUMNS])
            raise MoodbagError(f'{holder} has no column "{name}". It has: {names}. Give it that column.')
        if is_text and is_nested:
            raise MoodbagError(f'{holder}, column "{name}", holds objects or lists. Give each row one text.')
        return cells

    def texts(self, chunk: Chunk, holder: str) -> pl.Series:
        names = ["text"] if chunk.own_names else listed(self.text) or ["text"]
        parts = [self.cells(chunk, name, holder, is_text=True) for name in names]
        texts = parts[0]
        if len(parts) > 1:
            filled = [part.replace("", None) for part in parts]
            texts = pl.select(pl.concat_str(filled, separator=" ", ignore_nulls=True)).to_series()
        texts = texts.fill_null("").alias("text")
        limits.check_texts(texts, lambda row: f"{holder}, row {chunk.first_row + row:,},")
        try:
            return strip_texts(texts, self.strip)
        except pl.exceptions.PolarsError as error:
            raise MoodbagError(
                f"{self.option('strip', str(self.strip))} is not a usable pattern. Check its brackets, "
                "and leave out look-arounds and back-references."
            ) from error

    def queries(self, chunk: Chunk, holder: str) -> pl.Series | None:
        if self.query and not chunk.own_names:
            cells = self.cells(chunk, str(self.query), holder, is_text=True)
        elif (found := column(chunk.frame.columns, "query", holder)) and found not in chunk.nested:
            cells = chunk.frame[found]
        else:
            return None
        return cells.str.strip_chars().replace(["", "NO_QUERY"], None).alias("query")

    def require(self, named: list[tuple[str, str]], first: Chunk, rest: Iterable[Chunk], holder: str) -> None:
        """Refuse a file that lacks one of the `named` columns, and say which of its own may be meant."""
        faults = {
            (key, name): fault for key, name in named if (fault := self.fault(first, key, name, holder))
        }
        if not faults:
            return
        frame = _sample(chain([first], islice(rest, SAMPLED_CHUNKS)))
        if first.header and len(faults) == len(named) and not is_header(first.header, frame):
            raise self._without_header(first, frame, [key for key, _ in named], holder)
        profiles = profiles_of(frame)
        options = self.choose(profiles, dict(faults.keys()), first)
        chosen = [name for value in options.values() for name in listed(value)]
        problem = f"{holder} has {' and '.join(list(faults.values())[:3])}."
        table = table_of(profiles, chosen)
        if not options:
            option = self.option(next(iter(faults))[0], "NAME").removesuffix("NAME").rstrip("= ")
            problem += f" Name one of its columns with {option}."
        raise self.needs(problem, *_readings(options, first), table=table)

    def fault(self, chunk: Chunk, key: str, name: str, holder: str) -> str | None:
        """What keeps this column from serving the option `key`."""
        cells, is_nested = find(chunk, name, holder)
        if cells is None or (cells.is_null().all() and not column(chunk.frame.columns, name, holder)):
            return f'no column "{name}"'
        if key not in ("text", "query"):
            return None
        written = [
            nested.parsed(cell) for cell in cells.head(20) if cell
        ]  # as JSON, in the cells of a CSV file
        is_nested = is_nested or (len(written) > 1 and all(written))
        return f'objects or lists in "{name}", not texts' if is_nested else None

    def choose(self, profiles: list[Profile], lacking: dict[str, str], first: Chunk) -> Options:
        """For as many of the `lacking` options as it can, a column that may be meant."""
        options: Options = {}
        if "text" in lacking:
            # A text in a list can be read where the list holds the rows.
            has_records = first.objects is not None
            usable = [p for p in profiles if p.within is None or (has_records and p.within != p.name)]
            if text := likely_text(candidates(usable, lacking["text"])):
                if text.within:
                    return {"records": ".".join(filter(None, [self.records, text.within]))}
                options["text"] = _spaced(text.name)
        for key in sorted(lacking.keys() & {"query", "time", "group", "weight", "by"}):
            dates = [profile for profile in profiles if key == "time" and profile.kind == "date"]
            if found := _spelled_alike(profiles, lacking[key]) or dates:
                options[key] = _spaced(found[0].name)
        return options

    def _without_header(
        self, first: Chunk, frame: pl.DataFrame, keys: list[str], holder: str
    ) -> NeedsOptions:
        """The hint names the columns in order, so that those of texts and labels need no further option."""
        frame = pl.concat([pl.DataFrame([first.header], frame.schema, orient="row"), frame])
        while frame.width > 1 and not frame[:, -1].str.contains(r"\S").any():  # a separator ends each line
            frame = frame[:, :-1]
        frame.columns = [f"column{number}" for number in range(1, frame.width + 1)]
        options = self.choose(profiles_of(frame), dict.fromkeys(keys, ""), first)
        for key in ("text", "label"):
            if options.get(key) in frame.columns:
                frame = frame.rename({options.pop(key): key})
                if listed(getattr(self, key)) != [key]:
                    options[key] = key
        options = {"columns": frame.columns} | options
        table = table_of(profiles_of(frame), frame.columns)
        problem = "looks like a table, but has no header" if first.may_be_lines else "has no header"
        return self.needs(f"{holder} {problem}.", *_readings(options, first), table=table)


def _readings(options: Options, first: Chunk) -> list[Reading]:
    """As a table with these options, if any were found; and as plain text, if the file may be that."""
    readings = [Reading(options, "it is a table" if first.may_be_lines else "")] if options else []
    return [*readings, AS_LINES] if first.may_be_lines else readings


def candidates(profiles: list[Profile], name: str) -> list[Profile]:
    """The fields inside the column that the user named, else the columns spelled nearly so, else all."""
    inside = [profile for profile in profiles if fold(profile.name).startswith(f"{fold(name)}.")]
    is_default = name in ("text", "label")
    return inside or (not is_default and _spelled_alike(profiles, name)) or profiles


def _spelled_alike(profiles: Sequence[Profile], name: str) -> list[Profile]:
    by_name = {fold(profile.name): profile for profile in profiles}
    return [by_name[found] for found in get_close_matches(fold(name), by_name, 1, cutoff=0.8)]


def _spaced(name: str) -> str:
    """A header cell may hold a line break, which a command should not."""
    return " ".join(name.split())


def _sample(chunks: Iterable[Chunk]) -> pl.DataFrame:
    frames = [chunk.frame.gather_every(len(chunk.frame) // SAMPLE_ROWS | 1) for chunk in chunks]
    frame = pl.concat(frames, how="diagonal")
    return frame.gather_every(len(frame) // SAMPLE_ROWS | 1)  # odd steps, since classes may alternate
