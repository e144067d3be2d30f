"""The one error that is the user's to fix."""

from collections.abc import Collection


class MoodbagError(ValueError):
    """Bad input or config. The message says what, where and what to do; commands print it alone."""


def check_choice(key: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise MoodbagError(f"{key}={value} is not an option. Use one of: {', '.join(map(str, choices))}.")
