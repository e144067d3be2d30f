"""No command writes over what it reads, or over a finished run."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from moodbag.errors import MoodbagError
from moodbag.paths import model_path

STDIN, STDOUT = 0, 1


def refuse_overwriting(
    out: Path | int, inputs: Iterable[Path | int | None], run: str | Path | None = None
) -> None:
    """Refuse an output that is, under any name, one of the inputs or a file of the run that the command reads.

    Another run's files are refused too.
    A number is an open descriptor, such as `STDIN`, and a folder stands for every file in it.
    """
    if not (written := _identity(out)):
        return
    subject = "Standard output" if isinstance(out, int) else f"--out {out}"
    protected = {
        "also the input": inputs,
        "a file of the model": _run_files(run) if run else [],
        "a file of a run": _run_beside(out),
    }
    for kind, paths in protected.items():
        if written in map(_identity, _files(paths)):
            raise MoodbagError(f"{subject} is {kind}, which is never changed. Name another file.")


def _run_files(run: str | Path) -> list[Path]:
    """What a run wrote, whether `run` names its folder or its model file."""
    from moodbag.runs.folders import RUN_FILES

    path = model_path(run).resolve()
    if path.is_dir():
        return [path / name for name in RUN_FILES]
    return _run_files(path.parent) if path.name in RUN_FILES else [path]


def _run_beside(out: Path | int) -> list[Path]:
    """The files of the run, if any, in whose folder `out` lies."""
    if isinstance(out, int) or not (folder := out.resolve().parent).joinpath("run.json").exists():
        return []
    return _run_files(folder)


def _files(paths: Iterable[Path | int | None]) -> Iterator[Path | int]:
    for path in paths:
        if isinstance(path, Path) and path.is_dir():
            yield from path.rglob("*")
        elif path is not None:
            yield path


def _identity(file: Path | int) -> tuple[int, int] | None:
    """The device and inode of a regular file with something to lose. A terminal may well be read and written."""
    with suppress(OSError):
        if stat.S_ISREG((found := os.stat(file)).st_mode) and found.st_size:  # noqa: PTH116 (it may be a descriptor)
            return found.st_dev, found.st_ino
    return None
