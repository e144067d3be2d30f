"""Fitted features with their weights: what turns texts into margins."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from moodbag._native.threads import cut, in_threads, pieces
from moodbag.features.blocks import Block
from moodbag.features.contextual.block import Contextual
from moodbag.features.featurizer import Featurizer
from moodbag.features.nested import NestedBlock
from moodbag.parts import register
from moodbag.scoring.batches import BATCH_CELLS, in_batches, sliced
from moodbag.scoring.word_scores import WordScores, training_words
from moodbag.text.tokenizer import byte_offsets

# Of text. Larger pieces share more of the work on words; a lone one divides its own steps among threads.
PIECE_BYTES = (100_000, 4_000_000)
MOST_WORDS = 30_000  # whose scores are kept; a rarer word is seldom met again
MANY_TEXTS = 50_000  # after so many, a table prepares itself for more
SAMPLE = (
    "It’s not good, not a zzyzx :)"  # passes through every step: a negation, a new word, a sign beyond ASCII
)


@register("table")
@dataclass
class Table:
    featurizer: Featurizer
    weights: np.ndarray  # float32 [features + 1, labels]; the last row is the bias
    _scored = 0  # texts so far
    _is_prepared = False

    @property
    def outputs(self) -> int:
        return self.weights.shape[1]

    @cached_property
    def names(self) -> pl.Series:
        """Of each feature, as explanations call it."""
        return self.featurizer.names(brief=True)

    def margins(self, texts: pl.Series, queries: pl.Series | None = None) -> np.ndarray:
        if self._scored >= MANY_TEXTS:
            self.prepare()
        self._scored += len(texts)
        if len(texts) < 100:
            return self._piece(texts, queries)
        return in_batches(self._batch, self.outputs, texts, queries)

    def prepare(self) -> None:
        """Score the commonest training words once, and build the indexes that the first texts would wait for."""
        if self._is_prepared:
            return
        self._is_prepared = True
        if self._word_scores:
            words, documents = training_words(self.featurizer)
            commonest = np.argsort(-documents, kind="stable")[: min(MOST_WORDS, BATCH_CELLS // self.outputs)]
            for scores in self._word_scores:
                scores.remember([words[index] for index in commonest.tolist()])
        if not self.featurizer.context:
            self._batch(pl.Series([SAMPLE]), None)

    @cached_property
    def split_context(self) -> tuple["Table", np.ndarray]:
        """A table that has an encoder's block, without it; and that block's rows of the weights."""
        rows = self.featurizer.context_columns
        return Table(self._without(Contextual), np.delete(self.weights, rows, axis=0)), self.weights[rows]

    def stage(self, column: int) -> tuple["Table", int]:
        """The table, and its column, that speaks for this label."""
        return self, column

    def _batch(self, texts: pl.Series, queries: pl.Series | None) -> np.ndarray:
        def score(rows: slice) -> np.ndarray:
            return self._piece(*sliced((texts, queries), rows))

        offsets = byte_offsets(texts)
        if self.featurizer.context:  # the encoder divides its own work among threads
            return np.concatenate([score(rows) for rows in cut(offsets, 1 + offsets[-1] // PIECE_BYTES[1])])
        return np.concatenate(list(in_threads(score, pieces(offsets, *PIECE_BYTES))))

    def _piece(self, texts: pl.Series, queries: pl.Series | None) -> np.ndarray:
        """`featurizer.encode(texts, queries).scores(weights)`, with the nested blocks scored by word."""
        tokens = self.featurizer.text.refine(self.featurizer.tokenize(texts, queries))
        margins = self._unnested.transform_refined(tokens).scores(self.weights)
        for scores in self._word_scores:
            margins += scores.margins(tokens)
        return margins

    @cached_property
    def _unnested(self) -> Featurizer:
        """Nested blocks have the last columns, so the others keep their rows of the table."""
        return self._without(NestedBlock)  # type: ignore[type-abstract]

    @cached_property
    def _word_scores(self) -> list[WordScores]:
        blocks = self.featurizer.columns
        rows = np.split(self.weights, np.cumsum([block.width for block in blocks], dtype=int))
        by_scope: dict[bool, list[tuple[NestedBlock, np.ndarray]]] = {}
        for block, weights in zip(blocks, rows, strict=False):
            if isinstance(block, NestedBlock):
                by_scope.setdefault(block.negated, []).append((block, weights))
        return [WordScores(group) for group in by_scope.values()]

    def _without(self, kind: type[Block]) -> Featurizer:
        rest = copy(self.featurizer)
        rest.blocks = {name: block for name, block in rest.blocks.items() if not isinstance(block, kind)}
        return rest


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
