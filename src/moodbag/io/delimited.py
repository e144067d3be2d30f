"""CSV and its kin, with any usual separator, through the standard library's parser or Polars'."""

import csv
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.files import LINE_CHARACTERS, Layout
from moodbag.io.header import SEARCHED_ROWS, find_header, names_from

SEPARATORS = ",\t;|"
MANY_LINES = 1_000
NO_SEPARATOR = "\x1f"


def sniff(lines: list[str], wanted: Sequence[str]) -> tuple[str, int, int]:
    """The separator, the header's line and the number of wanted columns in it."""
    head = [line[:100_000] for line in lines[:SEARCHED_ROWS]]
    found = {mark: find_header((_cells(line, mark) for line in head), wanted) for mark in SEPARATORS}
    # Without a known name to go by, the separator is the one that divides the earliest line.
    mark = max(found, key=lambda m: (found[m][0][0], found[m][0][1] > 1, -found[m][1], found[m][0][1]))
    (matches, _), position = found[mark]
    return mark if mark in head[position] else NO_SEPARATOR, position, matches


def has_header(lines: list[str], wanted: Sequence[str]) -> bool:
    """Whether these lines are a table's. One known name may be chance, as in "call, text or write"."""
    mark, position, matches = sniff(lines, wanted)
    rows = [line for line in lines[position : position + 2] if line.strip()]
    is_first = not any(map(str.strip, lines[:position]))
    return matches > 1 or (matches == 1 and is_first and all(mark in row for row in rows))


def read(
    blocks: Iterator[list[str]], name: str, wanted: Sequence[str], layout: Layout
) -> Iterator[tuple[pl.DataFrame, int]]:
    """Frames, each with the number of its first row."""
    csv.field_size_limit(max(csv.field_size_limit(), LINE_CHARACTERS))
    lines = next(blocks)
    if layout.columns:
        names, start = names_from(list(map(str, layout.columns))), 0
        head = lines[:SEARCHED_ROWS]
        mark = max(SEPARATORS, key=lambda m: sum(len(_cells(line, m)) == len(names) for line in head))
    else:
        mark, position, _ = sniff(lines, wanted)
        names, start = names_from(_cells(lines[position], mark) or [""]), position + 1
    for rows in _row_blocks(chain([lines[start:]], blocks), mark, names):
        yield rows if isinstance(rows, pl.DataFrame) else _frame(rows, names, name, start, mark), start + 1
        start += len(rows)


def _frame(rows: list[list[str]], names: list[str], name: str, start: int, mark: str) -> pl.DataFrame:
    if max(map(len, rows), default=0) > len(names):
        rows = _trimmed(rows, len(names), name, start, mark)
    cells: list[Any] = rows
    if min(map(len, rows), default=0) < len(names):
        cells = [row if len(row) == len(names) else row + [None] * (len(names) - len(row)) for row in cells]
    flat = list(chain.from_iterable(cells))
    return pl.DataFrame(
        [pl.Series(column, flat[at :: len(names)], pl.String) for at, column in enumerate(names)]
    )


def _regular(lines: list[str], mark: str, names: list[str]) -> pl.DataFrame | None:
    """Where each line is one whole, well-quoted row, the parsers agree, and Polars' is ten times faster.

    A few other lines are written anew, if each is a whole row to the standard parser.
    """
    if len(lines) < MANY_LINES or not 1 < len(names) <= 50:
        return None
    cell = rf'(?:"(?:[^"]|"")*"|(?:[^ "\x{ord(mark):02x}\x{{feff}}][^"\x{ord(mark):02x}]*)?)'
    row = rf"^{cell}(?:\x{ord(mark):02x}{cell}){{{len(names) - 1}}}$"
    if others := (~pl.Series(lines, dtype=pl.String).str.contains(row)).arg_true().to_list():
        if len(others) > len(lines) // 4 + 1:
            return None
        lines = lines.copy()
        for at in others:
            try:
                cells = next(csv.reader([lines[at]], delimiter=mark, skipinitialspace=True, strict=True))
            except csv.Error:
                return None
            if len(cells) != len(names):
                return None
            lines[at] = mark.join('"' + cell.replace('"', '""') + '"' for cell in cells)
    block, schema = "\n".join([*lines, ""]).encode(), dict.fromkeys(names, pl.String)
    return pl.read_csv(block, has_header=False, separator=mark, schema=schema).fill_null("")


def _cells(line: str, mark: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=mark, skipinitialspace=True), [])


def _row_blocks(
    blocks: Iterator[list[str]], mark: str, names: list[str]
) -> Iterator[pl.DataFrame | list[list[str]]]:
    """A quotation mark that does not open a well-formed cell is text, so that it swallows no later rows."""
    parse = partial(csv.reader, delimiter=mark, skipinitialspace=True, strict=True)

    def onwards(at: int) -> Iterator[str]:
        while True:
            if at == len(lines):
                lines.extend(next(blocks, []))
            if at == len(lines):
                return
            yield lines[at] + "\n"
            at += 1

    lines = next(blocks) or next(blocks, [])
    while True:
        if (frame := _regular(lines, mark, names)) is not None:
            yield frame
            if not (lines := next(blocks, [])):
                return
            continue
        try:
            rows = list(parse(lines))
        except csv.Error:
            rows = []
        at = stop = len(lines)
        if len(rows) != stop:
            rows, at = [], 0
        tried = 0  # lines inside a failed cell start no long cell, and looking again would be quadratic
        while at < stop:
            reader = parse(onwards(at) if at >= tried else [lines[at]])
            try:
                row, span = next(reader), reader.line_num
            except csv.Error:
                row, span = [], 0
            # In TSV, which is mostly written without quoting, lines that are whole rows are taken as such.
            whole = (line.count(mark) >= len(names) - 1 for line in lines[at : at + span] if line)
            if not span or (span > 1 and mark == "\t" and all(whole)):
                row, span = lines[at].split(mark), 1
                tried = max(tried, at + reader.line_num - 1)
            rows.append(row)
            at += span
        yield rows
        if not (lines := lines[at:] or next(blocks, [])):
            return


def _trimmed(rows: list[list[str]], width: int, name: str, start: int, mark: str) -> list[list[str]]:
    for number, row in enumerate(rows, start + 1):
        if any(map(str.strip, islice(row, width, None))):
            raise MoodbagError(
                f"{name}, row {number:,}, has {len(row)} cells for {width} columns. Put a text that holds "
                f'{mark!r} in quotation marks, with any " inside it doubled.'
            )
    return [row[:width] for row in rows]
