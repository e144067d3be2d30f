"""A sweep's table in the terminal."""

from moodbag.reports.pages import BASELINE, CONSTANT, FIGURE_NAMES, between, p_value, percent
from moodbag.reports.summary import PARTS, Summary
from moodbag.reports.terminal import ROOMY, add_row, console, new_table, say


def show_sweep(sweep: Summary) -> None:
    metric, gap = sweep.metric, " " if console().width >= ROOMY else "\n"
    table = new_table(
        "#",
        *sweep.keys,
        "train",
        "val, 95%",
        "test, 95%",
        "base",
        "const",
        "vs best",
        "p",
        *sweep.extra_tests,
        left=len(sweep.keys) + 1,
    )
    for standing in sweep.standings:
        figures, intervals = standing.result.figures, standing.result.intervals
        cells = [str(standing.rank), *(standing.job.settings.get(key, "") for key in sweep.keys)]
        for key in (f"{part}/{metric}" for part in PARTS):
            cells.append(percent(figures[key]) if key in figures else "")
            if key.startswith(("val/", "test/")) and key in intervals:
                cells[-1] += gap + between(intervals[key])
        cells += [standing.verdict, "" if standing.p is None else p_value(standing.p)]
        extras = (figures.get(f"{part}/{metric}") for part in sweep.extra_tests)
        cells += ["" if figure is None else percent(figure) for figure in extras]
        add_row(table, cells, "bold" if standing.rank == 1 else "")
    for job in sweep.failed:
        add_row(table, ["", *(job.settings.get(key, "") for key in sweep.keys), "failed"], "red")
    say(sweep.notes, "dim")
    say(["", f"Ranked by validation {FIGURE_NAMES[metric]}, in %. p: paired test."])
    console().print(table)
    say([f"base: {BASELINE}. const: {CONSTANT}."], "dim")
    collapsed = [standing for standing in sweep.standings if standing.result.collapse]
    say([f"Warning: {standing.job.name}: {standing.result.collapse}" for standing in collapsed], "yellow")
