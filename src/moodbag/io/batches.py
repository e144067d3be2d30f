"""Unlabelled rows to predict on, in constant memory."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from moodbag.io.fields import Fields, listed
from moodbag.io.files import matching
from moodbag.io.readers import Chunk, chunks


@dataclass(frozen=True, kw_only=True)
class Flags(Fields):
    """Options that the user sets as flags, such as `--text`."""

    def option(self, key: str, value: str) -> str:
        return f"--{'input-format' if key == 'format' else key} {shlex.quote(value)}"

    def advice(self, key: str, likely: str) -> str:
        name = shlex.quote(",".join(listed(self.text)))
        headless = f" If those are data, name the columns in order, as in --columns id,{name}."
        return super().advice(key, likely) + (headless if key == "text" else "")


def batches(source: Any, **options: Any) -> Iterator[tuple[pl.DataFrame, pl.Series, pl.Series | None]]:
    """(all columns as strings, texts, queries), with a row for each row of the input, blank ones too.

    `source` is a path, a pattern or a binary stream. The options are those of `Fields`: text, query, strip,
    format, encoding, columns and sheet. Messages spell them as flags, such as `--text`.
    """
    flags = Flags(**{key: value for key, value in options.items() if value is not None})
    for chunk, holder in named_chunks(source, flags):
        yield chunk.frame, flags.texts(chunk, holder), flags.queries(chunk, holder)


def named_chunks(source: Any, flags: Flags) -> Iterator[tuple[Chunk, str]]:
    """Each chunk, with the name by which messages call its file."""
    is_path = isinstance(source, str | os.PathLike)
    for file in matching(source) if is_path else [source]:
        for chunk in chunks(file, listed(flags.text), flags):
            yield chunk, str(file) if is_path else "The input"
