"""The Twitter paper's placeholders QUERY_TERM, SMILE and FROWN, and steps that drop kinds of token."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import regex

from moodbag._native.numbering import distinct
from moodbag.text.scanner import EMOTICONS
from moodbag.text.tokens import Tokens, intern

QUERY_TERM = "QUERY_TERM"
FACE = "|".join([*EMOTICONS, r"\p{Extended_Pictographic}.*", r"\p{Regional_Indicator}{2}"])
SMILE = (
    r"[:;=]-?(?:\)+|\]|d+)|\(-?[:;=]|\^[_.\-]*\^|<3+"
    "|[☺♥❤😀😁😂😃😄😆😇😉😊😋😍😎😘😻🙂🤗🤣🤩🥰🥳👍👏🙌🎉💓💕💖💗💙💚💛💜💞]"
)
FROWN = (
    r"[:;=]['\-]?(?:\(+|\[)|\)-?[:=]|;_+;|-_+-|</3+|[☹🙁🙄😑😒😓😔😕😖😞😟😠😡😢😣😤😥😨😩😫😭😰🤬🤢🤮👎🖕💔]"
)

# Each step rewrites all distinct tokens at once: they stand between line breaks in one string.
Step = Callable[[str], str]


def _whole(pattern: str, replacement: str, engine: Any = regex) -> Step:
    return partial(engine.compile(rf"(?m)\n(?:{pattern})$").sub, "\n" + replacement)


drop_faces = _whole(FACE, "")
drop_punctuation = _whole(rf"(?!(?:{FACE})$)[^\p{{L}}\p{{N}}\n]+", "")
name_smiles = _whole(SMILE, "SMILE", re)
name_frowns = _whole(FROWN, "FROWN", re)


def replace_queries(tokens: Tokens, queries: Tokens) -> Tokens:
    """Each whole occurrence of a row's query, with or without #, @ and 's, becomes one QUERY_TERM."""
    _, bare = intern([word.lstrip("#@").removesuffix("'s") or word for word in tokens.words + queries.words])
    ranks = np.concatenate([bare[tokens.ids], bare[len(tokens.words) + queries.ids]])
    size, length = len(tokens.ids), queries.lengths[tokens.documents]
    starts = ((length > 0) & (np.arange(size) + length <= tokens.offsets[1:][tokens.documents])).nonzero()[0]
    theirs = size + queries.offsets[tokens.documents[starts]]
    found = np.zeros(size, bool)
    # Equal ranks stand for equal runs of `span` tokens. The span doubles, so that a long query costs little.
    span = 1
    while True:
        alike = ranks[starts] == ranks[theirs]
        starts, theirs = starts[alike], theirs[alike]
        rest = length[starts] - span
        found[starts[(rest <= span) & (ranks[starts + rest] == ranks[theirs + rest])]] = True
        starts, theirs = starts[rest > span], theirs[rest > span]
        if not len(starts):
            break
        ranks, span = distinct(ranks[:-span].astype(np.int64) << 32 | ranks[span:])[1], 2 * span
    starts = found.nonzero()[0]
    ends = starts + length[starts]
    covering = np.bincount(starts + 1, minlength=size + 1) - np.bincount(ends, minlength=size + 1)
    if tokens.places is not None:
        places = tokens.places.copy()
        places[starts, 1] = tokens.places[ends - 1, 1]
        tokens = replace(tokens, places=places)
    return tokens.mark(found, ["{}", QUERY_TERM]).keep(covering.cumsum()[:-1] == 0)
