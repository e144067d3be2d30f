"""From a frame's columns to texts and queries, in the same way for training and predicting."""

import shlex
from dataclasses import dataclass
from typing import Any

import polars as pl

from moodbag._native.forks import evaluate
from moodbag.errors import MoodbagError
from moodbag.io import limits
from moodbag.io.files import Layout
from moodbag.io.header import column
from moodbag.io.readers import Chunk


def listed(value: Any) -> list[str]:
    """A config value that may be one name, several or none."""
    return [] if value is None else list(map(str, value if isinstance(value, list | tuple) else [value]))


def strip_texts(texts: pl.Series, pattern: str | None) -> pl.Series:
    return (
        evaluate(texts, pl.first().str.replace_all(str(pattern), " ").str.strip_chars()) if pattern else texts
    )


@dataclass(frozen=True, kw_only=True)
class Fields(Layout):
    text: str | list[str] = "text"
    query: str | None = None  # by default the column "query", if there is one
    strip: str | None = None

    def option(self, key: str, value: str) -> str:
        if value.isascii() and value.replace("_", "").replace("-", "").isalnum():
            return super().option(key, value)
        return shlex.quote(super().option(key, f'"{value}"'))

    def fields(self) -> dict[str, Any]:
        """What a model stores, to pass to `batches`."""
        return {"text": listed(self.text), "query": self.query, "strip": self.strip}

    def cells(self, frame: pl.DataFrame, name: str, key: str, holder: str) -> pl.Series:
        """The column that the option `key` names."""
        if found := column(frame.columns, name, holder):
            return frame[found]
        names = [name[:40] for name in frame.columns[:30]]
        lengths = [values.head(100).str.len_bytes().sum() for values in frame[:, :30]]
        pick = max if key == "text" else min
        likely = names[lengths.index(pick(lengths))] if names else "NAME"
        raise MoodbagError(
            f'{holder} has no column "{name}". It has: {", ".join(names) or "none"}. '
            + self.advice(key, likely)
        )

    def advice(self, key: str, likely: str) -> str:
        return f"Name one with {self.option(key, likely)}."

    def texts(self, chunk: Chunk, holder: str) -> pl.Series:
        names = ["text"] if chunk.own_names else listed(self.text) or ["text"]
        parts = [self.cells(chunk.frame, name, "text", holder) for name in names]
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
            cells = self.cells(chunk.frame, str(self.query), "query", holder)
        elif found := column(chunk.frame.columns, "query", holder):
            cells = chunk.frame[found]
        else:
            return None
        return cells.str.strip_chars().replace(["", "NO_QUERY"], None).alias("query")
