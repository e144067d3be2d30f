"""Every file format, as a stream of frames of strings. Training, evaluating and predicting all read here."""

import re
import shutil
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io import delimited, objects
from moodbag.io.files import Layout, line_blocks, opened
from moodbag.io.header import SEARCHED_ROWS, find_header, fold, names_from
from moodbag.io.strings import as_strings

BATCH_ROWS = 50_000
FASTTEXT_LABEL = r"(?:^|\s)__label__(\S+)"
SIX_FIELDS = ["label", "id", "date", "query", "user", "text"]
POLARITIES = {"0": "negative", "2": "neutral", "4": "positive"}


@dataclass(frozen=True)
class Chunk:
    frame: pl.DataFrame  # String columns; a list or an object is its JSON
    first_row: int  # as an editor or a spreadsheet numbers it
    own_names: bool = False  # the format has no header, and calls its columns "text" and "label"
    file_class: str | None = None  # for plain text, the file's name
    typed: pl.DataFrame | None = None  # for Parquet, the columns with their own types
    objects: list[str] | None = None  # for JSON, each row as it was written


@dataclass(frozen=True)
class Input:
    stream: Any
    name: str
    stem: str
    wanted: Sequence[str]  # the columns by which the header is recognised
    layout: Layout

    def blocks(self) -> Iterator[list[str]]:
        return line_blocks(self.stream, self.name, self.layout)

    def damaged(self, kind: str, error: Exception) -> MoodbagError:
        why = str(error).strip().partition("\n")[0][:200]
        return MoodbagError(
            f"{self.name} cannot be read as {kind} ({why}). Save it again, or name its format, "
            f"as in {self.layout.option('format', 'csv')}."
        )


def chunks(source: Any, wanted: Sequence[str], layout: Layout) -> Generator[Chunk, None, None]:
    """The rows of a file, a folder or a binary stream, blank ones too."""
    if not isinstance(source, Path):
        yield from _read(Input(source, "The input", "", wanted, layout), "")
    elif source.is_dir():
        yield from _folder(source, layout)
    else:
        with opened(source) as (stream, name):
            yield from _read(Input(stream, str(source), name.stem, wanted, layout), name.suffix)


def _read(file: Input, suffix: str) -> Iterator[Chunk]:
    named = file.layout.format
    if named and named not in READERS:
        raise MoodbagError(
            f"{file.layout.option('format', named)} is not an option. Use: {', '.join(READERS)}."
        )
    reader = READERS.get(named or suffix[1:].lower(), _by_content)
    if reader in (_json, _excel, _parquet) and not file.stream.seekable():
        with TemporaryFile() as copy:
            shutil.copyfileobj(file.stream, copy)
            copy.seek(0)
            yield from reader(replace(file, stream=copy))
    else:
        yield from reader(file)


def _by_content(file: Input, is_table: bool = False) -> Iterator[Chunk]:
    """fastText's lines, six fields split by `;;`, JSON Lines, a table, or plain text."""
    blocks = file.blocks()
    if not (lines := next(blocks, [])):
        return
    blocks = chain([lines], blocks)
    first = next((line for line in lines if line.strip()), "")
    split: Callable[[pl.Series], pl.DataFrame] = pl.Series.to_frame
    if file.layout.format == "lines":
        pass
    elif re.match(r"\s*[024]\s*;;[^;]*;;[^;]*;;[^;]*;;[^;]*;;", first):
        split = _six_fields
    elif not is_table and any(re.search(FASTTEXT_LABEL, line) for line in lines[:SEARCHED_ROWS]):
        split = _fasttext
    elif not is_table and objects.has_keys(first, file.wanted):
        with TemporaryFile() as copy:
            copy.writelines("\n".join([*lines, ""]).encode() for lines in blocks)
            yield from _json(replace(file, stream=copy, layout=replace(file.layout, encoding="utf-8")))
        return
    elif is_table or file.layout.columns or delimited.has_header(lines, file.wanted):
        for frame, row in delimited.read(blocks, file.name, file.wanted, file.layout):
            yield Chunk(frame, row)
        return
    row = 1
    for lines in blocks:
        frame = split(pl.Series("text", lines, pl.String))
        yield Chunk(frame, row, own_names=True, file_class=file.stem if frame.width == 1 else None)
        row += len(lines)


def _table(file: Input) -> Iterator[Chunk]:
    return _by_content(file, is_table=True)


def _six_fields(lines: pl.Series) -> pl.DataFrame:
    frame = lines.str.splitn(";;", 6).struct.rename_fields(SIX_FIELDS).struct.unnest()
    whole = pl.col("text").is_not_null()
    label = pl.col("label").str.strip_chars().replace(POLARITIES)
    return frame.with_columns(label=pl.when(whole).then(label), text=pl.col("text").fill_null(lines))


def _fasttext(lines: pl.Series) -> pl.DataFrame:
    names = pl.element().str.extract(FASTTEXT_LABEL)
    labels = lines.str.extract_all(FASTTEXT_LABEL).list.eval(names)
    cells = pl.select(pl.when(labels.list.len() > 1).then(as_cells(labels)).otherwise(labels.list.first()))
    texts = lines.str.replace_all(FASTTEXT_LABEL, "").str.strip_chars()
    return pl.DataFrame({"text": texts, "label": cells.to_series()})


def as_cells(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested():
        wrapped = values.to_frame("v").to_struct().struct.json_encode()
        return (
            wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None).alias(values.name)
        )
    return (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String)


def _json(file: Input) -> Iterator[Chunk]:
    def blocks() -> Iterator[list[str]]:
        file.stream.seek(0)
        return line_blocks(file.stream, file.name, replace(file.layout, format="json"))

    for frame, row, written in objects.read(blocks, file.name):
        yield Chunk(frame, row, objects=written)


def _parquet(file: Input) -> Iterator[Chunk]:
    import pyarrow.parquet

    row = 1
    try:
        for batch in pyarrow.parquet.ParquetFile(file.stream, pre_buffer=False).iter_batches(BATCH_ROWS):
            typed = pl.DataFrame(batch)
            yield Chunk(pl.DataFrame([as_cells(values) for values in typed]), row, typed=typed)
            row += len(batch)
    except (pyarrow.ArrowException, pl.exceptions.PolarsError) as error:
        raise file.damaged("Parquet", error) from error


def _excel(file: Input) -> Iterator[Chunk]:
    import fastexcel

    sheets = {}
    try:
        book = fastexcel.read_excel(file.stream.read())
        for name in book.sheet_names:
            if file.layout.sheet is None or fold(name) == fold(file.layout.sheet):
                sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
                sheets[name] = _sheet_cells(sheet)
    except fastexcel.FastExcelError as error:
        raise file.damaged("a spreadsheet", error) from error
    headers = {
        name: find_header(rows.head(SEARCHED_ROWS).rows(), file.wanted) for name, rows in sheets.items()
    }
    fitting = [name for name, ((matches, _), _) in headers.items() if matches == len(set(file.wanted))]
    if not sheets or len(fitting) > 1:
        names = fitting or book.sheet_names
        option = file.layout.option("sheet", names[0])
        raise MoodbagError(f"{file.name} has the sheets {', '.join(names)}. Choose one with {option}.")
    name = max(headers, key=lambda name: headers[name][0])
    if not (frame := sheets[name]).is_empty():
        start = 0 if file.layout.columns else headers[name][1] + 1
        cells = list(map(str, file.layout.columns)) if file.layout.columns else frame.row(start - 1)
        yield Chunk(
            frame[start:].rename(dict(zip(frame.columns, names_from(cells), strict=False))), start + 1
        )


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


def _arff(file: Input) -> Iterator[Chunk]:
    import arff

    try:
        table = arff.load(chain.from_iterable(file.blocks()))
    except arff.ArffException as error:
        raise file.damaged("ARFF", error) from error
    names, types = map(list, zip(*table["attributes"], strict=True))
    # Weka's convention: the text is the string attribute, and the class comes last.
    unmet = set(map(fold, file.wanted)) - set(map(fold, names))
    if "text" in unmet and types.count("STRING") == 1:
        names[types.index("STRING")] = "text"
    if "label" in unmet and isinstance(types[-1], list):
        names[-1] = "label"
    columns = zip(names_from(names), zip(*table["data"], strict=True), strict=False)
    yield Chunk(pl.DataFrame({name: as_strings(values, name) for name, values in columns}), 1)


def _folder(folder: Path, layout: Layout) -> Iterator[Chunk]:
    """A folder for each class with a file for each text, or else a .txt file for each class."""

    def visible(paths: Iterator[Path]) -> list[Path]:
        skipped = re.compile(r"[.~]|(readme|licen[cs]e|thumbs|desktop)(\.\w+)?$|__macosx", re.IGNORECASE)
        return sorted(p for p in paths if not any(map(skipped.match, p.relative_to(folder).parts)))

    if documents := visible(path for path in folder.glob("*/**/*") if path.is_file()):
        for start in range(0, len(documents), 1000):
            rows = []
            for path in documents[start : start + 1000]:
                with opened(path) as (stream, _):
                    text = "\n".join(chain.from_iterable(line_blocks(stream, str(path), layout)))
                rows.append((text, path.relative_to(folder).parts[0], path.relative_to(folder).as_posix()))
            yield Chunk(
                pl.DataFrame(rows, ["text", "label", "file"], orient="row"), start + 1, own_names=True
            )
    elif files := [path for path in visible(folder.iterdir()) if ".txt" in map(str.lower, path.suffixes)]:
        for path in files:
            yield from chunks(path, [], layout)
    else:
        raise MoodbagError(
            f"{folder} has neither a folder nor a .txt file for each class. "
            f"To read tables in it, name them, as in {folder / '*.csv'}."
        )


READERS: dict[str, Callable[[Input], Iterator[Chunk]]] = {
    **dict.fromkeys(["csv", "tsv"], _table),
    **dict.fromkeys(["txt", "lines"], _by_content),
    **dict.fromkeys(["jsonl", "ndjson", "json"], _json),
    **dict.fromkeys(["xlsx", "xlsm", "xls", "ods"], _excel),
    "parquet": _parquet,
    "arff": _arff,
}
