"""Documents as runs of token ids."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
import polars as pl

from moodbag._native.arrays import gathered, mapped, owners, renumbering
from moodbag._native.compiled import BytesOut, IntsOut, LongsOut, at, kernel
from moodbag._native.numbering import distinct, first_appearances
from moodbag.text.lines import Lines


def intern(strings: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct strings in order of first appearance, and each string's index among them."""
    index: defaultdict[str, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(index.__getitem__, strings), np.int32, len(strings))
    return list(index), ids


@dataclass(frozen=True, eq=False)
class Tokens:
    """Document d is `[words[i] for i in ids[offsets[d]:offsets[d + 1]]]`."""

    lines: Lines  # the words, which are distinct, and each of which occurs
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

    @property
    def words(self) -> list[str]:
        """Made when first asked for. Scoring does without, as it is slow and holds the interpreter's lock."""
        return self.lines.strings

    @cached_property
    def keys(self) -> np.ndarray:
        """The fingerprint of each word."""
        return self.lines.fingerprints()

    def counts(self) -> np.ndarray:
        return np.bincount(self.ids, minlength=len(self.lines))

    def lists(self) -> list[list[str]]:
        ends = zip(self.offsets[:-1], self.offsets[1:], strict=True)
        return [[self.words[i] for i in self.ids[start:end]] for start, end in ends]

    def take(self, rows: np.ndarray) -> "Tokens":
        """These documents, knowing nothing of the words of the others."""
        passages = None if self.passages is None else self.passages.gather(rows)
        return Tokens(*_compacted(self.lines, *gathered(self.ids, self.offsets, rows)), passages=passages)

    def keep(self, wanted: np.ndarray) -> "Tokens":
        """Only the tokens where `wanted` is true."""
        return self.replaced(self.lines, np.where(wanted, self.ids, -1))

    def replaced(self, lines: Lines, ids: np.ndarray) -> "Tokens":
        """With the word in line `ids[t]` for token t. The id -1 drops the token. The ids are overwritten."""
        places = None if self.places is None else self.places[ids >= 0]
        return Tokens(*_compacted(lines, ids, self.offsets.copy()), places, self.passages)

    def rewrite(self, words: list[str]) -> "Tokens":
        """With `words[i]` for each `self.words[i]`. An empty string drops the token."""
        lines = Lines.of(words)
        numbers = distinct(lines.fingerprints())[1]
        alike = first_appearances(numbers).nonzero()[0].astype(np.int32)[numbers]
        alike[lines.offsets[1:] - lines.offsets[:-1] == 1] = -1
        return self.replaced(lines, mapped(alike, self.ids))

    def mark(self, marks: np.ndarray, forms: Sequence[str]) -> "Tokens":
        """With token t written as `forms[marks[t]].format(word)`."""
        pairs, ids = distinct(self.ids * np.int64(len(forms)) + marks)
        bare, marked = np.divmod(pairs, len(forms))
        words = list(map(str.format, map(forms.__getitem__, marked.tolist()), self.lines.take(bare).strings))
        return replace(self, ids=ids).rewrite(words)


def _compacted(lines: Lines, ids: np.ndarray, offsets: np.ndarray) -> tuple[Lines, np.ndarray, np.ndarray]:
    """Without the id -1, and without the words that do not occur. Both arrays are overwritten."""
    _close_gaps(ids, offsets, used := np.zeros(len(lines), np.uint8))
    ids = ids[: offsets[-1]]
    if len(kept := used.view(bool).nonzero()[0]) == len(lines):
        return lines, ids, offsets
    return lines.take(kept), mapped(renumbering(used), ids, ids), offsets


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
