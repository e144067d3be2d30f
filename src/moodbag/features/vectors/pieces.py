"""The block of features that pretrained token vectors give."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from moodbag._native.arrays import gather, offsets_of, owners
from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags
from moodbag.features.nested import NestedBlock, opposed
from moodbag.features.vectors import pretrained
from moodbag.features.words.unigrams import index_of, look_up
from moodbag.parts import fitted, register
from moodbag.text.lines import Lines
from moodbag.text.negation import FLIPPED


@register("vectors")
@dataclass(kw_only=True)
class Vectors(NestedBlock):
    """A word's features are the pieces that the pretrained model's tokenizer cuts it into.

    With V the pieces' vectors, training fits theta, a linear model of a document's summed vectors. The model
    file stores V theta, which is one weight for each piece, so prediction needs no vectors.
    """

    model: str
    dimensions: int = 128
    source_: str = fitted()  # the model at its revision, or its folder; empty in older model files
    tokenizer_: np.ndarray = fitted()  # its JSON, as UTF-8
    pieces_: int = fitted()  # the size of its vocabulary
    # The training words and their pieces are stored, since the tokenizer is the slowest step.
    words_: list[str] = fitted()
    word_pieces_: np.ndarray = fitted()
    word_offsets_: np.ndarray = fitted()

    summary = "its vector"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.model, str):
            raise MoodbagError(f"features.vectors={self.model} must name a model on the hub, or a folder.")
        if not isinstance(self.dimensions, int) or self.dimensions < 1:
            raise MoodbagError(
                f"The vectors' dimensions={self.dimensions} must be a whole number above zero."
            )

    @property
    def width(self) -> int:
        return self.pieces_

    @cached_property
    def _index(self) -> dict[str, int]:
        return index_of(self.words_)

    @cached_property
    def _definition(self) -> bytes:
        return self.tokenizer_.tobytes()

    @property
    def _tokenizer(self) -> pretrained.SubwordTokenizer:
        return pretrained.tokenizer(self._definition)

    def names(self) -> pl.Series:
        return "piece " + pl.int_range(self.width, eager=True).cast(pl.String)

    def notes(self) -> list[str]:
        return [f"Token vectors from the input embeddings of {self.source_ or self.model}."]

    def basis(self) -> np.ndarray:
        return pretrained.vectors(self.source_ or self.model, self.pieces_, self.dimensions)

    def fit(self, words: list[str], frequencies: np.ndarray, documents: int) -> Bags:
        self.source_ = pretrained.files(self.model).pinned
        self.tokenizer_ = np.frombuffer(pretrained.definition(self.source_), np.uint8)
        self.pieces_ = self._tokenizer.size
        self.words_, (self.word_pieces_, self.word_offsets_) = words, self._cut(words)
        return self.parts(words)

    def parts(self, words: list[str]) -> Bags:
        """Each word's piece counts, divided by the square root of their sum."""
        known = look_up(self._index, words)
        old, new = (known >= 0).nonzero()[0], (known < 0).nonzero()[0]
        entries, old_offsets = gather(self.word_offsets_, known[old])
        pieces, new_offsets = self._cut([words[i] for i in new.tolist()])
        rows = np.concatenate([old[owners(old_offsets)], new[owners(new_offsets)]])
        order, ids = rows.argsort(kind="stable"), np.concatenate([self.word_pieces_[entries], pieces])
        offsets = rows[order].searchsorted(np.arange(len(words) + 1))
        bags = Bags.counted(ids[order], offsets, self.width)
        bags.values[:] /= np.sqrt(bags.row_sums(bags.values)).repeat(bags.lengths)
        return opposed(bags, Lines.of(words))

    def _cut(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The piece ids of all these words, and each word's offset into them."""
        plain = [word.removeprefix(FLIPPED) for word in words]
        pieces = self._tokenizer.cut(plain) if words else []  # no new words, no tokenizer to load
        lengths = np.fromiter(map(len, pieces), np.int64)
        return np.fromiter(chain.from_iterable(pieces), np.int32), offsets_of(lengths)
