"""Unlabelled rows to predict on, in constant memory."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar, Self

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.chunk import Chunk
from moodbag.io.fields import Fields, listed
from moodbag.io.files import matching
from moodbag.io.header import fold
from moodbag.io.hints import NeedsOptions, Spelling, as_flag, completed
from moodbag.io.readers import chunks

TRIED_CHUNKS = 16  # by a hint. The whole input may take minutes to read.
CELLS_AT_ONCE = 2_000_000  # rows times labels, in one call of a model


@dataclass(frozen=True, kw_only=True)
class Flags(Fields):
    """Options that the user sets as flags, such as `--text`."""

    target: str | None = None  # one query for every row
    required: Sequence[str] = ()  # the columns that the user named, which a file of plain lines lacks

    spell: ClassVar[Spelling] = staticmethod(as_flag)

    @classmethod
    def for_model(cls, inputs: Mapping[str, Any], **given: Any) -> Self:
        """What the user has not `given` is as in training, which a model keeps in its `inputs`."""
        trained = {key: inputs[key] for key in ("text", "query", "strip") if inputs.get(key)}
        given = {key: value for key, value in given.items() if value}
        return cls(**trained | given, required=listed(given.get("text")) + listed(given.get("query")))

    def queries(self, chunk: Chunk, holder: str) -> pl.Series | None:
        if self.target:
            return pl.repeat(self.target, len(chunk.frame), eager=True).alias("query")
        return super().queries(chunk, holder)


def batches(source: Any, **options: Any) -> Iterator[tuple[pl.DataFrame, pl.Series, pl.Series | None]]:
    """(all columns as strings, texts, queries), with a row for each row of the input, blank ones too.

    `source` is a path, a pattern or a binary stream. The options are the fields of `Fields` and its base,
    `Layout`. Messages spell them as flags, such as `--text`.
    """
    flags = Flags(**{key: value for key, value in options.items() if value is not None})
    for chunk, holder in named_chunks(source, flags):
        yield chunk.frame, flags.texts(chunk, holder), flags.queries(chunk, holder)


def named_chunks(source: Any, flags: Flags) -> Iterator[tuple[Chunk, str]]:
    """Each chunk, with the name by which messages call its file."""
    if not isinstance(source, str | os.PathLike):
        yield from _checked([source], flags)
        return
    files = matching(source)
    try:
        yield from _checked(files, flags)
    except NeedsOptions as error:
        raise completed(
            error, lambda options: deque(islice(_checked(files, replace(flags, **options)), TRIED_CHUNKS), 0)
        ) from None


def _checked(files: list[Any], flags: Flags) -> Iterator[tuple[Chunk, str]]:
    has_columns = False  # once a table has them, a hint for another would not fit both
    for file in files:
        holder = str(file) if isinstance(file, os.PathLike) else "The input"
        for chunk in chunks(file, listed(flags.text), flags):
            if not has_columns:
                flags.require(flags.text_columns(chunk), chunk, [], holder)
                has_columns = not chunk.own_names
            for name in flags.required if chunk.own_names else []:
                if fold(name) not in chunk.frame.columns:
                    raise MoodbagError(
                        f'{holder} has no header with a column "{name}". If it has columns, add --input-format '
                        "csv or json; to give every line one query, use --target."
                    )
            yield chunk, holder
