"""`moodbag people`: export a blind sheet of a run's test rows, and score the filled sheets beside its model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from moodbag.commands.reading import at_least
from moodbag.errors import MoodbagError

if TYPE_CHECKING:
    from moodbag.evaluation.findings import Findings
    from moodbag.evaluation.people import Agreement, Comparison

ROWS = 75
EXAMPLES = 10


def main(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    if options.out and options.out.is_file():
        raise MoodbagError(
            f"{options.out} exists, and may hold someone's answers. Name another file with --out."
        )
    options.action(options)


def _export(options: argparse.Namespace) -> None:
    from moodbag.evaluation.people import blind_sheet

    run = _reproduced(options.run)
    examples = run.scored.get("train", run.test)  # an old run may not know its training sample
    sheet, notes = blind_sheet(examples, run.test, options.rows, options.examples, options.seed)
    sheet.save(options.out)
    asked = len(sheet.asked)
    print(f"{options.out}: {len(sheet.ids) - asked} examples, then {asked} rows to answer.", *notes, sep="\n")
    print('Give each person a copy, in which to fill in the column "answer".')


def _score(options: argparse.Namespace) -> None:
    from moodbag.evaluation.people import compare
    from moodbag.evaluation.sheets import Question, Sheet
    from moodbag.io.files import matching

    # A sheet that is named twice would agree with itself.
    paths = {path.resolve(): path for path in matching(options.sheets)}.values()
    run = _reproduced(options.run)
    question = Question(run.test.corpus.labels, run.test.exclusive)
    sheets = {str(path): Sheet.read(path, question, options.encoding) for path in paths}
    comparison = compare(sheets, run.test, run.scored["baseline"], run.metric)
    if options.out:
        _save(comparison, run.metric, options.out)
    _show(comparison, run)


def _reproduced(folder: Path) -> "Findings":
    from moodbag.commands.evaluate import run_config
    from moodbag.runs.rescoring import FinishedRun

    if not (folder / "config.yaml").is_file():
        raise MoodbagError(
            f"{folder} is not a run's folder. Name one: the sheet is drawn from its test rows."
        )
    return FinishedRun.open(folder, run_config(folder, {})).reproduce()


def _show(comparison: "Comparison", run: "Findings") -> None:
    from moodbag.reports import standings
    from moodbag.reports.pages import FIGURE_NAMES
    from moodbag.reports.terminal import say

    headings, *rows = standings.grid(comparison.standings, run.metric)
    alphas = [comparison.with_model.get(one.name) for one in comparison.standings]
    headings = ["vs model" if heading == "difference" else heading for heading in headings]
    say(comparison.notes, "dim")
    say([f"People beside {run.title}; task: {run.facts['task']}"])
    standings.show(
        [
            ["%", *headings[1:], "alpha"],
            *([*row, f"{pair.alpha:z.2f}" if pair else ""] for row, pair in zip(rows, alphas, strict=True)),
        ]
    )
    say(
        [f"vs model, p: {FIGURE_NAMES[run.metric]} on the same rows. alpha: agreement with the model."], "dim"
    )
    say([f"Agreement among the people: {_worded(comparison.agreement)}."])


def _worded(agreement: "Agreement | None") -> str:
    if agreement is None:
        return "not defined; it needs rows that two have answered, and answers that are not all the same"
    low, high = agreement.interval
    return (
        f"Krippendorff's alpha {agreement.alpha:z.2f} ({low:z.2f} to {high:z.2f}) on {agreement.rows:,} rows"
    )


def _save(comparison: "Comparison", metric: str, path: Path) -> None:
    import polars as pl

    from moodbag.io.writers import write
    from moodbag.reports.standings import every_figure, with_bounds

    def alpha(agreement: "Agreement | None") -> dict[str, float | None]:
        return with_bounds("alpha", agreement.alpha, agreement.interval) if agreement else {}

    rows = []
    for one in comparison.standings:
        model, p = (one.contrast.reference, one.contrast.p) if one.contrast else (None, None)
        tested = {f"model_{metric}": model, "p_value": p}
        rows.append(
            {"judge": one.name} | every_figure(one) | tested | alpha(comparison.with_model.get(one.name))
        )
    if among := comparison.agreement:
        rows.append({"judge": "among people", "rows": among.rows, **alpha(among)})
    write(pl.DataFrame(rows, infer_schema_length=None), path)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "moodbag people", description="Compare a run with people, on a blind sheet."
    )
    actions = parser.add_subparsers(required=True)
    export = actions.add_parser("export", help="write a sheet of test rows for people to answer")
    score = actions.add_parser("score", help="score filled sheets beside the model")
    for action, function in ((export, _export), (score, _score)):
        action.add_argument("run", metavar="RUN", type=Path, help="a run's folder")
        action.set_defaults(action=function)
    add = export.add_argument
    add("-o", "--out", type=Path, default=Path("sheet.csv"), metavar="FILE", help="default: %(default)s")
    add("--rows", type=at_least(1), default=ROWS, metavar="N", help="to answer; default: %(default)s")
    add(
        "--examples",
        type=at_least(0),
        default=EXAMPLES,
        metavar="N",
        help="from training; default: %(default)s",
    )
    add("--seed", type=at_least(0), default=0, metavar="N", help="draws the sample; default: %(default)s")
    add = score.add_argument
    add("sheets", metavar="SHEET", nargs="+", help="a filled sheet for each person")
    add("-o", "--out", type=Path, metavar="FILE", help="also write every figure to this CSV file")
    add("--encoding", default="utf-8", help="of the sheets; default: %(default)s")
    return parser
