"""The `moodbag` command. It imports only the subcommand that is chosen, so that `--help` answers at once."""

import argparse
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

from moodbag.commands.failures import exit_on_user_error
from moodbag.errors import MoodbagError

CLOSED_PIPE = 141  # what a shell reports for a program that SIGPIPE ended


class Command(NamedTuple):
    """`moodbag.commands.NAME.main(arguments)` runs it."""

    help: str
    extra: str | None = None


COMMANDS = {
    "train": Command("train a model, or sweep over several"),
    "evaluate": Command("reproduce a run's figures, or score another labelled file"),
    "predict": Command("label the rows of a file, or the lines of standard input"),
    "analyze": Command("sum up a file: shares by group and over time, and the phrases behind them"),
    "explain": Command("show each word's share of a text's score"),
    "compress": Command("write a copy of a model that is about a tenth the size"),
    "compare": Command("score runs, sweeps, baselines and other systems' answers in one table"),
    "people": Command("compare a run with people, on a blind sheet"),
    "serve": Command("serve a model as a web page and a JSON API", "web"),
    "label": Command("label posts in the browser", "web"),
    "collect": Command("collect posts from Bluesky", "web"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status. Bad input exits with 1, and bad arguments with 2."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    name = _parser().parse_args(arguments[:1] or ["--help"]).command
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a text's script
    with exit_on_user_error(["moodbag", *arguments]), _naming_the_extra(name):
        try:
            status = import_module(f"moodbag.commands.{name}").main(arguments[1:])
            sys.stdout.flush()
        except BrokenPipeError:
            # Python flushes once more as it exits, and would complain then.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return CLOSED_PIPE
    return status or 0


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"moodbag {version('moodbag')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    listed = "".join(f"\n  {name:<10}{command.help}" for name, command in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "moodbag",
        usage="moodbag COMMAND [ARGUMENT ...]",
        description=f"Learn what sentiment texts carry and how readers will react.\n\ncommands:{listed}",
        epilog="moodbag COMMAND --help describes a command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


@contextmanager
def _naming_the_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if not (extra := COMMANDS[name].extra) or str(error.name).startswith("moodbag"):
            raise
        raise MoodbagError(
            f"moodbag {name} needs {error.name}, from the {extra} extra. "
            f"In a clone of moodbag, run: pip install '.[{extra}]'"
        ) from error
