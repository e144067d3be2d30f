"""What a block of features must do. Every feature of a text is traced to the tokens that gave it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import polars as pl

from moodbag.errors import MoodbagError
from moodbag.text.tokens import Tokens

PIECE_TOKENS = (25_000, 100_000)  # enough to be worth a thread, few enough to stay in the cache


@dataclass(frozen=True, eq=False)
class Hits:
    """Occurrences of features: feature `ids[h]` stands on the `span` tokens from `positions[h]` on."""

    positions: np.ndarray | None  # rising; None is a hit at each token, with the id -1 for no feature
    ids: np.ndarray
    span: int = 1
    amounts: np.ndarray | None = None  # how much of the feature each hit gives; None is one each

    def placed(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions and ids of the real hits."""
        if self.positions is not None:
            return self.positions, self.ids
        return (positions := (self.ids >= 0).nonzero()[0]), self.ids.take(positions)

    def offsets(self, tokens: Tokens) -> np.ndarray:
        """Where each document's hits start, and where the last one's end."""
        if len(self.ids) != len(tokens.ids if self.positions is None else self.positions):
            raise MoodbagError("A block's hits must have an id for each position, or else for each token.")
        if self.positions is None:
            return tokens.offsets
        return self.positions.searchsorted(tokens.offsets.astype(self.positions.dtype))


class Block(ABC):
    """A fitted vocabulary of features."""

    summary = ""  # what explanations call all of this block's features, if they are too many to list

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def names(self) -> pl.Series: ...

    @abstractmethod
    def hits(self, tokens: Tokens) -> Hits:
        """The known features that occur in these documents."""

    def fingerprints(self) -> np.ndarray:
        """A number from 0 for each feature, by which another fit finds the same one."""
        return (self.names().hash().to_numpy() >> 1).view(np.int64)

    def notes(self) -> list[str]:
        """What the run's log and report should say of this block."""
        return []

    def spellings(self) -> list[str]:
        """Words that spelling correction must leave alone for this block. It is asked before `fit`."""
        return []


class CountedBlock(Block):
    """Features that are counted, then selected and weighted together."""

    @abstractmethod
    def fit(self, tokens: Tokens) -> Hits:
        """Learn the vocabulary, and return the hits of these documents."""

    @abstractmethod
    def keep(self, wanted: np.ndarray) -> None:
        """Forget the features where the mask is false."""


class DenseBlock(Block):
    """A few features with values of their own."""

    @abstractmethod
    def fit(self, tokens: Tokens, seed: int) -> None: ...

    @abstractmethod
    def values(self, tokens: Tokens) -> np.ndarray:
        """[documents, width]"""
