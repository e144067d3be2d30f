"""LDA topic proportions as features."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from moodbag.features.blocks import DenseBlock, Hits
from moodbag.features.topics.lda import Lda
from moodbag.parts import register
from moodbag.text.tokens import Tokens


@register("topics")
@dataclass
class Topics(DenseBlock):
    lda: Lda = field(default_factory=Lda)

    @property
    def width(self) -> int:
        return self.lda.topics

    def names(self) -> pl.Series:
        return pl.Series([f"topic {i + 1} ({', '.join(top)})" for i, top in enumerate(self.lda.top_words(3))])

    def fit(self, tokens: Tokens, seed: int) -> None:
        self.lda.fit(tokens.words, tokens.ids, tokens.offsets, seed)

    def values(self, tokens: Tokens) -> np.ndarray:
        return self.lda.proportions(tokens.words, tokens.ids, tokens.offsets)

    def hits(self, tokens: Tokens) -> Hits:
        shares = self.lda.responsibilities(tokens.words, tokens.ids, tokens.offsets)
        positions, ids = shares.nonzero()
        return Hits(positions, ids, amounts=shares[positions, ids])
