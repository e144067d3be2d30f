"""Features that depend on one word: itself, or what resources such as WordNet and lexicons make of it."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import chain, compress, repeat
from operator import add
from typing import Protocol, Self

import numpy as np
import polars as pl

from moodbag._native.arrays import mapped, offsets_of, owners, spread, spread_offsets
from moodbag.features.bags import frequencies
from moodbag.features.blocks import CountedBlock, Hits
from moodbag.parts import fitted, register
from moodbag.text.lines import WordIndex
from moodbag.text.negation import is_not
from moodbag.text.tokens import Tokens, intern


class Resource(Protocol):
    """It may also have `listed`: words among which are all that it knows of those made of ASCII letters and digits."""

    @property
    def description(self) -> str:
        """A line for the run's log and report, or nothing."""

    def fit(self) -> Self: ...

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        """The feature names of each word; none for a word that the resource does not know."""


class Rule:
    """A resource with nothing to load or to report."""

    description = ""

    def fit(self) -> Self:
        return self


def meanings(resources: dict[str, Resource], words: list[str]) -> list[tuple[str, ...]]:
    """For each word, the feature names that all the resources give it, in one tuple."""
    each = [resource.lookup(words) for resource in resources.values()]
    return reduce(lambda known, more: list(map(add, known, more)), each) if each else [()] * len(words)


def look_up(index: dict[str, int], names: list[str]) -> np.ndarray:
    """The id of each name, or -1."""
    return np.fromiter(map(index.get, names, repeat(-1)), np.int32, len(names))


def index_of(names: list[str]) -> dict[str, int]:
    return dict(zip(names, range(len(names)), strict=True))


class Vocabulary:
    """A mixin for blocks whose features are named by resources. A feature's id is its index in `names_`."""

    resources: dict[str, Resource]
    names_: list[str]

    @property
    def width(self) -> int:
        return len(self.names_)

    @cached_property
    def _index(self) -> dict[str, int]:
        return index_of(self.names_)

    def names(self) -> pl.Series:
        return pl.Series(self.names_, dtype=pl.String)

    def notes(self) -> list[str]:
        return [resource.description for resource in self.resources.values() if resource.description]

    def spellings(self) -> list[str]:
        """Collected from the resources that have the optional method `spellings`."""
        offered = [
            resource.spellings() for resource in self.resources.values() if hasattr(resource, "spellings")
        ]
        return list(chain.from_iterable(offered))


@register("words")
@dataclass
class Words(Vocabulary, CountedBlock):
    """Each word is replaced by the features that the resources give it, such as its synset and categories.

    The word itself is a feature if no resource knows it, or if `keep_words` is set.
    """

    resources: dict[str, Resource] = field(default_factory=dict)
    keep_words: bool = False
    names_: list[str] = fitted()
    # With resources, whose features stand for words: the words of the training rows, and how many rows have each.
    words_: list[str] | None = field(default=None, init=False, repr=False, compare=False)
    documents_: np.ndarray | None = field(default=None, init=False, repr=False, compare=False)

    @cached_property
    def _word_index(self) -> WordIndex:
        return WordIndex(self.names_)

    def fit(self, tokens: Tokens) -> Hits:
        if not self.resources:
            self.names_ = tokens.words
            return Hits(None, tokens.ids)
        for resource in self.resources.values():
            resource.fit()
        names, places, offsets = self._replace(tokens.words)
        self.names_, ids = intern(names)
        self.words_ = tokens.words
        self.documents_ = frequencies(tokens.ids, tokens.offsets, len(tokens.words))
        return _spread(tokens, ids[places], offsets)

    def hits(self, tokens: Tokens) -> Hits:
        if not self.resources:
            return Hits(None, mapped(self._word_index.find(tokens.keys), tokens.ids))
        names, places, offsets = self._replace(tokens.words)
        ids = look_up(self._index, names)[places]
        return _spread(tokens, ids[ids >= 0], offsets_of(ids >= 0)[offsets])

    def keep(self, wanted: np.ndarray) -> None:
        self.names_ = list(compress(self.names_, wanted.tobytes()))
        for name in ("_index", "_word_index"):
            vars(self).pop(name, None)

    def _replace(self, words: list[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
        """(names, places, offsets): word i has the features `names[p]`, p in `places[offsets[i]:offsets[i + 1]]`."""
        found = meanings(self.resources, words)
        lengths = np.fromiter(map(len, found), np.int64, len(found))
        stays = np.logical_or(lengths == 0, self.keep_words)
        offsets, kept = offsets_of(lengths + stays), list(compress(words, stays.tolist()))
        is_word = np.zeros(offsets[-1], bool)
        is_word[offsets[:-1][stays]] = True
        places = np.where(is_word, is_word.cumsum() - 1, len(kept) + (~is_word).cumsum() - 1)
        return [*kept, *chain.from_iterable(filter(None, found))], places, offsets


def _spread(tokens: Tokens, ids: np.ndarray, offsets: np.ndarray) -> Hits:
    """Give each token the features of its word. Word w has the features `ids[offsets[w]:offsets[w + 1]]`."""
    ends = spread_offsets(tokens.ids, offsets, np.arange(len(tokens.ids) + 1))
    spread(tokens.ids, offsets, ids, found := np.empty(ends[-1], np.int32))
    return Hits(owners(ends), found)


@register("negate")
@dataclass
class Negate(Rule):
    """The Twitter paper's NEGATE feature, on "not" and "n't"."""

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        return [("NEGATE",) if word[-1] == "t" and is_not(word) else () for word in words]
