"""Pairs of neighbouring tokens."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from moodbag.arrays import distinct, find, mapped, renumbering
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
        pairs, ids = self._pairs(tokens.ids, tokens.offsets)
        self.pairs_ = pairs[1:] - 1
        ids -= 1
        return Hits(None, ids, span=2)

    def hits(self, tokens: Tokens) -> Hits:
        words = mapped(look_up(self._index, tokens.words), tokens.ids)
        pairs, ids = self._pairs(words, tokens.offsets, unknown=words < 0)
        return Hits(None, mapped(find(self.pairs_, pairs - 1), ids), span=2)

    def keep(self, wanted: np.ndarray) -> None:
        first, second = np.divmod(self.pairs_[wanted], max(len(self.words_), 1))
        used = np.zeros(len(self.words_), bool)
        used[first] = used[second] = True
        self.words_, places = list(compress(self.words_, used.tolist())), renumbering(used).astype(np.int64)
        self.pairs_ = places[first] * len(self.words_) + places[second]
        vars(self).pop("_index", None)

    def _pairs(
        self, words: np.ndarray, offsets: np.ndarray, unknown: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distinct keys and each token's: one more than its pair with the next, or 0 if it has none."""
        keys = np.multiply(words, len(self.words_), dtype=np.int64)
        keys[:-1] += words[1:] + 1
        keys[offsets[offsets > 0] - 1] = 0
        if unknown is not None:
            keys[:-1] *= ~(unknown[:-1] | unknown[1:])
        return distinct(keys, len(self.words_) ** 2 + 1)
