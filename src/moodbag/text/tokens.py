"""Documents as runs of token ids."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count

import numpy as np
import polars as pl

from moodbag._native.arrays import gathered, mapped, owners, renumbering
from moodbag._native.compiled import BytesOut, IntsOut, LongsOut, at, kernel
from moodbag._native.numbering import distinct, first_appearances
from moodbag.text.chunks import Lines, fingerprints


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
    def lines(self) -> Lines:
        """The words as bytes, for tests on all of them at once."""
        return Lines.of(self.words)

    @cached_property
    def keys(self) -> np.ndarray:
        """The fingerprint of each word."""
        return self.lines.fingerprints()

    def counts(self) -> np.ndarray:
        return np.bincount(self.ids, minlength=len(self.words))

    def lists(self) -> list[list[str]]:
        ends = zip(self.offsets[:-1], self.offsets[1:], strict=True)
        return [[self.words[i] for i in self.ids[start:end]] for start, end in ends]

    def take(self, rows: np.ndarray) -> "Tokens":
        """These documents, knowing nothing of the words of the others."""
        passages = None if self.passages is None else self.passages.gather(rows)
        return Tokens(*_compacted(self.words, *gathered(self.ids, self.offsets, rows)), passages=passages)

    def keep(self, wanted: np.ndarray) -> "Tokens":
        """Only the tokens where `wanted` is true."""
        return self.replaced(self.words, np.where(wanted, self.ids, -1))

    def replaced(self, words: list[str], ids: np.ndarray) -> "Tokens":
        """With `words[ids[t]]` for token t. The id -1 drops the token. The ids are overwritten."""
        places = None if self.places is None else self.places[ids >= 0]
        return Tokens(*_compacted(words, ids, self.offsets.copy()), places, self.passages)

    def rewrite(self, words: list[str]) -> "Tokens":
        """With `words[i]` for each `self.words[i]`. An empty string drops the token."""
        ids = distinct(fingerprints(words))[1]
        merged = list(compress(words, first_appearances(ids).tobytes()))
        tokens = replace(self, words=merged, ids=mapped(ids, self.ids))
        return tokens.keep(tokens.ids != merged.index("")) if "" in merged else tokens

    def mark(self, marks: np.ndarray, forms: Sequence[str]) -> "Tokens":
        """With token t written as `forms[marks[t]].format(word)`."""
        pairs, ids = distinct(self.ids * np.int64(len(forms)) + marks)
        bare, marked = (part.tolist() for part in np.divmod(pairs, len(forms)))
        words = list(map(str.format, map(forms.__getitem__, marked), map(self.words.__getitem__, bare)))
        return replace(self, ids=ids).rewrite(words)


def _compacted(
    words: list[str], ids: np.ndarray, offsets: np.ndarray
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Without the id -1, and without the words that do not occur. Both arrays are overwritten."""
    _close_gaps(ids, offsets, used := np.zeros(len(words), np.uint8))
    ids = ids[: offsets[-1]]
    return list(compress(words, used.tobytes())), mapped(renumbering(used), ids, ids), offsets


@kernel
def _close_gaps(ids: IntsOut, offsets: LongsOut, used: BytesOut) -> None:
    filled = start = 0
    for row in range(1, len(offsets)):
        for place in range(start, offsets[row]):
            word = ids[at(place)]
            if word >= 0:
                ids[at(filled)], used[at(word)] = word, 1
                filled += 1
        start, offsets[row] = offsets[row], filled
