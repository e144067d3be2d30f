"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from moodbag.io.chunk import Chunk
from moodbag.io.files import Layout
from moodbag.io.header import SEARCHED_ROWS, find_header, fold, names_from
from moodbag.io.header_rows import without_headers
from moodbag.io.hints import Reading


def read(content: bytes, name: str, wanted: Sequence[str], layout: Layout) -> Iterator[Chunk]:
    """The sheet that has most of the `wanted` columns, and of several such the largest."""
    import fastexcel

    book = fastexcel.read_excel(content)
    sheets = {
        title: _sheet_cells(book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string"))
        for title in book.sheet_names
        if layout.sheet is None or fold(title) == fold(layout.sheet)
    }
    matches, header_row = {}, {}
    for title, rows in sheets.items():
        (matches[title], _), header_row[title] = find_header(rows.head(SEARCHED_ROWS).rows(), wanted)
    complete = [title for title in sheets if matches[title] == len(set(wanted))]
    if not sheets or len(complete) > 1:
        titles = complete or book.sheet_names
        readings = [Reading({"sheet": title}, f'the rows are in "{title}"') for title in titles[:3]]
        raise layout.needs(f"{name} has the sheets {', '.join(titles)}.", *readings)
    title = max(sheets, key=lambda title: (matches[title], sheets[title].height * sheets[title].width))
    if not (frame := sheets[title]).is_empty():
        start = 0 if layout.columns else header_row[title] + 1
        header = None if layout.columns else frame.row(start - 1)
        names = names_from(header or list(map(str, layout.columns or [])))
        rows = frame[start:].rename(dict(zip(frame.columns, names, strict=False)))
        yield without_headers(Chunk(rows, start + 1, header=header), name)


def _sheet_cells(sheet: Any) -> pl.DataFrame:
    batch, failed = sheet.to_arrow_with_errors()
    columns = list(map(_days_without_midnight, pl.DataFrame(batch).cast(pl.String)))
    # The library gives null for an error cell, which would pass for an empty one: a vote of 0.
    errors: dict[int, list[int]] = {}
    for error in failed.errors if failed else []:
        row, position = error.offset_position
        errors.setdefault(position, []).append(row)
    for position, rows in errors.items():
        columns[position].scatter(sorted(rows), "#VALUE!")
    return pl.DataFrame(columns)


def _days_without_midnight(cells: pl.Series) -> pl.Series:
    """The library gives every date a time, which a column of days does not show in the spreadsheet."""
    days = cells.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    return cells if days.str.contains(r"^\d{4}-\d\d-\d\d \d\d:").any() else days
