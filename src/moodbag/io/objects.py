"""JSON Lines, or one array of objects, as frames of strings."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.header import SEARCHED_ROWS, fold
from moodbag.io.strings import as_strings

_decode = json.JSONDecoder(strict=False, parse_constant=lambda name: None if name == "NaN" else name).decode
_encode = json.JSONEncoder(ensure_ascii=False).encode


def has_keys(line: str, wanted: Sequence[str]) -> bool:
    """Whether this line is an object with any of these keys."""
    try:
        return line.lstrip().startswith("{") and bool(set(map(fold, _decode(line))) & set(map(fold, wanted)))
    except (ValueError, RecursionError):
        return False


def read(
    blocks: Callable[[], Iterator[list[str]]], name: str
) -> Iterator[tuple[pl.DataFrame, int, list[str]]]:
    """Frames, each with the number of its first row and with its rows as JSON."""
    # A first pass finds the keys, so that every frame has the same columns.
    spellings: dict[str, list[str]] = {}
    every = chain.from_iterable(records for records, _ in _records(blocks(), name))
    for key in dict.fromkeys(chain.from_iterable(every)):
        spellings.setdefault(fold(key), []).append(key)
    row = 1
    for records, lines in _records(blocks(), name):
        columns: dict[str, pl.Series] = {}
        for keys in spellings.values():
            found = [_cells(list(map(dict.get, records, repeat(key)))) for key in keys]
            if len(keys) == 1 or sum(map(pl.Series.is_not_null, found), pl.Series([0])).gt(1).any():
                columns |= dict(zip(keys, found, strict=True))
            else:
                columns[keys[0]] = pl.select(pl.coalesce(found)).to_series()
        yield pl.DataFrame(columns), row, lines or list(map(json.dumps, records))
        row += len(records)


def _cells(values: list[Any]) -> pl.Series:
    kinds = set(map(type, values))
    if kinds in ({int}, {float}):
        values = list(map(repr, values))
    elif kinds - {str, type(None)}:
        values = [value if value is None or isinstance(value, str) else _encode(value) for value in values]
    return as_strings(values, "JSON")


def _records(blocks: Iterator[list[str]], name: str) -> Iterator[tuple[list[Any], list[str] | None]]:
    """Objects, with their lines unless the file is one array."""
    done = 0
    for lines in blocks:
        is_array = not done and "".join(lines[:SEARCHED_ROWS]).lstrip().startswith("[")
        records = _parse("\n".join(chain(lines, *blocks)), name, 0) if is_array else _each(lines, name, done)
        if set(map(type, records)) - {dict}:
            at = next(at for at, record in enumerate(records, done + 1) if not isinstance(record, dict))
            raise MoodbagError(f'{name}, row {at:,}, is not an object such as {{"text": "..."}}.')
        done += len(lines)
        yield records, None if is_array else lines


def _each(lines: list[str], name: str, done: int) -> list[Any]:
    # One call for the block is three times as fast as one a line, but cannot say which line is at fault.
    try:
        records = _decode(f"[{','.join([line.strip() or '{}' for line in lines])}]")
        if len(records) == len(lines):
            return records
    except (ValueError, RecursionError):
        pass
    return [_parse(line.strip() or "{}", name, at) for at, line in enumerate(lines, done)]


def _parse(text: str, name: str, lines_before: int) -> Any:
    try:
        return _decode(text)
    except (ValueError, RecursionError) as error:
        raise MoodbagError(
            f"{name}, line {lines_before + getattr(error, 'lineno', 1):,}, is not JSON "
            f"({getattr(error, 'msg', error)}). "
            'Write one object a line, as in {"text": "...", "label": "..."}.'
        ) from error
