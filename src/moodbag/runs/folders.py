"""Who may write where: a finished run or sweep is never overwritten, and nor is any file of the user's."""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from moodbag.errors import MoodbagError

# The first of each is written last, and whole: a folder that has it is finished.
RUN_FILES = (
    "metrics.json",
    "model.safetensors",
    "predictions.csv",
    "report.html",
    "top_features.csv",
    "mistakes.csv",
    "config.yaml",
    "run.json",
    "split.npz",
    "learned.npz",
    "tensorboard",
    "csv_logs",
    "mlruns",
    "train.arff",
    "test.arff",
    "lexicon.dic",
    "noisy_labels.csv",
    "effects.csv",
    "effects.svg",
    "by.csv",
)
EVALUATION_FILES = (
    "metrics.json",
    "predictions.csv",
    "report.html",
    "top_features.csv",
    "mistakes.csv",
    "by.csv",
)
SWEEP_FILES = ("summary.csv", "summary.html")

UNFINISHED = ".unfinished"  # lists the names that a job may write, and outlives it only if it is killed
LOCK = ".lock.moodbag"
OUTPUT_KEYS = ("out", "logger", "callbacks", "trainer")


@contextmanager
def claim(
    out: str | Path, names: tuple[str, ...], or_next: bool = False, inputs: Any = None
) -> Iterator[Path]:
    """A folder in which to write `names`. If the block fails, they go, with any folder made for them.

    Without `out`, it is a fresh folder under runs/. With `or_next`, a taken name gets a number. `inputs` is the job's
    config, whose files are safe even where a killed job has left them.
    """
    folder = Path(out).expanduser() if out else Path("runs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}")
    made = [parent for parent in folder.parents if not parent.exists()]
    if or_next or not out:
        folder = _fresh(folder)
        made.insert(0, folder)
    elif not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        made.insert(0, folder)
    elif not folder.is_dir():
        raise MoodbagError(f"out={folder} is a file. Name a folder.")
    _refuse_finished(folder)
    try:
        with _locked(folder):
            _prepare(folder, names, inputs)
            try:
                yield folder
            except BaseException:
                if not (folder / names[0]).exists():
                    _remove(folder, names)
                raise
            finally:
                (folder / UNFINISHED).unlink(missing_ok=True)
    finally:
        with suppress(OSError):  # only empty folders go
            for path in made:
                path.rmdir()


def _fresh(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = wanted.with_name(f"{wanted.name}-{number}") if number > 1 else wanted
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise MoodbagError(f"Another run is writing to {folder}. Name another folder with out=.") from None
    try:
        with lock:
            yield
    finally:
        (folder / LOCK).unlink(missing_ok=True)


def _refuse_finished(folder: Path) -> None:
    for kind, names in (("run", RUN_FILES), ("sweep", SWEEP_FILES)):
        if (folder / names[0]).exists():
            raise MoodbagError(
                f"{folder} already holds a finished {kind} ({names[0]}), which is never overwritten. "
                "Name another folder with out=, or leave that out to get a fresh one."
            )


def _prepare(folder: Path, names: tuple[str, ...], inputs: Any) -> None:
    _refuse_finished(folder)  # again, since another run may have finished before the lock was taken
    marker = folder / UNFINISHED
    listed = marker.read_text(encoding="utf-8").split() if marker.exists() else []
    leftovers = tuple(name for name in (*RUN_FILES, *SWEEP_FILES) if name in listed)
    if taken := [name for name in names if name not in leftovers and (folder / name).exists()]:
        raise MoodbagError(
            f"{folder} already holds {', '.join(taken)}, which would be overwritten. "
            "Name another folder with out=."
        )
    if needed := _among_inputs(folder, leftovers, inputs):
        raise MoodbagError(
            f"{folder} holds {', '.join(needed)} of an unfinished run, which this one reads and would remove. "
            "Name another folder with out=."
        )
    _remove(folder, leftovers)
    marker.write_text("\n".join(names), encoding="utf-8")


def _among_inputs(folder: Path, names: tuple[str, ...], config: Any) -> list[str]:
    """The names in the folder that some value of the config refers to, as a path or a pattern."""
    present = {name: (folder / name).resolve() for name in names if (folder / name).exists()}
    read = set(_paths(config)) if present else set()
    return [
        name
        for name, path in present.items()
        if any(other.is_relative_to(path) for other in read)
        or (name == "model.safetensors" and path.parent in read)  # a model is also named by its folder
    ]


def _paths(config: Any) -> Iterator[Path]:
    """Every existing path that a config may mean to read. Those under `OUTPUT_KEYS` are written instead."""
    if isinstance(config, dict):
        yield from _paths([value for key, value in config.items() if key not in OUTPUT_KEYS])
    elif isinstance(config, list):
        for value in config:
            yield from _paths(value)
    elif isinstance(config, str):
        path = os.path.expanduser(config)  # noqa: PTH111 (Path.expanduser raises on any string that begins with ~)
        matches = glob.glob(glob.escape(path)) or glob.glob(path)  # noqa: PTH207
        yield from (Path(match).resolve() for match in matches)


def _remove(folder: Path, names: tuple[str, ...]) -> None:
    for path in (folder / name for name in names):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
