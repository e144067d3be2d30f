"""The rows to analyse, from a file or from Python. Only the columns that are needed stay in memory."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from moodbag._native.threads import in_threads
from moodbag.analysis.answered import Answered
from moodbag.corpus.duplicates import duplicate_keys
from moodbag.errors import MoodbagError
from moodbag.io import limits
from moodbag.io.batches import CELLS_AT_ONCE, Flags, named_chunks
from moodbag.io.chunk import Chunk
from moodbag.io.header import fold
from moodbag.io.parquet import as_cells
from moodbag.io.strings import as_list, as_strings
from moodbag.scoring.predictor import Predictor

ROWS_AT_ONCE = 50_000


@dataclass(frozen=True, kw_only=True)
class AnalysisFlags(Flags):
    by: Sequence[str] = ()
    time: str | None = None

    def text_columns(self, chunk: Chunk) -> list[tuple[str, str]]:
        named = [("by", name) for name in self.by] + ([("time", self.time)] if self.time else [])
        return super().text_columns(chunk) + ([] if chunk.own_names else named)

    @property
    def divisions(self) -> list[str]:
        """The columns that divide the rows."""
        return list(dict.fromkeys([*self.by, *filter(None, [self.time])]))


@dataclass(frozen=True, eq=False)
class FileRows:
    """The rows that have a text."""

    holder: str  # what messages call the file
    texts: pl.Series
    queries: pl.Series
    columns: dict[str, pl.Series]  # by the names that the user gave
    blank: int  # the rows without a text

    @classmethod
    def read(cls, source: Any, flags: AnalysisFlags) -> "FileRows":
        parts, blank = [], 0
        for chunk, holder in chunks_of(source, flags):
            texts, queries = flags.texts(chunk, holder), flags.queries(chunk, holder)
            cells = [texts, texts.clear(len(texts)) if queries is None else queries]
            cells += [flags.cells(chunk, name, holder) for name in flags.divisions]
            filled = texts.str.contains(r"\S")
            parts.append([part.filter(filled) for part in cells])
            blank += len(texts) - len(parts[-1][0])
        holder = str(source) if is_path(source) else "The input"
        if not any(len(part[0]) for part in parts):
            raise MoodbagError(f"{holder} holds no texts. Check the file, or name its column with --text.")
        texts, queries, *others = (pl.concat(cells, rechunk=True) for cells in zip(*parts, strict=True))
        columns = {name: cells.alias(name) for name, cells in zip(flags.divisions, others, strict=True)}
        return cls(holder, texts, queries, columns, blank)

    @cached_property
    def keys(self) -> np.ndarray:
        """int64 [rows], equal for near-duplicates."""
        return duplicate_keys(self.texts)

    def answered(self, predictor: Predictor) -> Answered:
        shape = len(self.texts), len(predictor.labels)
        limits.check_labels(*shape, self.holder)
        whole = Answered(self.texts, np.empty(shape, bool, "F"), np.empty(shape, np.float32, "F"))
        step = min(ROWS_AT_ONCE, CELLS_AT_ONCE // shape[1])

        def answer(rows: slice) -> None:
            texts, queries = self.texts[rows], self.queries[rows]
            margins = predictor.margins(texts, queries if queries.count() else None)
            whole.decided[rows] = predictor.decide(margins)
            whole.probabilities[rows] = predictor.probabilities(margins)

        list(in_threads(answer, [slice(start, start + step) for start in range(0, shape[0], step)]))
        return whole


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def chunks_of(source: Any, flags: Flags, others: Sequence[str] = ()) -> Iterator[tuple[Chunk, str]]:
    """Of a path, a stream, a data frame, a dict of columns or a list of texts. `others` are optional columns."""
    if is_path(source) or hasattr(source, "read"):
        yield from named_chunks(source, flags)
        return
    source = source.collect() if isinstance(source, pl.LazyFrame) else source
    if not (isinstance(source, Mapping) or hasattr(source, "columns")):
        yield Chunk(as_strings(source, "texts").to_frame("text"), 0, own_names=True), "The input"
        return
    names = list(source if isinstance(source, Mapping) else source.columns)
    named = flags.text_columns(Chunk(pl.DataFrame(), 0))
    wanted = {fold(name) for _, name in named}
    if wanted <= set(map(fold, names)):  # otherwise all columns are kept, for the error to list them
        names = [name for name in names if fold(name) in {*wanted, "query", *map(fold, others)}]
    columns = [_cells(source[name], str(name)) for name in names]
    if len(set(map(len, columns))) > 1:
        raise MoodbagError("The input's columns differ in length. Give each one value a row.")
    chunk = Chunk(pl.DataFrame(columns), 0)
    flags.require(named, chunk, [], "The input")
    yield chunk, "The input"


def _cells(values: Any, name: str) -> pl.Series:
    """As a file would hold them: strings, with a list as its JSON."""
    if isinstance(values, pl.Series):
        return as_cells(values).alias(name)
    values = [
        json.dumps(list(value), default=str) if isinstance(value, list | tuple | set | np.ndarray) else value
        for value in as_list(values, name)
    ]
    return as_strings(values, name).alias(name)
