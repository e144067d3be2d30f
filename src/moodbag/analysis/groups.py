"""Rows divided into groups by a column, or into periods by their dates."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from moodbag.corpus.groups import Groups
from moodbag.errors import MoodbagError, check_choice

MAX_GROUPS = 5_000
MAX_PERIODS = 1_000


class Unit(NamedTuple):
    every: str  # as Polars spells it
    seconds: int
    format: str  # of a period's name


STEPS = {
    "minute": Unit("1m", 60, "%F %R"),
    "10 minutes": Unit("10m", 600, "%F %R"),
    "hour": Unit("1h", 3600, "%F %R"),
    "6 hours": Unit("6h", 21_600, "%F %R"),
    "day": Unit("1d", 86_400, "%F"),
    "week": Unit("1w", 604_800, "%F"),
    "month": Unit("1mo", 2_629_800, "%Y-%m"),
    "quarter": Unit("1q", 7_889_400, "%Y-Q%q"),
    "year": Unit("1y", 31_557_600, "%Y"),
    "decade": Unit("10y", 315_576_000, "%Y"),
    "century": Unit("100y", 3_155_760_000, "%Y"),
}


def groups_of(cells: pl.Series, holder: str) -> Groups:
    if (count := cells.fill_null("").n_unique()) > MAX_GROUPS:
        raise MoodbagError(
            f'{holder}, column "{cells.name}", has {count:,} different values, and the limit is {MAX_GROUPS:,} '
            "groups. Group by another column; dates go in --time."
        )
    return Groups.of(cells)


@dataclass(frozen=True, eq=False)
class Periods:
    """Equal steps of time in UTC, from the first date to the last without gaps."""

    step: str
    starts: pl.Series
    codes: np.ndarray  # [rows]: each row's place in `starts`, or `len(starts)` if it has no date

    @classmethod
    def of(cls, dates: pl.Series, step: str | None = None, most: int = 60) -> Self | None:
        """By default in the shortest steps of which `most` are enough. None if no dates differ."""
        known = dates.drop_nulls()
        if known.is_empty() or not (span := np.ptp(known.dt.epoch("s").to_numpy())):
            return None
        if step is None:
            shortest = 86_400 if (known == known.dt.truncate("1d")).all() else 0  # days without a time
            least = max(span / most, shortest)
            step = next((name for name in STEPS if STEPS[name].seconds >= least), "century")
        check_choice("--period", step, STEPS)
        every, seconds, _ = STEPS[step]
        if span / seconds > MAX_PERIODS:
            raise MoodbagError(
                f"The dates span {span // seconds:,} periods of one {step}, and the limit is {MAX_PERIODS:,}. "
                "Name a longer --period."
            )
        first, last = pl.lit(known).min().dt.truncate(every), pl.lit(known).max()
        starts = pl.select(pl.datetime_range(first, last, every, time_unit="ms")).to_series()
        places = starts.to_physical().to_numpy().searchsorted(dates.to_physical().fill_null(0), "right") - 1
        return cls(step, starts, np.where(dates.is_null().to_numpy(), len(starts), places))

    @property
    def names(self) -> list[str]:
        return self.starts.dt.to_string(STEPS[self.step].format).to_list()
