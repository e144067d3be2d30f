"""What the nested blocks add to a text's margins is a weighted sum of one score for each of its words."""

import numpy as np

from moodbag._native.threads import in_threads, pieces
from moodbag.features.featurizer import Featurizer
from moodbag.features.nested import NestedBlock, word_bags
from moodbag.features.words.unigrams import Words
from moodbag.text.lines import Lines, WordIndex
from moodbag.text.tokens import Tokens

PIECE_WORDS = 5000  # enough to be worth a thread


class WordScores:
    """Of blocks that read the same tokens, each with its rows of the table."""

    def __init__(self, blocks: list[tuple[NestedBlock, np.ndarray]]) -> None:
        self._blocks = blocks
        self._known: tuple[WordIndex, np.ndarray] | None = None

    def remember(self, words: list[str]) -> None:
        """Score these distinct words now, so that later calls only look them up."""
        if words:
            parts = [Lines.of(words[some]) for some in pieces(np.arange(len(words) + 1), PIECE_WORDS)]
            self._known = WordIndex(words), np.concatenate(list(in_threads(self._computed, parts)))

    def margins(self, tokens: Tokens) -> np.ndarray:
        """[documents, outputs]"""
        return word_bags(tokens, self._blocks[0][0].seen(tokens)).times(self._scores(tokens))

    def _scores(self, tokens: Tokens) -> np.ndarray:
        if self._known is None:
            return self._computed(tokens.lines)
        index, known = self._known
        rows = index.find(tokens.keys)
        scores, unseen = known.take(rows, axis=0), (rows < 0).nonzero()[0]
        if len(unseen):
            scores[unseen] = self._computed(tokens.lines.take(unseen))
        return scores

    def _computed(self, words: Lines) -> np.ndarray:
        first, *others = (
            block.scaled(block.parts_of(words), len(words)).times(weights) for block, weights in self._blocks
        )
        for scores in others:
            first += scores
        return first


def training_words(featurizer: Featurizer) -> tuple[list[str], np.ndarray]:
    """The words of the training rows that the model knows, and how many rows have each."""
    block = next(iter(featurizer.columns), None)
    if type(block) is Words and not block.resources:
        return block.names_, featurizer.documents_[: block.width]
    if type(block) is Words and block.words_ is not None and block.documents_ is not None:
        return block.words_, block.documents_
    return [], np.empty(0, np.int32)
