"""analysis.html: what its template needs beside the figures, namely sentences, colours and charts."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from moodbag.analysis.breakdown import Breakdown
from moodbag.analysis.differences import Difference
from moodbag.evaluation.shares import FEW
from moodbag.reports.charts import Axis, Chart, Point, label_colours, percent_axis
from moodbag.reports.pages import render

if TYPE_CHECKING:
    from moodbag.analysis.analysis import Analysis

SHOWN_LABELS = 5  # the commonest, in the tables of groups and in the charts
SHOWN_GROUPS = 30
LEAST_DRAWN = 10  # rows in a period, below which its share is mostly noise
OTHERS = {"": "in the other groups", "from": "before", "in": "at other times"}  # by a period's first word


class Statement(NamedTuple):
    """The real differences of one group, or of one stretch of time."""

    subject: str
    finding: str
    clearness: float


def statements(analysis: "Analysis") -> list[Statement]:
    found = [statement for breakdown in analysis.breakdowns for statement in _statements(analysis, breakdown)]
    return sorted(found, key=lambda statement: -statement.clearness)


def _statements(analysis: "Analysis", breakdown: Breakdown) -> Iterator[Statement]:
    def place(difference: Difference) -> tuple[int, str]:
        return -1 if difference.group is None else difference.group, difference.period or ""

    # Of two exclusive labels, each mirrors the other.
    most = 1 if analysis.exclusive and len(analysis.labels) == 2 else 2
    for (group, period), listed in groupby(sorted(breakdown.differences, key=place), place):
        if not period and group == 0 and len(breakdown.names) == 2:
            continue  # the other group's statement says the same
        found = sorted(listed, key=lambda difference: -difference.clearness)[:most]
        subject = "All texts" if group < 0 else f"{breakdown.names[group]} ({breakdown.by})"
        others = OTHERS[period.partition(" ")[0]]
        parts = [
            f"{'more' if one.share > one.other else 'less'} {analysis.labels[one.label]}, "
            f"{one.share:.1%} against {one.other:.1%} {others}"
            for one in found
        ]
        finding = "; ".join(parts) + (" (the model's answers)." if period and analysis.labelled else ".")
        yield Statement(f"{subject}, {period}" if period else subject, finding, found[0].clearness)


def render_page(analysis: "Analysis") -> str:
    whole = analysis.breakdowns[0].shares.estimate.share[0]
    ranked = np.argsort(-whole, kind="stable").tolist()
    shown = ranked[:SHOWN_LABELS] if len(ranked) > SHOWN_LABELS else sorted(ranked)
    colours = label_colours([analysis.labels[label] for label in dict.fromkeys(shown + ranked)])
    phrases = {key: list(listed) for key, listed in groupby(analysis.distinctive, lambda phrase: phrase[:3])}
    return render(
        "analysis.html",
        analysis=analysis,
        ranked=ranked,
        shown=shown,
        colours=colours,
        statements=statements(analysis),
        charts=[_charts(analysis, breakdown, shown, colours) for breakdown in analysis.breakdowns],
        phrases=phrases,
        FEW=FEW,
        SHOWN_GROUPS=SHOWN_GROUPS,
        LEAST_DRAWN=LEAST_DRAWN,
    )


def _charts(
    analysis: "Analysis", breakdown: Breakdown, shown: list[int], colours: dict[str, str]
) -> list[tuple[str | None, Chart]]:
    """For each group that has dates, its name and its course. All have the same axes."""
    if not analysis.periods:
        return []
    names, labels, drawn = analysis.periods.names, analysis.labels, []
    share, low, high = breakdown.shares.estimate
    for group, (rows, counts) in enumerate(breakdown.courses):
        if not rows.any():
            continue
        periods = np.flatnonzero(rows >= min(LEAST_DRAWN, np.median(rows[rows > 0]))).tolist()
        lines = {
            labels[label]: [
                Point(
                    at,
                    counts[at, label] / rows[at],
                    f"{names[at]}: {counts[at, label]:,} of {rows[at]:,} texts",
                )
                for at in periods
            ]
            for label in shown
        }
        levels = {
            labels[label]: Point(0, level, f"Corrected: {level:.1%}", (low[group, label], high[group, label]))
            for label, level in zip(shown, share[group, shown], strict=True)
            if not np.isnan(low[group, label])
        }
        drawn.append((breakdown.names[group], lines, levels))
    heights = [point.y for _, lines, _ in drawn for points in lines.values() for point in points]
    heights += [point.interval[1] for _, _, levels in drawn for point in levels.values() if point.interval]
    x, y = _time_axis(analysis.periods.step, names), percent_axis("the model's answers", [0, *heights])
    hues = [colours[labels[label]] for label in shown]
    return [(name, Chart(x, y, lines, colours=hues, levels=levels)) for name, lines, levels in drawn]


def _time_axis(step: str, names: list[str]) -> Axis:
    """A long name takes more room, and would stick out at the right end. A time of day needs no year."""
    last, is_long = len(names) - 1, len(names[0]) >= 10
    places = np.linspace(0, 0.9 * last, 3) if is_long else np.linspace(0, last, 4)
    return Axis(step, 0, last, [(at, names[at][-11:]) for at in np.unique(places.astype(int)).tolist()])
