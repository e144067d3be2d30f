"""The posts' dates, however their column spells them."""

import numpy as np
import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.dates import parse_times
from moodbag.io.header import column
from moodbag.io.hints import as_flag

DATE_COLUMNS = ("date", "created_at", "createdAt", "published", "timestamp", "datetime", "time")
# Spreadsheet days, Unix seconds and Unix milliseconds: (the plausible range, seconds a unit, the value in 1970).
NUMERIC_DATES = [((1e4, 1e5), 86_400, 25_569), ((1e8, 1e10), 1, 0), ((1e11, 1e13), 1e-3, 0)]
ISO_FORMATS = [f"%Y-%m-%d{mark}%H:%M:%S%.f{zone}" for mark in "T " for zone in ("", "Z", "%:z")]


def dates_of(columns: pl.DataFrame, holder: str, name: str | None, form: str | None) -> pl.Series:
    """From the column of this name, or the first of DATE_COLUMNS. Null where a post has no date."""
    found = (column(columns.columns, candidate, holder) for candidate in ([name] if name else DATE_COLUMNS))
    if not (spelled := next(filter(None, found), None)):
        wanted = f'column "{name}"' if name else "date column"
        raise MoodbagError(
            f"{holder} has no {wanted}. It has: {', '.join(columns.columns[:30])}. Name one with --time."
        )
    return parse_dates(columns[spelled], f'{holder}, column "{spelled}",', form)


def parse_dates(cells: pl.Series, place: str, form: str | None = None) -> pl.Series:
    """Null for a cell such as N/A or 0. If most of the distinct values are no dates, the column is refused."""
    cells = cells.fill_null("").str.strip_chars()
    if form or (dates := _as_iso(cells)) is None:
        distinct = cells.unique(maintain_order=True)
        dates = cells.replace_strict(distinct, _as_spelled(distinct, place, form))
    return _without_placeholders(dates.alias("date"))


def _as_iso(cells: pl.Series) -> pl.Series | None:
    """If all share one ISO 8601 format, which Polars reads many times faster than `parse_times` can."""
    for form in ISO_FORMATS:
        for tried in (cells.head(100), cells):
            dates = tried.str.to_datetime(form, time_unit="ms", strict=False, cache=False)
            if dates.null_count() > (tried == "").sum():
                break
        else:
            return dates.dt.replace_time_zone(None)
    return None


def _as_spelled(cells: pl.Series, place: str, form: str | None) -> pl.Series:
    """The dates of distinct cells, whether written out or given as numbers."""
    fix = "Name the day's format, as in --time-format %d/%m/%Y, or another column with --time."
    numbers = np.full(len(cells), np.nan) if form else cells.cast(pl.Float64, strict=False).to_numpy()
    seconds = np.select(
        [(low <= numbers) & (numbers < high) for (low, high), _, _ in NUMERIC_DATES],
        [(numbers - epoch) * unit for _, unit, epoch in NUMERIC_DATES],
        np.nan,
    )
    filled = (cells != "").to_numpy()
    worded = filled & ~np.isfinite(numbers)
    if worded.any():
        seconds[worded] = parse_times(cells.filter(worded), lambda row: place, fix, form, strict=False)
    if (filled & np.isnan(seconds)).sum() > (~np.isnan(seconds)).sum():
        # Strict parsing raises an error that names the first cell at fault, unless all are numbers.
        parse_times(cells.filter(worded), lambda row: place, fix, form, spell=as_flag)
        raise MoodbagError(f"{place} holds numbers that are no Unix times or spreadsheet dates. {fix}")
    return pl.Series(seconds * 1000, nan_to_null=True).round().cast(pl.Int64).cast(pl.Datetime("ms"))


def _without_placeholders(dates: pl.Series) -> pl.Series:
    """Programs write a missing date as 1970, 1900, 0001 or 9999.

    Dates up to 1970 are believed if no date is recent, or if some lie in the two decades after it.
    """
    years = dates.dt.year()
    is_historic = years.is_between(1971, 1989).any() or not years.is_between(1990, 2099).any()
    return dates.set((years >= 2100) | ((years <= 1970) & (not is_historic)), None)
