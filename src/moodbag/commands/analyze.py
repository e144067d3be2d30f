"""`moodbag analyze`: a page and two tables that sum up a model's answers for a file."""

import argparse
import sys
from pathlib import Path

from moodbag.commands.imports import preload
from moodbag.commands.reading import add_queries, add_reading, check_is_no_data, reading
from moodbag.errors import MoodbagError
from moodbag.runs.overwriting import STDIN, refuse_overwriting


def main(arguments: list[str]) -> None:
    options = _parser().parse_intermixed_args(arguments)
    preload("moodbag.analysis.analysis")
    from moodbag.analysis.analysis import FILES, analyze
    from moodbag.io.files import matching

    check_is_no_data("analyze", options)
    out = options.out.expanduser()
    if out.exists() and not out.is_dir():
        raise MoodbagError(f"--out {out} is a file. Name a folder, which will get {', '.join(FILES)}.")
    files = [] if options.file == "-" else matching(options.file)
    inputs: list[Path | int] = [*files] or [STDIN]
    inputs += matching(options.truth) if options.truth else []
    for name in FILES:  # before the work, and for standard input and the model too
        refuse_overwriting(out / name, inputs, options.run)

    named = ("by", "time", "truth", "period", "time_format", "query", "target")
    given = {key: getattr(options, key) for key in named}
    analysis = analyze(options.run, options.file if files else sys.stdin.buffer, **given, **reading(options))
    analysis.save(out)
    for line in analysis.warnings + analysis.notes:
        print(line, file=sys.stderr)
    print(analysis)
    if not analysis.labelled:
        print(f"For the true shares, label a random sample and add it with --truth:\n  {analysis.labelling}")
    print(f"Analysis: {out / FILES[-1]}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "moodbag analyze",
        description="Show each label's share overall, by group and over time, and the phrases behind it.",
    )
    add = parser.add_argument
    add("run", metavar="RUN", help="a run's folder, a model file, sentiment or sentiment-contextual")
    add("file", metavar="FILE", help="a file, a pattern, or - for standard input")
    add(
        "-o",
        "--out",
        type=Path,
        metavar="DIR",
        required=True,
        help="for analysis.html, shares.csv and phrases.csv",
    )
    add("--by", action="append", metavar="COLUMN", help="compare its groups; repeat it for several")
    add("--time", metavar="COLUMN", help="the rows' dates")
    add(
        "--period",
        metavar="STEP",
        help="such as day, week, month, quarter or year; default: by the dates",
    )
    add("--time-format", metavar="FORMAT", help="of the day, such as %%d/%%m/%%Y")
    add("--truth", metavar="FILE", help="a labelled random sample of FILE, as from moodbag label --sample")
    add_queries(parser)
    add_reading(parser)
    return parser
