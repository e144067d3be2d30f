"""Negators, the words in their scope, and the opinion words that they flip."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np

from moodbag._native.arrays import mapped
from moodbag.parts import fitted, register
from moodbag.text.tokens import Tokens
from moodbag.text.wordlists import near_negations, negation_ends, negations, opinion_words, rated_words

FLIPPED = "NEGATED_"  # before a flipped word. Tokens are in lower case, so no text can spell it.
CLEAR_RATING = 1.0  # VADER's words nearer to zero, such as "want", are no opinion words
_PUNCTUATION = ".,:;!?"
_CLAUSE_MARKS = _PUNCTUATION + "\N{EM DASH}\N{EN DASH}()"  # but no hyphen, which "not-so-good" has
_PLAIN, _POSITIVE, _NEGATIVE, _END, _NEGATOR = range(5)


def is_not(word: str) -> bool:
    """Whether the word is "not" or holds "n't", with or without its apostrophe."""
    return word.endswith("n't") or (word.endswith(("not", "nt")) and word in negations())


def in_scope(tokens: Tokens) -> np.ndarray:
    """True for the tokens after a negator, up to the next punctuation mark or "but", other than flipped words."""
    negators = negations()
    kinds = [(w in negators or w[-3:] == "n't") - (w[0] in _PUNCTUATION or w == "but") for w in tokens.words]
    kind = mapped(np.array(kinds, np.int32), tokens.ids)
    opens, closes = kind > 0, kind < 0
    last = np.maximum.accumulate(np.where(opens | closes, np.arange(len(opens)), -1))
    unflipped = ~are_flipped(tokens.words).take(tokens.ids)
    return (last >= tokens.offsets[tokens.documents]) & opens[last] & ~opens & unflipped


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
    def _kinds(self) -> dict[str, int]:
        lists = (self.positive_, self.negative_, self.ends_, self.negators_)
        return {word: kind for kind, words in enumerate(lists, _POSITIVE) for word in words}

    def fit(self) -> Self:
        good, bad = map(frozenset.union, opinion_words(), rated_words(CLEAR_RATING))
        self.positive_, self.negative_ = sorted(good - bad), sorted(bad - good)
        self.ends_, self.negators_ = sorted(negation_ends()), sorted(negations() | near_negations())
        return self

    def flip(self, tokens: Tokens) -> Tokens:
        unlisted = [_END * (word[0] in _CLAUSE_MARKS) for word in tokens.words]
        kinds = mapped(np.fromiter(map(self._kinds.get, tokens.words, unlisted), np.int32), tokens.ids)
        places = (kinds != _PLAIN).nonzero()[0]
        pairs = (kinds[places[:-1]] == _NEGATOR).nonzero()[0]
        negators, targets = places[pairs], places[pairs + 1]
        ends = tokens.offsets[tokens.offsets.searchsorted(negators, "right")]  # of their documents
        flips = (kinds[targets] < _END) & (targets - negators <= self.reach) & (targets < ends)
        if not flips.any():
            return tokens
        negators, targets = negators[flips], targets[flips]
        ids, wanted = tokens.ids.copy(), np.ones(len(kinds), bool)
        flipped, among = np.unique(ids[targets], return_inverse=True)
        ids[targets] = len(tokens.words) + among
        wanted[negators[kinds[targets] == _NEGATIVE]] = False
        words = tokens.words + [FLIPPED + tokens.words[word] for word in flipped.tolist()]
        return replace(tokens, words=words, ids=ids).keep(wanted)


def are_flipped(words: list[str]) -> np.ndarray:
    return np.fromiter(map(str.startswith, words, repeat(FLIPPED)), bool, len(words))
