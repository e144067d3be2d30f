"""Counts of positive and of negative words."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Self, TypeVar

import numpy as np
import polars as pl

from moodbag.features.blocks import CountedBlock, Hits
from moodbag.features.words.unigrams import Rule, look_up
from moodbag.parts import fitted, register
from moodbag.text.negation import CLEAR_RATING, FLIPPED
from moodbag.text.tokens import Tokens
from moodbag.text.tweets import FROWN, SMILE
from moodbag.text.wordlists import opinion_words, rated_words, read_words

T = TypeVar("T")

SIDES = ("positive word", "negative word")
RATINGS = ("rated positive", "rated negative", "rated very positive", "rated very negative")
STRONG_RATING = 2.3
# "not rude" counts as this many positive words: unlike "polite", it seldom has a learned weight of its own, and
# unlike "not polite", it has no negator left to speak for it.
FLIPPED_NEGATIVE_COUNT = 3
_SMILE, _FROWN = re.compile(SMILE).fullmatch, re.compile(FROWN).fullmatch


def _by_word(lists: list[list[str]], plain: list[T], flipped: list[T]) -> dict[str, T]:
    """What each list gives its words, as they are and flipped. A later list overrules an earlier one."""
    found: dict[str, T] = {}
    for words, own, opposite in zip(lists, plain, flipped, strict=True):
        found |= dict.fromkeys(words, own) | dict.fromkeys(map(FLIPPED.__add__, words), opposite)
    return found


def _entries(lists: list[list[str]], names: list[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Each word's features, given those of each list. The lists are positive and negative in turn."""
    flipped = [names[side ^ 1] * (FLIPPED_NEGATIVE_COUNT if side % 2 else 1) for side in range(len(names))]
    return _by_word(lists, names, flipped)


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
        return _by_word(self.lists_, [0, 1], [1, 0])

    @cached_property
    def _features(self) -> dict[str, tuple[str, ...]]:
        return _entries(self.lists_, [SIDES[:1], SIDES[1:]])

    @property
    def listed(self) -> list[str]:
        return list(chain.from_iterable(self.lists_))

    def fit(self) -> Self:
        sources = zip((self.positive_words, self.negative_words), opinion_words(), strict=True)
        good, bad = (read_words(path) if path else shipped for path, shipped in sources)
        self.lists_ = [sorted(good - bad), sorted(bad - good)]
        return self

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        return list(map(self._features.get, words, repeat(())))


@register("ratings")
@dataclass
class Ratings:
    """VADER's graded lexicon, in two steps on each side. A word on the second step has the first one's feature too."""

    lists_: list[list[str]] = fitted()  # for each of RATINGS

    description = ""

    @cached_property
    def _features(self) -> dict[str, tuple[str, ...]]:
        return _entries(self.lists_, [RATINGS[:1], RATINGS[1:2], RATINGS[::2], RATINGS[1::2]])

    @property
    def listed(self) -> list[str]:
        return list(chain.from_iterable(self.lists_))

    def fit(self) -> Self:
        self.lists_ = [
            sorted(words) for least in (CLEAR_RATING, STRONG_RATING) for words in rated_words(least)
        ]
        return self

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        return list(map(self._features.get, words, repeat(())))


@register("faces")
@dataclass
class Faces(Rule):
    """Smiles and frowns count as opinion words, so that an emoji unseen in training still has a weight."""

    listed = ()

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        return [
            () if w[:1].isalnum() else SIDES[:1] if _SMILE(w) else SIDES[1:] if _FROWN(w) else ()
            for w in words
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
