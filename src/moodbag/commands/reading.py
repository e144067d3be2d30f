"""The flags with which `predict`, `analyze`, `serve` and `label` read a file of texts."""

import argparse
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from moodbag.errors import MoodbagError

OPTIONS = ("text", "input_format", "encoding", "columns", "separator", "sheet", "records")


def add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add(
        "--text",
        action="append",
        metavar="COLUMN",
        help="or a field such as data.text; repeat it to join several; default: as in training, else text",
    )
    add(
        "--input-format",
        metavar="FORMAT",
        help="such as csv, json or lines; default: by suffix or content",
    )
    add("--encoding", help="default: utf-8")
    add("--columns", type=lambda names: names.split(","), metavar="A,B", help="the names, without a header")
    add("--separator", metavar="MARK", help="between cells; default: a comma, tab, semicolon or |")
    add("--sheet", help="the sheet of a workbook")
    add("--records", metavar="KEY", help="in JSON, the list that holds the rows")


def add_queries(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("queries").add_mutually_exclusive_group().add_argument
    add("--query", metavar="COLUMN", help="each row's query; default: as in training")
    add("--target", metavar="TEXT", help="one query for every row")


def reading(options: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, by the names of the fields of `moodbag.io.batches.Flags`."""
    return {key.removeprefix("input_"): value for key in OPTIONS if (value := getattr(options, key))}


def check_is_no_data(command: str, options: argparse.Namespace) -> None:
    """`moodbag predict posts.csv` would otherwise be told that its data is a damaged model."""
    from moodbag.io.readers import READERS
    from moodbag.paths import starts_as_a_model

    run = Path(options.run)
    suffixes = {suffix[1:].lower() for suffix in run.suffixes[-2:]}
    if suffixes & READERS.keys() and not run.is_dir() and not starts_as_a_model(run):
        model = "sentiment" if options.file == "-" else options.file
        raise MoodbagError(
            f"The model is missing: {run} is data. Name a run's folder, a model file or sentiment first, as in:\n"
            f"  {shlex.join(['moodbag', command, model, options.run])}"
        )


def at_least(least: int) -> Callable[[str], int]:
    def number(value: str) -> int:
        if not value.isdecimal() or int(value) < least:
            raise argparse.ArgumentTypeError(f"{value} is not a whole number from {least}.")
        return int(value)

    return number
