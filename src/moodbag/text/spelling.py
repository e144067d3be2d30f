"""Spelling correction: an unknown word becomes the most frequent dictionary word one edit away.

It finds what symspellpy finds, over the same dictionary, but for all words at once. The index holds the
hash of each dictionary word, whole and with each letter blanked. A word is one edit from it when a blank
put over or between its letters, a deleted letter or a swapped pair gives one of those hashes. With
hash(w) = sum_i w_i * BASE^(i + 1) mod 2^64, every such edit is arithmetic on prefix sums.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from moodbag.parts import fitted, register
from moodbag.text.wordlists import function_words, package_file, rare_words, slang

# Nearly every shorter string is one edit from some word, and most are slang or initials.
CORRECTABLE = re.compile(r"[a-z]{5,30}")

_BASE = 0x9E3779B97F4A7C15
_INVERSE = np.uint64(pow(_BASE, -1, 2**64))
POWERS = np.array([pow(_BASE, place + 1, 2**64) for place in range(32)], dtype=np.uint64)
_BLANKS = POWERS * np.uint64(ord("_"))
# A key is a hash with a word's position in its low bits, so that one plain sort orders by both.
POSITIONS = 2**17
_POSITION_MASK = np.uint64(POSITIONS - 1)
_BATCH = 2**14


@register("speller")
@dataclass
class Speller:
    """Leaves alone slang, real words, and whatever the training texts use `frequent` times or more."""

    frequent: int = 5
    dictionary_: list[str] = fitted()  # most frequent first
    protected_: list[str] = fitted()

    def fit(self, words: list[str], counts: np.ndarray, spellings: Iterable[str] = ()) -> Self:
        self.dictionary_ = _dictionary()
        common = {words[i] for i in np.flatnonzero(counts >= self.frequent)}.union(spellings)
        listed = function_words() | slang() | rare_words()
        self.protected_ = sorted(filter(CORRECTABLE.fullmatch, listed | common.difference(self.dictionary_)))
        for derived in ("_known", "_index"):
            vars(self).pop(derived, None)
        return self

    def correct(self, words: list[str]) -> list[str]:
        known = self._known
        unknown = [
            word
            for word in words
            if word not in known
            and CORRECTABLE.fullmatch(word)
            and not (word.endswith("in") and word + "g" in known)  # "missin" is slang, not "mission"
        ]
        corrections = {}
        for start in range(0, len(unknown), _BATCH):
            batch = unknown[start : start + _BATCH]
            for word, rank in zip(batch, self._nearest(batch).tolist(), strict=True):
                if rank < POSITIONS:
                    corrections[word] = self.dictionary_[rank]
        return list(map(corrections.get, words, words))

    @cached_property
    def _known(self) -> set[str]:
        return {*self.dictionary_, *self.protected_}

    @cached_property
    def _index(self) -> np.ndarray:
        return _sorted_keys(self.dictionary_, _entry_hashes)

    def _nearest(self, words: list[str]) -> np.ndarray:
        """The dictionary position of each word's correction, or `POSITIONS`."""
        keys = _sorted_keys(words, _edit_hashes)
        hits = self._index.take(np.searchsorted(self._index, keys & ~_POSITION_MASK), mode="clip")
        found = (hits ^ keys) <= _POSITION_MASK
        ranks = np.full(len(words), POSITIONS, dtype=np.uint64)
        np.minimum.at(ranks, keys[found] & _POSITION_MASK, hits[found] & _POSITION_MASK)
        return ranks


def dictionary_path() -> Path:
    return package_file("symspellpy", "frequency_dictionary_en_82_765.txt")


@cache
def _dictionary() -> list[str]:
    table = pl.read_csv(
        dictionary_path(), has_header=False, separator=" ", schema={"word": pl.String, "count": pl.Int64}
    )
    table = table.filter(pl.col("word").str.contains("^[a-z]{4,31}$"))
    return table.sort("count", descending=True, maintain_order=True)["word"].head(POSITIONS).to_list()


def _sorted_keys(words: list[str], hashes: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Keys of all `words`, where `hashes` maps letters [words, length] to hashes [words, any number]."""
    letters = np.array(words, dtype="S").view(np.uint8).reshape(len(words), -1)
    lengths = np.count_nonzero(letters, axis=1)
    keys = []
    for length in np.flatnonzero(np.bincount(lengths)):
        rows = np.flatnonzero(lengths == length)
        hashed = hashes(letters[rows, :length].astype(np.uint64))
        keys.append((hashed & ~_POSITION_MASK | rows.astype(np.uint64)[:, None]).ravel())
    return np.sort(np.concatenate(keys))


def _entry_hashes(letters: np.ndarray) -> np.ndarray:
    length = letters.shape[1]
    terms = letters * POWERS[:length]
    whole = terms.sum(axis=1, keepdims=True)
    return np.hstack([whole, whole - terms + _BLANKS[:length]])


def _edit_hashes(letters: np.ndarray) -> np.ndarray:
    length = letters.shape[1]
    terms = letters * POWERS[:length]
    before = np.pad(terms, ((0, 0), (1, 0))).cumsum(axis=1)
    whole = before[:, -1:]
    after = whole - before
    replaced = whole - terms + _BLANKS[:length]
    inserted = before + _BLANKS[: length + 1] + after * np.uint64(_BASE)
    deleted = before[:, :-1] + after[:, 1:] * _INVERSE
    swapped = whole - np.diff(letters) * np.diff(POWERS[:length])
    return np.hstack([replaced, inserted, deleted, swapped])
