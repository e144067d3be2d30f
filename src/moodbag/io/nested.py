"""Fields inside objects and lists, by dotted names such as `data.text`. A frame holds such values as JSON."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from moodbag.io.header import column, fold
from moodbag.io.strings import as_strings

DEEPEST = 8  # of the fields that a message lists

decode = json.JSONDecoder(strict=False, parse_constant=lambda name: None if name == "NaN" else name).decode
_encode = json.JSONEncoder(ensure_ascii=False).encode


def as_cells(values: list[Any]) -> tuple[pl.Series, bool]:
    """JSON's values as strings, and whether any is an object or a list."""
    kinds = set(map(type, values))
    if kinds in ({int}, {float}):
        values = list(map(repr, values))
    elif kinds - {str, type(None)}:
        values = [value if value is None or isinstance(value, str) else _encode(value) for value in values]
    return as_strings(values, "JSON"), bool(kinds & {dict, list})


def parsed(cell: str | None) -> Any:
    """The object or list in a cell, or else None."""
    try:
        return decode(cell) if cell and cell.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def values_at(frame: pl.DataFrame, name: str, holder: str) -> list[Any] | None:
    """Each row's value under a dotted name. None if no column starts that name."""
    starts = [name[:at] for at, character in enumerate(name) if character == "."]
    for start in starts:
        if found := column(frame.columns, start, holder):
            return [at_path(parsed(cell), name[len(start) + 1 :]) for cell in frame[found]]
    return None


def at_path(value: Any, path: str) -> Any:
    """In a list, a number picks one item, and a key gathers its values from all items into one list."""
    if not path:
        return value
    first, _, rest = path.partition(".")
    if isinstance(value, dict):
        if first in value:
            return at_path(value[first], rest)
        key = next((key for key in value if f"{fold(path)}.".startswith(f"{fold(key)}.")), None)
        return None if key is None else at_path(value[key], ".".join(path.split(".")[key.count(".") + 1 :]))
    if not isinstance(value, list):
        return None
    if first.isdecimal():
        return at_path(value[int(first)], rest) if int(first) < len(value) else None
    found = [inner for item in value if (inner := at_path(item, path)) is not None]
    return list(_flat(found)) if found else None


def leaves(value: Any, name: str, within: str | None = None) -> Iterator[tuple[str, str | None, Any]]:
    """Each plain value inside: its dotted name, the name of the innermost list around it, and itself."""
    if isinstance(value, list):
        for item in _flat(value):
            yield from leaves(item, name, name)
    elif not isinstance(value, dict):
        yield name, within, value
    elif name.count(".") < DEEPEST:
        for key, item in value.items():
            yield from leaves(item, f"{name}.{key}", within)


def _flat(items: list[Any]) -> Iterator[Any]:
    for item in items:
        yield from _flat(item) if isinstance(item, list) else [item]
