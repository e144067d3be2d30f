"""Dates and times, as people spell them, to numbers that order them."""

import re
from collections.abc import Callable
from datetime import datetime
from itertools import product

import numpy as np
import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.hints import NeedsOptions, Reading, Spelling

ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2}
ZONES |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
CLOCK = (
    r"t?(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?(?:\s*(?<half>[ap])\.?m\b\.?)?"
    rf"(?:\s*(?<zone>{'|'.join(ZONES)})\b)?(?:\s*(?<sign>[+-])(?<east>\d\d?)(?::?(?<rest>\d\d))?\b)?"
)
DAY_AND_MONTH = r"^(\d\d?)([./-]) ?(\d\d?)[./-] ?(?:\d\d|\d{4})\b"


def parse_times(
    cells: pl.Series,
    place: Callable[[int], str],
    fix: str,
    form: str | None = None,
    strict: bool = True,
    spell: Spelling | None = None,
) -> np.ndarray:
    """float64 [rows]: numbers as they are, and dates as seconds.

    `form` is a strptime format, which need not cover a time of day with a colon. A cell that is not a date
    raises an error, or without `strict` gives NaN. With `spell`, the error gives the formats that fit;
    without, or if none does, it ends in `fix`.
    """
    cells = cells.fill_null("").str.strip_chars()
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    if form is None and np.isfinite(numbers).all():
        return numbers
    lowered = cells.str.to_lowercase()
    form = form and re.sub(r"[ ,T]*%[HI]:%M.*", "", form)
    days = lowered.str.replace(CLOCK, " ").str.strip_chars(" ,")
    distinct = days.unique(maintain_order=True)
    day_first = None if form else _day_first(distinct)
    seconds = {}
    for day in distinct:
        try:
            seconds[day] = (_day(day, form, day_first) - datetime(1970, 1, 1)).total_seconds()
        except (ValueError, OverflowError, TypeError, re.error) as error:
            if not strict:
                seconds[day] = np.nan
                continue
            row = (days == day).arg_true()[0]
            if not cells[row]:
                raise MoodbagError(f"{place(row)} is empty. Give every row a time.") from error
            why = "may have the day or the month first" if isinstance(error, _Ambiguous) else "is not a date"
            if spell and (readings := _formats(distinct.to_list())):
                why = why if len(readings) > 1 else "needs its format"
                raise NeedsOptions(
                    f'{place(row)} holds "{cells[row][:60]}", which {why}.', readings, spell=spell
                ) from error
            raise MoodbagError(f'{place(row)} holds "{cells[row][:60]}", which {why}. {fix}') from error
    return (days.replace_strict(seconds, return_dtype=pl.Float64) + _clock_seconds(lowered)).to_numpy()


class _Ambiguous(ValueError):
    pass


def _formats(days: list[str]) -> list[Reading]:
    """Those that read every day. They put a day, a month, a year and a time between the first one's marks."""
    marks = re.split(r"\d+|(?<![a-z])[a-z]{3,}|[ap]m$", days[0][:100].replace("%", "%%"))
    orders = {
        "the day comes first": "d m Y",
        "the month comes first": "m d Y",
        "the year comes first": "Y m d",
    }
    count, readings = len(marks) - 4, []
    times = [["H", "M", "S", "f"][:count], [*["I", "M", "S"][: count - 1], "p"]]
    for condition, order in orders.items():
        for month, year, time in product("mbB", "Yy", times):
            codes = [*order.replace("m", month).replace("Y", year).split(), *time]
            form = marks[0] + "".join(f"%{code}{mark}" for code, mark in zip(codes, marks[1:], strict=False))
            if count >= 0 and all(_fits(day, form) for day in days):
                readings.append(Reading({"time_format": form}, condition))
                break
    return readings if len(readings) > 1 else [Reading(options) for options, _, _ in readings]


def _fits(day: str, form: str) -> bool:
    try:
        return bool(datetime.strptime(day, form))
    except (ValueError, re.error):
        return False


def _day_first(days: pl.Series) -> bool | None:
    """Whether dates like 01/02/2024 start with the day, if the whole column settles it."""
    first, mark, second = days.str.extract_groups(DAY_AND_MONTH).struct.unnest().drop_nulls()
    day_first, month_first = ((part.cast(pl.Int8, strict=False) > 12).any() for part in (first, second))
    if day_first != month_first:
        return day_first
    return True if not month_first and (mark == ".").all() else None


def _day(day: str, form: str | None, day_first: bool | None) -> datetime:
    from dateutil.parser import parse

    if form:
        return datetime.strptime(day, form)
    unclear = day[:4].isdigit() is False and day[:1].isdigit() and not any(map(str.isalpha, day))
    if unclear and day_first is None:
        raise _Ambiguous
    parsed = parse(day[:100], default=datetime.min, dayfirst=bool(unclear and day_first), ignoretz=True)
    if parsed.year == datetime.min.year:
        raise ValueError("no year")
    return parsed


def _clock_seconds(cells: pl.Series) -> pl.Series:
    """Seconds from the day's midnight in UTC."""
    hour, minute, second, east, rest = (
        pl.col(part).cast(pl.Float64, strict=False).fill_null(0)
        for part in ("hour", "minute", "second", "east", "rest")
    )
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    offset = (east + rest / 60) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset += pl.col("zone").replace_strict(ZONES, default=0)
    parts = cells.str.extract_groups(CLOCK).struct.unnest()
    return parts.select((hour - offset) * 3600 + minute * 60 + second).to_series()
