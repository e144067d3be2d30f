"""Fitted features with their weights: what turns texts into margins."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from moodbag._native.threads import cut, in_threads, pieces
from moodbag.features.featurizer import Featurizer
from moodbag.parts import register
from moodbag.scoring.batches import in_batches
from moodbag.text.tokenizer import byte_offsets

# Of text. Larger pieces share more of the work on words; a lone one divides its own steps among threads.
PIECE_BYTES = (100_000, 4_000_000)


@register("table")
@dataclass
class Table:
    featurizer: Featurizer
    weights: np.ndarray  # float32 [features + 1, labels]; the last row is the bias

    @property
    def outputs(self) -> int:
        return self.weights.shape[1]

    @cached_property
    def names(self) -> pl.Series:
        """Of each feature, as explanations call it."""
        return self.featurizer.names(brief=True)

    def margins(self, texts: pl.Series, queries: pl.Series | None = None) -> np.ndarray:
        def batch(rows: slice) -> np.ndarray:
            return self._margins(texts[rows], None if queries is None else queries[rows])

        if len(texts) < 100:
            return self.featurizer.encode(texts, queries).scores(self.weights)
        return in_batches(batch, len(texts), self.outputs)

    def _margins(self, texts: pl.Series, queries: pl.Series | None) -> np.ndarray:
        def score(rows: slice) -> np.ndarray:
            encoded = self.featurizer.encode(texts[rows], None if queries is None else queries[rows])
            return encoded.scores(self.weights)

        offsets = byte_offsets(texts)
        if self.featurizer.context:  # the encoder divides its own work among threads
            return np.concatenate([score(rows) for rows in cut(offsets, 1 + offsets[-1] // PIECE_BYTES[1])])
        return np.concatenate(list(in_threads(score, pieces(offsets, *PIECE_BYTES))))

    @cached_property
    def split_context(self) -> tuple["Table", np.ndarray]:
        """A table that has an encoder's block, without it; and that block's rows of the weights."""
        plain, context, rows = copy(self.featurizer), self.featurizer.context, self.featurizer.context_columns
        plain.blocks = {name: block for name, block in plain.blocks.items() if block is not context}
        return Table(plain, np.delete(self.weights, rows, axis=0)), self.weights[rows]

    def shifted(self, offsets: np.ndarray) -> "Table":
        return Table(self.featurizer, np.vstack([self.weights[:-1], self.weights[-1] + offsets]))

    def stage(self, column: int) -> tuple["Table", int]:
        """The table, and its column, that speaks for this label."""
        return self, column


@register("cascade")
@dataclass
class Cascade:
    """Two tables in a row: the first says neutral (column 0) or not, the second chooses among the rest."""

    first: Table
    second: Table
    neutral: int

    @property
    def outputs(self) -> int:
        return self.second.outputs + 1

    def margins(self, texts: pl.Series, queries: pl.Series | None = None) -> np.ndarray:
        """The best other label takes the first stage's margin, and the rest trail it as in the second."""
        first, second = self.first.margins(texts, queries), self.second.margins(texts, queries)
        return np.insert(
            first[:, 1:] + second - second.max(1, keepdims=True), self.neutral, first[:, 0], axis=1
        )

    def stage(self, column: int) -> tuple[Table, int]:
        return (self.first, 0) if column == self.neutral else (self.second, column - (column > self.neutral))
