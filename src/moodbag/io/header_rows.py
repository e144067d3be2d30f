"""Whether a row names its columns or is data, judged by how like the cells below it is."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from moodbag.io.chunk import Chunk
from moodbag.io.nested import parsed
from moodbag.io.profiles import Profile, kind_of

BLANKS = {"", "nan", "na", "n/a", "#n/a", "null"}
COMPARED_ROWS = 200
DATA, NAME, UNCLEAR = 1, -1, 0  # what a cell looks like

Row = Sequence[str | None]


def is_header(row: Row, body: pl.DataFrame) -> bool:
    """Unless more of its cells look like data than like names."""
    looks = []
    for cell, column in zip(row, _profiles(body), strict=False):
        if cell and cell.strip().lower() not in BLANKS:
            looks.append(
                _look(cell, column) or (_look_among_texts(cell) if column.kind == "words" else UNCLEAR)
            )
    return looks.count(DATA) <= looks.count(NAME)


def without_headers(chunk: Chunk, name: str) -> Chunk:
    """A file's first chunk, less any header rows that it starts with.

    Survey tools put the questions, and then their ids as JSON, under the header. A file whose columns the
    user has named may have a header of its own.
    """
    head = chunk.frame.head(8).rows()
    filled = [at for at, row in enumerate(head) if any((cell or "").strip() for cell in row)]
    if len(filled) < 3:
        return chunk
    first, second, _ = filled[:3]
    body = chunk.frame[second:]
    if [_is_of_objects(head[at]) for at in filled[:3]] == [False, True, False]:
        end, what = second + 1, "two more header rows"
    elif len(body) < 5:
        return chunk
    elif chunk.header and _is_second_header(head[first], body):
        end, what = first + 1, "a second header row"
    elif not chunk.header and _is_own_header(head[first], body):
        rest = replace(chunk, frame=body, first_row=chunk.first_row + second, header=head[first])
        rest = without_headers(rest, name)
        return replace(
            rest, notes=[f"{name}: left out its own header, as the columns are named.", *rest.notes]
        )
    else:
        return chunk
    notes = [f"{name}: left out {what}."]
    return replace(chunk, frame=chunk.frame[end:], first_row=chunk.first_row + end, notes=notes)


def _is_of_objects(row: Row) -> bool:
    cells = list(filter(None, row))
    return len(cells) > 1 and all(isinstance(parsed(cell), dict) for cell in cells)


def _is_own_header(row: Row, body: pl.DataFrame) -> bool:
    """Each cell could be a name and recurs nowhere below, and one is plainly unlike its column."""
    cells = [(cell, column) for cell, column in zip(row, body, strict=True) if cell and cell.strip()]
    if any(
        kind_of(cell) == "number" or _look_among_texts(cell) == DATA or cell in column
        for cell, column in cells
    ):
        return False
    looks = [
        _look(cell, column)
        for cell, column in zip(row, _profiles(body.head(COMPARED_ROWS)), strict=True)
        if cell and cell.strip().lower() not in BLANKS
    ]
    return NAME in looks and DATA not in looks


def _is_second_header(row: Row, body: pl.DataFrame) -> bool:
    """No cell looks like data, and two like names, starting with that above the responses' ids or dates."""
    columns = _profiles(body.head(COMPARED_ROWS))
    if columns[0].kind == "words" or _look(row[0], columns[0]) != NAME:
        return False
    names = []
    for cell, column in zip(row, columns, strict=True):
        is_tick_box = column.kind == "words" and list(column.counts) == [cell]  # its name is its one value
        look = UNCLEAR if is_tick_box else _look(cell, column)
        if look == DATA:
            return False
        if look == NAME:
            names.append(cell)
    return len(names) > 1 and any(names)


def _look(cell: str | None, column: Profile) -> int:
    """DATA if the cell could be one of the column's values, NAME if not, and UNCLEAR among free texts."""
    if not column.values:
        return UNCLEAR
    if not (cell := (cell or "").strip()):
        return NAME if column.filled == 1 else UNCLEAR
    if cell in column.counts:
        return DATA
    if column.kind != "words":
        return DATA if kind_of(cell) == column.kind else NAME
    return NAME if column.has_few_values else UNCLEAR


def _look_among_texts(cell: str) -> int:
    """A name is short, or a question."""
    words = len(cell.split())
    if words > 3 and not cell.endswith(("?", ":")):
        return DATA
    return NAME if words == 1 else UNCLEAR


def _profiles(body: pl.DataFrame) -> list[Profile]:
    """One for each column, even if it holds objects."""
    filled = [cells.str.strip_chars().replace("", None).drop_nulls() for cells in body]
    return [Profile(cells.name, cells.to_list(), len(cells) / max(len(body), 1)) for cells in filled]
