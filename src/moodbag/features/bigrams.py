"""Pairs of neighbouring tokens."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from moodbag.arrays import distinct, find
from moodbag.features.blocks import CountedBlock, Hits
from moodbag.features.words import index_of, look_up
from moodbag.parts import fitted, register
from moodbag.text.tokens import Tokens


@register("bigrams")
@dataclass
class Bigrams(CountedBlock):
    words_: list[str] = fitted()
    pairs_: np.ndarray = fitted()  # sorted int64: first * len(words_) + second

    @property
    def width(self) -> int:
        return len(self.pairs_)

    @cached_property
    def _index(self) -> dict[str, int]:
        return index_of(self.words_)

    def names(self) -> pl.Series:
        words = pl.Series(self.words_, dtype=pl.String)
        first, second = np.divmod(self.pairs_, len(self.words_))
        return words.gather(first) + " " + words.gather(second)

    def fit(self, tokens: Tokens) -> Hits:
        self.words_ = tokens.words
        positions = (tokens.documents[1:] == tokens.documents[:-1]).nonzero()[0]
        self.pairs_, ids = self._pairs(tokens.ids, positions)
        return Hits(positions, ids, span=2)

    def hits(self, tokens: Tokens) -> Hits:
        words = look_up(self._index, tokens.words).take(tokens.ids)
        known = words >= 0
        positions = ((tokens.documents[1:] == tokens.documents[:-1]) & known[1:] & known[:-1]).nonzero()[0]
        pairs, ids = self._pairs(words, positions)
        ids = find(self.pairs_, pairs).take(ids)
        kept = (ids >= 0).nonzero()[0]
        return Hits(positions.take(kept), ids.take(kept), span=2)

    def keep(self, wanted: np.ndarray) -> None:
        self.pairs_ = self.pairs_[wanted]

    def _pairs(self, words: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys = np.multiply(words[:-1], len(self.words_), dtype=np.int64)
        keys += words[1:]
        return distinct(keys.take(positions), len(self.words_) ** 2)
