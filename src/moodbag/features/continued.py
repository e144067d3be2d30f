"""A saved model's features, kept as they are, with the words of a new domain beside them."""

from dataclasses import dataclass

import numpy as np

from moodbag.features.encoded import Encoded
from moodbag.features.featurizer import Featurizer
from moodbag.features.nested import Categories
from moodbag.features.selection import Selection
from moodbag.features.words.unigrams import Rule
from moodbag.parts import register
from moodbag.text.tokens import Tokens


@register("itself")
@dataclass
class Itself(Rule):
    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        return [(word,) for word in words]


@register("continued")
@dataclass
class Continued(Featurizer):
    """The saved features keep their columns; the new words come after them."""

    origin: str = ""  # tells one saved model's features from another's

    @classmethod
    def of(cls, saved: Featurizer, origin: str) -> "Continued":
        blocks = saved.blocks | {f"new_words_{len(saved.blocks)}": Categories(resources={"itself": Itself()})}
        return cls(saved.text, blocks, saved.weighting, origin=origin)

    def fit(
        self, tokens: Tokens, targets: np.ndarray, selection: Selection | None = None, seed: int = 0
    ) -> Encoded:
        refined = self.text.refine(tokens)
        self.nested[-1].fit(refined.words, refined.counts(), len(refined))
        encoded = self.transform_refined(refined)
        self.documents_ = encoded.flat.frequencies()
        return encoded
