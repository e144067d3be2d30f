"""The benchmark's data, as lists of raw strings. Rows are streamed, so that reading leaves no peak behind."""

import csv
import hashlib
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from benchmarks.measuring import ROOT

Rows = Iterable[tuple[str, Any]]  # a text, and its label or a 0/1 mark for each label
POLARITY = {"0": "negative", "2": "neutral", "4": "positive"}
EMOTIONS, MIN_SHARE, QUICK_STEP = 28, 0.1, 20


@dataclass(frozen=True)
class Folders:
    data: Path
    nltk: Path
    tenfold: Path  # laid out like `data`


def records(file: Path) -> Iterator[list[str]]:
    with file.open(encoding=_encoding(file), newline="") as stream:
        yield from csv.reader(stream, **_dialect(file))


def write(file: Path, rows: Iterable[Iterable[str]]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", encoding=_encoding(file), newline="") as stream:
        csv.writer(stream, **_dialect(file)).writerows(rows)


def _encoding(file: Path) -> str:
    return "latin-1" if file.parent.name == "sentiment140" else "utf-8"


def _dialect(file: Path) -> dict[str, Any]:
    return {"delimiter": "\t", "quoting": csv.QUOTE_NONE, "quotechar": None} if file.suffix == ".tsv" else {}


def shrink(data: Path, out: Path) -> None:
    """Every twentieth row of each set; the first, which may be a header, is among them."""
    for name in ("sentiment140", "reactions", "tweeteval", "goemotions", "app_reviews", "editorials"):
        for file in (data / name).glob("*.[ct]sv"):
            write(out / name / file.name, islice(records(file), 0, None, QUICK_STEP))


def columns(rows: Rows) -> tuple[list[str], list[Any]]:
    texts, labels = [], []
    for text, label in rows:
        texts.append(text)
        labels.append(label)
    return texts, labels


def tweets(data: Path, part: str, step: int = 1) -> Rows:
    """The training rows are sorted by class, so a step keeps the classes' shares."""
    name, step = ("train.csv", step) if part == "train" else ("test_emoticon.csv", 1)
    return (
        (row[5], POLARITY[row[0]]) for row in islice(records(data / "sentiment140" / name), 0, None, step)
    )


def _tweeteval(folders: Folders, part: str) -> Rows:
    return ((row[0], row[1]) for row in islice(records(folders.data / "tweeteval" / f"{part}.csv"), 1, None))


def _reactions(folders: Folders, part: str, presence: bool) -> Rows:
    rows = records(folders.data / "reactions" / f"{part}.csv")
    header = next(rows)
    for row in rows:
        votes = [int(count) for count in row[1:6]]
        marks = [int(count >= MIN_SHARE * sum(votes)) for count in votes]
        yield row[0], marks if presence else header[1 + votes.index(max(votes))]


def tenfold_folder(data: Path) -> Path:
    """Named after the rows and the code that make the set, so that a change in either builds a new one."""
    digest = hashlib.sha256()
    for file in [*sorted(data.glob("sentiment140/*.csv")), ROOT / "benchmarks" / "tenfold.py"]:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return user_cache_path("moodbag-benchmarks") / digest.hexdigest()[:16]


def _goemotions(folders: Folders, part: str) -> Rows:
    for text, numbers, _ in records(folders.data / "goemotions" / f"{part}.tsv"):
        given = set(map(int, numbers.split(",")))
        yield text, [int(label in given) for label in range(EMOTIONS)]


def _fifths(rows: Rows, part: str) -> Rows:
    """For a set without test rows of its own, every fifth row is one."""
    return (row for number, row in enumerate(rows) if (number % 5 == 0) == (part == "test"))


def _reviews(folders: Folders) -> Rows:
    with zipfile.ZipFile(folders.nltk / "movie_reviews.zip") as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(".txt")):
            yield archive.read(name).decode(), name.split("/")[1]


def sentences() -> Rows:
    for label in ("negative", "positive"):
        with (ROOT / "data" / "polarity" / f"{label}.txt").open(encoding="utf-8") as lines:
            yield from ((line.strip(), label) for line in lines)


CORPORA: dict[str, Callable[[Folders, str], Rows]] = {
    "tweets": lambda folders, part: tweets(folders.data, part),
    "tweets/4": lambda folders, part: tweets(folders.data, part, 4),
    "tweets/33": lambda folders, part: tweets(folders.data, part, 33),
    "tenfold": lambda folders, part: tweets(folders.tenfold, part),
    "tweeteval": _tweeteval,
    "reactions": partial(_reactions, presence=False),
    "reactions presence": partial(_reactions, presence=True),
    "goemotions": _goemotions,
    "movie_reviews": lambda folders, part: _fifths(_reviews(folders), part),
    "polarity": lambda folders, part: _fifths(sentences(), part),
}
