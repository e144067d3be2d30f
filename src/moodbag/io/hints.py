"""Errors that know which options would let a file be read, and the command that sets them all."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from moodbag.errors import MoodbagError

Options = dict[str, Any]  # by the fields of `Schema` or `Flags`
Spelling = Callable[[str, Any], list[str]]  # an option as the arguments of a command
MOST_STEPS = 8


def as_override(key: str, value: Any, group: str = "data") -> list[str]:
    return [f"{group}.{key}={_in_hydra(value)}"]


def as_flag(key: str, value: Any) -> list[str]:
    flag = "--input-format" if key == "format" else f"--{key.replace('_', '-')}"
    value = ",".join(value) if key == "columns" else value or ""
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


class Reading(NamedTuple):
    """One way to read a file. Where there are several, each has its condition: "it is a table"."""

    options: Options
    condition: str = ""
    remaining: str = ""  # a fault of the file that no option mends


class NeedsOptions(MoodbagError):
    """A file cannot be read as asked, and `readings` are the ways in which it can."""

    def __init__(
        self, problem: str, readings: Sequence[Reading] = (), table: str = "", spell: Spelling = as_override
    ) -> None:
        super().__init__(problem)
        self.problem, self.readings, self.table, self.spell = problem, readings, table, spell

    def __str__(self) -> str:
        return self.advice()

    def advice(self, command: Sequence[str] = ()) -> str:
        """The message. Given the `command` that failed, each reading is that command with its options."""
        parts = [self.problem, *([self.table] if self.table else [])]
        for options, condition, remaining in self.readings:
            words = shlex.join(self._with(command, options))
            step = f"run:\n  {words}" if command else f"add {words}"
            parts.append(f"If {condition}, {step}" if condition else step[0].upper() + step[1:])
            parts += [f"Mend this first: {remaining}"] if remaining else []
        return ("\n\n" if command or self.table else " " if len(parts) < 3 else "\n").join(parts)

    def _with(self, command: Sequence[str], options: Options) -> list[str]:
        """The command with these options, in place of any values that it gave them."""
        added = [self.spell(key, value) for key, value in options.items()]
        names = {words[0].partition("=")[0] for words in added}
        kept, typed = [], iter(command)
        for word in typed:
            if word.lstrip("+").partition("=")[0] not in names:
                kept.append(word)
            elif "=" not in word:
                next(typed, None)  # the flag's value
        return kept + [word for words in added for word in words]


class _Outcome(NamedTuple):
    reading: Reading
    errors: list[NeedsOptions]  # met on the way, each answered by some of the reading's options
    is_hopeless: bool = False  # it ended in an error that no option mends


def completed(error: NeedsOptions, attempt: Callable[[Options], object]) -> NeedsOptions:
    """Try each reading, and add what it needs in turn, so that the user's next command is the last.

    Readings that fail are left out, unless all do. The first also stays if it only lacks a column's name.
    """
    outcomes = list(_outcomes([error], Reading({}), attempt))
    if not outcomes:
        return error
    working = [outcome for outcome in outcomes if not outcome.reading.remaining]
    first = next((outcome for outcome in outcomes if not outcome.is_hopeless), outcomes[0])
    kept = [first, *(outcome for outcome in working if outcome is not first)]
    return NeedsOptions(
        "\n".join(dict.fromkeys(met.problem for met in first.errors if met.readings)),
        [outcome.reading for outcome in kept],
        next((met.table for met in first.errors if met.table), ""),
        error.spell,
    )


def _outcomes(
    errors: list[NeedsOptions], before: Reading, attempt: Callable[[Options], object]
) -> Iterator[_Outcome]:
    """Each reading that the last error offers, on top of the options chosen `before`, followed to its end."""
    for options, condition, _ in errors[-1].readings:
        reading = Reading(before.options | options, " and ".join(filter(None, [before.condition, condition])))
        try:
            attempt(reading.options)
        except NeedsOptions as further:
            if further.readings and len(errors) <= MOST_STEPS:
                yield from _outcomes([*errors, further], reading, attempt)
            else:
                yield _Outcome(reading._replace(remaining=further.problem), [*errors, further])
        except MoodbagError as further:
            yield _Outcome(reading._replace(remaining=str(further)), errors, is_hopeless=True)
        else:
            yield _Outcome(reading, errors)


def _in_hydra(value: Any) -> str:
    """A value in Hydra's grammar, in which a bare 1, true or null would be no string."""
    if value is None:
        return "null"
    if isinstance(value, list):
        return f"[{','.join(map(_in_hydra, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_in_hydra(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return str(value)
    is_plain = re.fullmatch(r"[A-Za-z_%@][\w%@./-]*", value, re.ASCII)
    if is_plain and value.lower() not in ("true", "false", "null", "inf", "nan"):
        return value
    # Backslashes are escapes only before a quotation mark, the closing one too, or an interpolation.
    escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return (
        '"' + re.sub(r'(\\*)("|\Z)', lambda found: found[1] * 2 + found[2].replace('"', '\\"'), escaped) + '"'
    )
