"""What `serve`, `label` and `collect` have in common."""

import argparse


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
