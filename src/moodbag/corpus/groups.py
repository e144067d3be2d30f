"""Rows divided into groups by the values of a column."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from moodbag.corpus import labels

EMPTY = "(empty)"


@dataclass(frozen=True, eq=False)
class Groups:
    """The values of a column, the commonest first. As with labels, case and stray spaces make no new value."""

    by: str
    names: list[str]
    codes: np.ndarray  # [rows]: each row's place in `names`

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        by, cells = cells.name, cells.fill_null("").alias("cell")
        found = dict(cells.value_counts().rows())
        keys = {cell: _key(cell) for cell in found}
        spellings, sizes = Counter[str](), Counter[str]()
        for cell, size in found.items():
            spellings[labels.tidy(cell) or EMPTY] += size
            sizes[keys[cell]] += size
        places = {key: place for place, key in enumerate(sorted(sizes, key=lambda key: (-sizes[key], key)))}
        codes = cells.replace_strict({cell: places[key] for cell, key in keys.items()}, return_dtype=pl.Int32)
        return cls(by, list(map(labels.spellings(spellings).__getitem__, places)), codes.to_numpy())

    def rows_with(self, value: str) -> np.ndarray:
        """bool [rows]"""
        return np.array([_key(name) == _key(value) for name in self.names])[self.codes]


def _key(cell: str) -> str:
    return labels.key(cell) or EMPTY
