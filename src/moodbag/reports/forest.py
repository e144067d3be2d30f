"""The strongest effects as a forest plot, with a panel for each label. `templates/forest.html` draws it."""

import re
from typing import Any, NamedTuple

import polars as pl

from moodbag.evaluation.diagnostics import commonest
from moodbag.evaluation.findings import Findings
from moodbag.reports.charts import Axis, loss_axis

SHOWN = {"word": (8, 4), "category": (4, 2)}  # how many that raise a label's score, and that lower it


class Forest(NamedTuple):
    panels: list[
        tuple[str, list[dict[str, Any]]]
    ]  # a label and its rows of effects.csv: words, then categories
    axis: Axis  # of all panels


def forest(run: Findings) -> Forest | None:
    """Of two exclusive classes only the second is drawn, since the first is its mirror image."""
    if run.effects is None or run.effects.is_empty():
        return None
    labels = [run.test.corpus.labels[column] for column in commonest(run.test.truth)]
    drawn = labels[1:] if run.test.exclusive and len(labels) == 2 else labels
    panels = [(_printable(label), _strongest(run.effects.filter(label=label))) for label in drawn]
    ends = [0, *(row[end] for _, rows in panels for row in rows for end in ("low", "high"))]
    low, high, rounded = min(ends), max(ends), loss_axis("effect", ends)
    ticks = [(value, text) for value, text in rounded.ticks if low <= value <= high]
    return Forest(panels, Axis("effect", low, high, ticks) if len(ticks) > 2 else rounded)


def _strongest(ranked: pl.DataFrame) -> list[dict[str, Any]]:
    rows = []
    for kind, (rising, falling) in SHOWN.items():
        up, down = (ranked.filter(side, kind=kind) for side in (pl.col("effect") > 0, pl.col("effect") <= 0))
        rows += up.head(rising).vstack(down.head(falling)).sort("effect", descending=True).to_dicts()
    return [row | {"term": _printable(row["term"])} for row in rows]


def _printable(name: str) -> str:
    """XML has no way to write these characters."""
    return re.sub("[\x00-\x1f\ufffe\uffff]", " ", name)
