"""Counts of positive and of negative words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from moodbag.features.blocks import CountedBlock, Hits
from moodbag.features.words import look_up
from moodbag.parts import fitted, register
from moodbag.text.tokens import Tokens
from moodbag.text.wordlists import opinion_words, read_words


@register("keywords")
@dataclass
class Keywords(CountedBlock):
    """From the user's lists, or Hu and Liu's opinion lexicon. A word in both lists counts for neither."""

    positive_words: str | None = None
    negative_words: str | None = None
    lists_: list[list[str]] = fitted()

    @property
    def width(self) -> int:
        return 2

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: side for side, words in enumerate(self.lists_) for word in words}

    def names(self) -> pl.Series:
        return pl.Series(["positive word", "negative word"])

    def fit(self, tokens: Tokens) -> Hits:
        paths = (self.positive_words, self.negative_words)
        good, bad = (
            set(read_words(p) if p else words) for p, words in zip(paths, opinion_words(), strict=True)
        )
        self.lists_ = [sorted(good - bad), sorted(bad - good)]
        return self.hits(tokens)

    def hits(self, tokens: Tokens) -> Hits:
        return Hits.of(look_up(self._index, tokens.words).take(tokens.ids))

    def keep(self, wanted: np.ndarray) -> None:
        """Both counts always stay."""
