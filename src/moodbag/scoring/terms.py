"""The effect of a word, a pair of words or a lexicon category on each label's score.

    effect(word)     = score(a text of that word alone) - score(the empty text)
    effect(category) = the mean effect of its words, each weighted by its number of training texts

A word's effect is thus the sum of all that it brings: its own weight, character n-grams, pieces, synset and
categories. A pair is scored as a word is. Any other feature, such as `NOT_good` or a topic, has only its own weight.
So each term is one bag of features, which serves any table of weights for those features.
"""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from moodbag._native.arrays import offsets_of
from moodbag.features.bags import Bags
from moodbag.features.blocks import Block, CountedBlock, DenseBlock
from moodbag.features.continued import Itself
from moodbag.features.encoded import Nested
from moodbag.features.featurizer import Featurizer
from moodbag.features.nested import word_bags
from moodbag.features.resources.wordnet import WordNet
from moodbag.features.words.bigrams import Bigrams
from moodbag.features.words.context import InContext
from moodbag.features.words.unigrams import Vocabulary, Words, index_of, look_up, meanings
from moodbag.text.lines import Lines
from moodbag.text.tokens import Tokens, intern

MIN_DOCUMENTS = 20  # a term of fewer texts tells of those texts, not of the label
CANDIDATES = 300  # features; a model that has fewer with MIN_DOCUMENTS also lists rarer terms,
FEW_DOCUMENTS = 5  # down to this many texts


@dataclass(frozen=True, eq=False)
class Terms:
    listing: (
        pl.DataFrame
    )  # name; kind: word, pair, category or feature; documents: how many training texts have it
    bags: Bags  # terms x features

    def effects(self, weights: np.ndarray, exclusive: bool) -> np.ndarray:
        """[terms, labels], from a table whose last row is the bias."""
        return contrasted(self.bags.times(weights[:-1]), exclusive)


_KNOWN: dict[int, Terms] = {}  # for each living featurizer, which the models of a sweep share


def contrasted(weights: np.ndarray, exclusive: bool) -> np.ndarray:
    """Between two exclusive classes, a score is the lead of one over the other."""
    return weights - weights[:, ::-1] if exclusive and weights.shape[1] == 2 else weights


def has_words(block: Block) -> bool:
    """Whether the block's features are the words of a text, or stand for them."""
    return isinstance(block, Words) and not isinstance(block, InContext)


def terms_of_texts(featurizer: Featurizer, tokens: Tokens) -> Terms:
    """The words and categories that `MIN_DOCUMENTS` or more of these texts have. The tokens are refined."""
    texts = word_bags(tokens)
    names, members = _categories(list(featurizer.blocks.values()), tokens.words)
    documents, of_categories = texts.frequencies(), Nested(texts, members).multiplied().frequencies()
    parts = [
        _phrases(featurizer, pl.Series(tokens.words, dtype=pl.String), "word", documents),
        _means(featurizer, tokens.words, documents, members, names, of_categories),
    ]
    return _joined(parts, featurizer)


def terms_of_model(featurizer: Featurizer) -> Terms:
    """The common terms whose training texts the featurizer has counted: all but those of its nested blocks."""
    if (key := id(featurizer)) not in _KNOWN:
        parts, first, least = list[Terms](), 0, _least_documents(featurizer.documents_)
        for block in featurizer.columns:
            if isinstance(block, CountedBlock | DenseBlock):
                parts += _of_block(featurizer, block, slice(first, first := first + block.width), least)
        _KNOWN[key] = _joined(parts, featurizer)
        weakref.finalize(featurizer, _KNOWN.pop, key, None)
    return _KNOWN[key]


def _least_documents(documents: np.ndarray) -> int:
    """In a small corpus only the likes of "the" have `MIN_DOCUMENTS`, so the limit falls until enough features pass."""
    enough = np.partition(documents, -CANDIDATES)[-CANDIDATES] if len(documents) >= CANDIDATES else 0
    lowest = min(FEW_DOCUMENTS, 1 + documents.max(initial=0) // 4)  # lower still for a handful of texts
    return int(np.clip(enough, lowest, MIN_DOCUMENTS))


def _of_block(featurizer: Featurizer, block: Block, columns: slice, least: int) -> Iterator[Terms]:
    documents = featurizer.documents_[columns]
    if isinstance(block, Words) and has_words(block) and block.words_ and block.documents_ is not None:
        yield _phrases(featurizer, pl.Series(block.words_), "word", block.documents_, least)
        names, members = _categories([block], block.words_)
        of_categories = np.append(documents, 0)[look_up(index_of(block.names_), names)]
        yield _means(featurizer, block.words_, block.documents_, members, names, of_categories, least)
    elif isinstance(block, Words) and has_words(block) and not block.resources:
        yield _phrases(featurizer, block.names(), "word", documents, least)
    elif isinstance(block, Bigrams):
        yield _phrases(featurizer, block.names(), "pair", documents, least)
    else:
        ids, weighting = np.flatnonzero(documents >= least), featurizer.weighting
        values = np.ones(len(ids))
        if isinstance(block, CountedBlock) and weighting.idf_ is not None and not weighting.unit_length:
            values = weighting.idf_[columns][ids]
        bags = Bags(columns.start + ids, values, np.arange(len(ids) + 1), _width(featurizer))
        yield Terms(_listing(block.names().gather(ids), "feature", documents[ids]), bags)


def _phrases(
    featurizer: Featurizer, names: pl.Series, kind: str, documents: np.ndarray, least: int = MIN_DOCUMENTS
) -> Terms:
    """Words or pairs, each as a text of its own."""
    common = np.flatnonzero(documents >= least)
    names = names.gather(common)
    texts = [name.split(" ") if kind == "pair" else [name] for name in names]
    return Terms(_listing(names, kind, documents[common]), _encoded(featurizer, texts))


def _categories(blocks: list[Block], words: list[str]) -> tuple[list[str], Bags]:
    """The lexicon categories that these blocks give the words, and words x categories."""
    resources = [
        each for block in blocks if isinstance(block, Vocabulary) for each in block.resources.values()
    ]
    lexicons = {str(at): each for at, each in enumerate(resources) if not isinstance(each, WordNet | Itself)}
    found = meanings(lexicons, words)
    names, ids = intern(list(chain.from_iterable(found)))
    return names, Bags.counted(
        ids, offsets_of(np.fromiter(map(len, found), np.int64, len(found))), len(names)
    )


def _means(
    featurizer: Featurizer,
    words: list[str],
    of_words: np.ndarray,
    members: Bags,
    names: list[str],
    documents: np.ndarray,
    least: int = MIN_DOCUMENTS,
) -> Terms:
    """Each category as the mean of its words' bags. `of_words` and `documents` count the texts that have each."""
    common, listed = np.flatnonzero(documents >= least), np.flatnonzero(members.lengths)
    shares = members.take(listed).transposed().take(common)
    counts = of_words[listed][shares.ids].astype(np.float32)
    shares = replace(shares, values=counts / shares.row_sums(counts).repeat(shares.lengths))
    bags = Nested(shares, _encoded(featurizer, [[words[at]] for at in listed.tolist()])).multiplied()
    return Terms(
        _listing(pl.Series(names, dtype=pl.String).gather(common), "category", documents[common]), bags
    )


def _encoded(featurizer: Featurizer, texts: list[list[str]]) -> Bags:
    """Their words are not read again, since a stem or `NEGATED_good` would come out as another word."""
    if not texts:
        return Bags.dense(np.empty((0, _width(featurizer))))
    words, ids = intern(list(chain.from_iterable(texts)))
    return featurizer.transform_refined(
        Tokens(Lines.of(words), ids, offsets_of(list(map(len, texts))))
    ).flattened()


def _listing(names: pl.Series, kind: str, documents: np.ndarray) -> pl.DataFrame:
    kinds = pl.repeat(kind, len(names), dtype=pl.String, eager=True)
    return pl.DataFrame({"name": names, "kind": kinds, "documents": documents.astype(np.int64)})


def _joined(parts: list[Terms], featurizer: Featurizer) -> Terms:
    """Without the terms that bring no feature, such as words that a selection dropped."""
    parts = [_phrases(featurizer, pl.Series(dtype=pl.String), "word", np.empty(0)), *parts]
    bags = Bags.stacked((part.bags for part in parts), sum(len(part.bags.ids) for part in parts))
    kept = np.flatnonzero(bags.lengths)
    return Terms(pl.concat(part.listing for part in parts)[kept], bags.take(kept))


def _width(featurizer: Featurizer) -> int:
    return sum(block.width for block in featurizer.columns)
