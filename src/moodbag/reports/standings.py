"""Systems side by side, as `compare` and `people score` show them and write them."""

from collections.abc import Mapping, Sequence

import polars as pl

from moodbag.evaluation.comparison import Contrast, Standing
from moodbag.evaluation.metrics import FIGURES
from moodbag.evaluation.uncertainty import Interval
from moodbag.io.profiles import shortened
from moodbag.reports.pages import FIGURE_NAMES, between, p_value, percent, points
from moodbag.reports.terminal import ROOMY, add_row, console, new_table

LABEL_COLUMNS = 6  # with more labels, only the CSV has each one's F1

Grid = list[list[str]]  # the headings, then a row of cells for each system


def grid(standings: Sequence[Standing], metric: str) -> Grid:
    """In percent. Columns that no system fills are left out."""
    figures = list(dict.fromkeys(["accuracy", "macro_f1", metric]))
    rows = [["system", "rows", *(f"{FIGURE_NAMES[name]} (95%)" for name in figures), "SD", "difference", "p"]]
    for one in standings:
        spread, contrast = one.deviation(metric), one.contrast
        rows.append(
            [one.name, f"{one.rows:,}"]
            + [percent(one.mean(name)) + _bracketed(one.intervals.get(name)) for name in figures]
            + ["" if spread is None else percent(spread)]
            + ([points(contrast.difference), p_value(contrast.p)] if contrast else ["", ""])
        )
    filled = [at for at in range(len(rows[0])) if any(row[at] for row in rows[1:])]
    return [[row[at] for at in filled] for row in rows]


def _bracketed(interval: Interval | None) -> str:
    return f" ({between(interval)})" if interval else ""


def grids(standings: Sequence[Standing], metric: str, labels: Sequence[str]) -> list[Grid]:
    """Each label's F1 is a table of its own, since one table would be wider than a page."""
    by_label = [["F1", *(shortened(label, 30) for label in labels)]]
    by_label += [[one.name, *map(percent, one.label_f1)] for one in standings]
    return [grid(standings, metric), *[by_label] * (len(labels) <= LABEL_COLUMNS)]


def caption(standings: Sequence[Standing], metric: str) -> str:
    first, *others = standings
    said = ["Figures in percent, with 95% intervals."]
    if (seeds := len(first.repeats)) > 1:
        said.append(f"Means over {seeds} seeds; SD is that of {FIGURE_NAMES[metric]} between seeds.")
    if tests := list(dict.fromkeys(one.contrast.test for one in others if one.contrast)):
        said.append(f"The difference is in {FIGURE_NAMES[metric]}, from {first.name}.")
        said.append(f"p: {', or '.join(tests)}" + (", with Holm's correction." if len(others) > 1 else "."))
    return " ".join(said)


def show(cells: Grid) -> None:
    """The first system is the reference."""
    headings, *rows = cells
    table, gap = new_table(*headings), " " if console().width >= ROOMY else "\n"
    for row in rows:
        add_row(
            table, [row[0], *(cell.replace(" ", gap) for cell in row[1:])], "bold" if row is rows[0] else ""
        )
    console().print(table)


def with_bounds(name: str, value: float, interval: Interval | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def every_figure(one: Standing) -> dict[str, object]:
    """In fractions, for a file."""
    row: dict[str, object] = {"rows": one.rows}
    for name in FIGURES:
        row |= with_bounds(name, one.mean(name), one.intervals.get(name))
    return row


def contrast_columns(contrast: Contrast | None, difference: str = "difference") -> dict[str, object]:
    fields = {difference: "difference", "p_value": "p", "p_uncorrected": "uncorrected", "test": "test"}
    return {column: getattr(contrast, field, None) for column, field in fields.items()}


def frame(standings: Sequence[Standing], metric: str, labels: Sequence[str]) -> pl.DataFrame:
    """The table of `compare --format csv`."""

    def row(one: Standing) -> Mapping[str, object]:
        return (
            {"system": one.name, "seeds": len(one.repeats)}
            | every_figure(one)
            | {f"{metric}_sd": one.deviation(metric)}
            | contrast_columns(one.contrast)
            | {f"f1_{label}": float(f1) for label, f1 in zip(labels, one.label_f1, strict=True)}
        )

    return pl.DataFrame(list(map(row, standings)), infer_schema_length=None)
