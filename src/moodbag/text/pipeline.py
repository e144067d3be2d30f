"""The text steps in their order, each switchable."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import compress
from typing import Self, TypeGuard

import numpy as np
import polars as pl
import Stemmer

from moodbag.errors import check_choice
from moodbag.parts import fitted, register
from moodbag.text import tweets
from moodbag.text.negation import Flipper, in_scope
from moodbag.text.scanner import Respelling
from moodbag.text.spelling import Speller
from moodbag.text.tagging import Tagger
from moodbag.text.tokenizer import locate, tokenize
from moodbag.text.tokens import Tokens
from moodbag.text.wordlists import stop_words


@register("text")
@dataclass
class TextPipeline:
    """`tokenize` needs no fitting, so folds and sweeps share its result; `refine` does the rest."""

    html: bool = True
    emoticons: bool = True
    punctuation: bool = True
    squeeze: bool = False
    links: bool = False
    mentions: bool = False
    query: bool = False
    smile_classes: bool = False
    spelling: bool = False
    stop_words: bool = False
    stem: bool = False
    tags: bool = False
    negation_scope: bool = False
    negation_flip: bool = False
    lookalikes: bool = True
    speller_: Speller | None = fitted()
    flipper_: Flipper | None = fitted()
    tagger_: Tagger | None = fitted()
    stop_words_: list[str] = fitted()

    def __post_init__(self) -> None:
        for switch in fields(self):
            if switch.init:
                check_choice(f"text.{switch.name}", getattr(self, switch.name), (True, False))

    def tokenize(self, texts: pl.Series, queries: pl.Series | None = None) -> Tokens:
        if self._has(queries):
            return self._simplify(tokenize(texts, self.html, lookalikes=self.lookalikes), queries)
        return self._name_faces(tokenize(texts, self.html, self._respelling, self.lookalikes))

    def locate(self, text: str, query: str | None = None) -> Tokens:
        """`tokenize` for one text, keeping each token's place in it."""
        tokens = locate(text, self.html, self.lookalikes)
        return self._simplify(tokens, None if query is None else pl.Series([query]))

    def fit(self, tokens: Tokens, spellings: Iterable[str] = ()) -> Self:
        """`spellings` are further words that spelling correction must leave alone."""
        self.speller_ = Speller().fit(tokens.words, tokens.counts(), spellings) if self.spelling else None
        self.flipper_ = Flipper().fit() if self.negation_flip else None
        self.tagger_ = Tagger().fit() if self.tags else None
        self.stop_words_ = sorted(stop_words()) if self.stop_words else []
        return self

    def refine(self, tokens: Tokens) -> Tokens:
        if self.speller_:
            tokens = tokens.rewrite(self.speller_.correct(tokens.words))
        if self.flipper_:
            tokens = self.flipper_.flip(tokens)
        # Tags and scope are read from whole sentences, before any word is cut or dropped.
        marks, forms = None, ["{}"]
        if self.tagger_:
            marks = self.tagger_.tag(tokens.words, tokens.ids, tokens.offsets).astype(np.int32)
            forms = [f"{{}}/{tag}" for tag in self.tagger_.tags_]
        if self.negation_scope:
            marks = in_scope(tokens) * len(forms) + (0 if marks is None else marks)
            forms += [f"NOT_{form}" for form in forms]
        if self.stop_words_ or not self.punctuation:
            words = tokens.words if self.punctuation else _each(tokens.words, tweets.drop_punctuation)
            unwanted = {"", *self.stop_words_}
            wanted = np.array([word not in unwanted for word in words], bool)[tokens.ids]
            tokens, marks = tokens.keep(wanted), None if marks is None else marks[wanted]
        if self.stem:
            stems = Stemmer.Stemmer("porter", 0).stemWords(tokens.words)
            pairs = zip(tokens.words, stems, strict=True)
            tokens = tokens.rewrite(
                [stem if word.isalpha() and len(word) > 2 else word for word, stem in pairs]
            )
        return tokens if marks is None else tokens.mark(marks, forms)

    @property
    def _respelling(self) -> Respelling:
        return Respelling(self.links, self.mentions, self.squeeze)

    def _has(self, queries: pl.Series | None) -> TypeGuard[pl.Series]:
        return self.query and queries is not None and queries.null_count() < len(queries)

    def _simplify(self, tokens: Tokens, queries: pl.Series | None) -> Tokens:
        """From tokens as they were written, which a query must be matched against."""
        if self._has(queries):
            terms = (
                tokenize(term, self.html, lookalikes=self.lookalikes) for term in tweets.query_terms(queries)
            )
            tokens = tweets.replace_queries(tokens, terms)
        return self._name_faces(tokens.rewrite(self._respelling.words(tokens.words)))

    def _name_faces(self, tokens: Tokens) -> Tokens:
        wanted = {
            tweets.drop_faces: not self.emoticons,
            tweets.name_smiles: self.smile_classes,
            tweets.name_frowns: self.smile_classes,
        }
        if not any(wanted.values()):
            return tokens
        words = _each(tokens.words, *compress(wanted, wanted.values()))
        return tokens if words is tokens.words else tokens.rewrite(words)


def _each(words: list[str], *steps: tweets.Step) -> list[str]:
    """The words after these steps; the same list, if none changed."""
    joined = before = "\n".join(["", *words])
    for step in steps:
        joined = step(joined)
    return words if joined == before else joined.split("\n")[1:]
