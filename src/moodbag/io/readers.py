"""Every file format, as a stream of frames of strings. Training, evaluating and predicting all read here."""

import re
import shutil
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import unquote

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io import delimited, objects, parquet, spreadsheets, weka
from moodbag.io.chunk import Chunk
from moodbag.io.files import AS_LINES, Layout, is_pipe, line_blocks, opened
from moodbag.io.header import SEARCHED_ROWS
from moodbag.io.header_rows import without_headers
from moodbag.io.hints import NeedsOptions

FASTTEXT_LABEL = r"(?:^|\s)__label__(\S*[^\s,])(?:\s*,+)?"  # a comma after a label is no part of it
SIX_FIELDS = ["label", "id", "date", "query", "user", "text"]
POLARITIES = {"0": "negative", "2": "neutral", "4": "positive"}
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Input:
    stream: Any
    name: str
    stem: str
    wanted: Sequence[str]  # the columns by which the header is recognised
    layout: Layout
    expects_lines: bool = False  # only a header makes a table of standard input, or of a class's file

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
        yield from _read(Input(source, "The input", "", wanted, layout, expects_lines=True), "")
    elif source.is_dir():
        yield from _folder(source, wanted, layout)
    else:
        yield from _file(source, wanted, layout)


def _file(path: Path, wanted: Sequence[str], layout: Layout, expects_lines: bool = False) -> Iterator[Chunk]:
    with opened(path) as (stream, name):
        yield from _read(Input(stream, str(path), name.stem, wanted, layout, expects_lines), name.suffix)


def _read(file: Input, suffix: str) -> Iterator[Chunk]:
    named = file.layout.format
    if named and named not in READERS:
        raise MoodbagError(
            f"{file.layout.option('format', named)} is not an option. Use: {', '.join(READERS)}."
        )
    reader = READERS.get(named or suffix[1:].lower(), _by_content)
    if reader in (_json, _excel, _parquet) and (is_pipe(file.stream) or not file.stream.seekable()):
        with TemporaryFile() as copy:
            shutil.copyfileobj(file.stream, copy)
            copy.seek(0)
            yield from reader(replace(file, stream=copy))
    else:
        yield from reader(file)


def _by_content(file: Input, is_table: bool = False) -> Iterator[Chunk]:
    """Six fields split by `;;`, fastText's lines, JSON Lines, a table, or plain text, tried in that order."""
    blocks = file.blocks()
    if not (lines := next(blocks, [])):
        return iter(())
    blocks, layout = chain([lines], blocks), file.layout
    first = next((line for line in lines if line.strip()), "")
    if layout.format == "lines":
        return _by_line(blocks, pl.Series.to_frame, file.stem)
    if not layout.separator and re.match(r"\s*[024]\s*;;[^;]*;;[^;]*;;[^;]*;;[^;]*;;", first):
        return _by_line(blocks, _six_fields)
    if not layout.separator and _is_fasttext(lines, first, is_table):
        return _by_line(blocks, partial(_fasttext, quoted=is_table))
    if not is_table and file.wanted and objects.are_json(lines, file.wanted):
        return _json_from(file, blocks)
    if is_table or layout.columns or layout.separator or delimited.has_header(lines, file.wanted):
        return _delimited(file, blocks)
    if not file.expects_lines and delimited.looks_like_table(lines):
        return _guessed_table(file, blocks)
    return _by_line(blocks, pl.Series.to_frame, file.stem)


def _by_line(
    blocks: Iterator[list[str]], split: Callable[[pl.Series], pl.DataFrame], file_class: str | None = None
) -> Iterator[Chunk]:
    row = 1
    for lines in blocks:
        yield Chunk(split(pl.Series("text", lines, pl.String)), row, own_names=True, file_class=file_class)
        row += len(lines)


def _json_from(file: Input, blocks: Iterator[list[str]]) -> Iterator[Chunk]:
    """JSON is read twice, and the stream has been started on, so its lines are copied."""
    with TemporaryFile() as copy:
        copy.writelines("\n".join([*lines, ""]).encode() for lines in blocks)
        yield from _json(replace(file, stream=copy, layout=replace(file.layout, encoding="utf-8")))


def _guessed_table(file: Input, blocks: Iterator[list[str]]) -> Iterator[Chunk]:
    """Neither its suffix nor a header says that it is a table, so any error offers plain text too."""
    try:
        yield from (replace(chunk, may_be_lines=True) for chunk in _delimited(file, blocks))
    except NeedsOptions:
        raise
    except MoodbagError as error:
        raise file.layout.needs(str(error), AS_LINES) from None


def _delimited(file: Input, blocks: Iterator[list[str]]) -> Iterator[Chunk]:
    table = delimited.read(blocks, file.name, file.wanted, file.layout)
    for first in islice(table, 1):
        yield without_headers(first, file.name)
    yield from table


def _is_fasttext(lines: list[str], first: str, is_table: bool) -> bool:
    """A table may have such labels in a column, so there a label must start the file, with a space after it."""
    if not is_table:
        return any(re.search(FASTTEXT_LABEL, line) for line in lines[:SEARCHED_ROWS])
    label = re.match(r'"?(__label__[^\s"]+) ', first)
    return label is not None and not (re.search("[,;|].", label[1]) and delimited.evident_separator(lines))


def _table(file: Input) -> Iterator[Chunk]:
    return _by_content(file, is_table=True)


def _six_fields(lines: pl.Series) -> pl.DataFrame:
    frame = lines.str.splitn(";;", 6).struct.rename_fields(SIX_FIELDS).struct.unnest()
    whole = pl.col("text").is_not_null()
    label = pl.col("label").str.strip_chars().replace(POLARITIES)
    return frame.with_columns(label=pl.when(whole).then(label), text=pl.col("text").fill_null(lines))


def _fasttext(lines: pl.Series, quoted: bool) -> pl.DataFrame:
    if quoted:  # as the one column of a CSV file
        inner = lines.str.extract(r'^"(.*)"$').str.replace_all('""', '"', literal=True)
        lines = inner.fill_null(lines)
    lines = lines.str.replace_all(",__label__", ", __label__", literal=True)
    names = pl.element().str.extract(FASTTEXT_LABEL)
    labels = lines.str.extract_all(FASTTEXT_LABEL).list.eval(names)
    cells = pl.select(
        pl.when(labels.list.len() > 1).then(parquet.as_cells(labels)).otherwise(labels.list.first())
    )
    texts = lines.str.replace_all(FASTTEXT_LABEL, "").str.strip_chars()
    return pl.DataFrame({"text": texts, "label": cells.to_series()})


def _json(file: Input) -> Iterator[Chunk]:
    def blocks() -> Iterator[list[str]]:
        file.stream.seek(0)
        return line_blocks(file.stream, file.name, replace(file.layout, format="json"))

    return objects.read(blocks, file.name, file.layout)


def _parquet(file: Input) -> Iterator[Chunk]:
    import pyarrow

    try:
        yield from parquet.read(file.stream)
    except (pyarrow.ArrowException, pl.exceptions.PolarsError) as error:
        raise file.damaged("Parquet", error) from error


def _excel(file: Input) -> Iterator[Chunk]:
    import fastexcel

    try:
        yield from spreadsheets.read(file.stream.read(), file.name, file.wanted, file.layout)
    except fastexcel.FastExcelError as error:
        raise file.damaged("a spreadsheet", error) from error


def _arff(file: Input) -> Iterator[Chunk]:
    import arff

    try:
        yield weka.read(chain.from_iterable(file.blocks()), file.wanted)
    except arff.ArffException as error:
        raise file.damaged("ARFF", error) from error


def _folder(folder: Path, wanted: Sequence[str], layout: Layout) -> Iterator[Chunk]:
    """A table in parts, a folder for each class with a file for each text, or a .txt file for each class."""

    def visible(paths: Iterator[Path]) -> list[Path]:
        skipped = re.compile(r"[.~]|(readme|licen[cs]e|thumbs|desktop)(\.\w+)?$|__macosx", re.IGNORECASE)
        return sorted(p for p in paths if not any(map(skipped.match, p.relative_to(folder).parts)))

    every = visible(path for path in folder.glob("**/*") if path.is_file())
    # Spark and its kin keep their own records in files such as _SUCCESS.
    parts = [path for path in every if not path.name.startswith("_")]
    if parts and all(_is_part(path.relative_to(folder)) for path in parts):
        for path in parts:
            for chunk in _file(path, wanted, layout):
                yield _with_partition(chunk, path.relative_to(folder))
    elif documents := [path for path in every if path.parent != folder]:
        for start in range(0, len(documents), 1000):
            rows = []
            for path in documents[start : start + 1000]:
                with opened(path) as (stream, _):
                    text = "\n".join(chain.from_iterable(line_blocks(stream, str(path), layout)))
                rows.append((text, path.relative_to(folder).parts[0], path.relative_to(folder).as_posix()))
            yield Chunk(
                pl.DataFrame(rows, ["text", "label", "file"], orient="row"), start + 1, own_names=True
            )
    elif files := [path for path in every if ".txt" in map(str.lower, path.suffixes)]:
        for path in files:
            yield from _file(path, [], layout, expects_lines=True)
    else:
        raise MoodbagError(
            f"{folder} has neither a folder nor a .txt file for each class. "
            f"To read tables in it, name them, as in {folder / '*.csv'}."
        )


def _is_part(path: Path) -> bool:
    """Of a table: a Parquet file, or another file of rows in folders such as `lang=en/`."""
    is_partition = len(path.parts) > 1 and all("=" in folder for folder in path.parts[:-1])
    suffixes = {suffix.lower() for suffix in path.suffixes}
    return ".parquet" in suffixes or (is_partition and bool(suffixes & {".csv", ".tsv", ".json", ".jsonl"}))


def _with_partition(chunk: Chunk, path: Path) -> Chunk:
    """With the columns that the file's folders stand for."""
    columns = [
        pl.lit(None if value == NO_PARTITION else unquote(value), pl.String).alias(key)
        for key, equals, value in (folder.partition("=") for folder in path.parts[:-1])
        if equals and key not in chunk.frame.columns
    ]
    typed = None if chunk.typed is None else chunk.typed.with_columns(columns)
    return replace(chunk, frame=chunk.frame.with_columns(columns), typed=typed, header=None)


READERS: dict[str, Callable[[Input], Iterator[Chunk]]] = {
    **dict.fromkeys(["csv", "tsv"], _table),
    **dict.fromkeys(["txt", "lines"], _by_content),
    **dict.fromkeys(["jsonl", "ndjson", "json"], _json),
    **dict.fromkeys(["xlsx", "xlsm", "xls", "ods"], _excel),
    "parquet": _parquet,
    "arff": _arff,
}
