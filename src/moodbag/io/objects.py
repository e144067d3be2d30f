"""JSON Lines, or one JSON document that holds the rows, as frames of strings."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.chunk import Chunk
from moodbag.io.files import Layout
from moodbag.io.header import fold
from moodbag.io.hints import Reading
from moodbag.io.nested import as_cells, at_path, decode, leaves, parsed

Block = tuple[list[Any], list[str] | None]  # objects, and their lines if each has its own


def are_json(lines: list[str], wanted: Sequence[str]) -> bool:
    """Whether these lines start a document of objects, or with an object that has a wanted key or any string."""
    head = [line.strip() for line in lines[:100] if line.strip()][:3]
    if not re.match(r'\[?\s*\{\s*"', "".join(line[:100] for line in head)):
        return False
    if head[0] == "{" or head[0].startswith("["):
        return True
    first = parsed(head[0]) or {}
    starts = [name.partition(".")[0] for name in wanted]
    has_key = bool(set(map(fold, first)) & set(map(fold, [*wanted, *starts])))
    return has_key or any(isinstance(value, str) for _, _, value in leaves(first, ""))


def read(blocks: Callable[[], Iterator[list[str]]], name: str, layout: Layout) -> Iterator[Chunk]:
    def rows() -> Iterator[Block]:
        found = _objects(blocks(), name)
        return _listed_in(found, name, layout) if layout.records else found

    # A first pass finds the keys, so that every frame has the same columns.
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(chain.from_iterable(chain.from_iterable(records for records, _ in rows()))):
        spellings.setdefault(fold(key), []).append(key)
    row = 1
    for records, lines in rows():
        frame, nested = _frame(records, list(spellings.values()))
        yield Chunk(frame, row, nested=nested, objects=lines or list(map(json.dumps, records)))
        row += len(records)


def _frame(records: list[Any], spellings: list[list[str]]) -> tuple[pl.DataFrame, set[str]]:
    """With the names of the columns that hold objects or lists.

    The spellings of a key, such as "Text" and "text", make one column unless some record has both.
    """
    columns: dict[str, pl.Series] = {}
    nested: set[str] = set()
    for keys in spellings:
        found = {}
        for key in keys:
            found[key], is_nested = as_cells(list(map(dict.get, records, repeat(key))))
            nested.update(keys if is_nested else [])
        if (
            len(keys) > 1
            and not (pl.DataFrame(found).select(pl.all().is_not_null()).sum_horizontal() > 1).any()
        ):
            found = {keys[0]: pl.select(pl.coalesce(found.values())).to_series()}
        columns |= found
    return pl.DataFrame(columns), nested


def _objects(blocks: Iterator[list[str]], name: str) -> Iterator[Block]:
    done = 0
    for lines in blocks:
        if not done and _is_document(lines):
            yield _checked(_rows_of(_parse("\n".join(chain(lines, *blocks)), name, 0)), name, 0), None
            return
        yield _checked(_each(lines, name, done), name, done), lines
        done += len(lines)


def _is_document(lines: list[str]) -> bool:
    """An array, an object spread over lines, or a table as one object."""
    first, *others = [line.strip() for line in lines[:100] if line.strip()] or [""]
    if first.startswith("[") or (first.endswith(("{", "[", ",")) and not first.endswith("},")):
        return True
    return not others and isinstance(record := parsed(first), dict) and _rows_of(record) != [record]


def _rows_of(document: Any) -> list[Any]:
    """As pandas writes them, the rows may also be lists, be spread over columns, or stand under their ids."""
    if not isinstance(document, dict):
        return document
    match document:
        case {"columns": [*names], "data": [*rows]} if all(isinstance(row, list) for row in rows):
            return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    values = list(document.values())
    if values and all(isinstance(value, list) and len(value) == len(values[0]) > 1 for value in values):
        if not any(isinstance(value[0], dict) for value in values):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    elif values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        if all(map(str.isdecimal, values[0])):
            return [{key: cells[row] for key, cells in document.items()} for row in values[0]]
        if len(values) > 1 and all(re.search(r"\d", key) for key in document):
            return [{"id": key} | value for key, value in document.items()]
    return [document]


def _listed_in(blocks: Iterator[Block], name: str, layout: Layout) -> Iterator[Block]:
    """The objects in each one's list `layout.records`, as in the pages of an API's replies."""
    done = 0
    for pages, _ in blocks:
        lists = [found for page in pages if (found := at_path(page, str(layout.records))) is not None]
        records = [record for found in lists for record in (found if isinstance(found, list) else [found])]
        if records:
            yield _checked(records, name, done), None
        done += len(records)
    if not done:
        raise layout.needs(f'{name} has no records under "{layout.records}".', Reading({"records": None}))


def _checked(records: list[Any], name: str, done: int) -> list[Any]:
    if set(map(type, records)) - {dict}:
        at = next(at for at, record in enumerate(records, done + 1) if not isinstance(record, dict))
        raise MoodbagError(f'{name}, row {at:,}, is not an object such as {{"text": "..."}}.')
    return records


def _each(lines: list[str], name: str, done: int) -> list[Any]:
    # One call for the block is three times as fast as one a line, but cannot say which line is at fault.
    try:
        records = decode(f"[{','.join([line.strip() or '{}' for line in lines])}]")
        if len(records) == len(lines):
            return records
    except (ValueError, RecursionError):
        pass
    return [_parse(line.strip() or "{}", name, at) for at, line in enumerate(lines, done)]


def _parse(text: str, name: str, lines_before: int) -> Any:
    try:
        return decode(text)
    except (ValueError, RecursionError) as error:
        raise MoodbagError(
            f"{name}, line {lines_before + getattr(error, 'lineno', 1):,}, is not JSON "
            f"({getattr(error, 'msg', error)}). "
            'Write one object a line, as in {"text": "...", "label": "..."}.'
        ) from error
