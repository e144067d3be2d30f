"""A model's findings as files: predictions, mistakes, top features, effects, the report and the metrics."""

import json
from pathlib import Path

import numpy as np
import polars as pl

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import MANY_LABELS
from moodbag.evaluation.findings import Findings
from moodbag.evaluation.scored import Scored
from moodbag.io.writers import write
from moodbag.replacing import replacing
from moodbag.reports.forest import forest
from moodbag.reports.pages import render
from moodbag.reports.report import report
from moodbag.reports.standings import with_bounds


def write_findings(run: Findings, folder: Path) -> None:
    """metrics.json comes last, since it marks the folder as finished."""
    write(predictions(run.test), folder / "predictions.csv")
    mistakes = [
        (
            m.text,
            ",".join(m.truth),
            "missed" if m.missed else "said",
            m.label,
            m.confidence,
            "; ".join(m.causes() + ([f"bias: {m.bias:+.2f}"] if m.bias > 0 else [])),
        )
        for m in run.mistakes
    ]
    columns = ["text", "truth", "mistake", "label", "confidence", "causes"]
    write(pl.DataFrame(mistakes, columns, orient="row"), folder / "mistakes.csv")
    features = [(f.label, f.name, f.weight, f.documents, ", ".join(f.words), f.example) for f in run.features]
    columns = ["label", "feature", "weight", "documents", "words", "example"]
    write(pl.DataFrame(features, columns, orient="row"), folder / "top_features.csv")
    if run.effects is not None:
        write(run.effects, folder / "effects.csv")
    if plot := forest(run):
        (folder / "effects.svg").write_text(render("effects.html", forest=plot).lstrip(), encoding="utf-8")
    if run.subgroups:
        write(_subgroups(run), folder / "by.csv")
    (folder / "report.html").write_text(report(run), encoding="utf-8")
    with replacing(folder / "metrics.json") as stream:
        stream.write(f"{json.dumps(run.figures, indent=2)}\n".encode())


def _subgroups(run: Findings) -> pl.DataFrame:
    rows = []
    for each in run.subgroups:
        row: dict[str, object] = {"column": run.by, "value": each.value, "rows": each.rows}
        for name, value in each.figures.items():
            row |= with_bounds(name, value, each.intervals.get(name))
        rows.append(row | {"baseline_accuracy": each.baseline})
    return pl.DataFrame(rows, infer_schema_length=None)


def predictions(scored: Scored) -> pl.DataFrame:
    """The rows as their file has them, then the truth, the answer and each label's probability."""
    corpus, chances = scored.corpus, scored.probabilities
    if len(corpus.labels) > MANY_LABELS:
        # Nearly all are tiny, and their digits would be most of the run's folder.
        chances = chances.round(6)
    added = {
        "truth": named(scored.truth, corpus.labels),
        "predicted": named(scored.predicted, corpus.labels),
        "correct": pl.Series((scored.truth == scored.predicted).all(axis=1)),
    } | {f"p_{label}": pl.Series(chances[:, i]) for i, label in enumerate(corpus.labels)}
    return beside(corpus, added)


def beside(corpus: Corpus, added: dict[str, pl.Series]) -> pl.DataFrame:
    """The rows as their file has them, then these columns, all with a prefix if a name is taken."""
    given = corpus.texts.to_frame("text") if corpus.columns is None else corpus.columns
    prefix = ""
    while any(prefix + name in given.columns for name in added):
        prefix += "moodbag_"
    return given.hstack([column.alias(prefix + name) for name, column in added.items()])


def named(answers: np.ndarray, labels: tuple[str, ...]) -> pl.Series:
    """Each row's labels, between commas."""
    rows, columns = np.nonzero(answers)
    if np.array_equal(rows, np.arange(len(answers))):
        return pl.Series(labels).gather(columns)
    names = pl.DataFrame({"row": rows, "name": pl.Series(labels).gather(columns)})
    joined = names.group_by("row").agg(pl.col("name").str.join(","))
    return pl.repeat("", len(answers), eager=True).scatter(joined["row"], joined["name"])
