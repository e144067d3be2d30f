"""Character n-grams inside words, which carry what is learned over to slang, inflections and misspellings."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from moodbag._native.arrays import mapped, ranges, renumbering
from moodbag._native.compiled import Ints, Longs, LongsOut, at, kernel
from moodbag._native.numbering import Numbering, distinct
from moodbag.errors import MoodbagError
from moodbag.features import bags
from moodbag.features.bags import Bags
from moodbag.features.nested import ByteBlock, opposed
from moodbag.features.words.runs import Runs
from moodbag.parts import fitted, register
from moodbag.text.lines import Lines
from moodbag.text.negation import FLIPPED

LONGEST_WORD = 30  # characters; the rest of a longer token is not read
MAX_ALPHABET = 1_000  # characters; few enough that the key of a 6-gram fits in an int64
SPACE = ord(" ")


@register("characters")
@dataclass(kw_only=True)
class Characters(Runs, ByteBlock):
    """The character n-grams of each word, padded with a space on both sides.

    An n-gram's value is its IDF, divided by the square root of the word's number of n-grams. N-grams found in
    only one distinct word are dropped. An n-gram is stored as an integer key, whose digits in base
    len(alphabet) + 1 are its characters' positions in the alphabet, counted from 1.
    """

    shortest: int = 3
    longest: int = 5
    alphabet_: np.ndarray = fitted()  # sorted code points
    keys_: np.ndarray = fitted()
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

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering.of(self.keys_)

    @cached_property
    def _digits(self) -> np.ndarray:
        """Of each code point, up to one past the alphabet's last."""
        digits = np.zeros(self.alphabet_.max(initial=0) + 2, np.int32)
        digits[self.alphabet_] = np.arange(1, len(self.alphabet_) + 1)
        return digits

    def names(self) -> pl.Series:
        return "[" + super().names() + "]"

    def _spelling(self) -> tuple[list[str], np.ndarray, int]:
        return ["", *map(chr, self.alphabet_.tolist())], self.keys_, self.longest

    def fit_on(self, lines: Lines, frequencies: np.ndarray, documents: int) -> Bags:
        for name in ("_numbering", "_digits"):
            vars(self).pop(name, None)
        points = _code_points(lines)
        counts = np.bincount(points, minlength=SPACE + 1)
        common = np.argsort(-counts, kind="stable")[: min(MAX_ALPHABET, (counts > 0).sum())]
        self.alphabet_ = np.sort(common).astype(np.int32)
        keys, offsets = self._grams(points)
        keys, ids = distinct(keys)
        shared = bags.frequencies(ids, offsets, len(keys)) > 1
        self.keys_ = keys[shared]
        grams = Bags.counted(mapped(renumbering(shared), ids, ids), offsets, self.width)
        # An upper bound on document frequency: a document counts once for each of its words with the n-gram.
        having = np.bincount(grams.ids, frequencies.repeat(grams.lengths), self.width).clip(max=documents)
        self.idf_ = (1 + np.log((1 + documents) / (1 + having))).astype(np.float32)
        self.idf_ /= self.idf_.max(initial=1)
        return self._weigh(grams, lines)

    def parts_of(self, lines: Lines) -> Bags:
        keys, offsets = self._grams(_code_points(lines))
        return self._weigh(Bags.counted(self._numbering.find(keys), offsets, self.width), lines)

    def _weigh(self, grams: Bags, words: Lines) -> Bags:
        lengths = np.sqrt(grams.lengths, dtype=np.float32)
        values = self.idf_.take(grams.ids) / lengths.repeat(grams.lengths)
        return opposed(replace(grams, values=values), words)

    def _grams(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The keys of all n-grams of the padded words, and each word's offset into the keys."""
        digits = self._digits.take(points, mode="clip")
        starts = (points == SPACE).nonzero()[0]
        keys, offsets = (
            np.empty((len(points) + len(starts)) * (self.longest - self.shortest + 1), np.int64),
            np.zeros_like(starts),
        )
        _cut_grams(digits, starts, len(self.alphabet_) + 1, self.shortest, self.longest, keys, offsets)
        return keys[: offsets[-1]], offsets


@kernel
def _cut_grams(
    digits: Ints, starts: Longs, radix: int, shortest: int, longest: int, keys: LongsOut, offsets: LongsOut
) -> None:
    """Write the key of every n-gram. The digit 0 marks a character outside the alphabet, which ends n-grams."""
    count = 0
    for word in range(1, len(starts)):
        for first in range(starts[word - 1], starts[word] + 1):
            key = 0
            for last in range(first, min(first + longest, starts[word] + 1)):
                if not digits[at(last)]:
                    break
                key = key * radix + digits[at(last)]
                if last - first + 1 >= shortest:
                    keys[at(count)] = key
                    count += 1
        offsets[word] = count


def _code_points(words: Lines) -> np.ndarray:
    """The words between spaces, of which neighbours share one."""
    text = (b" " + words.data.tobytes()).replace(b"\n", b" ").replace(f" {FLIPPED}".encode(), b" ")
    points = np.frombuffer(text.decode().encode("utf-32-le"), "<i4")
    spaces = (points == SPACE).nonzero()[0]
    excess = spaces[1:] - spaces[:-1] - 1 - LONGEST_WORD
    long = (excess > 0).nonzero()[0]
    return (
        np.delete(points, ranges(spaces[long] + 1 + LONGEST_WORD, excess[long])[0]) if len(long) else points
    )
