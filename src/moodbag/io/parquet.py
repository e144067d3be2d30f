"""Parquet files with columns of any type."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from moodbag.io.chunk import Chunk

BATCH_ROWS = 50_000


def read(stream: Any) -> Iterator[Chunk]:
    import pyarrow.parquet

    row = 1
    for batch in pyarrow.parquet.ParquetFile(stream, pre_buffer=False).iter_batches(BATCH_ROWS):
        typed = pl.DataFrame(list(map(_column, batch.columns, batch.schema.names)))
        nested = {field.name for field in batch.schema if pyarrow.types.is_nested(field.type)}
        yield Chunk(pl.DataFrame(list(map(as_cells, typed))), row, nested=nested, typed=typed)
        row += len(batch)


def as_cells(values: pl.Series) -> pl.Series:
    """A column of any type as strings. Bytes that are no UTF-8 text are written in hexadecimal."""
    if values.dtype == pl.Binary:
        try:
            return values.cast(pl.String)
        except pl.exceptions.ComputeError:
            return values.bin.encode("hex")
    if holds_bytes(values):
        return _through_python(values.to_list(), values.name)
    if values.dtype.is_nested():
        wrapped = values.to_frame("v").to_struct().struct.json_encode()
        return (
            wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None).alias(values.name)
        )
    if values.dtype == pl.Duration:
        return values.dt.to_string()
    return (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String)


def holds_bytes(values: pl.Series) -> bool:
    """At any depth. Polars cannot write bytes as JSON."""
    return "Binary" in str(values.dtype)


def _column(array: Any, name: str) -> pl.Series:
    """Types that Polars lacks become strings: UUIDs, decimals of 256 bits, and zones such as +05:30."""
    if not any(unknown in str(array.type) for unknown in ("extension<", "decimal256", "tz=+", "tz=-")):
        return pl.Series(name, array)
    return _through_python(array.to_pylist(), name)


def _through_python(values: list[Any], name: str) -> pl.Series:
    def cell(value: Any) -> str | None:
        if isinstance(value, dict | list):
            return json.dumps(value, default=cell, ensure_ascii=False)
        return value.hex() if isinstance(value, bytes) else None if value is None else str(value)

    return pl.Series(name, list(map(cell, values)), pl.String)
