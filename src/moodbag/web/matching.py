"""Finding a query's terms in posts. Both are read by the model's tokenizer, so a term that matches is masked too."""

import re

import numpy as np
import polars as pl

from moodbag.text.tokenizer import tokenize

QUOTES = '"“”„«»「」'  # a phone's keyboard types those of its language
TERM = re.compile(rf"[{QUOTES}]([^{QUOTES}]*)[{QUOTES}]|([^\s{QUOTES}]+)")


def terms_of(query: str) -> list[str]:
    """The query's words and "quoted phrases", each once."""
    terms = (" ".join((phrase or word).split()) for phrase, word in TERM.findall(query))
    return list(dict.fromkeys(filter(None, terms)))


class TokenIndex:
    def __init__(self, texts: pl.Series) -> None:
        self._tokens = tokenize(texts)
        self._ids = {word: number for number, word in enumerate(self._tokens.words)}

    def rows_with(self, terms: list[str]) -> np.ndarray:
        """bool [texts]: whether a text has every term."""
        phrases = list(filter(None, tokenize(pl.Series(terms, dtype=pl.String)).lists()))
        # A query without any token, such as an HTML tag, is in no text.
        found = np.full(len(self._tokens), bool(phrases) or not terms)
        for phrase in phrases:
            if found.any():
                found &= self._rows_with_phrase(phrase)
        return found

    def _rows_with_phrase(self, words: list[str]) -> np.ndarray:
        ids, offsets = self._tokens.ids, self._tokens.offsets
        starts = self._is_word(ids, words[0]).nonzero()[0]
        for step, word in enumerate(words[1:], 1):
            starts = starts[self._is_word(ids.take(starts + step, mode="clip"), word)]
        rows = offsets.searchsorted(starts, "right") - 1
        found = np.zeros(len(self._tokens), bool)
        found[rows[starts + len(words) <= offsets[rows + 1]]] = True
        return found

    def _is_word(self, ids: np.ndarray, word: str) -> np.ndarray:
        """`acme` is also found as #acme, @acme and acme's, but `#acme` only as a hashtag."""
        forms = (mark + word + ending for mark in ("", "#", "@") for ending in ("", "'s"))
        return np.isin(ids, [self._ids[form] for form in forms if form in self._ids], kind="sort")
