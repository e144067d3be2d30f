"""A run's tables in the terminal, and the means to print others."""

import io
import re
import sys
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from moodbag.evaluation.diagnostics import commonest
from moodbag.evaluation.findings import Findings
from moodbag.reports.pages import BASELINE, CONSTANT, FIGURE_NAMES, between, percent, points

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
ROOMY = 110  # columns; a narrower terminal gets each interval under its figure


def show_run(run: Findings) -> None:
    totals = new_table("%", "rows", *FIGURE_NAMES.values())
    for part, rows in run.parts.items():
        figures = [percent(run.figures[f"{part}/{name}"]) for name in FIGURE_NAMES]
        add_row(totals, [part, f"{rows:,}", *figures], "bold" if part == "test" else "")
        if part == "test":
            intervals = [between(run.intervals[f"test/{name}"]) for name in FIGURE_NAMES]
            add_row(totals, ["  95% interval", "", *intervals], "dim")
    if run.gaps:
        add_row(totals, ["train-test gap", "", *(points(run.gaps[name]) for name in FIGURE_NAMES)])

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
    say([f"Warning: {warning}" for warning in run.warnings], "yellow")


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
