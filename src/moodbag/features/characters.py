"""Character n-grams inside words, which carry what is learned over to slang, inflections and misspellings."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from moodbag.arrays import distinct, find, owners
from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags
from moodbag.features.nested import NestedBlock
from moodbag.parts import fitted, register

LONGEST_WORD = 30  # characters; the rest of a longer token is not read
MAX_ALPHABET = 1_000  # its sixth power fits an int64
SPACE = ord(" ")


@register("characters")
@dataclass(kw_only=True)
class Characters(NestedBlock):
    """The n-grams of " word ", by IDF over the root of their number. One that only one word has is left out.

    An n-gram's key is its characters' places in the alphabet, from 1, as the digits of a number.
    """

    shortest: int = 3
    longest: int = 5
    alphabet_: np.ndarray = fitted()  # sorted code points
    keys_: np.ndarray = fitted()  # sorted
    idf_: np.ndarray = fitted()

    summary = "its letters"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shortest not in range(1, 7) or self.longest not in range(self.shortest, 7):
            raise MoodbagError(
                f"Character n-grams of {self.shortest} to {self.longest} must lie within 1 to 6."
            )

    @property
    def width(self) -> int:
        return len(self.keys_)

    def names(self) -> pl.Series:
        radix = len(self.alphabet_) + 1
        digits = self.keys_[:, None] // radix ** np.arange(self.longest)[::-1] % radix
        points = np.append(1, self.alphabet_).astype("<u4")[digits]
        grams = pl.Series(points.view(f"<U{self.longest}").ravel().tolist(), dtype=pl.String)
        return "[" + grams.str.strip_chars_start("\x01") + "]"

    def fit(self, words: list[str], frequencies: np.ndarray, documents: int) -> Bags:
        points = _code_points(words)
        counts = np.bincount(points, minlength=SPACE + 1)
        common = np.argsort(-counts, kind="stable")[: min(MAX_ALPHABET, (counts > 0).sum())]
        self.alphabet_ = np.sort(common).astype(np.int32)
        rows, keys, ids = self._grams(points)
        grams = Bags.counted([rows], [ids], [len(keys)], len(words))
        shared = grams.frequencies() > 1
        grams, self.keys_ = grams.keep(shared), keys[shared]
        having = np.bincount(grams.ids, frequencies.repeat(grams.lengths), self.width).clip(max=documents)
        self.idf_ = (1 + np.log((1 + documents) / (1 + having))).astype(np.float32)
        self.idf_ /= self.idf_.max(initial=1)
        return self._weigh(grams)

    def parts(self, words: list[str]) -> Bags:
        rows, keys, ids = self._grams(_code_points(words))
        ids = find(self.keys_, keys).take(ids)
        return self._weigh(Bags.counted([rows], [ids], [self.width], len(words)))

    def _weigh(self, grams: Bags) -> Bags:
        lengths = np.sqrt(grams.lengths, dtype=np.float32)
        return replace(grams, values=self.idf_.take(grams.ids) / lengths.repeat(grams.lengths))

    def _grams(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each n-gram's word, the distinct keys, and each n-gram's place among those."""
        radix = len(self.alphabet_) + 1
        digits = find(self.alphabet_, points).astype(np.int64) + 1
        words = owners(np.append((points == SPACE).nonzero()[0][::2], len(points)))
        rows, keys, key, valid = [], [], np.zeros(len(points) + 1, np.int64), np.ones(len(points) + 1, bool)
        for n in range(1, self.longest + 1):
            last = digits[n - 1 :]
            key = key[: len(last)] * radix + last
            valid = valid[: len(last)] & (last > 0) & (words[: len(last)] == words[n - 1 :])
            if n >= self.shortest:
                starts = valid.nonzero()[0]
                rows.append(words.take(starts))
                keys.append(key.take(starts))
        return np.concatenate(rows), *distinct(np.concatenate(keys), radix**self.longest)


def _code_points(words: list[str]) -> np.ndarray:
    padded = "".join([f" {word[:LONGEST_WORD]} " for word in words])
    return np.frombuffer(padded.encode("utf-32-le"), "<u4").astype(np.int32)
