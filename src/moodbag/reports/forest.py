"""The strongest effects as a forest plot, with a panel for each label. `templates/forest.html` draws it."""

import re
from typing import Any, NamedTuple

import polars as pl

from moodbag.evaluation.diagnostics import commonest
from moodbag.evaluation.findings import Findings
from moodbag.reports.charts import Axis, loss_axis

SHOWN = {"word": 10, "category": 5}
NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


class Forest(NamedTuple):
    panels: dict[str, list[dict[str, Any]]]  # for each label, rows of effects.csv: words, then categories
    axis: Axis  # of all panels


def forest(run: Findings) -> Forest | None:
    """Of two exclusive classes only the second is drawn, since the first is its mirror image."""
    if run.effects is None or run.effects.is_empty():
        return None
    labels = [run.test.corpus.labels[column] for column in commonest(run.test.truth)]
    panels = {}
    for label in labels[run.test.exclusive and len(labels) == 2 :]:
        ranked = run.effects.filter(label=label)
        shown = pl.concat(
            ranked.filter(kind=kind).head(most).sort("effect", descending=True)
            for kind, most in SHOWN.items()
        )
        panels[NOT_IN_XML.sub(" ", label)] = shown.with_columns(
            pl.col("term").str.replace_all(NOT_IN_XML.pattern, " ")
        ).to_dicts()
    ends = [row[end] for rows in panels.values() for row in rows for end in ("low", "high")]
    return Forest(panels, loss_axis("effect", [0, *ends]))
