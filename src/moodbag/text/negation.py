"""Negators, and the words in their scope."""

import numpy as np

from moodbag.text.tokens import Tokens
from moodbag.text.wordlists import negations


def is_not(word: str) -> bool:
    """Whether the word is "not" or holds "n't", with or without its apostrophe."""
    return word.endswith("n't") or (word.endswith(("not", "nt")) and word in negations())


def in_scope(tokens: Tokens) -> np.ndarray:
    """True for the tokens after a negator, up to the next punctuation mark or "but"."""
    opens = np.array([is_not(word) or word in negations() for word in tokens.words], bool)[tokens.ids]
    closes = np.array([word[0] in ".,:;!?" or word == "but" for word in tokens.words], bool)[tokens.ids]
    last = np.maximum.accumulate(np.where(opens | closes, np.arange(len(opens)), -1))
    return (last >= tokens.offsets[tokens.documents]) & opens[last] & ~opens
