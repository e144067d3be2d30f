"""Python values to `Corpus`: lists, generators, and NumPy, pandas and Polars columns."""

from collections.abc import Iterable, Mapping, Set
from datetime import date
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np

from moodbag.corpus.corpus import Corpus, Kind, are_shares
from moodbag.errors import MoodbagError
from moodbag.io import limits
from moodbag.io.dates import parse_times
from moodbag.io.strings import as_list, as_string, as_strings, as_texts, is_missing

Labelling = tuple[np.ndarray, list[Any], Kind]  # votes [rows, labels], classes, kind


def corpus_from(
    texts: Any, labels: Any, queries: Any = None, weights: Any = None, groups: Any = None, times: Any = None
) -> tuple[Corpus, np.ndarray]:
    """The corpus, and the caller's own value for each of its labels, in scikit-learn's order."""
    texts = as_texts(texts)
    if not len(texts):
        raise MoodbagError("There are no texts. Pass one for each label.")
    votes, classes, kind = _labelling(labels)
    extras: dict[str, Any] = {
        "queries": None if queries is None else as_strings(queries, "queries"),
        "weights": None if weights is None else _weights(weights),
        "groups": None if groups is None else as_strings(groups, "groups"),
        "times": None if times is None else _times(times),
    }
    for name, values in {"labels": votes, **extras}.items():
        if values is not None and len(values) != len(texts):
            raise MoodbagError(f"There are {len(texts):,} texts but {len(values):,} {name}. Pass one a text.")
    names = tuple(as_string(value, "labels", row) or "" for row, value in enumerate(classes))
    counted = kind != "votes" or not are_shares(votes)
    return Corpus(texts, names, votes, kind, counted=counted, **extras), np.array(classes)


def label_layout(labels: Any, classes: np.ndarray) -> dict[str, Any]:
    """How the caller gave the labels, so that answers come back alike: a table's keep the order of its columns."""
    own = classes.tolist()
    given = labels if isinstance(labels, Mapping) else getattr(labels, "columns", ())
    order = [own.index(name) for name in given] if len(given) == len(own) else list(range(len(own)))
    matrix = len(given) > 0 or is_matrix(labels, own)
    return {"classes": [own[column] for column in order], "columns": order, "matrix": matrix}


def is_matrix(labels: Any, classes: list[Any]) -> bool:
    """Whether these labels are a table of marks or votes whose columns have no names."""
    if classes != list(range(len(classes))) or hasattr(labels, "columns"):
        return False
    if isinstance(labels, list | tuple):
        return all(isinstance(row, list | tuple | np.ndarray) and len(row) == len(classes) for row in labels)
    return getattr(labels, "shape", ())[1:] == (len(classes),)


def _labelling(labels: Any) -> Labelling:
    if hasattr(labels, "toarray"):
        labels = labels.toarray()
    shape: tuple[int, ...] = getattr(labels, "shape", ())
    if len(shape) == 2 and shape[1] != 1:
        if not hasattr(labels, "columns"):
            return _table(np.asarray(labels), list(range(shape[1])))
        if len(set(labels.columns)) != shape[1]:
            raise MoodbagError("Two columns of labels share a name. Rename one.")
        labels = {name: labels[name] for name in labels.columns}
    if isinstance(labels, Mapping):
        return _named_table(labels)
    values = as_list(labels, "labels")
    types = set(map(type, values))
    if types and all(issubclass(kind, Mapping) for kind in types):
        return _named_table({key: [row.get(key) for row in values] for key in set(chain(*values))})
    if any(issubclass(kind, list | tuple | Set | np.ndarray) for kind in types):
        return _label_sets(values)
    return _marked(values, np.arange(len(values)), len(values), "label")


def _label_sets(rows: list[Any]) -> Labelling:
    for row, value in enumerate(rows):
        if not isinstance(value, list | tuple | Set | np.ndarray):
            raise MoodbagError(
                f"labels[{row}] is {value!r}, among lists. Pass a list for every text, [] for none."
            )
    values, lengths = list(chain.from_iterable(rows)), list(map(len, rows))
    is_grid = len(set(lengths)) == 1 and not isinstance(rows[0], Set)
    if is_grid and values and all(issubclass(kind, Number | np.bool_) for kind in set(map(type, values))):
        if lengths[0] == 1:
            return _labelling(values)
        if not all(0 <= value <= 1 for value in set(values)) and not isinstance(rows[0], np.ndarray):
            raise MoodbagError(
                f"labels such as {rows[0]} may be vote counts or numbered labels. "
                "Pass numpy.array(labels) for votes, or a set a row for labels."
            )
        return _table(np.array(rows), list(range(lengths[0])))
    return _marked(values, np.repeat(np.arange(len(rows)), lengths), len(rows), "labels")


def _marked(values: list[Any], rows: np.ndarray, size: int, kind: Kind) -> Labelling:
    """One vote in `rows[i]` for `values[i]`."""
    try:
        distinct = set(values)
    except TypeError as error:
        raise MoodbagError(f"Labels must be strings, whole numbers or booleans ({error}).") from error
    if any(map(is_missing, distinct)):
        row = rows[list(map(is_missing, values)).index(True)]
        raise MoodbagError(f"labels[{row}] is missing. Leave out the rows without a label.")
    limits.check_labels(size, len(distinct), "labels")
    classes = _in_order(distinct)
    codes = {value: code for code, value in enumerate(classes)}
    votes = np.zeros((size, len(classes)), np.float32)
    votes[rows, np.fromiter(map(codes.__getitem__, values), np.intp, len(values))] = 1
    return votes, classes, kind


def _in_order(labels: Iterable[Any]) -> list[Any]:
    classes = [value.item() if isinstance(value, np.generic) else value for value in labels]
    for value in classes:
        if not isinstance(value, str | int) and not (isinstance(value, float) and value.is_integer()):
            raise MoodbagError(
                f"The label {value!r} is not a class. Use strings, whole numbers or booleans; "
                "sort continuous amounts into a few ranges."
            )
    if len({isinstance(value, str) for value in classes}) > 1:
        raise MoodbagError("The labels mix strings and numbers. Use one or the other.")
    return sorted(classes)


def _named_table(columns: Mapping[Any, Any]) -> Labelling:
    classes = _in_order(columns)
    lists = [as_list(columns[name], f"labels[{name!r}]") for name in classes]
    if len(set(map(len, lists))) != 1:
        raise MoodbagError("The labels need one or more columns, all of one length.")
    return _table(
        [_numbers(values, f"labels[{name!r}]") for name, values in zip(classes, lists, strict=True)], classes
    )


def _table(counts: np.ndarray | list[np.ndarray], classes: list[Any]) -> Labelling:
    """Vote counts or shares, as a matrix or its columns. Where all are 0 or 1, they are label sets."""
    counts = np.column_stack(counts) if isinstance(counts, list) else _numbers(counts, "labels")
    limits.check_labels(len(counts), len(classes), "labels")
    counts = np.where(np.isnan(counts), 0, counts)
    if are_shares(counts):
        return counts.astype(np.float32), classes, "votes"
    for row, column in np.argwhere((counts < 0) | np.isinf(counts) | (counts != counts.round()))[:1]:
        raise MoodbagError(
            f"Row {row} has {counts[row, column]:g} votes for {classes[column]!r}. "
            "Use whole numbers from 0, or in every row shares from 0 to 1."
        )
    return counts.astype(np.float32), classes, "votes" if (counts > 1).any() else "labels"


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise MoodbagError(f"{name} must hold numbers alone ({error}).") from error


def _weights(values: Any) -> np.ndarray:
    weights = _numbers(as_list(values, "weights"), "weights")
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise MoodbagError("weights must be one finite number a text, none negative and not all zero.")
    return weights.astype(np.float32)


def _times(values: Any) -> np.ndarray:
    values = as_list(values, "times")
    cells = as_strings([value.isoformat() if isinstance(value, date) else value for value in values], "times")
    return parse_times(cells, lambda row: f"times[{row}]", "Pass dates, or strings such as 2024-01-31.")
