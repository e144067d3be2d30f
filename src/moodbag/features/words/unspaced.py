"""Character n-grams for scripts without spaces, such as Thai, Chinese and Japanese, where a token is a character."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from moodbag._native.arrays import mapped
from moodbag._native.numbering import Numbering, distinct
from moodbag.errors import check_choice
from moodbag.features.blocks import CountedBlock, Hits
from moodbag.features.words.unigrams import index_of, look_up
from moodbag.parts import fitted, register
from moodbag.text.scanner import is_unspaced
from moodbag.text.tokens import Tokens

MAX_CHARACTERS = 50_000  # few enough that the key of a 4-gram fits in an int64


@register("unspaced")
@dataclass
class Unspaced(CountedBlock):
    """Each run of `length` such characters. Words and bigrams give the runs of one and two.

    A run is stored as an integer key, whose digits in base len(characters_) are its characters' positions there.
    """

    length: int = 3
    characters_: list[str] = fitted()
    keys_: np.ndarray = fitted()

    def __post_init__(self) -> None:
        check_choice("An unspaced block's length", self.length, (3, 4))

    @property
    def width(self) -> int:
        return len(self.keys_)

    @cached_property
    def _index(self) -> dict[str, int]:
        return index_of(self.characters_)

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering.of(self.keys_)

    def names(self) -> pl.Series:
        characters, radix = np.array(self.characters_, object), max(len(self.characters_), 1)
        digits = self.keys_[:, None] // radix ** np.arange(self.length)[::-1] % radix
        return pl.Series(list(map("".join, characters[digits].tolist())), dtype=pl.String)

    def fit(self, tokens: Tokens) -> Hits:
        self.characters_ = list(filter(is_unspaced, _foreign(tokens)[1]))[:MAX_CHARACTERS]
        for name in ("_index", "_numbering"):
            vars(self).pop(name, None)
        positions, keys = self._runs(tokens)
        self.keys_, ids = distinct(keys)
        return Hits(positions, ids, span=self.length)

    def hits(self, tokens: Tokens) -> Hits:
        positions, keys = self._runs(tokens)
        ids = self._numbering.find(keys)
        return Hits(positions[ids >= 0], ids[ids >= 0], span=self.length)

    def keep(self, wanted: np.ndarray) -> None:
        self.keys_ = self.keys_[wanted]
        vars(self).pop("_numbering", None)

    def _runs(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Where each run of known characters starts, and its key."""
        if not self.characters_:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        known, (foreign, words) = np.full(len(tokens.lines), -1, np.int32), _foreign(tokens)
        known[foreign] = look_up(self._index, words)
        digits = mapped(known, tokens.ids)
        places = (digits >= 0).nonzero()[0]
        starts, lasts = places[: 1 - self.length], places[self.length - 1 :]
        starts = starts[
            (lasts - starts < self.length) & (tokens.documents[starts] == tokens.documents[lasts])
        ]
        keys = np.zeros(len(starts), np.int64)
        for step in range(self.length):
            keys = keys * len(self.characters_) + digits[starts + step]
        return starts, keys


def _foreign(tokens: Tokens) -> tuple[np.ndarray, list[str]]:
    """The ids and the words that start beyond ASCII."""
    ids = (tokens.lines.data[tokens.lines.offsets[:-1]] > 0x7F).nonzero()[0]
    return ids, tokens.lines.take(ids).strings
