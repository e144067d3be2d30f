"""Blocks whose features depend on the word alone, and so are found and scored once per distinct word."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from moodbag._native.arrays import gather, offsets_of, owners
from moodbag._native.numbering import distinct
from moodbag._native.threads import pieces
from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags
from moodbag.features.blocks import PIECE_TOKENS, Block, Hits
from moodbag.features.encoded import Nested
from moodbag.features.words.unigrams import Resource, Vocabulary, look_up, meanings
from moodbag.parts import fitted, register
from moodbag.text.lines import Lines, WordIndex
from moodbag.text.negation import FLIPPED, in_scope
from moodbag.text.tokens import Tokens, intern

OPPOSITE = -0.5  # what a flipped word has of the plain word's parts


def word_bags(tokens: Tokens, wanted: np.ndarray | None = None) -> Bags:
    """Documents x words: (1 + log count) / sqrt(words in the document), of the wanted tokens or all."""
    ids = tokens.ids if wanted is None else np.where(wanted, tokens.ids, -1)
    roots = np.sqrt(tokens.lengths, dtype=np.float32)

    def count(rows: slice) -> Bags:
        offsets = tokens.offsets[rows.start : rows.stop + 1]
        bags = Bags.counted(ids[offsets[0] : offsets[-1]], offsets - offsets[0], len(tokens.lines))
        return replace(bags, values=(1 + np.log(bags.values)) / roots[rows].repeat(bags.lengths))

    return Bags.of_runs(count, pieces(tokens.offsets, *PIECE_TOKENS), len(ids))


def opposed(parts: Bags, words: Lines) -> Bags:
    """Turn the parts of flipped words in place, so that what is learned of "rude" also scores "not rude"."""
    parts.values[gather(parts.offsets, words.start_with(FLIPPED).nonzero()[0])[0]] *= OPPOSITE
    return parts


@dataclass(kw_only=True)
class NestedBlock(Block):
    """A document's features are a weighted sum of its words' parts. `scale` sets how strongly they may speak."""

    scale: float = 1.0
    negated: bool = False  # read only the words in a negation's scope

    def __post_init__(self) -> None:
        if not isinstance(self.scale, int | float) or not 0 < self.scale < 1e6:
            raise MoodbagError(f"A block's scale={self.scale} must be a number above zero.")

    @abstractmethod
    def fit(self, words: list[str], frequencies: np.ndarray, documents: int) -> Bags:
        """Learn the vocabulary from words that occur in so many of the documents, and return their parts."""

    @abstractmethod
    def parts(self, words: list[str]) -> Bags:
        """Words x features."""

    def fit_on(self, lines: Lines, frequencies: np.ndarray, documents: int) -> Bags:
        return self.fit(lines.strings, frequencies, documents)

    def parts_of(self, lines: Lines) -> Bags:
        return self.parts(lines.strings)

    def basis(self) -> np.ndarray | None:
        """[features, dimensions], if this block's weights are to be a mix of these columns."""
        return None

    def seen(self, tokens: Tokens) -> np.ndarray | None:
        """A mask of the tokens that this block reads, if not all."""
        return in_scope(tokens) if self.negated else None

    def scaled(self, parts: Bags, words: int) -> Bags:
        """The parts of so many words, checked and multiplied by `scale`."""
        if len(parts) != words or not parts.is_sound():
            raise MoodbagError(f"{type(self).__name__} must give one bag a word, with ids below its width.")
        return replace(parts, values=parts.values * self.scale)

    def encode(self, tokens: Tokens, words: Bags, parts: Bags) -> Nested:
        seen = self.seen(tokens)
        return Nested(words if seen is None else word_bags(tokens, seen), self.scaled(parts, words.width))

    def hits(self, tokens: Tokens) -> Hits:
        seen = self.seen(tokens)
        positions = np.arange(len(tokens.ids)) if seen is None else seen.nonzero()[0]
        words, parts = word_bags(tokens, seen), self.parts_of(tokens.lines)
        keys = tokens.documents[positions] * np.int64(len(tokens.lines)) + tokens.ids[positions]
        entry = distinct(keys)[1]  # in order of first appearance, as in the bags
        counts = np.bincount(entry)
        entries, offsets = gather(parts.offsets, tokens.ids[positions])
        sources = owners(offsets)
        amounts = (words.values / counts)[entry][sources] * parts.values[entries]
        return Hits(positions[sources], parts.ids[entries], amounts=amounts)


class ByteBlock(NestedBlock):
    """A nested block that reads the words' bytes, in `fit_on` and `parts_of`, and so needs no strings."""

    def fit(self, words: list[str], frequencies: np.ndarray, documents: int) -> Bags:
        return self.fit_on(Lines.of(words), frequencies, documents)

    def parts(self, words: list[str]) -> Bags:
        return self.parts_of(Lines.of(words))


@register("categories")
@dataclass(kw_only=True)
class Categories(Vocabulary, ByteBlock):
    """What resources such as lexicons know of each word or hashtag, with a scale of its own."""

    resources: dict[str, Resource]
    names_: list[str] = fitted()

    def names(self) -> pl.Series:
        return pl.Series(["NOT_" if self.negated else ""]) + super().names()

    def fit_on(self, lines: Lines, frequencies: np.ndarray, documents: int) -> Bags:
        for resource in self.resources.values():
            resource.fit()
        for name in ("_index", "_listed"):
            vars(self).pop(name, None)
        offsets, names = self._meanings(lines)
        self.names_, ids = intern(names)
        return Bags.counted(ids, offsets, self.width)

    def parts_of(self, lines: Lines) -> Bags:
        offsets, names = self._meanings(lines)
        ids = look_up(self._index, names)
        return Bags.counted(ids, offsets, self.width)

    @cached_property
    def _listed(self) -> WordIndex | None:
        """The words that the resources list, if each has the optional attribute `listed`."""
        lists: list[Any] = [getattr(resource, "listed", None) for resource in self.resources.values()]
        return None if None in lists else WordIndex(list(chain.from_iterable(lists)))

    def _meanings(self, lines: Lines) -> tuple[np.ndarray, list[str]]:
        """Each word's offset into the feature names, and the names. Words that no resource lists are skipped."""
        asked = np.arange(len(lines))
        if self._listed:
            asked = asked[(self._listed.find(lines.fingerprints()) >= 0) | ~lines.are_alphanumeric()]
        bare = [word.removeprefix("#") or word for word in lines.take(asked).strings]
        found, lengths = meanings(self.resources, bare), np.zeros(len(lines), np.int64)
        lengths[asked] = np.fromiter(map(len, found), np.int64, len(found))
        return offsets_of(lengths), list(chain.from_iterable(found))
