"""A command's `key=value` arguments in Hydra's grammar, which cannot read every path or label unquoted."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import cast

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, Quote, QuotedString
from hydra.errors import HydraException

from moodbag.errors import MoodbagError

FOLDER_KEYS = ("out", "run", "hydra.run.dir", "hydra.sweep.dir")


def command_line(program: str, arguments: Sequence[str]) -> str:
    return f"{program} {shlex.join(arguments)}".strip()


def repeatable(arguments: Sequence[str]) -> list[str]:
    """Without the arguments that name the folder, or that add a key for its name alone."""
    kept = [a for a in arguments if not re.match(r"\+*(out|hydra\.(run|sweep)\.(sub)?dir)=", a)]
    before, after = (set(re.findall(r"\$\{([\w.]+)\}", " ".join(side))) for side in (arguments, kept))
    spare = {f"+{key}" for key in before - after}
    return [argument for argument in kept if argument.partition("=")[0] not in spare]


def parse(
    program: str, arguments: Sequence[str], sweeping: bool, loader: ConfigLoader | None = None
) -> list[Override]:
    """Values with one possible meaning are quoted for the user. The others get the command to run instead."""
    parser = OverridesParser.create(loader)
    overrides, rewritten, problems = [], [], []
    for argument in arguments:
        key, equals, value = argument.partition("=")
        override = _parsed(parser, argument)
        if not key or (override is None and not (equals and _parsed(parser, f"{key}=0"))):
            raise MoodbagError(
                f'"{argument}" is not of the form key=value. If it is part of a value with spaces, '
                "put that whole argument in quotes, such as 'data.train=my posts.csv'."
            )
        if _is_one_string(key, value, override):
            override = parser.parse_override(f"{key}={quoted(value)}")
        if override is None:
            problems.append(f"Hydra cannot read {argument} without quotes.")
            argument = f"{key}={_quoted_items(value, sweeping)}"
        elif override.is_sweep_override() and (not sweeping or key in FOLDER_KEYS):
            problems.append(
                f"{argument} has several values. Sweep over them with train -m, or quote it if it is one."
            )
            argument = f"{key}={quoted(value)}"
        else:
            overrides.append(override)
        rewritten.append(argument)
    if problems:
        raise MoodbagError(
            f"{' '.join(problems)} Quoted, the command is:\n  {command_line(program, rewritten)}"
        )
    return overrides


def choices(override: Override) -> list[tuple[str, str | None]]:
    """Each value that an override takes: as an argument, and if it is swept, as a table shows it.

    An interval, which only a sweeper plug-in can search, is represented by its start.
    """
    if not override.is_sweep_override():
        return [(str(override.input_line), None)]
    if override.is_interval_sweep():
        values = [str(cast(IntervalSweep, override.value()).start)]
    else:
        values = list(override.sweep_string_iterator())
    if not values:
        raise MoodbagError(f"{override.input_line} has no values. Name at least one.")
    return [
        (f"{override.get_key_element()}={value}", value[1:-1] if value.startswith(("'", '"')) else value)
        for value in values
    ]


def _parsed(parser: OverridesParser, argument: str) -> Override | None:
    try:
        return parser.parse_overrides([argument])[0]
    except HydraException:
        return None


def _is_one_string(key: str, value: str, override: Override | None) -> bool:
    if override is None:
        return os.path.lexists(value) or not ("," in value or value.startswith(("[", "{", "'", '"')))
    if override.is_sweep_override():
        return os.path.lexists(value)
    return key in FOLDER_KEYS and isinstance(override.value(), int | float)  # 1.10 is not the folder 1.1


def quoted(value: str) -> str:
    return QuotedString(value, Quote.double).with_quotes()


def _quoted_items(value: str, sweeping: bool) -> str:
    def each(items: str) -> str:
        return ",".join(
            "null" if item.strip().lower() == "null" else quoted(item.strip(" '\""))
            for item in items.split(",")
        )

    if value.startswith("[") and value.endswith("]"):
        return f"[{each(value[1:-1])}]"
    if value.startswith("{") and value.endswith("}"):
        pairs = (pair.partition(":") for pair in value[1:-1].split(","))
        return "{" + ",".join(f"{key.strip()}:{each(item)}" for key, _, item in pairs) + "}"
    return each(value) if sweeping else quoted(value)
