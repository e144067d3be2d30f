"""`moodbag compare`: runs, sweeps, baselines and other systems' answers in one table."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from moodbag.commands.imports import preload
from moodbag.commands.reading import add_reading, at_least, reading
from moodbag.errors import MoodbagError

if TYPE_CHECKING:
    from moodbag.comparing.table import Compared

FORMATS = {".md": "markdown", ".tex": "latex", ".csv": "csv"}
COLUMN_FLAGS = ("predicted", "query", "label", "votes", "label_separator", "label_lists")
SHOWN_ROWS = 5


def main(arguments: list[str]) -> None:
    options = _parser().parse_intermixed_args(arguments)
    if options.out and not (options.format or options.out.suffix.lower() in FORMATS):
        raise MoodbagError(
            f"--out {options.out} names no format. End it in {', '.join(FORMATS)}, or add --format."
        )
    preload("moodbag.comparing.table")
    from moodbag.comparing.entries import entries, refuse_overwriting_any
    from moodbag.comparing.table import compare
    from moodbag.io.writers import write

    for out in filter(None, (options.out, options.differences)):
        refuse_overwriting_any(out, [*options.systems, *filter(None, [options.truth])])
    given = {key: value for key in COLUMN_FLAGS if (value := getattr(options, key)) is not None}
    flags = reading(options) | given
    systems = entries(options.systems, flags, options.only)
    compared = compare(systems, options.truth, flags, _renamed(options.map), options.metric)
    if options.differences:
        write(compared.differences(), options.differences)
    if options.out:
        _write(compared, options.format or FORMATS[options.out.suffix.lower()], options.out)
    if options.format and not options.out:
        from moodbag.io.profiles import shortened

        print(*(shortened(note, 1000) + "\n" for note in compared.notes), sep="", end="", file=sys.stderr)
        _write(compared, options.format, None)
    else:
        _show(compared, options.rows)


def _renamed(arguments: list[str]) -> dict[str, str]:
    from moodbag.corpus.labels import key, tidy

    renamed = {}
    for argument in arguments:
        pairs = argument.split(",")
        for pair in pairs if all("=" in pair for pair in pairs) else [argument]:
            old, _, new = pair.rpartition("=")
            if not (old.strip() and new.strip()):
                raise MoodbagError(
                    f"--map {argument} renames nothing. Write it as --map 0=negative,4=positive."
                )
            renamed[key(old)] = tidy(new)
    return renamed


def _write(compared: "Compared", format: str, out: Path | None) -> None:
    from contextlib import nullcontext

    from moodbag.io.writers import write
    from moodbag.replacing import replacing
    from moodbag.reports import standings, typesetting

    table = compared.standings, compared.metric, compared.labels
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as stream:
        if format == "csv":
            write(standings.frame(*table), stream, format)
        else:
            typeset = typesetting.markdown if format == "markdown" else typesetting.latex
            stream.write(typeset(standings.grids(*table), standings.caption(*table[:2])).encode())


def _show(compared: "Compared", most: int) -> None:
    from moodbag.io.profiles import shortened
    from moodbag.reports import standings
    from moodbag.reports.terminal import say

    say(compared.notes, "dim")
    if most and len(differences := compared.differences()):
        say(["", f"They differ on {len(differences):,} rows, and most on these:"])
        names = differences.columns[1:]
        for text, *cells in differences.head(most).iter_rows():
            by_answer: dict[str, list[str]] = {}
            for name, cell in zip(names, cells, strict=True):
                by_answer.setdefault(cell or "none", []).append(name)
            say([f"  {shortened(text, 200)}"])
            say([f"    {answer}: {', '.join(some)}" for answer, some in by_answer.items()], "dim")
    for grid in standings.grids(compared.standings, compared.metric, compared.labels):
        standings.show(grid)
    say([standings.caption(compared.standings, compared.metric)], "dim")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "moodbag compare",
        description="Score systems on the rows that they share, and test each against the first.",
    )
    add = parser.add_argument
    add(
        "systems",
        nargs="+",
        metavar="SYSTEM",
        help="a run, a sweep, a model file, sentiment, vader, or a file of predictions with the columns text and "
        "label; NAME=SYSTEM names its line",
    )
    add("--truth", metavar="FILE", help="labelled rows to score on; default: the runs' test rows")
    add("--only", action="append", default=[], metavar="KEY=VALUE,...", help="keep these runs of a sweep")
    add(
        "--metric", choices=("accuracy", "macro_f1", "macro_recall"), help="to test; default: the first run's"
    )
    add(
        "--map", action="append", default=[], metavar="OLD=NEW,...", help="rename or merge labels, everywhere"
    )
    add("--format", choices=FORMATS.values(), help="write the table alone; default: by the suffix of --out")
    add("-o", "--out", type=Path, metavar="FILE", help="write the table to this file")
    add("--differences", type=Path, metavar="FILE", help="write all the rows on which they differ")
    add(
        "--rows",
        type=at_least(0),
        default=SHOWN_ROWS,
        metavar="N",
        help="of those to show; default: %(default)s",
    )
    add = parser.add_argument_group("columns").add_argument
    add(
        "--predicted", metavar="COLUMN", help="a file's answers; default: such as predicted_label, else label"
    )
    add("--query", metavar="COLUMN", help="each row's query; default: query")
    add(
        "--label",
        type=lambda names: names.split(","),
        metavar="COLUMN",
        help="of --truth, or several of 0 and 1",
    )
    add("--votes", type=lambda names: names.split(","), metavar="A,B", help="of --truth, in place of a label")
    add("--label-separator", metavar="MARK", help="between several labels in a cell")
    add("--label-lists", choices=("single", "sets", "votes"), help="what the lists of labels in --truth are")
    add_reading(parser)
    return parser
