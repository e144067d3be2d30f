"""CSV and its kin, with any usual separator, through the standard library's parser or Polars'."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.chunk import Chunk
from moodbag.io.files import AS_LINES, LINE_CHARACTERS, Layout
from moodbag.io.header import SEARCHED_ROWS, column, find_header, names_from
from moodbag.io.hints import Reading

SEPARATORS = ",\t;|"  # those that are found without being named
MANY_LINES = 1_000
MOST = 0.9  # of the first lines
NO_SEPARATOR = "\x1f"
STAND_IN = "\x1e"  # for any other separator, which the parsers may not take
_UNUSUAL = re.compile(r"([:#@~^])\1+|\|{3,}|[@~^]")


def evident_separator(lines: list[str]) -> str | None:
    """The mark of which nine in ten of the first lines have the same number. A tab wins over any other."""
    head = _first_lines(lines)
    if _agreeing(head.str.count_matches("\t")) >= MOST * len(head) > 0:
        return "\t"
    if len(head) < 10:  # so few lines may agree by chance
        return None
    unquoted = head.str.replace_all(r'"[^"]*"', "x")
    unusual = dict.fromkeys(found[0] for line in unquoted[:3] for found in _UNUSUAL.finditer(line))
    marks = sorted([*";|,", *unusual], key=len, reverse=True)
    agreeing = {mark: _agreeing(_separating(unquoted, mark)) for mark in marks}
    evident = [mark for mark in marks if agreeing[mark] >= MOST * len(head)]
    # A single @, ~ or ^ may be part of a cell, as in a column of addresses.
    surer = [mark for mark in evident if mark in SEPARATORS or len(mark) > 1]
    return max(surer or evident, key=agreeing.__getitem__, default=None)


def looks_like_table(lines: list[str]) -> bool:
    """Posts that all end in ;) agree in a mark too. So unless it is a tab, a label or id must start or end them."""
    if (mark := evident_separator(lines)) in (None, "\t"):
        return mark is not None
    cell, escaped = r'\s*"?-?\w+(?:\.\d+|[ -]\w+)?"?\s*', pl.escape_regex(str(mark))
    head = _first_lines(lines)
    return head.str.contains(f"^{cell}{escaped}|{escaped}{cell}$").sum() >= MOST * len(head)


def _first_lines(lines: list[str]) -> pl.Series:
    return pl.Series([line[:100_000].strip() for line in lines[:MANY_LINES] if line.strip()], dtype=pl.String)


def _separating(lines: pl.Series, mark: str) -> pl.Series:
    """How often the mark divides each line. In prose, a space follows a comma and precedes an @name."""
    counts = lines.str.count_matches(mark, literal=True)
    if len(mark) > 1:
        return counts
    in_prose = f"[{mark}] " if mark in SEPARATORS else f"(?:^| ){pl.escape_regex(mark)}"
    return counts - lines.str.count_matches(in_prose)


def _agreeing(counts: pl.Series) -> int:
    """The number of lines that have the commonest count but 0."""
    return max(Counter(filter(None, counts)).values(), default=0)


def has_header(lines: list[str], wanted: Sequence[str]) -> bool:
    """Whether these lines are a table's. One known name may be chance, as in "call, text or write"."""
    mark, position, matches = _sniff(lines, wanted, SEPARATORS)
    rows = [line for line in lines[position : position + 2] if line.strip()]
    is_first = not any(map(str.strip, lines[:position]))
    return matches > 1 or (matches == 1 and is_first and all(mark in row for row in rows))


def read(blocks: Iterator[list[str]], name: str, wanted: Sequence[str], layout: Layout) -> Iterator[Chunk]:
    csv.field_size_limit(max(csv.field_size_limit(), LINE_CHARACTERS))
    given = str(layout.separator or "").replace("\\t", "\t")
    is_usual = len(given) <= 1 and given in SEPARATORS
    if not is_usual:
        blocks = ([line.replace(given, STAND_IN) for line in lines] for lines in blocks)
    lines = next(blocks) if layout.columns else _with_whole_header(next(blocks))
    mark, start = _layout_of(lines, name, wanted, layout, given if is_usual else STAND_IN)
    header = None if layout.columns else _cells(lines[start - 1], mark) or [""]
    names = names_from(header or list(map(str, layout.columns or [])))
    text = column(names, wanted[0], name) if wanted and not is_usual else None
    for rows in _row_blocks(chain([lines[start:]], blocks), mark, names):
        if not isinstance(rows, pl.DataFrame):
            if text:
                _rejoin(rows, names.index(text), len(names))
            rows = _frame(rows, names, name, start, given or mark)
        if not is_usual:
            rows = rows.select(cells.str.replace_all(STAND_IN, given.replace("$", "$$")) for cells in rows)
        yield Chunk(rows, start + 1, header=header)
        start += len(rows)


def _with_whole_header(lines: list[str]) -> list[str]:
    """A survey's question may hold line breaks, and so spread the header over several lines."""
    if re.search(rf'(?:^|[{SEPARATORS}])"(?:[^"]|"")*+$', lines[0][:100_000]) and lines[0].count('"') % 2:
        for end, line in enumerate(lines[1:SEARCHED_ROWS], 2):
            if line.count('"') % 2:
                closes = re.match(rf'(?:[^"]|"")*+"(?:[{SEPARATORS}]|$)', line)
                return [" ".join(lines[:end]), *lines[end:]] if closes else lines
    return lines


def _layout_of(
    lines: list[str], name: str, wanted: Sequence[str], layout: Layout, given: str
) -> tuple[str, int]:
    """The separator, and the number of lines before the first row of data."""
    if layout.columns:
        return given or _separator_for(len(layout.columns), lines, name, layout), 0
    mark, position, matches = _sniff(lines, wanted, given or SEPARATORS)
    if matches or given:
        return mark, position + 1
    if evident := _evident_usual_separator(lines, name, layout):
        return evident, _sniff(lines, wanted, evident)[1] + 1
    if _is_one_column(lines[:SEARCHED_ROWS], mark, position):
        return NO_SEPARATOR, next((number for number, line in enumerate(lines, 1) if line.strip()), 1)
    return mark, position + 1


def _separator_for(width: int, lines: list[str], name: str, layout: Layout) -> str:
    """The one that gives most lines `width` cells. Evident tabs win, since the texts between may hold commas."""
    if width == 1:
        return NO_SEPARATOR
    fitting = {
        mark: sum(_fits(_cells(line, mark), width) for line in lines[:SEARCHED_ROWS]) for mark in SEPARATORS
    }
    if _evident_usual_separator(lines, name, layout) == "\t" and fitting["\t"]:
        return "\t"
    return max(fitting, key=fitting.__getitem__)


def _evident_usual_separator(lines: list[str], name: str, layout: Layout) -> str | None:
    """Any other is never used unasked."""
    evident = evident_separator(lines)
    if evident and evident not in SEPARATORS:
        as_table = Reading({"separator": evident}, "it is a table")
        raise layout.needs(
            f'{name} looks like a table with "{evident}" between its cells.', as_table, AS_LINES
        )
    return evident


def _is_one_column(head: list[str], mark: str, position: int) -> bool:
    """Most rows lack the mark, or it stands before spaces, as in prose, and not as often in each row."""
    rows = csv.reader((line[:100_000] for line in head), delimiter=mark, skipinitialspace=True)
    widths = [len(row) for row in rows if row]
    is_prose = head[position].count(mark) == head[position].count(f"{mark} ")
    return widths.count(1) > len(widths) / 2 or (is_prose and len(set(widths)) > 1)


def _sniff(lines: list[str], wanted: Sequence[str], marks: str) -> tuple[str, int, int]:
    """The separator, the header's line and the number of wanted columns in it."""
    head = [line[:100_000] for line in lines[:SEARCHED_ROWS]]
    found = {mark: find_header((_cells(line, mark) for line in head), wanted) for mark in marks}

    # Without a known name to go by, the separator is the one that divides the earliest line.
    def rank(mark: str) -> tuple[int, bool, int, int]:
        (matches, cells), position = found[mark]
        return matches, cells > 1, -position, cells

    mark = max(found, key=rank)
    (matches, _), position = found[mark]
    return mark if mark in head[position] else NO_SEPARATOR, position, matches


def _fits(cells: list[str], width: int) -> bool:
    """A separator at the end of a line adds no cell."""
    return len(cells) >= width and not any(map(str.strip, cells[width:]))


def _rejoin(rows: list[list[str]], text: int, width: int) -> None:
    """Files with unusual separators are seldom quoted, so a surplus one is taken for part of the text."""
    for row in rows:
        if len(row) > width and not _fits(row, width):
            end = text + 1 + len(row) - width
            row[text:end] = [STAND_IN.join(row[text:end])]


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
            if not span or (span > 1 and mark in ("\t", STAND_IN) and all(whole)):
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
