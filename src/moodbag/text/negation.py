"""Negators, and the words in their scope."""

import numpy as np

from moodbag._native.arrays import mapped
from moodbag.text.tokens import Tokens
from moodbag.text.wordlists import negations


def is_not(word: str) -> bool:
    """Whether the word is "not" or holds "n't", with or without its apostrophe."""
    return word.endswith("n't") or (word.endswith(("not", "nt")) and word in negations())


def in_scope(tokens: Tokens) -> np.ndarray:
    """True for the tokens after a negator, up to the next punctuation mark or "but"."""
    negators = negations()
    kinds = [(w in negators or w[-3:] == "n't") - (w[0] in ".,:;!?" or w == "but") for w in tokens.words]
    kind = mapped(np.array(kinds, np.int32), tokens.ids)
    opens, closes = kind > 0, kind < 0
    last = np.maximum.accumulate(np.where(opens | closes, np.arange(len(opens)), -1))
    return (last >= tokens.offsets[tokens.documents]) & opens[last] & ~opens
