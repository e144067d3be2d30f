"""Texts to bags: the text steps, the blocks of features, their selection and their weights."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import polars as pl

from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags
from moodbag.features.blocks import Block, CountedBlock, DenseBlock, Hits
from moodbag.features.selection import Selection
from moodbag.features.weighting import Weighting
from moodbag.parts import fitted, register
from moodbag.text.pipeline import TextPipeline
from moodbag.text.tokens import Tokens

B = TypeVar("B", bound=Block)

MANY_ROWS = 100_000  # from here on, min_df=auto drops the features of a single row: they cost more than they give


@register("featurizer")
@dataclass
class Featurizer:
    """Columns are those of the counted blocks, then those of the dense ones. Tokens are `text.tokenize`'s."""

    text: TextPipeline = field(default_factory=TextPipeline)
    blocks: dict[str, Block] = field(default_factory=dict)
    weighting: Weighting = field(default_factory=Weighting)
    min_df: int | str = 1
    documents_: np.ndarray = fitted()  # how many training rows have each feature

    def __post_init__(self) -> None:
        if self.min_df != "auto" and (not isinstance(self.min_df, int) or self.min_df < 1):
            raise MoodbagError(f"features.min_df={self.min_df} must be a whole number above zero, or auto.")
        for name, block in self.blocks.items():
            if not isinstance(block, CountedBlock | DenseBlock):
                raise MoodbagError(f"features.blocks.{name} must build a CountedBlock or a DenseBlock.")

    def of_kind(self, kind: type[B]) -> list[B]:
        return [block for block in self.blocks.values() if isinstance(block, kind)]

    @property
    def _counted(self) -> list[CountedBlock]:
        return self.of_kind(CountedBlock)  # type: ignore[type-abstract]

    @property
    def _dense(self) -> list[DenseBlock]:
        return self.of_kind(DenseBlock)  # type: ignore[type-abstract]

    def names(self) -> pl.Series:
        names = [block.names().alias("") for block in (*self._counted, *self._dense)]
        return pl.concat([pl.Series(dtype=pl.String), *names])

    def notes(self) -> list[str]:
        return [note for block in self.blocks.values() for note in block.notes()]

    def fit(
        self, tokens: Tokens, targets: np.ndarray, selection: Selection | None = None, seed: int = 0
    ) -> Bags:
        """Learn everything from these rows, and return their bags. Targets are bool [rows, labels]."""
        tokens = self.text.fit(tokens).refine(tokens)
        counts = self._count(tokens, (block.fit(tokens) for block in self._counted))
        frequencies = counts.frequencies()
        least = 1 + (len(tokens) >= MANY_ROWS) if isinstance(self.min_df, str) else self.min_df
        if selection or least > 1:
            wanted = frequencies >= least
            if selection:
                wanted[wanted] = selection.choose(counts.keep(wanted), targets)
            counts, frequencies = counts.keep(wanted), frequencies[wanted]
            for block in self._counted:
                mine, wanted = np.split(wanted, [block.width])
                block.keep(mine)
        self.weighting.fit(frequencies, len(tokens))
        for dense in self._dense:
            dense.fit(tokens, seed)
        bags = self._finish(tokens, counts)
        self.documents_ = (bags.frequencies() if self._dense else frequencies).astype(np.int32)
        return bags

    def transform(self, tokens: Tokens) -> Bags:
        tokens = self.text.refine(tokens)
        return self._finish(tokens, self._count(tokens, (block.hits(tokens) for block in self._counted)))

    def trace(self, tokens: Tokens) -> tuple[Tokens, Hits]:
        """The refined tokens, and a hit for each token under each feature, with ids as in the bags."""
        tokens = self.text.refine(tokens)
        positions, ids, amounts = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0)]
        first_column = 0
        for block in (*self._counted, *self._dense):
            hits = block.hits(tokens)
            for step in range(hits.span):
                positions.append(hits.positions + step)
                ids.append(hits.ids + first_column)
                amounts.append(np.ones(len(hits.ids)) if hits.amounts is None else hits.amounts)
            first_column += block.width
        return tokens, Hits(np.concatenate(positions), np.concatenate(ids), amounts=np.concatenate(amounts))

    def _count(self, tokens: Tokens, blocks: Iterator[Hits]) -> Bags:
        rows, ids = [], []
        for hits in blocks:
            rows.append(tokens.documents.take(hits.positions))
            ids.append(hits.ids)
        return Bags.counted(rows, ids, [block.width for block in self._counted], len(tokens))

    def _finish(self, tokens: Tokens, counts: Bags) -> Bags:
        bags = self.weighting.weigh(counts, tokens.lengths)
        for block in self._dense:
            bags = bags.beside(Bags.dense(block.values(tokens)))
        return bags
