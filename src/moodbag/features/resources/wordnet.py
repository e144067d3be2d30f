"""A word's most frequent WordNet sense, from the table that scripts/build_wordnet.py writes."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import polars as pl

from moodbag.features.resources.wordtable import WordTable
from moodbag.parts import fitted, register
from moodbag.paths import shipped


@register("wordnet")
@dataclass
class WordNet:
    table_: WordTable = fitted()

    def fit(self) -> Self:
        self.table_ = _synsets()
        return self

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        """One synset name for each word, such as `grieve.v.01`; none for a function or unknown word."""
        return self.table_.lookup(words)

    @property
    def description(self) -> str:
        return f"WordNet 3.0: {len(self.table_.entries):,} synsets, the most frequent sense of each word"


def inflections(words: list[str]) -> list[tuple[str, str]]:
    """The (inflected form, base form) pairs whose base form is among `words`."""
    return _forms().filter(pl.col("base").is_in(words)).select("form", "base").rows()


@cache
def _forms() -> pl.DataFrame:
    return pl.read_parquet(shipped("wordnet") / "forms.parquet")


@cache
def _synsets() -> WordTable:
    synsets = _forms()["synset"]
    rows = synsets.rank("dense").to_numpy().astype(np.int32) - 1
    return WordTable(_forms()["form"].to_list(), rows, synsets.unique().sort().to_list())
