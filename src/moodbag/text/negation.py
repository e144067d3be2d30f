"""Negators, the words in their scope, and the opinion words that they flip."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from moodbag._native.arrays import mapped
from moodbag._native.compiled import BytesOut, Ints, IntsOut, Longs, at, kernel
from moodbag.parts import fitted, register
from moodbag.text.lines import Lines, WordIndex
from moodbag.text.tokens import Tokens
from moodbag.text.wordlists import near_negations, negation_ends, negations, opinion_words, rated_words

FLIPPED = "NEGATED_"  # before a flipped word. Tokens are in lower case, so no text can spell it.
CLEAR_RATING = 1.0  # VADER's words nearer to zero, such as "want", are no opinion words
_PUNCTUATION = ".,:;!?"
_CLAUSE_MARKS = _PUNCTUATION + "\N{EM DASH}\N{EN DASH}()"  # but no hyphen, which "not-so-good" has
_PLAIN, _POSITIVE, _NEGATIVE, _END, _NEGATOR, _FLIPPED = range(-1, 5)


def is_not(word: str) -> bool:
    """Whether the word is "not" or holds "n't", with or without its apostrophe."""
    return word.endswith("n't") or (word.endswith(("not", "nt")) and word in negations())


def in_scope(tokens: Tokens) -> np.ndarray:
    """True for the tokens after a negator, up to the next punctuation mark or "but", other than flipped words."""
    listed, lines = _but_and_negators().find(tokens.keys), tokens.lines
    kinds = np.full(len(lines), _PLAIN, np.int32)
    kinds[lines.start_with(FLIPPED)] = _FLIPPED
    kinds[(listed == 0) | lines.start_with(*_PUNCTUATION)] = _END
    kinds[(listed > 0) | lines.end_with("n't")] = _NEGATOR
    _mark_scopes(tokens.ids, tokens.offsets, kinds, inside := np.empty(len(tokens.ids), np.uint8))
    return inside.view(bool)


@cache
def _but_and_negators() -> WordIndex:
    return WordIndex(["but", *negations()])


@kernel
def _mark_scopes(ids: Ints, offsets: Longs, kinds: Ints, inside: BytesOut) -> None:
    for row in range(len(offsets) - 1):
        is_open = False
        for place in range(offsets[row], offsets[row + 1]):
            kind = kinds[at(ids[at(place)])]
            is_open = (is_open | (kind == _NEGATOR)) & (kind != _END)
            inside[at(place)] = is_open & (kind == _PLAIN)


@register("flipper")
@dataclass
class Flipper:
    """Marks the first opinion word after a negator, if it is within `reach` tokens and in the same clause.

    "not good" becomes `not NEGATED_good`, and "not bad" becomes `NEGATED_bad` alone: the two negatives cancel.
    Models learn that negators are signs of negative texts, so a "not" that stayed would outweigh the flip.
    """

    reach: int = 6
    positive_: list[str] = fitted()
    negative_: list[str] = fitted()
    ends_: list[str] = fitted()
    negators_: list[str] = fitted()

    @cached_property
    def _listed(self) -> tuple[WordIndex, np.ndarray]:
        """The words of all lists, and the kind of each. A later list overrules an earlier one."""
        lists = (self.positive_, self.negative_, self.ends_, self.negators_)
        kinds = {word: kind for kind, words in enumerate(lists, _POSITIVE) for word in words}
        return WordIndex(list(kinds)), np.fromiter(kinds.values(), np.int32)

    def fit(self) -> Self:
        good, bad = map(frozenset.union, opinion_words(), rated_words(CLEAR_RATING))
        self.positive_, self.negative_ = sorted(good - bad), sorted(bad - good)
        self.ends_, self.negators_ = sorted(negation_ends()), sorted(negations() | near_negations())
        return self

    def flip(self, tokens: Tokens) -> Tokens:
        index, listed_kinds = self._listed
        kinds = mapped(listed_kinds, index.find(tokens.keys))
        kinds[(kinds == _PLAIN) & tokens.lines.start_with(*_CLAUSE_MARKS)] = _END
        opinions = ((kinds == _POSITIVE) | (kinds == _NEGATIVE)).nonzero()[0]
        twins, ids = np.zeros(len(kinds), np.int32), tokens.ids.copy()
        twins[opinions] = np.arange(len(kinds), len(kinds) + len(opinions))
        if not _flip(ids, tokens.offsets, kinds, twins, self.reach):
            return tokens
        flipped = tokens.lines.take(opinions).prefixed(FLIPPED)
        return tokens.replaced(Lines.joined([tokens.lines, flipped]), ids)


@kernel
def _flip(ids: IntsOut, offsets: Longs, kinds: Ints, twins: Ints, reach: int) -> int:
    """Give each flipped word its twin's id, and each negator that cancels the id -1. Returns how many flipped."""
    flips = 0
    for row in range(len(offsets) - 1):
        last = -1  # the latest negator that no other listed word has followed
        for place in range(offsets[row], offsets[row + 1]):
            word = ids[at(place)]
            kind = kinds[at(word)]
            if last >= 0 and place - last <= reach and kind in (_POSITIVE, _NEGATIVE):
                ids[at(place)], flips = twins[at(word)], flips + 1
                if kind == _NEGATIVE:
                    ids[at(last)] = -1
            last = place if kind == _NEGATOR else last if kind == _PLAIN else -1
    return flips
