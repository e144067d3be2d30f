"""Label cells to label names, once for each distinct cell."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io import limits

AMOUNT = re.compile(r"[-+$€£¥ ]*\d[\d,. ]*[$€£¥%]?")


def tidy(label: object) -> str:
    """The label without stray spaces, and 3.0 as 3."""
    spaced = " ".join(unicodedata.normalize("NFC", str(label)).split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", spaced.replace("\u2212", "-"))


def key(label: object) -> str:
    """Equal for the spellings of one label."""
    folded = unicodedata.normalize("NFKC", tidy(label)).casefold()
    return re.sub(r"(?<=\w)\.$", "", folded)


def in_cell(cell: str, separator: str | None) -> tuple[list[str], bool]:
    """The labels in a cell, and whether it is a list of them."""
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]") and len(cell) < 100_000:
        try:
            return [tidy(label) for label in ast.literal_eval(cell) if tidy(label)], True
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            pass  # a label in brackets, such as [removed]
    parts = cell.split(separator) if separator else [cell]
    return [tidy(part) for part in parts if part.strip()], bool(separator)


def renaming(names: Mapping[Any, Any] | list[Any] | None, option: str) -> dict[str, str | None]:
    """A map from keys to new labels. A list names the labels 0, 1, 2 and so on."""
    if not isinstance(names, Mapping | list | None):
        raise MoodbagError(
            f"data.{option}={names} is not a map. Write 'data.{option}={{1:negative,3:null}}'."
        )
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names or [])
    return {key(old): None if new is None else tidy(new) for old, new in pairs}


def spellings(counts: Counter[str]) -> dict[str, str]:
    """For each key, its most frequent spelling; of equally frequent ones, the plainest."""
    by_rank = sorted(counts, key=lambda label: (counts[label], label == key(label), label))
    return {key(label): label for label in by_rank}


def check_few_enough(cells: pl.Series, separator: str | None, merged: object, holder: str) -> None:
    """Refuse a column of ids before any work is done for each of its cells."""
    cells = cells.filter(~cells.str.contains(r"^\s*\["))
    names = cells.str.split(separator).explode() if separator else cells
    count = names.str.strip_chars().str.to_lowercase().n_unique()
    if count - (len(merged) if isinstance(merged, Mapping) else 0) > limits.LABELS:
        limits.check_labels(1, count, holder)


def check_are_classes(labels: list[str], rows: int, holder: str) -> None:
    amounts = all(map(AMOUNT.fullmatch, labels)) and not all(label.isdigit() for label in labels)
    if len(labels) > 25 and amounts:
        kind = "an amount, such as a price"
    elif len(labels) >= 20 and len(labels) > rows / 2:
        kind = "an id, an amount or free text"
    else:
        return
    raise MoodbagError(
        f'{holder} has {len(labels):,} values in {rows:,} rows, such as "{labels[0][:40]}": that is '
        f"{kind}, not a class. Name another column with data.label, or merge values with data.label_map."
    )


def check_are_single(labels: Iterable[str], holder: str) -> None:
    """Refuse "joy,anger" beside "joy" and "anger", which may be one class or two."""
    keys = set(map(key, labels))
    for label, mark in product(sorted(keys), ",;|"):
        if mark in label and all(key(part) in keys for part in label.split(mark)):
            raise MoodbagError(
                f'{holder} holds "{label}", which looks like several labels. If so, add '
                f"'data.label_separator=\"{mark}\"'; if it is one class, add 'data.label_separator=\"\"'."
            )
