"""The Twitter paper's placeholders: URL, PERSON, QUERY_TERM and smile classes."""

from dataclasses import replace

import numpy as np
import regex

from moodbag.text.tokenizer import EMOJI, EMOTICON, LINK
from moodbag.text.tokens import Tokens, intern

QUERY_TERM = "QUERY_TERM"
IS_LINK = regex.compile(LINK).match
IS_FACE = regex.compile(f"{EMOTICON}|{EMOJI}").fullmatch
_SMILE = regex.compile(r"[:;=]-?(?:\)+|\]|d+)|\(-?[:;=]|\^[_.\-]*\^|[☺😀😁😂😃😄😆😉😊😍🙂🤣🥰]").fullmatch
_FROWN = regex.compile(r"[:;=]['\-]?(?:\(+|\[)|\)-?[:=]|;_+;|[☹🙁😔😞😟😠😡😢😩😫😭]").fullmatch
_RUN = regex.compile(r"([^\d])\1{2,}")


def squeeze(word: str) -> str:
    """Runs of a letter or sign collapse to two: huuuungry is huungry. Numbers stay."""
    return _RUN.sub(r"\1\1", word)


def smile_class(word: str) -> str:
    return "SMILE" if _SMILE(word) else "FROWN" if _FROWN(word) else word


def replace_queries(tokens: Tokens, queries: Tokens) -> Tokens:
    """Each whole occurrence of a row's query, with or without # and @, becomes one QUERY_TERM."""
    _, bare = intern(word.lstrip("#@") or word for word in tokens.words + queries.words)
    text, query = bare[tokens.ids], bare[len(tokens.words) + queries.ids]
    length = queries.lengths[tokens.documents]
    starts = (
        (length > 0) & (np.arange(len(text)) + length <= tokens.offsets[1:][tokens.documents])
    ).nonzero()[0]
    found = np.zeros(len(text), bool)
    step = 0
    while len(starts):
        starts = starts[text[starts + step] == query[queries.offsets[tokens.documents[starts]] + step]]
        step += 1
        whole = length[starts] == step
        found[starts[whole]] = True
        starts = starts[~whole]
    starts = found.nonzero()[0]
    ends = starts + length[starts]
    covering = np.bincount(starts + 1, minlength=len(text) + 1) - np.bincount(ends, minlength=len(text) + 1)
    if tokens.places is not None:
        places = tokens.places.copy()
        places[starts, 1] = tokens.places[ends - 1, 1]
        tokens = replace(tokens, places=places)
    return tokens.mark(found, ["{}", QUERY_TERM]).keep(covering.cumsum()[:-1] == 0)
