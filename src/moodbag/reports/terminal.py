"""A run's tables in the terminal, and the means to print others."""

import io
import re
import sys
from collections.abc import Iterable, Iterator

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from moodbag.evaluation.diagnostics import LABELS_SHOWN, commonest
from moodbag.evaluation.findings import Findings
from moodbag.evaluation.metrics import FIGURES
from moodbag.evaluation.significance import SIGNIFICANT
from moodbag.reports.pages import BASELINE, CONSTANT, HEADINGS, bounds, figure, gap, percent
from moodbag.scoring.explanation import quoted
from moodbag.scoring.terms import MIN_DOCUMENTS

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
ROOMY = 110  # columns; a narrower terminal gets each interval under its figure


def show_run(run: Findings) -> None:
    names = run.figure_names
    totals = new_table("%", "rows", *(HEADINGS[name] for name in names))
    for part, rows in run.parts.items():
        figures = [figure(run.figures[f"{part}/{name}"], name) for name in names]
        add_row(totals, [part, f"{rows:,}", *figures], "bold" if part == "test" else "")
        if part == "test":
            intervals = [bounds(run.intervals[f"test/{name}"], name) for name in names]
            add_row(totals, ["  95% interval", "", *intervals], "dim")
    if run.gaps:
        add_row(totals, ["train-test gap", "", *(gap(run.gaps[name], name) for name in names)])

    classes = new_table("class", "test rows", "predicted", "precision", "recall", "F1")
    for row in (run.classes[column] for column in commonest(run.test.truth)):
        rates = [percent(row[name]) for name in ("precision", "recall", "f1")]
        add_row(classes, [row["label"], f"{row['rows']:,}", f"{row['predicted']:,}", *rates])
    if hidden := len(run.classes) - classes.row_count:
        add_row(classes, [f"and {hidden:,} more"], "dim")

    say(run.notes, "dim")
    say([f"Topic {number}: {' '.join(words)}" for number, words in enumerate(run.topics, 1)], "dim")
    say(["", run.title, "; ".join(f"{key}: {value}" for key, value in run.facts.items())])
    console().print(totals)
    say([f"baseline: {BASELINE}. constant: {CONSTANT}."], "dim")
    console().print(classes)
    if run.subgroups:
        console().print(_subgroups(run))
    if run.effects is not None:
        say(_effects(run, run.effects))
    say([f"Warning: {warning}" for warning in run.warnings], "yellow")


def _subgroups(run: Findings) -> Table:
    names = [run.metric, *run.figure_names[len(FIGURES) :]]
    headings = [heading for name in names for heading in (HEADINGS[name], "95% interval")]
    table = new_table(str(run.by), "test rows", *headings)
    for each in run.subgroups[:LABELS_SHOWN]:
        cells = [each.value, f"{each.rows:,}"]
        for name in names:
            interval = bounds(each.intervals[name], name) if each.intervals else "too few rows"
            cells += [figure(each.figures[name], name), interval]
        add_row(table, cells)
    if len(run.subgroups) > table.row_count:
        add_row(table, ["more in by.csv"], "dim")
    return table


def _effects(run: Findings, effects: pl.DataFrame) -> Iterator[str]:
    if effects.is_empty():
        yield f"effects.csv is empty: no word or category occurs in {MIN_DOCUMENTS} training texts."
        return
    yield f"What goes with each label, at a false discovery rate of {SIGNIFICANT:.0%}. effects.csv has all effects."
    found = effects.filter(pl.col("q") < SIGNIFICANT, pl.col("effect") > 0)
    for label in (run.test.corpus.labels[column] for column in commonest(run.test.truth)):
        yield f"  {label}: {', '.join(map(quoted, found.filter(label=label)['term'].head(8))) or 'nothing'}"


def console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="replace")  # a label that the terminal cannot show must not end the run
    # A pipe or a file has no width to fit, and must not get its figures cut short.
    return Console(width=None if sys.stdout.isatty() else 1000, highlight=False)


def _plain(text: str, style: str = "") -> Text:
    """Labels and paths are neither rich's markup nor the terminal's escape codes."""
    return Text(CONTROL.sub(" ", text), style)


def say(lines: Iterable[str], style: str = "") -> None:
    out = console()
    for line in lines:
        out.print(_plain(line, style), soft_wrap=True)


def new_table(*headers: str, left: int = 1) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(_plain(header), justify="left" if index < left else "right", overflow="fold")
    return table


def add_row(table: Table, cells: list[str], style: str = "") -> None:
    table.add_row(*map(_plain, cells), style=style)
