"""The flags with which `predict`, `serve` and `label` read a file of texts."""

import argparse
from typing import Any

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


def reading(options: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, by the names of the fields of `moodbag.io.batches.Flags`."""
    return {key.removeprefix("input_"): value for key in OPTIONS if (value := getattr(options, key))}
