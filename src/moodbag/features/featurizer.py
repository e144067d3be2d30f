"""Texts to bags: the text steps, the blocks of features, their selection and their weights."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from moodbag._native.arrays import mapped, offsets_of, renumbering
from moodbag._native.threads import in_threads, pieces
from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags, frequencies
from moodbag.features.blocks import PIECE_TOKENS, Block, CountedBlock, DenseBlock, Hits
from moodbag.features.contextual.block import Contextual
from moodbag.features.contextual.passages import passages
from moodbag.features.encoded import Encoded, Nested
from moodbag.features.nested import NestedBlock, word_bags
from moodbag.features.selection import Selection
from moodbag.features.weighting import Weighting
from moodbag.parts import fitted, register
from moodbag.text.lines import Lines
from moodbag.text.pipeline import TextPipeline
from moodbag.text.tokens import Tokens

# Few rows count as many if they hold this many tokens for each of `many_rows`. What one long text repeats may be all
# that is known of its class, so min_df=auto then drops only the features that occur once.
ROW_TOKENS = 100

B = TypeVar("B", bound=Block)
# For each counted block, the column of each feature or -1; and how many columns there are.
_Columns = tuple[list[np.ndarray], int]
_Fitted = tuple[Hits, np.ndarray]  # a counted block's hits, and how many rows have each of its features


@register("featurizer")
@dataclass
class Featurizer:
    """Columns are those of the counted blocks, the dense, the contextual, then the nested. Tokens are `tokenize`'s."""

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
            if not isinstance(block, CountedBlock | DenseBlock | Contextual | NestedBlock):
                raise MoodbagError(
                    f"features.blocks.{name} must build a CountedBlock, DenseBlock or NestedBlock."
                )
        if len(self.of_kind(Contextual)) > 1:
            raise MoodbagError("features.blocks can have only one encoder. Set the others to null.")

    def of_kind(self, kind: type[B]) -> list[B]:
        return [block for block in self.blocks.values() if isinstance(block, kind)]

    @property
    def _counted(self) -> list[CountedBlock]:
        return self.of_kind(CountedBlock)  # type: ignore[type-abstract]

    @property
    def _dense(self) -> list[DenseBlock]:
        return self.of_kind(DenseBlock)  # type: ignore[type-abstract]

    @property
    def context(self) -> Contextual | None:
        return next(iter(self.of_kind(Contextual)), None)

    @property
    def nested(self) -> list[NestedBlock]:
        return self.of_kind(NestedBlock)  # type: ignore[type-abstract]

    @property
    def columns(self) -> list[Block]:
        """The blocks in the order of their columns."""
        return [*self._counted, *self._dense, *self.of_kind(Contextual), *self.nested]

    @property
    def context_columns(self) -> slice:
        """The encoder's columns. Without one, the slice is empty."""
        first = sum(block.width for block in [*self._counted, *self._dense])
        return slice(first, first + (self.context.width if self.context else 0))

    @cached_property
    def _every_column(self) -> _Columns:
        return self._among(np.ones(sum(block.width for block in self._counted), bool))

    def names(self, brief: bool = False) -> pl.Series:
        names = [
            pl.Series([block.summary] * block.width, dtype=pl.String)
            if brief and block.summary
            else block.names()
            for block in self.columns
        ]
        return pl.concat([pl.Series(dtype=pl.String), *(part.alias("") for part in names)])

    def notes(self) -> list[str]:
        return [note for block in self.blocks.values() for note in block.notes()]

    def fit(
        self, tokens: Tokens, targets: np.ndarray, selection: Selection | None = None, seed: int = 0
    ) -> Encoded:
        """Learn everything from these rows, and return their bags. Targets are bool [rows, labels]."""
        spellings = (word for block in self.blocks.values() for word in block.spellings())
        tokens = self.text.fit(tokens, spellings).refine(tokens)
        counted, parts = self._fit_vocabularies(tokens)
        bags, having = self._fit_counted(tokens, counted, targets, selection)
        for dense in self._dense:
            dense.fit(tokens, seed)
        bags = self._with_dense(tokens, bags)
        self.documents_ = bags.frequencies() if self._dense else having
        context = self.context.fit(tokens) if self.context else None
        return Encoded(bags, self._nested(tokens, parts), context)

    def encode(self, texts: pl.Series, queries: pl.Series | None = None) -> Encoded:
        return self.transform(self.tokenize(texts, queries))

    def tokenize(self, texts: pl.Series, queries: pl.Series | None = None) -> Tokens:
        if not self.blocks:
            return Tokens(Lines.of([]), np.empty(0, np.int32), np.zeros(len(texts) + 1, np.int64))
        tokens = self.text.tokenize(texts, queries)
        return replace(tokens, passages=passages(texts, queries, self.text)) if self.context else tokens

    def transform(self, tokens: Tokens) -> Encoded:
        return self.transform_refined(self.text.refine(tokens))

    def transform_refined(self, tokens: Tokens) -> Encoded:
        """Of tokens that `text.refine` has already corrected, stemmed and marked."""
        found = [block.hits(tokens) for block in self._counted]
        bags = self._with_dense(tokens, _counts(tokens, found, self._every_column, self.weighting.weigh))
        context = self.context.values(tokens) if self.context else None
        return Encoded(
            bags, self._nested(tokens, [block.parts_of(tokens.lines) for block in self.nested]), context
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

    def _among(self, wanted: np.ndarray) -> _Columns:
        ends = offsets_of([block.width for block in self._counted])
        return np.split(renumbering(wanted), ends[1:-1])[: len(ends) - 1], int(np.count_nonzero(wanted))

    def _fit_vocabularies(self, tokens: Tokens) -> tuple[list[_Fitted], list[Bags]]:
        """What the counted blocks find, and the parts of the nested ones. All are fitted side by side."""
        having = frequencies(tokens.ids, tokens.offsets, len(tokens.lines)) if self.nested else None

        def fit(block: Any) -> Any:
            if isinstance(block, NestedBlock):
                assert having is not None
                return block.fit_on(tokens.lines, having, len(tokens))
            hits = block.fit(tokens)
            return hits, frequencies(hits.ids, hits.offsets(tokens), block.width)

        found = list(in_threads(fit, [*self._counted, *self.nested], ahead=len(self.blocks)))
        return found[: len(self._counted)], found[len(self._counted) :]

    def _fit_counted(
        self, tokens: Tokens, fits: list[_Fitted], targets: np.ndarray, selection: Selection | None
    ) -> tuple[Bags, np.ndarray]:
        """The weighted bags, and how many rows have each of their features."""
        found = [hits for hits, _ in fits]
        having = np.concatenate([np.empty(0, np.int32), *(counts for _, counts in fits)])
        enough = self.many_rows / max(1, targets.shape[1] / 10)
        least = 1 + (len(tokens) >= enough) if isinstance(self.min_df, str) else self.min_df
        wanted = having >= (least if selection or least > 1 else 0)
        if self.min_df == "auto" and fits and len(tokens) < enough <= len(tokens.ids) / ROW_TOKENS:
            wanted = np.concatenate([_occurrences(hits, len(counts)) for hits, counts in fits]) > 1
        if selection:
            wanted[wanted] = selection.choose(_counts(tokens, found, self._among(wanted)), targets)
        columns, having = self._among(wanted), having.compress(wanted)
        if len(having) < len(wanted):
            for block in self._counted:
                mine, wanted = np.split(wanted, [block.width])
                block.keep(mine)
        vars(self).pop("_every_column", None)
        return _counts(tokens, found, columns, self.weighting.fit(having, len(tokens)).weigh), having

    def _nested(self, tokens: Tokens, parts: list[Bags]) -> list[Nested]:
        if not parts:
            return []
        words = word_bags(tokens)
        return [block.encode(tokens, words, mine) for block, mine in zip(self.nested, parts, strict=True)]

    def _with_dense(self, tokens: Tokens, bags: Bags) -> Bags:
        for block in self._dense:
            bags = bags.beside(Bags.dense(block.values(tokens)))
        return bags


def _occurrences(hits: Hits, width: int) -> np.ndarray:
    return np.bincount(hits.ids + 1, minlength=width + 1)[1:]


def _counts(
    tokens: Tokens,
    found: list[Hits],
    columns: _Columns,
    weigh: Callable[[Bags, np.ndarray], Bags] = lambda counts, _: counts,
) -> Bags:
    pairs = zip(found, columns[0], strict=True)
    blocks = [(hits.ids, hits.offsets(tokens), column) for hits, column in pairs if len(hits.ids)]
    lengths = tokens.lengths

    def count(rows: slice) -> Bags:
        ids = np.empty(sum(ends[rows.stop] - ends[rows.start] for _, ends, _ in blocks), np.int32)
        offsets, filled = np.empty((len(blocks), rows.stop - rows.start + 1), np.int64), 0
        for (hit_ids, ends, column), runs in zip(blocks, offsets, strict=True):
            np.add(ends[rows.start : rows.stop + 1], filled - ends[rows.start], out=runs)
            mapped(column, hit_ids[ends[rows.start] : ends[rows.stop]], ids[filled : (filled := runs[-1])])
        return weigh(Bags.counted(ids, offsets, columns[1]), lengths[rows])

    return Bags.of_runs(count, pieces(tokens.offsets, *PIECE_TOKENS), sum(len(hits.ids) for hits in found))
