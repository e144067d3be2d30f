"""Words in their context: under a negation, or on one side of the query."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from moodbag.features.blocks import Hits
from moodbag.features.words.unigrams import Words
from moodbag.parts import register
from moodbag.text.negation import in_scope
from moodbag.text.tokens import Tokens
from moodbag.text.tweets import QUERY_TERM

FAR = 10**9


class InContext(Words):
    """A second feature for some tokens: the word, marked with its context, such as `NOT_good`."""

    @abstractmethod
    def marks(self, tokens: Tokens) -> tuple[np.ndarray, list[str]]:
        """Each token's index into the templates, or -1 for no feature; and the templates, such as "NOT_{}"."""

    def fit(self, tokens: Tokens) -> Hits:
        marked, positions = self._marked(tokens)
        among, ids = super().fit(marked).placed()
        return Hits(positions[among], ids)

    def hits(self, tokens: Tokens) -> Hits:
        marked, positions = self._marked(tokens)
        among, ids = super().hits(marked).placed()
        return Hits(positions[among], ids)

    def _marked(self, tokens: Tokens) -> tuple[Tokens, np.ndarray]:
        """The marked tokens alone, as one document, and their positions in `tokens`."""
        marks, forms = self.marks(tokens)
        positions = (marks >= 0).nonzero()[0]
        some = Tokens(tokens.words, tokens.ids[positions], np.array([0, len(positions)]))
        return some.mark(marks[positions], forms), positions


@register("negated")
@dataclass
class Negated(InContext):
    def marks(self, tokens: Tokens) -> tuple[np.ndarray, list[str]]:
        return in_scope(tokens).astype(np.int32) - 1, ["NOT_{}"]


@register("around_query")
@dataclass
class AroundQuery(InContext):
    """Words marked as before or after the query, so that "A beats B" can score differently for A and for B.

    A word within `close` tokens of the query is "just" before or after it. One beyond `near` gives no feature.
    """

    close: int = 2
    near: int = 6

    def marks(self, tokens: Tokens) -> tuple[np.ndarray, list[str]]:
        distances = query_distances(tokens)
        reach = np.abs(distances)
        marks = np.where((reach > 0) & (reach <= self.near), 2 * (reach > self.close) + (distances > 0), -1)
        return marks, [
            f"{{}} {place} {QUERY_TERM}" for place in ("just before", "just after", "before", "after")
        ]


def query_distances(tokens: Tokens) -> np.ndarray:
    """How many tokens after (+) or before (-) the nearest query each token stands; FAR if there is none."""
    queries = np.array([QUERY_TERM in word for word in tokens.words], bool)  # also with a tag or NOT_
    if not queries.any():
        return np.full(len(tokens.ids), FAR)
    places, is_query = np.arange(len(tokens.ids)), queries.take(tokens.ids)
    last = np.maximum.accumulate(np.where(is_query, places, -1))
    following = np.minimum.accumulate(np.where(is_query, places, len(places))[::-1])[::-1]
    after = np.where(last >= tokens.offsets[tokens.documents], places - last, FAR)
    before = np.where(following < tokens.offsets[tokens.documents + 1], following - places, FAR)
    return np.where(after <= before, after, -before)
