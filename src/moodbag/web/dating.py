"""The posts' dates, and the periods that they fall in."""

import numpy as np
import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.dates import parse_times
from moodbag.io.header import column
from moodbag.io.hints import as_flag
from moodbag.web.schemas import Timeline

DATE_COLUMNS = ("date", "created_at", "createdAt", "published", "timestamp", "datetime", "time")
# What a number can count: (its range, seconds a unit, its value in 1970).
COUNTS = [((1e4, 1e5), 86_400, 25_569), ((1e8, 1e10), 1, 0), ((1e11, 1e13), 1e-3, 0)]
MAX_PERIODS = 60
STEPS = {  # name: (as Polars spells it, seconds)
    "minute": ("1m", 60),
    "10 minutes": ("10m", 600),
    "hour": ("1h", 3600),
    "6 hours": ("6h", 21_600),
    "day": ("1d", 86_400),
    "week": ("1w", 604_800),
    "month": ("1mo", 2_629_800),
    "year": ("1y", 31_557_600),
    "decade": ("10y", 315_576_000),
    "century": ("100y", 3_155_760_000),
}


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
    fix = "Name the day's format, as in --time-format %d/%m/%Y, or another column with --time."
    cells = cells.fill_null("").str.strip_chars()
    numbers = np.full(len(cells), np.nan) if form else cells.cast(pl.Float64, strict=False).to_numpy()
    seconds = np.select(
        [(low <= numbers) & (numbers < high) for (low, high), _, _ in COUNTS],
        [(numbers - epoch) * unit for _, unit, epoch in COUNTS],
        np.nan,
    )
    filled = (cells != "").to_numpy()
    worded = filled & ~np.isfinite(numbers)
    if worded.any():
        seconds[worded] = parse_times(cells.filter(worded), lambda row: place, fix, form, strict=False)
    unread = cells.filter(filled & np.isnan(seconds))
    if unread.n_unique() > cells.filter(~np.isnan(seconds)).n_unique():
        # It names the first cell at fault.
        parse_times(cells.filter(worded), lambda row: place, fix, form, spell=as_flag)
        raise MoodbagError(f"{place} holds numbers that are no Unix times or spreadsheet dates. {fix}")
    milliseconds = pl.Series("date", seconds * 1000, nan_to_null=True).round().cast(pl.Int64)
    return _without_placeholders(milliseconds.cast(pl.Datetime("ms")))


def _without_placeholders(dates: pl.Series) -> pl.Series:
    """Programs write a missing date as 1970, 1900, 0001 or 9999.

    Dates up to 1970 are believed if no date is recent, or if some lie in the two decades after it.
    """
    years = dates.dt.year()
    is_historic = years.is_between(1971, 1989).any() or not years.is_between(1990, 2099).any()
    return dates.set((years >= 2100) | ((years <= 1970) & (not is_historic)), None)


def timeline(dates: pl.Series, decided: np.ndarray) -> Timeline | None:
    """`decided` is bool [posts, labels]."""
    dates, decided = dates.drop_nulls(), decided[dates.is_not_null().to_numpy()]
    if dates.is_empty() or not (span := np.ptp(dates.dt.epoch("s").to_numpy())):
        return None
    shortest = 86_400 if (dates == dates.dt.truncate("1d")).all() else 0  # days without a time
    fitting = (name for name, (_, seconds) in STEPS.items() if seconds >= max(span / MAX_PERIODS, shortest))
    step = next(fitting, "century")
    periods = dates.dt.truncate(every := STEPS[step][0])
    starts = pl.select(
        pl.datetime_range(pl.lit(periods).min(), pl.lit(periods).max(), every, time_unit="ms")
    ).to_series()
    places = starts.search_sorted(periods).to_numpy()
    counts = np.column_stack([np.bincount(places[has], minlength=len(starts)) for has in decided.T])
    return Timeline(
        step=step,
        starts=pl.select(in_utc(pl.lit(starts))).to_series().to_list(),
        posts=np.bincount(places).tolist(),
        counts=counts.tolist(),
    )


def in_utc(dates: pl.Expr) -> pl.Expr:
    return dates.dt.to_string("%Y-%m-%dT%H:%M:%SZ")
