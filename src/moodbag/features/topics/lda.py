"""Latent Dirichlet allocation: topics from a Gibbs sampler, and a deterministic fold-in.

Fold-in infers a document's topics while the topics stay fixed. Token i's responsibilities r come from iterating
    r[i, k]  proportional to  p(word_i | k) * (alpha[k] + sum_j r[j, k]),
and the document's topic proportions are the mean of r over its known tokens.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from moodbag._native.arrays import renumbering
from moodbag.errors import MoodbagError
from moodbag.parts import fitted, register
from moodbag.text.wordlists import function_words

_MAX_TOPICS = 1000
_BLOCK_CELLS = 2**18  # tokens x topics that stay in the processor's cache through all fold-in steps
_NOT_A_WORD = re.compile(r"^\W|[\d_/:.@]|^.{0,1}$|^.{41}")


@register("lda")
@dataclass
class Lda:
    """In every method, document d is `words[ids[offsets[d] : offsets[d + 1]]]`."""

    topics: int = 50
    iterations: int = 200
    min_count: int = 3
    fold_in_steps: int = 20
    words_: list[str] = fitted()
    word_given_topic_: np.ndarray = fitted()  # [words, topics]
    alpha_: np.ndarray = fitted()  # [topics]

    def __post_init__(self) -> None:
        for name in ("topics", "iterations", "min_count", "fold_in_steps"):
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or value < 1:
                raise MoodbagError(f"LDA cannot use {name}={value}. Give a whole number, 1 or more.")
        if self.topics > _MAX_TOPICS:
            raise MoodbagError(f"LDA cannot use topics={self.topics}. Give at most {_MAX_TOPICS}.")

    def fit(self, words: list[str], ids: np.ndarray, offsets: np.ndarray, seed: int) -> Self:
        from moodbag.features.topics import gibbs  # loading its kernel is slow, and only fitting needs it

        usable = np.bincount(ids, minlength=len(words)) >= self.min_count
        usable[usable] = [_is_topical(words[i]) for i in np.flatnonzero(usable)]
        kept = np.flatnonzero(usable[ids])
        if not len(kept):
            raise MoodbagError(
                f"LDA found no word, stop words aside, that the training texts use {self.min_count} times. "
                "Train on more texts, or choose features without topics."
            )
        self.words_ = list(compress(words, usable.tolist()))
        self.word_given_topic_, self.alpha_ = gibbs.sample(
            renumbering(usable)[ids[kept]],
            np.unique(kept.searchsorted(offsets)),
            len(self.words_),
            self.topics,
            self.iterations,
            seed,
        )
        vars(self).pop("_row_of", None)
        return self

    def proportions(self, words: list[str], ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """[documents, topics]. A row sums to one, or is zero if the document has no known word."""
        result = np.zeros((len(offsets) - 1, self.topics), dtype=np.float32)
        for documents, _, shares in self._fold_in(words, ids, offsets):
            result[documents] = shares.sum(axis=1, dtype=np.float64)
        return result

    def responsibilities(self, words: list[str], ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """[tokens, topics]: each token's part of its document's `proportions`."""
        result = np.zeros((len(ids), self.topics), dtype=np.float32)
        for _, tokens, shares in self._fold_in(words, ids, offsets):
            result[tokens] = shares
        return result

    def top_words(self, n: int) -> list[list[str]]:
        order = np.argsort(-self.word_given_topic_, axis=0, kind="stable")[:n]
        return [[self.words_[row] for row in topic] for topic in order.T]

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words_)}

    def _fold_in(
        self, words: list[str], ids: np.ndarray, offsets: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Batches of d documents that have n known tokens each, so that no padding is needed.

        Yields the documents' indices [d], their known tokens' positions [d, n], and r / n [d, n, topics].
        """
        rows = np.array([self._row_of.get(word, -1) for word in words], dtype=np.int32)[ids]
        known = np.flatnonzero(rows >= 0)
        starts = np.searchsorted(known, offsets)
        lengths = np.diff(starts)
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            size = max(_BLOCK_CELLS // (length * self.topics), 1)
            for documents in np.split(alike, range(size, len(alike), size)):
                tokens = known[starts[documents, None] + np.arange(length)]
                yield documents, tokens, self._shares(self.word_given_topic_[rows[tokens]])

    def _shares(self, likelihood: np.ndarray) -> np.ndarray:
        """Turn p(word | topic) [d, n, topics] into r / n, in place. `weights` is alpha + sum_j r[j]."""
        length = likelihood.shape[1]
        weights = np.tile(self.alpha_ + np.float32(length / self.topics), (len(likelihood), 1))
        for _ in range(self.fold_in_steps):
            evidence = np.einsum("dnk,dk->dn", likelihood, weights)
            weights = self.alpha_ + weights * np.einsum("dnk,dn->dk", likelihood, 1 / evidence)
        likelihood *= weights[:, None]
        likelihood /= likelihood.sum(axis=2, keepdims=True) * length
        return likelihood


def _is_topical(word: str) -> bool:
    """Whether a token is a content word or a hashtag, in any script. Placeholders are in upper case."""
    return word == word.lower() and word not in function_words() and not _NOT_A_WORD.search(word.lstrip("#"))
