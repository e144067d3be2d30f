"""Paths and streams to bytes and lines."""

import bz2
import codecs
import glob
import gzip
import io
import lzma
import os
import select
import shlex
import stat
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from moodbag.errors import MoodbagError
from moodbag.io import limits
from moodbag.io.hints import NeedsOptions, Reading, Spelling, as_override

BLOCK_BYTES = 1 << 22
LINE_CHARACTERS = 5 * limits.TEXT_BYTES
AS_LINES = Reading({"format": "lines"}, "each whole line is a text")
USUAL_ENCODINGS = (
    Reading({"encoding": "cp1252"}, "Windows saved it in a Western language"),
    Reading({"encoding": "latin-1"}, "it is ISO 8859-1"),
    Reading({"encoding": "utf-16"}, "it is UTF-16"),
)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a file cannot say of itself."""

    format: str | None = None
    encoding: str = "utf-8"
    columns: list[str] | None = None  # the names, for a file without a header
    separator: str | None = None  # between cells
    sheet: str | None = None
    records: str | None = None  # in JSON, the dotted name of the list that holds the rows

    spell: ClassVar[Spelling] = staticmethod(as_override)

    def option(self, key: str, value: str) -> str:
        """How the user sets an option."""
        return shlex.join(type(self).spell(key, value))

    def needs(self, problem: str, *readings: Reading, table: str = "") -> NeedsOptions:
        return NeedsOptions(problem, readings, table, type(self).spell)


def matching(patterns: Any) -> list[Path]:
    """The paths that a path, a pattern or a list of them names."""
    paths = []
    if patterns == []:
        raise MoodbagError("The list of files is empty. Name one or more.")
    for pattern in patterns if isinstance(patterns, list) else [patterns]:
        path = Path(str(pattern)).expanduser()
        found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not found:
            raise MoodbagError(f"There is no file {pattern}. Check the path, which starts from {Path.cwd()}.")
        paths += found
    return list(dict.fromkeys(paths))


def _unzip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise MoodbagError(f"{path} holds {len(names)} files. Unpack it, and name those to read.")
        return archive.open(names[0])


def _unzstd(path: Path) -> Any:
    import pyarrow

    return io.BufferedReader(pyarrow.input_stream(path, compression="zstd"))


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _unzstd,
    ".zip": _unzip,
}


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Path]]:
    """The unpacked bytes, and the file's name without its compression."""
    unpack = UNPACKERS.get(path.suffix.lower())
    try:
        with unpack(path) if unpack else path.open("rb") as stream:
            name = stream.name if unpack is _unzip else path.stem if unpack else path.name
            yield stream, Path(name)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise MoodbagError(
            f"{path} cannot be read ({error}). Check that it is whole and readable."
        ) from error


def line_blocks(stream: Any, name: str, layout: Layout) -> Iterator[list[str]]:
    """Lines without their ends, a few megabytes at a time. Only LF, CR and CRLF end a line."""
    try:
        "".encode(layout.encoding)
        encoding = codecs.lookup(layout.encoding).name
    except (LookupError, TypeError) as error:
        raise MoodbagError(
            f"{layout.option('encoding', layout.encoding)} is not an encoding. Try utf-8, cp1252 or utf-16."
        ) from error
    decode = codecs.getincrementaldecoder("utf-8-sig" if encoding == "utf-8" else encoding)()
    decoder = io.IncrementalNewlineDecoder(decode, translate=True)
    done, rest = 0, ""
    while True:
        data = _available(stream)
        try:
            text = decoder.decode(data, final=not data)
            if text.count("\0", 0, 1000) > min(len(text), 1000) / 3 > 1:
                raise UnicodeError
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = done + before.count(b"\n") + 1
            problem = f"{name}, line {line:,}, is not {layout.encoding} text. Save it as UTF-8"
            advice = f"{problem}, or name its encoding, as in {layout.option('encoding', 'cp1251')}."
            if encoding != "utf-8":
                raise MoodbagError(advice) from error
            raise layout.needs(advice, *USUAL_ENCODINGS) from error
        # Files joined end to end have a byte-order mark at the start of each.
        *lines, rest = (rest + text).removeprefix("\ufeff").replace("\n\ufeff", "\n").split("\n")
        if not data and rest:
            lines.append(rest)
        done += len(lines)
        if len(rest) > LINE_CHARACTERS and layout.format != "json":
            raise limits.too_long(f"{name}, line {done + 1:,},")
        if lines:
            yield lines
        if not data:
            return


def is_pipe(stream: Any) -> bool:
    """Or a terminal. `seekable` cannot tell, since on Windows a pipe claims to be."""
    try:
        return not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except (OSError, ValueError):
        return False  # a stream in memory, or one that unpacks another


def _available(stream: Any) -> bytes:
    """A block, or less when a pipe falls silent: its writer may be waiting for our answer."""
    data, may_wait = bytearray(), is_pipe(stream)
    while len(data) < BLOCK_BYTES and (piece := stream.read1(BLOCK_BYTES - len(data))):
        data += piece
        pause = 0.01 if len(data) >= 4096 else 0.001  # a writer in bulk sends whole buffers
        # Windows can poll only sockets, so there each piece is answered at once.
        if may_wait and (sys.platform == "win32" or not select.select([stream], [], [], pause)[0]):
            break
    return bytes(data)
