"""A sweep's table in the terminal."""

from moodbag.corpus.splits import PARTS
from moodbag.reports.pages import BASELINE, CONSTANT, FIGURE_NAMES, p_value, percent
from moodbag.reports.summary import Summary
from moodbag.reports.terminal import ROOMY, add_row, console, new_table, say


def show_sweep(sweep: Summary) -> None:
    """The table comes last, so that it is what stays on the screen."""
    keys, gap = [key for key in sweep.keys if key != "seed"], " " if console().width >= ROOMY else "\n"
    headings = ["train", "val", "test", "base", "const", *sweep.extra_tests]
    headings += ["vs #1", "p"] * any(setting.contrast for setting in sweep.settings)
    table = new_table("#", *keys, *headings, left=len(keys) + 1)
    for ranking in sweep.rankings:
        table.add_section()
        for setting in ranking:
            cells = [
                str(setting.rank) if len(ranking) > 1 else "",
                *(setting.values.get(key, "") for key in keys),
            ]
            for part in (*PARTS, *sweep.extra_tests):
                mean = setting.mean(figure := f"{part}/{sweep.metric}")
                spread = [setting.spread(figure)] if part in ("val", "test") else []
                cells.append("" if mean is None else gap.join([percent(mean), *spread]))
            cells += [setting.verdict, p_value(setting.contrast.p) if setting.contrast else ""]
            add_row(
                table, cells[: len(table.columns)], "bold" if setting.rank == 1 and len(ranking) > 1 else ""
            )
    for job in sweep.failed:
        seed = f" (seed {job.settings['seed']})" if "seed" in job.settings else ""
        add_row(table, ["", *(job.settings.get(key, "") for key in keys), f"failed{seed}"], "red")
    say(sweep.notes, "dim")
    say([f"Warning: {warning}" for warning in sweep.warnings], "yellow")
    say([f"base: {BASELINE}. const: {CONSTANT}."], "dim")
    say(["", f"Ranked by validation {FIGURE_NAMES[sweep.metric]}. {sweep.method}"])
    console().print(table)
