"""What `serve`, `label` and `collect` have in common."""

import argparse
from typing import Any


def add_address(parser: argparse.ArgumentParser, port: int) -> None:
    parser.add_argument(
        "--port", type=int, default=port, metavar="N", help=f"default: {port}; 0 for any free one"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: this machine only); no login"
    )
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="a further name to answer to"
    )


def add_language(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lang",
        type=lambda code: None if code == "all" else code,
        default="en",
        metavar="CODE",
        help='the language of posts from Bluesky, or "all" (default: en)',
    )


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    group.add_argument("--text", action="append", metavar="COLUMN", help="default: text; repeat it to join")
    group.add_argument(
        "--columns", type=lambda names: names.split(","), metavar="A,B", help="without a header"
    )
    group.add_argument("--encoding", help="default: utf-8")
    group.add_argument("--input-format", dest="format", help="default: by suffix or content")
    group.add_argument("--sheet")


def reading(options: argparse.Namespace) -> dict[str, Any]:
    return {key: getattr(options, key) for key in ("text", "columns", "encoding", "format", "sheet")}
