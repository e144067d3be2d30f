"""Texts to bags: the text steps, the blocks of features, their selection and their weights."""

from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import polars as pl

from moodbag.arrays import renumbering
from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags
from moodbag.features.blocks import Block, CountedBlock, DenseBlock, Hits
from moodbag.features.encoded import Encoded
from moodbag.features.nested import NestedBlock, word_bags
from moodbag.features.selection import Selection
from moodbag.features.weighting import Weighting
from moodbag.parts import fitted, register
from moodbag.text.pipeline import TextPipeline
from moodbag.text.tokens import Tokens
from moodbag.threads import in_threads, pieces

B = TypeVar("B", bound=Block)

PIECE_TOKENS = (50_000, 200_000)  # enough to be worth a thread, few enough to stay in the cache


@register("featurizer")
@dataclass
class Featurizer:
    """Columns are those of the counted blocks, then the dense, then the nested. Tokens are `text.tokenize`'s."""

    text: TextPipeline = field(default_factory=TextPipeline)
    blocks: dict[str, Block] = field(default_factory=dict)
    weighting: Weighting = field(default_factory=Weighting)
    min_df: int | str = 1
    many_rows: int = 100_000  # from here on, min_df=auto drops the features of a single row
    documents_: np.ndarray = fitted()  # how many training rows have each flat feature

    def __post_init__(self) -> None:
        if self.min_df != "auto" and (not isinstance(self.min_df, int) or self.min_df < 1):
            raise MoodbagError(f"features.min_df={self.min_df} must be a whole number above zero, or auto.")
        if not isinstance(self.many_rows, int | float):
            raise MoodbagError(f"features.many_rows={self.many_rows} must be a number of rows.")
        for name, block in self.blocks.items():
            if not isinstance(block, CountedBlock | DenseBlock | NestedBlock):
                raise MoodbagError(
                    f"features.blocks.{name} must build a CountedBlock, DenseBlock or NestedBlock."
                )

    def of_kind(self, kind: type[B]) -> list[B]:
        return [block for block in self.blocks.values() if isinstance(block, kind)]

    @property
    def _counted(self) -> list[CountedBlock]:
        return self.of_kind(CountedBlock)  # type: ignore[type-abstract]

    @property
    def _dense(self) -> list[DenseBlock]:
        return self.of_kind(DenseBlock)  # type: ignore[type-abstract]

    @property
    def nested(self) -> list[NestedBlock]:
        return self.of_kind(NestedBlock)  # type: ignore[type-abstract]

    @property
    def columns(self) -> list[Block]:
        """The blocks in the order of their columns."""
        return [*self._counted, *self._dense, *self.nested]

    def names(self, brief: bool = False) -> pl.Series:
        names = [
            pl.repeat(block.summary, block.width, eager=True) if brief and block.summary else block.names()
            for block in self.columns
        ]
        return pl.concat([pl.Series(dtype=pl.String), *(part.alias("") for part in names)])

    def notes(self) -> list[str]:
        return [note for block in self.blocks.values() for note in block.notes()]

    def fit(
        self, tokens: Tokens, targets: np.ndarray, selection: Selection | None = None, seed: int = 0
    ) -> Encoded:
        """Learn everything from these rows, and return their bags. Targets are bool [rows, labels]."""
        tokens = self.text.fit(tokens).refine(tokens)
        parts = pieces(tokens.offsets, *PIECE_TOKENS)
        counts = self._count(tokens, parts, [block.fit(tokens) for block in self._counted])
        frequencies = np.zeros(counts[0].width, np.int32)
        for piece in counts:
            np.add.at(frequencies, piece.ids, np.int32(1))
        many = len(tokens) * max(1, targets.shape[1] / 10) >= self.many_rows
        least = 1 + many if isinstance(self.min_df, str) else self.min_df
        if selection or least > 1:
            wanted = frequencies >= least
            if selection:
                wanted[wanted] = selection.choose(Bags.stacked(counts).keep(wanted), targets)
            new_ids, frequencies = renumbering(wanted), frequencies[wanted]
            for index, piece in enumerate(
                in_threads(lambda i: counts[i].renumbered(new_ids, len(frequencies)), range(len(parts)))
            ):
                counts[index] = piece  # in place, so that the old piece is freed
            for block in self._counted:
                mine, wanted = np.split(wanted, [block.width])
                block.keep(mine)
        self.weighting.fit(frequencies, len(tokens))
        for dense in self._dense:
            dense.fit(tokens, seed)
        bags = self._finish(tokens, parts, counts)
        self.documents_ = (bags.frequencies() if self._dense else frequencies).astype(np.int32)
        if not self.nested:
            return Encoded(bags)
        words = word_bags(tokens)
        known = tokens.words, words.frequencies(), len(tokens)
        return Encoded(
            bags, list(in_threads(lambda block: block.encode(tokens, words, block.fit(*known)), self.nested))
        )

    def transform(self, tokens: Tokens) -> Encoded:
        tokens = self.text.refine(tokens)
        parts = pieces(tokens.offsets, *PIECE_TOKENS)
        bags = self._finish(
            tokens, parts, self._count(tokens, parts, [b.hits(tokens) for b in self._counted])
        )
        if not self.nested:
            return Encoded(bags)
        words = word_bags(tokens)
        return Encoded(
            bags, [block.encode(tokens, words, block.parts(tokens.words)) for block in self.nested]
        )

    def trace(self, tokens: Tokens, flat: bool = False) -> tuple[Tokens, Hits]:
        """The refined tokens, and a hit for each token under each feature, with ids as in the bags."""
        tokens = self.text.refine(tokens)
        positions, ids, amounts = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0)]
        first_column = 0
        for block in [*self._counted, *self._dense] if flat else self.columns:
            hits = block.hits(tokens)
            starts, found = hits.placed()
            for step in range(hits.span):
                positions.append(starts + step)
                ids.append(found + first_column)
                amounts.append(np.ones(len(found)) if hits.amounts is None else hits.amounts)
            first_column += block.width
        return tokens, Hits(np.concatenate(positions), np.concatenate(ids), amounts=np.concatenate(amounts))

    def _count(self, tokens: Tokens, parts: list[slice], blocks: list[Hits]) -> list[Bags]:
        widths = [block.width for block in self._counted]

        def count(rows: slice) -> Bags:
            found = [hits.within(tokens, rows) for hits in blocks]
            return Bags.counted([f[0] for f in found], [f[1] for f in found], widths, rows.stop - rows.start)

        return list(in_threads(count, parts))

    def _finish(self, tokens: Tokens, parts: list[slice], counts: list[Bags]) -> Bags:
        weighed = in_threads(
            lambda i: self.weighting.weigh(counts[i], tokens.lengths[parts[i]]), range(len(parts))
        )
        bags = Bags.stacked(list(weighed))
        for block in self._dense:
            bags = bags.beside(Bags.dense(block.values(tokens)))
        return bags
