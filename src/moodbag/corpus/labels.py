"""Label cells to label names, once for each distinct cell."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io import limits
from moodbag.io.nested import parsed

AMOUNT = re.compile(r"[-+$€£¥ ]*\d[\d,. ]*[$€£¥%]?")
NUMBER = re.compile(r"[-+]?(\d{1,15}(\.\d+)?|\.\d+)")
LIST_MARKS = ",;|#"
WORD_MARKS = "+/& "  # these also occur within the name of one class
_SENTIMENTS = {
    -1: "negative neg - bad unfavorable unfavourable unhappy dissatisfied dislike con cons",
    0: "neutral neu neut mixed",
    1: "positive pos + good favorable favourable happy satisfied like pro pros",
}
POLARITY = {name: polarity for polarity, names in _SENTIMENTS.items() for name in names.split()}


def tidy(label: object) -> str:
    """The label without stray spaces, and 3.0 as 3."""
    spaced = " ".join(unicodedata.normalize("NFC", str(label)).split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", spaced.replace("\u2212", "-"))


def key(label: object) -> str:
    """Equal for the spellings of one label."""
    folded = unicodedata.normalize("NFKC", tidy(label)).casefold()
    return re.sub(r"(?<=\w)\.$", "", folded)


def as_numbers(labels: Iterable[str]) -> list[float] | None:
    """Their values, if all labels are numbers."""
    labels = list(labels)
    return list(map(float, labels)) if all(map(NUMBER.fullmatch, labels)) else None


def in_order(labels: Iterable[str]) -> list[str]:
    """Sorted; by value, if all are numbers."""
    names = sorted(labels)
    return sorted(names, key=float) if as_numbers(names) else names


def in_cell(cell: str, separator: str | None, where: str) -> tuple[list[str], bool]:
    """The labels in a cell, and whether it is a list of them."""
    if (value := _literal(cell)) is None:
        parts = cell.split(separator) if separator else [cell]
        return [tidy(part) for part in parts if part.strip()], bool(separator)
    if is_structure(cell):
        raise MoodbagError(f"{where} holds {cell[:60]}, which is no label or list of labels.")
    return [tidy(label) for label in value if label is not None and tidy(label)], True


def is_structure(cell: str) -> bool:
    """Whether the cell is an object, or a list of more than plain values."""
    value = _literal(cell)
    return isinstance(value, dict) or any(isinstance(item, dict | list | tuple) for item in value or ())


def _literal(cell: str) -> Any:
    """A list or an object, in JSON or as Python prints it. {"choices": ["a", "b"]} is its one list."""
    cell = cell.strip()
    is_tuple = cell.startswith(("('", '("'))  # of strings, whereas (0, 1) may name a range
    if not (is_tuple or cell[:1] + cell[-1:] in ("[]", "{}")) or len(cell) > 100_000:
        return None
    if (value := parsed(cell)) is None:
        try:
            # NumPy prints no commas between the items, and Python would join them into one.
            value = ast.literal_eval(re.sub(r"(?<=[^,\[]['\"])\s+(?=['\"])", ", ", cell))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return None  # a label in brackets, such as [removed]
    if isinstance(value, dict) and len(value) == 1 and isinstance(only := next(iter(value.values())), list):
        return only
    return value if isinstance(value, dict | list | set | tuple) else None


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
    cells = cells.filter(~cells.str.contains(r"^\s*[\[{]"))
    names = cells.str.split(separator).explode() if separator else cells
    count = names.str.strip_chars().str.to_lowercase().n_unique()
    if count - (len(merged) if isinstance(merged, Mapping) else 0) > limits.LABELS:
        limits.check_labels(1, count, holder)


def are_amounts(labels: list[str]) -> bool:
    return len(labels) > 25 and all(map(AMOUNT.fullmatch, labels)) and not all(map(str.isdigit, labels))


def are_classes(labels: list[str], rows: int) -> bool:
    """As against amounts, ids and free text."""
    return not are_amounts(labels) and (len(labels) < 20 or len(labels) <= rows / 2)


def combination(labels: list[str], are_few: bool) -> tuple[str, str] | None:
    """A label that plainly joins others, with the mark between them.

    Plainly means that all its parts also occur alone, or in another order; or that it is written as a list
    of words, such as `joy,fear`, and one of them occurs in another label.
    """
    keys = set(map(key, labels))
    for mark in LIST_MARKS + (WORD_MARKS if are_few else ""):
        joined = {label: frozenset(map(key, label.split(mark))) for label in labels if mark in label}
        orders, uses = Counter(joined.values()), Counter(chain(*joined.values()))
        if are_amounts(labels) and len(uses.keys() & keys) < 0.8 * len(uses):
            continue  # prices with a decimal comma, as against numbered labels
        plain = []
        for label, parts in joined.items():
            is_list = mark in LIST_MARKS and f"{mark} " not in label and not AMOUNT.fullmatch(label)
            shares_a_part = any(part in keys or uses[part] > 1 for part in parts)
            if "" not in parts and (parts <= keys or orders[parts] > 1 or (is_list and shares_a_part)):
                plain.append(label)
        # One "Sales & Marketing" beside "Sales" and "Marketing" is a class of its own.
        if len(plain) >= (1 if mark in LIST_MARKS else 2):
            return plain[0], mark
    return None
