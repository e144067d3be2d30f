"""What every reader gives: some rows of a file, as strings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Chunk:
    frame: pl.DataFrame  # String columns; a list or an object is its JSON
    first_row: int  # as an editor or a spreadsheet numbers it
    own_names: bool = False  # the format has no header, and calls its columns "text" and "label"
    file_class: str | None = None  # for plain text, the file's name
    header: Sequence[str | None] | None = None  # the row that gave the names, though it may be one of data
    may_be_lines: bool = False  # only its content says that the file is a table
    nested: Collection[str] = ()  # the columns that hold objects or lists
    weight: str | None = None  # for ARFF, the column of the rows' weights
    typed: pl.DataFrame | None = None  # for Parquet, the columns with their own types
    objects: list[str] | None = None  # for JSON, each row as it was written
    notes: Sequence[str] = ()
