"""Part-of-speech tags from NLTK's averaged perceptron, evaluated for many tokens at once.

tag_i = argmax_t  sum_f weight[f, t],  over features f of the words i-2 .. i+2 and of tag_(i-1), tag_(i-2).
Frequent unambiguous words have a fixed tag. The weights have three decimals and are kept as thousandths,
so that sums are exact and a text's tags never depend on the rest of its batch.
"""

import json
import re
import zipfile
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from moodbag.parts import fitted, register
from moodbag.paths import shipped
from moodbag.text.wordlists import function_words

# NLTK's name of each feature of a word: its distance from the tagged word, and its place in `_views`.
WORD_FEATURES = {
    "i word": (0, 0),
    "i-1 word": (-1, 0),
    "i-2 word": (-2, 0),
    "i+1 word": (1, 0),
    "i+2 word": (2, 0),
    "i-1 suffix": (-1, 1),
    "i+1 suffix": (1, 1),
    "i suffix": (0, 2),
    "i pref1": (0, 3),
}
START, END = ["-START-", "-START2-"], ["-END-", "-END2-"]
_BLOCK = 2**15
_CONTRACTION = re.compile(r"(.+?)(n't|'(?:s|m|re|ve|ll|d))")
_RESPELLED = {"i": "I", "u": "you", "ur": "your"}


@register("tagger")
@dataclass
class Tagger:
    tags_: list[str] = fitted()
    fixed_words_: list[str] = fitted()
    fixed_tags_: np.ndarray = fitted()
    keys_: list[str] = fitted()  # the words, suffixes and first letters that features name
    # [4, non-zero weights]: feature, key, tag, weight. After `WORD_FEATURES` come (previous tag, word).
    weights_: np.ndarray = fitted()
    transitions_: np.ndarray = fitted()  # [tag i-1, tag i-2, tag i]; `START` follows the real tags

    def fit(self) -> Self:
        vars(self).update(_read_model())
        return self

    def tag(self, words: list[str], ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """An index into `tags_` for each token; document d is `words[ids[offsets[d] : offsets[d + 1]]]`."""
        pieces = [treebank_tokens(word) for word in words]
        sizes = np.fromiter(map(len, pieces), dtype=np.int64, count=len(pieces))
        first_piece = (np.cumsum(sizes) - sizes + len(START + END))[ids]
        flat = [piece for word in pieces for piece in word]

        # One sequence of pieces, in which each document lies between its own start and end marks.
        ends = np.concatenate([[0], np.cumsum(sizes[ids])])
        documents = np.arange(len(offsets) - 1)
        places = ends[:-1] + np.repeat(4 * documents + 2, np.diff(offsets))
        sequence = np.empty(ends[-1] + 4 * len(documents), dtype=np.int32)
        sequence[places] = first_piece
        split = sizes[ids] == 2
        sequence[places[split] + 1] = first_piece[split] + 1
        for mark in range(2):
            sequence[ends[offsets[:-1]] + 4 * documents + mark] = mark
            sequence[ends[offsets[1:]] + 4 * documents + 2 + mark] = 2 + mark

        # NLTK pads the words with START, START2 but takes START as the tag before the first.
        marks = [len(self.tags_) + 1, len(self.tags_), 0, 0]
        tags = np.array(marks + [self._fixed.get(piece, -1) for piece in flat], dtype=np.int8)[sequence]
        views = [view for mark in START + END for view in (mark, mark[-3:], "", "")]
        views += [view for piece in flat for view in _views(piece)]
        key_of, absent = self._key_of, len(self.keys_)
        keys = np.array([key_of.get(view, absent) for view in views], dtype=np.int32).reshape(-1, 4)

        undecided = np.flatnonzero(tags < 0)
        for start in range(0, len(undecided), _BLOCK):
            self._decide(undecided[start : start + _BLOCK], sequence, keys, tags)
        return tags[places].astype(np.int32)

    def _decide(self, places: np.ndarray, sequence: np.ndarray, keys: np.ndarray, tags: np.ndarray) -> None:
        """Fill `tags[places]`. Two fixed tags in a row end a chain; all chains advance together."""
        rows, table = self._tables
        scores = np.zeros((len(places), len(self.tags_)), dtype=np.int32)
        for feature, (distance, view) in enumerate(WORD_FEATURES.values()):
            scores += table[rows[feature, keys[sequence[places + distance], view]]]
        own_keys = keys[sequence[places], 0]

        steps = np.arange(len(places))
        depths = steps - np.maximum.accumulate(np.where(np.diff(places, prepend=0) > 2, steps, 0))
        order = np.argsort(depths, kind="stable")
        for level in np.split(order, np.cumsum(np.bincount(depths))[:-1]):
            at = places[level]
            previous = tags[at - 1]
            total = scores[level] + self.transitions_[previous, tags[at - 2]]
            total += table[rows[len(WORD_FEATURES) + previous, own_keys[level]]]
            tags[at] = total.argmax(axis=1)

    @cached_property
    def _fixed(self) -> dict[str, int]:
        return dict(zip(self.fixed_words_, self.fixed_tags_.tolist(), strict=True))

    @cached_property
    def _key_of(self) -> dict[str, int]:
        return {key: index for index, key in enumerate(self.keys_)}

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows [feature, key] into a table of weights [row, tag], whose row 0 is empty."""
        features, keys, tags, weights = self.weights_
        rows = np.zeros((len(WORD_FEATURES) + len(self.transitions_), len(self.keys_) + 1), dtype=np.int32)
        rows[features, keys] = 1
        used = np.flatnonzero(rows)
        rows.flat[used] = np.arange(1, len(used) + 1)
        table = np.zeros((len(used) + 1, len(self.tags_)), dtype=np.int32)
        table[rows[features, keys], tags] = weights
        return rows, table


def treebank_tokens(word: str) -> tuple[str, ...]:
    """A token as the tagger's training text would write it. The token gets the tag of the first piece."""
    word = _apostrophes().get(word, word)
    if "'" in word and (contraction := _CONTRACTION.fullmatch(word)):
        return _RESPELLED.get(contraction[1], contraction[1]), contraction[2]
    if not (word.isalpha() or any(map(str.isalnum, word))) and (len(word) > 1 or not word.isascii()):
        return (".",)  # emoji and emoticons close a clause; as unknown words they would be guessed nouns
    return (_RESPELLED.get(word, word),)


def read_nltk_model() -> tuple[dict[str, dict[str, float]], dict[str, str], list[str]]:
    """The weights by feature and tag, the fixed tags by word, and all tags."""
    name = "averaged_perceptron_tagger_eng"
    with zipfile.ZipFile(shipped("tagger") / f"{name}.zip") as archive:
        weights, fixed, tags = (
            json.loads(archive.read(f"{name}/{name}.{part}.json"))
            for part in ("weights", "tagdict", "classes")
        )
    return weights, fixed, tags


@cache
def _apostrophes() -> dict[str, str]:
    """Contractions by their spelling without the apostrophe, where that is no other word."""
    bare = {word.replace("'", ""): word for word in function_words() if "'" in word}
    return {word: bare[word] for word in (bare.keys() & function_words()) - {"were", "its"}}


def _views(word: str) -> tuple[str, str, str, str]:
    """NLTK's normal form of a word and its suffix; the word's own suffix and first letter."""
    if "-" in word and word[0] != "-":
        normal = "!HYPHEN"
    elif word[:1].isdigit():
        normal = "!YEAR" if len(word) == 4 and word.isdigit() else "!DIGITS"
    else:
        normal = word.lower()
    return normal, normal[-3:], word[-3:], word[:1]


@cache
def _read_model() -> dict[str, Any]:
    weights, fixed, tags = read_nltk_model()
    tags = sorted(tags, reverse=True)  # NLTK gives a tie to the last tag in the alphabet, argmax to the first
    index = {tag: i for i, tag in enumerate(tags + START)}

    def row(feature: str) -> list[int]:
        found = weights.get(feature, {})
        return [round(1000 * found.get(tag, 0)) for tag in tags]

    transitions = np.array([[row(f"i tag+i-2 tag {last} {before}") for before in index] for last in index])
    transitions += np.array([row(f"i-1 tag {last}") for last in index])[:, None]
    transitions += np.array([row(f"i-2 tag {before}") for before in index]) + row("bias")

    features = {name: i for i, name in enumerate([*WORD_FEATURES, *(f"i-1 tag+i word {t}" for t in index)])}
    keys: dict[str, int] = {}
    entries = []
    for feature, found in weights.items():
        name, _, key = feature.rpartition(" ")
        if name in features:
            place = (features[name], keys.setdefault(key, len(keys)))
            for tag, weight in found.items():
                entries += [*place, index[tag], round(1000 * weight)]
    return {
        "tags_": tags,
        "fixed_words_": list(fixed),
        "fixed_tags_": np.array([index[tag] for tag in fixed.values()], dtype=np.int8),
        "keys_": list(keys),
        "weights_": np.array(entries, dtype=np.int32).reshape(-1, 4).T.copy(),
        "transitions_": transitions.astype(np.int32),
    }
