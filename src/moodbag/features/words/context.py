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
_PLACES = ("just before", "just after", "before", "after")


class InContext(Words):
    """A second feature for some tokens: the word, marked with its context, such as `NOT_good`."""

    @abstractmethod
    def marks(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """The positions of these tokens, each one's index into the templates, and the templates, such as "NOT_{}"."""

    def fit(self, tokens: Tokens) -> Hits:
        positions, marks, forms = self.marks(tokens)
        among, ids = super().fit(_marked(tokens, positions, marks, forms)).placed()
        return Hits(positions[among], ids)

    def hits(self, tokens: Tokens) -> Hits:
        positions, marks, forms = self.marks(tokens)
        if not len(positions):
            return Hits(positions, np.empty(0, np.int32))
        among, ids = super().hits(_marked(tokens, positions, marks, forms)).placed()
        return Hits(positions[among], ids)


def _marked(tokens: Tokens, positions: np.ndarray, marks: np.ndarray, forms: list[str]) -> Tokens:
    """The marked tokens alone, as one document."""
    return Tokens(tokens.lines, tokens.ids[positions], np.array([0, len(positions)])).mark(marks, forms)


@register("negated")
@dataclass
class Negated(InContext):
    def marks(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray, list[str]]:
        positions = in_scope(tokens).nonzero()[0]
        return positions, np.zeros(len(positions), np.int32), ["NOT_{}"]


@register("around_query")
@dataclass
class AroundQuery(InContext):
    """Words marked as before or after the query, so that "A beats B" can score differently for A and for B.

    A word within `close` tokens of the query is "just" before or after it. One beyond `near` gives no feature.
    """

    close: int = 2
    near: int = 6

    def marks(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray, list[str]]:
        distances = query_distances(tokens)
        reach = np.abs(distances)
        positions = ((reach > 0) & (reach <= self.near)).nonzero()[0]
        marks = 2 * (reach[positions] > self.close) + (distances[positions] > 0)
        return positions, marks, [f"{{}} {place} {QUERY_TERM}" for place in _PLACES]


def query_distances(tokens: Tokens) -> np.ndarray:
    """How many tokens after (+) or before (-) the nearest query each token stands; FAR if its text has none.

    It is empty if no text has a query.
    """
    queries = tokens.lines.start_with(QUERY_TERM, f"NOT_{QUERY_TERM}")  # a tag may follow
    if not queries.any():
        return np.empty(0, np.int64)
    places, is_query = np.arange(len(tokens.ids)), queries.take(tokens.ids)
    last = np.maximum.accumulate(np.where(is_query, places, -1))
    following = np.minimum.accumulate(np.where(is_query, places, len(places))[::-1])[::-1]
    after = np.where(last >= tokens.offsets[tokens.documents], places - last, FAR)
    before = np.where(following < tokens.offsets[tokens.documents + 1], following - places, FAR)
    return np.where(after <= before, after, -before)
