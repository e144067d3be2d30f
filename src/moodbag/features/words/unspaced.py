"""Character n-grams for scripts without spaces, such as Thai, Chinese and Japanese, where a token is a character."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moodbag._native.compiled import Ints, IntsOut, Longs, LongsOut, at, kernel
from moodbag._native.numbering import Numbering
from moodbag.errors import check_choice
from moodbag.features.blocks import CountedBlock, Hits
from moodbag.features.words.runs import Runs
from moodbag.features.words.unigrams import index_of, look_up
from moodbag.parts import fitted, register
from moodbag.text.scanner import is_unspaced
from moodbag.text.tokens import Tokens

MAX_CHARACTERS = 50_000  # few enough that the key of a 4-gram fits in an int64


@register("unspaced")
@dataclass
class Unspaced(Runs, CountedBlock):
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

    def _spelling(self) -> tuple[list[str], np.ndarray, int]:
        return self.characters_, self.keys_, self.length

    def fit(self, tokens: Tokens) -> Hits:
        self.characters_ = list(filter(is_unspaced, _foreign(tokens)[1]))[:MAX_CHARACTERS]
        for name in ("_index", "_numbering"):
            vars(self).pop(name, None)
        positions, keys = self._runs(tokens)
        numbering = Numbering(len(keys))  # most runs are new
        ids, self.keys_ = numbering.add(keys), numbering.keys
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
        starts, keys = np.empty(len(tokens.ids), np.int32), np.empty(len(tokens.ids), np.int64)
        count = _find_runs(
            tokens.ids, tokens.offsets, known, len(self.characters_), self.length, starts, keys
        )
        return starts[:count], keys[:count]


@kernel
def _find_runs(
    ids: Ints, offsets: Longs, known: Ints, radix: int, length: int, starts: IntsOut, keys: LongsOut
) -> int:
    count = 0
    for row in range(len(offsets) - 1):
        run = 0
        for last in range(offsets[row], offsets[row + 1]):
            run = (run + 1) * (known[at(ids[at(last)])] >= 0)
            if run >= length:
                key = 0
                for place in range(last + 1 - length, last + 1):
                    key = key * radix + known[at(ids[at(place)])]
                starts[at(count)], keys[at(count)] = last + 1 - length, key
                count += 1
    return count


def _foreign(tokens: Tokens) -> tuple[np.ndarray, list[str]]:
    """The ids and the words that start beyond ASCII."""
    ids = (tokens.lines.data[tokens.lines.offsets[:-1]] > 0x7F).nonzero()[0]
    return ids, tokens.lines.take(ids).strings
