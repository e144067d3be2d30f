"""The shares of the whole file, or of one column's groups: overall, over time, and where they really differ."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from moodbag.analysis import differences
from moodbag.analysis.answered import Answered
from moodbag.analysis.differences import Difference
from moodbag.analysis.groups import Periods
from moodbag.analysis.truth import Truth
from moodbag.corpus.groups import Groups
from moodbag.evaluation.shares import Estimate, Tally, true_shares

COURSES = 12  # the largest groups, whose course over time is drawn and tested


@dataclass(frozen=True, eq=False)
class Shares:
    """For several sets of rows. Without a labelled sample the shares are the model's, and the bounds are NaN."""

    rows: np.ndarray  # [sets]
    tally: Tally
    estimate: Estimate

    @classmethod
    def of(
        cls, answered: Answered, sets: np.ndarray, size: int, truth: Truth | None, exclusive: bool
    ) -> "Shares":
        if truth:
            tally = Tally.of_sample(sets, size, answered.probabilities, truth.rows, truth.marks)
            return cls(tally.rows[:, 0].astype(int), tally, true_shares(tally, exclusive))
        rows, counts = answered.counts(sets, size)
        unknown = np.full(counts.shape, np.nan)
        return cls(rows, Tally.of_counts(rows, counts), Estimate(counts / rows[:, None], unknown, unknown))

    def frame(self, labels: list[str], **names: pl.Series) -> pl.DataFrame:
        """A row for each set and label. `names` has a value for each set."""
        sets, columns = np.divmod(np.arange(self.tally.y.size), len(labels))
        figures = {name: values.ravel().round(6) for name, values in self.estimate._asdict().items()}
        cells = {name: values[sets] for name, values in names.items()} | {"label": pl.Series(labels)[columns]}
        return pl.DataFrame(cells | {"rows": self.rows[sets], **figures}, nan_to_null=True)


@dataclass(frozen=True, eq=False)
class Breakdown:
    by: str | None  # None for the whole file, which is one group without a name
    names: list[str | None]
    shares: Shares
    answers: np.ndarray  # [groups, labels]: the model's shares
    courses: list[tuple[np.ndarray, np.ndarray]]  # `Answered.course` for each of the largest groups
    differences: list[Difference]
    frame: pl.DataFrame  # its part of shares.csv

    @classmethod
    def of(
        cls,
        answered: Answered,
        groups: Groups | None,
        periods: Periods | None,
        truth: Truth | None,
        labels: list[str],
        exclusive: bool,
        alpha: float,
    ) -> "Breakdown":
        """`alpha` is the chance of a false finding among the groups, and again over time."""
        by, codes = (groups.by, groups.codes) if groups else (None, np.zeros(len(answered), np.int32))
        names = pl.Series(groups.names if groups else [None], dtype=pl.String)
        shares = Shares.of(answered, codes, len(names), truth, exclusive)
        frames = [shares.frame(labels, group=names, period=names.clear(len(names)))]
        found = differences.between_groups(shares.tally, exclusive, alpha) if len(names) > 1 else []
        courses = []
        if periods:
            courses = [answered.course(periods, codes == group) for group in range(min(len(names), COURSES))]
            for group, course in enumerate(courses):
                tally, part = Tally.of_counts(*course), alpha / len(courses)
                found += differences.over_time(
                    tally, exclusive, part, periods.names, group if groups else None
                )
            # A set for each group and period that has rows. The last period holds the undated ones.
            period_names = pl.Series([*periods.names, None])
            pairs = codes * len(period_names) + periods.codes
            occurs = np.bincount(pairs) > 0
            owners, times = np.divmod(np.flatnonzero(occurs), len(period_names))
            by_period = Shares.of(answered, (occurs.cumsum() - 1)[pairs], len(owners), truth, exclusive)
            frame = by_period.frame(labels, group=names[owners], period=period_names[times])
            frames.append(frame.drop_nulls("period"))
        frame = pl.concat(frames).select(pl.lit(by, pl.String).alias("by"), pl.all())
        answers = answered.counts(codes, len(names))[1] / shares.rows[:, None]
        return cls(by, names.to_list(), shares, answers, courses, found, frame)
