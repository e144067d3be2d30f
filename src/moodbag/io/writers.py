"""Frames to CSV, JSON Lines or Parquet, a batch at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.replacing import replacing

FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
NUMBER = r"^\s*[+-]?(?:\d+(?:[.,]\d+)*\.?|\.\d+)(?:[eE][+-]?\d+)?%?\s*$"
OBJECT = "\0object"  # for JSON Lines: a first column of written objects, to which the others are added


def write(frames: pl.DataFrame | Iterable[pl.DataFrame], target: Any, format: str | None = None) -> None:
    """Write frames to a path or a binary stream. Except in JSON Lines, they share their columns.

    The format is csv, jsonl or parquet; by default the path's suffix, and csv for a stream. A stream is
    flushed after each frame. A path is replaced only once all is written.
    """
    is_path, format = isinstance(target, str | os.PathLike), format_of(target, format)
    frames = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    with ExitStack() as stack:
        WRITERS[format](frames, stack.enter_context(replacing(Path(target))) if is_path else target)


def format_of(target: Any, format: str | None) -> str:
    format = (
        format or (Path(target).suffix[1:].lower() if isinstance(target, str | os.PathLike) else "") or "csv"
    )
    if format not in WRITERS:
        raise MoodbagError(f'Cannot write the format "{format}". Use one of: {", ".join(WRITERS)}.')
    return format


def _alike(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    names = None
    for frame in frames:
        names = names or frame.columns
        if set(frame.columns) != set(names):
            raise MoodbagError(
                f"Rows with the columns {', '.join(frame.columns)} cannot follow rows with "
                f"{', '.join(names)}. Take the files one at a time."
            )
        yield frame if frame.columns == names else frame.select(frame[name] for name in names)


def _as_text(cells: pl.Series) -> pl.Series:
    """An apostrophe before what a spreadsheet would run as a formula. Numbers stay numbers."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    risky = cells.str.contains(FORMULA) & ~cells.str.contains(NUMBER)
    return ("'" + cells).zip_with(risky, cells).alias(cells.name) if risky.any() else cells


def _delimited(separator: str) -> Callable[[Iterator[pl.DataFrame], Any], None]:
    def write_rows(frames: Iterator[pl.DataFrame], stream: Any) -> None:
        for position, frame in enumerate(_alike(frames)):
            frame = pl.DataFrame([_as_text(cells) for cells in frame])
            frame.columns = _as_text(pl.Series(frame.columns, dtype=pl.String)).to_list()
            stream.write(frame.write_csv(include_header=not position, separator=separator).encode())
            stream.flush()

    return write_rows


def _json_lines(frames: Iterator[pl.DataFrame], stream: Any) -> None:
    for frame in frames:
        if OBJECT in frame.columns:
            opening = pl.col(OBJECT).str.strip_chars().str.strip_suffix("}").str.strip_chars_end()
            comma = pl.when(opening.str.len_bytes() > 1).then(pl.lit(",")).otherwise(pl.lit(""))
            added = pl.struct(pl.exclude(OBJECT)).struct.json_encode().str.strip_prefix("{")
            lines = frame.select(pl.concat_str(opening.replace("", "{"), comma, added))
            stream.write(lines.write_csv(include_header=False, quote_style="never").encode())
        else:
            stream.write(frame.write_ndjson().encode())
        stream.flush()


def _parquet(frames: Iterator[pl.DataFrame], stream: Any) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (frame.to_arrow() for frame in _alike(frames))
    first = next(tables, pl.DataFrame().to_arrow())
    with ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            if table.schema != first.schema:
                raise MoodbagError("The files give their columns different types. Take them one at a time.")
            writer.write_table(table)


WRITERS = {"csv": _delimited(","), "tsv": _delimited("\t"), "jsonl": _json_lines, "parquet": _parquet}
