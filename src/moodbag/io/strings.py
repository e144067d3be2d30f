"""Python values to strings: lists, generators, and NumPy, pandas and Polars columns."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import polars as pl

from moodbag._native.forks import evaluate
from moodbag.errors import MoodbagError
from moodbag.io import limits


def as_texts(values: Any, name: str = "texts") -> pl.Series:
    """String [rows]. None and NaN are empty texts."""
    texts = as_strings(values, name)
    return limits.check_texts(
        evaluate(texts, pl.first().fill_null("")) if texts.has_nulls() else texts,
        lambda row: f"{name}[{row}]",
    )


def utf8(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The bytes, and each text's offset in them."""
    array: Any = texts.to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = array.buffers()
    return np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)


def as_strings(values: Any, name: str) -> pl.Series:
    """String [rows], null for None and NaN."""
    if isinstance(values, pl.Series) and values.dtype == pl.String:
        return values
    values = as_list(values, name)
    if values and isinstance(values[0], str):
        try:
            return pl.Series(values, dtype=pl.String)
        except (TypeError, ValueError):
            pass  # some value needs a closer look
    return pl.Series([as_string(value, name, row) for row, value in enumerate(values)], dtype=pl.String)


def as_list(values: Any, name: str) -> list[Any]:
    if isinstance(values, list):
        return values
    shape = getattr(values, "shape", None)
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable) or shape == ():
        raise MoodbagError(f"{name} is one {type(values).__name__}. Pass a list with one value a row.")
    if shape is not None and len(shape) > 1:
        if shape[1:] != (1,):
            raise MoodbagError(f"{name} has the shape {tuple(shape)}. Pass one column.")
        return np.asarray(values)[:, 0].tolist()
    if hasattr(values, "to_pylist"):
        return values.to_pylist()
    if hasattr(values, "to_list"):
        return values.to_list()
    return values.tolist() if hasattr(values, "tolist") else list(values)


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or (value != value) is True or _is_nan(value)


def _is_nan(value: Any) -> bool:
    return isinstance(value, np.floating) and bool(np.isnan(value))


def as_string(value: Any, name: str, row: int) -> str | None:
    if isinstance(value, str):
        # Half an emoji, as a cut tweet ends, becomes U+FFFD; two halves side by side are rejoined.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if is_missing(value):
        return None
    if isinstance(value, bytes) or hasattr(value, "__len__"):
        fix = 'Decode it first, as in .decode("utf-8").' if isinstance(value, bytes) else "Pass a string."
        raise MoodbagError(f"{name}[{row}] is of type {type(value).__name__}. {fix}")
    return str(value)
