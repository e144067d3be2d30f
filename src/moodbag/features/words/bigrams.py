"""Pairs of neighbouring tokens."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from moodbag._native.arrays import renumbering
from moodbag._native.compiled import Ints, Longs, LongsOut, at, kernel
from moodbag._native.numbering import Numbering
from moodbag._native.threads import in_threads, pieces
from moodbag.features.blocks import PIECE_TOKENS, CountedBlock, Hits
from moodbag.features.words.runs import Runs
from moodbag.parts import fitted, register
from moodbag.text.lines import WordIndex
from moodbag.text.tokens import Tokens


@register("bigrams")
@dataclass
class Bigrams(Runs, CountedBlock):
    words_: list[str] = fitted()
    pairs_: np.ndarray = fitted()  # each bigram's int64 key: first word's id * len(words_) + second word's id

    separator = " "

    @property
    def width(self) -> int:
        return len(self.pairs_)

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self.words_)

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering.of(self.pairs_)

    def _spelling(self) -> tuple[list[str], np.ndarray, int]:
        return self.words_, self.pairs_, 2

    def fit(self, tokens: Tokens) -> Hits:
        self.words_ = tokens.words
        numbering, ids = Numbering(len(tokens.ids) // 4), np.empty_like(tokens.ids)
        known = np.arange(len(self.words_), dtype=np.int32)
        for rows in pieces(tokens.offsets, *PIECE_TOKENS):
            keys, places = self._keys(tokens, rows, known)
            numbering.add(keys, ids[places])
        self.pairs_ = numbering.keys
        return Hits(None, ids, span=2)

    def hits(self, tokens: Tokens) -> Hits:
        known, numbering = self._index.find(tokens.keys), self._numbering
        ids = np.empty_like(tokens.ids)

        def find(rows: slice) -> None:
            keys, places = self._keys(tokens, rows, known)
            numbering.find(keys, ids[places])

        list(in_threads(find, pieces(tokens.offsets, *PIECE_TOKENS)))
        return Hits(None, ids, span=2)

    def keep(self, wanted: np.ndarray) -> None:
        first, second = np.divmod(self.pairs_[wanted], max(len(self.words_), 1))
        used = np.zeros(len(self.words_), bool)
        used[first] = used[second] = True
        self.words_, places = list(compress(self.words_, used.tobytes())), renumbering(used).astype(np.int64)
        self.pairs_ = places[first] * len(self.words_) + places[second]
        for name in ("_index", "_numbering"):
            vars(self).pop(name, None)

    def _keys(self, tokens: Tokens, rows: slice, known: np.ndarray) -> tuple[np.ndarray, slice]:
        """The key of the bigram that starts at each token of these rows, and the slice of those tokens.

        `known` maps ids in `tokens` to ids in `words_`. A row's last token, or an unknown word, gives -1.
        """
        offsets = tokens.offsets[rows.start : rows.stop + 1]
        keys = np.empty(offsets[-1] - offsets[0], np.int64)
        _pair(tokens.ids, offsets, known, len(self.words_), keys)
        return keys, slice(offsets[0], offsets[-1])


@kernel
def _pair(ids: Ints, offsets: Longs, known: Ints, size: int, keys: LongsOut) -> None:
    start = offsets[0]
    for place in range(len(keys) - 1):
        first, second = known[at(ids[at(start + place)])], known[at(ids[at(start + place + 1)])]
        # An unknown word is -1: the shift spreads its sign bit over the whole key, without a branch.
        keys[place] = first * size + second | (first | second) >> 31
    for end in offsets:
        if end > start:
            keys[end - start - 1] = -1
