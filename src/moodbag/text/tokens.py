"""Documents as runs of token ids."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count

import numpy as np
import polars as pl

from moodbag._native.arrays import gathered, mapped, offsets_of, owners, renumbering
from moodbag._native.numbering import distinct, first_appearances
from moodbag.text.chunks import fingerprints


def intern(strings: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct strings in order of first appearance, and each string's index among them."""
    index: defaultdict[str, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(index.__getitem__, strings), np.int32, len(strings))
    return list(index), ids


@dataclass(frozen=True, eq=False)
class Tokens:
    """Document d is `[words[i] for i in ids[offsets[d]:offsets[d + 1]]]`."""

    words: list[str]  # distinct, and each one occurs
    ids: np.ndarray  # int32 [tokens]
    offsets: np.ndarray  # int64 [documents + 1]
    places: np.ndarray | None = None  # [tokens, 2]: start and end in the text, kept for explanations
    passages: pl.Series | None = None  # [documents]: the whole texts, kept if an encoder is to read them

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def documents(self) -> np.ndarray:
        """The document of each token."""
        return owners(self.offsets)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def keys(self) -> np.ndarray:
        """The fingerprint of each word."""
        return fingerprints(self.words)

    def counts(self) -> np.ndarray:
        return np.bincount(self.ids, minlength=len(self.words))

    def lists(self) -> list[list[str]]:
        ends = zip(self.offsets[:-1], self.offsets[1:], strict=True)
        return [[self.words[i] for i in self.ids[start:end]] for start, end in ends]

    def take(self, rows: np.ndarray) -> "Tokens":
        """These documents, knowing nothing of the words of the others."""
        passages = None if self.passages is None else self.passages.gather(rows)
        return replace(self._subset(*gathered(self.ids, self.offsets, rows)), passages=passages)

    def keep(self, wanted: np.ndarray) -> "Tokens":
        """Only the tokens where `wanted` is true."""
        places = None if self.places is None else self.places[wanted]
        kept = self._subset(self.ids.compress(wanted), offsets_of(wanted)[self.offsets])
        return replace(kept, places=places, passages=self.passages)

    def rewrite(self, words: list[str]) -> "Tokens":
        """With `words[i]` for each `self.words[i]`. An empty string drops the token."""
        ids = distinct(fingerprints(words))[1]
        merged = list(compress(words, first_appearances(ids).tolist()))
        tokens = replace(self, words=merged, ids=mapped(ids, self.ids))
        return tokens.keep(tokens.ids != merged.index("")) if "" in merged else tokens

    def mark(self, marks: np.ndarray, forms: Sequence[str]) -> "Tokens":
        """With token t written as `forms[marks[t]].format(word)`."""
        pairs, ids = distinct(self.ids * np.int64(len(forms)) + marks)
        words = [forms[pair % len(forms)].format(self.words[pair // len(forms)]) for pair in pairs.tolist()]
        return replace(self, ids=ids).rewrite(words)

    def _subset(self, ids: np.ndarray, offsets: np.ndarray) -> "Tokens":
        used = np.zeros(len(self.words), bool)
        used[ids] = True
        return Tokens(list(compress(self.words, used.tolist())), mapped(renumbering(used), ids, ids), offsets)
