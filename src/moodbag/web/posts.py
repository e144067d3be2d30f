"""A file of posts, whole, with their dates."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.batches import batches
from moodbag.io.dates import parse_times
from moodbag.io.header import column

DATE_COLUMNS = ("date", "created_at", "createdAt", "published", "timestamp", "datetime", "time")
# What a number can count: (its range, seconds a unit, its value in 1970).
COUNTS = [((1e4, 1e5), 86_400, 25_569), ((1e8, 1e10), 1, 0), ((1e11, 1e13), 1e-3, 0)]


class Posts(NamedTuple):
    columns: pl.DataFrame  # the file's own
    texts: pl.Series
    queries: pl.Series


def read_posts(source: Any, trained_on: list[str] | None = None, **options: Any) -> Posts:
    """The rows that have a text. `trained_on` are the text columns to try before `text`."""
    if trained_on and trained_on != ["text"] and not options.get("text"):
        with suppress(MoodbagError):
            return read_posts(source, **options | {"text": trained_on})
    parts = []
    for columns, texts, queries in batches(source, **options):
        filled = texts.str.strip_chars() != ""
        queries = texts.clear(len(texts)).alias("query") if queries is None else queries
        parts.append((columns.filter(filled), texts.filter(filled), queries.filter(filled)))
    if not any(len(part[1]) for part in parts):
        raise MoodbagError(f"{source} holds no texts. Name a file with posts.")
    frames, all_texts, all_queries = zip(*parts, strict=True)
    return Posts(pl.concat(frames, how="diagonal"), pl.concat(all_texts), pl.concat(all_queries))


def dates_of(
    columns: pl.DataFrame, holder: str, tell: Callable[[str], None], name: str | None, form: str | None
) -> pl.Series:
    """Null where a post has none. A column that nobody named may fail to be read: the rest works without."""
    found = (column(columns.columns, candidate, holder) for candidate in ([name] if name else DATE_COLUMNS))
    if spelled := next(filter(None, found), None):
        try:
            return parse_dates(columns[spelled], f'{holder}, column "{spelled}",', form)
        except MoodbagError as error:
            if name or form:
                raise
            tell(f"There will be no course over time: {error}")
    elif name:
        raise MoodbagError(
            f'{holder} has no column "{name}". It has: {", ".join(columns.columns[:30])}. Name one with --time.'
        )
    return pl.Series("date", dtype=pl.Datetime("ms")).clear(len(columns))


def parse_dates(cells: pl.Series, place: str, form: str | None = None) -> pl.Series:
    fix = "Name the day's format, as in --time-format %d/%m/%Y, or another column with --time."
    dated = cells.fill_null("").str.strip_chars() != ""
    cells, seconds = cells.filter(dated), np.full(len(dated), np.nan)
    if len(cells):
        times = parse_times(cells, lambda row: place, fix, form)
        if not form and not cells.str.strip_chars().cast(pl.Float64, strict=False).has_nulls():
            for (low, high), unit, epoch in COUNTS:
                if low <= times.min() and times.max() < high:
                    times = (times - epoch) * unit
                    break
            else:
                raise MoodbagError(
                    f"{place} holds numbers that are no Unix times or spreadsheet dates. {fix}"
                )
        seconds[dated.to_numpy()] = times
    return pl.Series("date", seconds * 1000, nan_to_null=True).round().cast(pl.Int64).cast(pl.Datetime("ms"))
