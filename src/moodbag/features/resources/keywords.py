"""Counts of positive and of negative words."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from moodbag.features.blocks import CountedBlock, Hits
from moodbag.features.words.unigrams import Rule, look_up
from moodbag.parts import fitted, register
from moodbag.text.tokens import Tokens
from moodbag.text.tweets import FROWN, SMILE
from moodbag.text.wordlists import opinion_words, read_words

SIDES = ("positive word", "negative word")
_SMILE, _FROWN = re.compile(SMILE).fullmatch, re.compile(FROWN).fullmatch


@register("opinion")
@dataclass
class Opinion:
    """The user's lists, or Hu and Liu's opinion lexicon. A word in both lists counts for neither."""

    positive_words: str | None = None
    negative_words: str | None = None
    lists_: list[list[str]] = fitted()

    description = ""

    @cached_property
    def sides(self) -> dict[str, int]:
        return {word: side for side, words in enumerate(self.lists_) for word in words}

    def fit(self) -> Self:
        sources = zip((self.positive_words, self.negative_words), opinion_words(), strict=True)
        good, bad = (read_words(path) if path else shipped for path, shipped in sources)
        self.lists_ = [sorted(good - bad), sorted(bad - good)]
        return self

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        names = [SIDES[:1], SIDES[1:], ()]
        return [names[side] for side in look_up(self.sides, words).tolist()]


@register("faces")
@dataclass
class Faces(Rule):
    """Smiles and frowns count as opinion words, so that an emoji unseen in training still has a weight."""

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        return [
            () if w.isalnum() else SIDES[:1] if _SMILE(w) else SIDES[1:] if _FROWN(w) else () for w in words
        ]


@register("keywords")
@dataclass
class Keywords(CountedBlock):
    opinion: Opinion

    @property
    def width(self) -> int:
        return len(SIDES)

    def names(self) -> pl.Series:
        return pl.Series(SIDES)

    def fit(self, tokens: Tokens) -> Hits:
        self.opinion.fit()
        return self.hits(tokens)

    def hits(self, tokens: Tokens) -> Hits:
        return Hits(None, look_up(self.opinion.sides, tokens.words).take(tokens.ids))

    def keep(self, wanted: np.ndarray) -> None:
        """Both counts always stay."""
