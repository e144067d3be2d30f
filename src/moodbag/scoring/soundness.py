"""What the parts of a loaded model must satisfy, since the compiled loops check no bounds.

A checksum finds accidents, but not a file that another program wrote or edited. Users' own parts are not checked.
"""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import singledispatch
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import numpy as np

from moodbag._native.numbering import Numbering
from moodbag.features import continued  # noqa: F401 (registers its parts)
from moodbag.features.blocks import CountedBlock, DenseBlock
from moodbag.features.contextual.block import Contextual
from moodbag.features.featurizer import Featurizer
from moodbag.features.resources import lexicons, wordnet  # noqa: F401 (registers their parts)
from moodbag.features.resources.keywords import RATINGS, SIDES, Opinion, Ratings
from moodbag.features.resources.wordtable import WordTable
from moodbag.features.topics.lda import Lda
from moodbag.features.vectors import pretrained
from moodbag.features.vectors.pieces import Vectors
from moodbag.features.words import context  # noqa: F401 (registers its parts)
from moodbag.features.words.bigrams import Bigrams
from moodbag.features.words.characters import MAX_ALPHABET, Characters
from moodbag.features.words.unigrams import Resource, Vocabulary, Words
from moodbag.features.words.unspaced import MAX_CHARACTERS, Unspaced
from moodbag.scoring.calibration import Curve
from moodbag.scoring.table import Cascade, Table
from moodbag.text import spelling, tagging
from moodbag.text.lines import fingerprints

Rules = Iterator[tuple[str, Any]]  # a field's name, and whether it is as it must be


def check(value: Any) -> None:
    """Raise ValueError unless each of moodbag's parts in `value` has its declared types and follows its `rules`."""
    if isinstance(value, dict) or (isinstance(value, list) and value and not isinstance(value[0], str)):
        for item in value.values() if isinstance(value, dict) else value:
            check(item)
    elif is_dataclass(value) and type(value).__module__.startswith("moodbag."):
        for field in fields(value):
            held = getattr(value, field.name)
            _require(value, field.name, _is_of_type(held, field.type))
            check(held)
        if check_options := getattr(value, "__post_init__", None):
            check_options()
        for name, holds in rules(value):
            _require(value, name, holds)


def _require(part: object, name: str, holds: Any) -> None:
    if not holds:
        raise ValueError(f"{type(part).__name__}.{name} has the wrong type, shape or range")


def _is_of_type(value: Any, kind: Any) -> bool:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return any(_is_of_type(value, option) for option in arguments)
    if origin is list and arguments == (str,):
        return isinstance(value, list) and set(map(type, value)) <= {str}
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(_is_of_type(item, arguments[-1]) for item in items)
    if kind is bool:
        return isinstance(value, int) and value in (0, 1)
    if kind in (int, float):  # options such as many_rows=1e5 are stored as they were given
        return isinstance(value, int | float) and value == value
    if kind is Resource:
        return hasattr(value, "lookup")
    return kind is Any or isinstance(value, kind or NoneType)


def are_numbers(array: np.ndarray | None, *shape: int, least: float = -np.inf) -> bool:
    """Whether it has this shape, and holds finite real numbers from `least` up."""
    if array is None or array.dtype not in (np.float32, np.float64) or array.shape != shape:
        return False
    low, high = array.min(initial=np.inf), array.max(initial=-np.inf)  # NaN if any is
    return bool(low >= least and low > -np.inf and high < np.inf)


def _are_ids(array: np.ndarray, kind: type, limit: int, length: int | None = None) -> bool:
    """Whether it is a vector of this type, and of `length` if that is given, with values from 0 to below `limit`."""
    is_vector = array.dtype == kind and array.shape == (array.size if length is None else length,)
    return is_vector and (not array.size or 0 <= int(array.min()) <= int(array.max()) < limit)


def _are_distinct(keys: np.ndarray) -> bool:
    return len(Numbering.of(keys)) == len(keys)


def _are_vocabulary(words: list[str]) -> bool:
    """Distinct, and one a line: a repeated word or a line break would shift the ids of all the words after it."""
    return len(keys := fingerprints(words)) == len(words) and _are_distinct(keys)


@singledispatch
def rules(part: object) -> Rules:
    """Each rule may rely on those before it, and on the soundness of the parts inside this one."""
    yield from ()


@rules.register
def _table(table: Table) -> Rules:
    features = sum(block.width for block in table.featurizer.columns)
    yield "weights", table.weights.ndim == 2 and are_numbers(table.weights, features + 1, table.outputs)


@rules.register
def _cascade(cascade: Cascade) -> Rules:
    yield "first", cascade.first.outputs == 2
    yield "neutral", isinstance(cascade.neutral, int) and 0 <= cascade.neutral < cascade.outputs


@rules.register
def _curve(curve: Curve) -> Rules:
    edges, pieces = curve.edges, curve.slopes.size
    yield "slopes", pieces and are_numbers(curve.slopes, pieces, least=0)
    yield "edges", are_numbers(edges[1:-1], pieces - 1) and -edges[0] == edges[-1] == np.inf
    yield "edges", (edges[:-1] <= edges[1:]).all()
    yield "intercept", np.isfinite(curve.intercept)


@rules.register
def _featurizer(featurizer: Featurizer) -> Rules:
    counted = sum(block.width for block in featurizer.blocks.values() if isinstance(block, CountedBlock))
    flat = counted + sum(block.width for block in featurizer.columns if isinstance(block, DenseBlock))
    idf = featurizer.weighting.idf_
    yield "documents_", _are_ids(featurizer.documents_, np.int32, 2**31, flat)
    if featurizer.weighting.idf == "none":
        yield "weighting.idf_", idf is None
    else:
        yield (
            "weighting.idf_",
            idf is not None and idf.dtype == np.float32 and are_numbers(idf, counted, least=0),
        )


@rules.register
def _vocabulary(block: Vocabulary) -> Rules:
    if block.resources:
        yield "names_", len(set(block.names_)) == len(block.names_)
    else:
        yield "names_", _are_vocabulary(block.names_)
    if isinstance(block, Words) and (words := block.words_) is not None:
        yield "words_", _are_vocabulary(words) and all(words)
        yield (
            "documents_",
            block.documents_ is not None and _are_ids(block.documents_, np.int32, 2**31, len(words)),
        )


@rules.register
def _bigrams(block: Bigrams) -> Rules:
    yield "words_", _are_vocabulary(block.words_)
    yield "pairs_", _are_ids(block.pairs_, np.int64, len(block.words_) ** 2) and _are_distinct(block.pairs_)


@rules.register
def _unspaced(block: Unspaced) -> Rules:
    characters, keys = block.characters_, block.keys_
    yield "length", isinstance(block.length, int)
    yield "characters_", len(set(characters)) == len(characters) <= MAX_CHARACTERS
    yield "keys_", _are_ids(keys, np.int64, len(characters) ** block.length) and _are_distinct(keys)


@rules.register
def _characters(block: Characters) -> Rules:
    alphabet, keys = block.alphabet_, block.keys_
    yield "longest", isinstance(block.shortest + block.longest, int)
    yield "alphabet_", _are_ids(alphabet, np.int32, 0x110000) and len(alphabet) <= MAX_ALPHABET
    yield "alphabet_", (alphabet[:-1] < alphabet[1:]).all()
    yield "keys_", _are_ids(keys, np.int64, (len(alphabet) + 1) ** block.longest) and _are_distinct(keys)
    rest = keys  # read in another alphabet's radix, some key would have the digit 0, which is no character
    while len(rest):
        higher = rest // (len(alphabet) + 1)
        yield "alphabet_", (rest != higher * (len(alphabet) + 1)).all()
        rest = higher[higher > 0]
    yield "idf_", are_numbers(block.idf_, len(keys), least=0)


@rules.register
def _vectors(block: Vectors) -> Rules:
    pieces, offsets = block.word_pieces_, block.word_offsets_
    yield "tokenizer_", _are_ids(block.tokenizer_, np.uint8, 256)
    size = pretrained.tokenizer(block.tokenizer_.tobytes()).size
    yield "pieces_", isinstance(block.pieces_, int) and block.pieces_ == size
    yield "words_", len(set(block.words_)) == len(block.words_)
    yield "word_pieces_", _are_ids(pieces, np.int32, size)
    yield "word_offsets_", _are_ids(offsets, np.int64, len(pieces) + 1, len(block.words_) + 1)
    yield "word_offsets_", offsets[0] == 0 and offsets[-1] == len(pieces) and (np.diff(offsets) >= 0).all()


@rules.register
def _contextual(block: Contextual) -> Rules:
    yield "layers_", block.layers_ and all(isinstance(layer, int) and layer >= 0 for layer in block.layers_)
    yield "mean_", are_numbers(block.mean_, block.width)
    yield "gain_", are_numbers(block.gain_, block.width, least=0)


@rules.register
def _lda(lda: Lda) -> Rules:
    likelihoods = lda.word_given_topic_
    yield "words_", len(set(lda.words_)) == len(lda.words_)
    yield "word_given_topic_", are_numbers(likelihoods, len(lda.words_), lda.topics, least=0)
    yield "word_given_topic_", likelihoods.any(1).all()
    yield "alpha_", are_numbers(lda.alpha_, lda.topics, least=0) and lda.alpha_.any()


@rules.register
def _word_table(table: WordTable) -> Rules:
    yield "rows", _are_ids(table.rows, np.int32, len(table.entries), len(table.words))


@rules.register
def _opinion(opinion: Opinion) -> Rules:
    yield "lists_", len(opinion.lists_) == len(SIDES)


@rules.register
def _ratings(ratings: Ratings) -> Rules:
    yield "lists_", len(ratings.lists_) == len(RATINGS)


@rules.register
def _speller(speller: spelling.Speller) -> Rules:
    words = speller.dictionary_
    yield "dictionary_", 0 < len(words) <= spelling.POSITIONS and all(words) and "".join(words).isascii()
    yield "dictionary_", max(map(len, words)) <= len(spelling.POWERS)


@rules.register
def _tagger(tagger: tagging.Tagger) -> Rules:
    tags, weights = len(tagger.tags_), tagger.weights_
    states = tags + len(tagging.START)
    limits = (len(tagging.WORD_FEATURES) + states, len(tagger.keys_), tags)
    yield "fixed_tags_", _are_ids(tagger.fixed_tags_, np.int8, tags, len(tagger.fixed_words_))
    yield (
        "transitions_",
        tagger.transitions_.shape == (states, states, tags) and tagger.transitions_.dtype == np.int32,
    )
    yield "weights_", weights.ndim == 2 and len(weights) == len(limits) + 1
    yield "weights_", all(_are_ids(ids, np.int32, limit) for ids, limit in zip(weights, limits, strict=False))
