"""The Twitter paper's placeholders: URL, PERSON, QUERY_TERM and smile classes."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import regex

from moodbag.text.tokenizer import EMOJI, EMOTICON, LINK
from moodbag.text.tokens import Tokens, intern

QUERY_TERM = "QUERY_TERM"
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


drop_faces = _whole(f"{EMOTICON}|{EMOJI}", "")
drop_punctuation = _whole(rf"(?!(?:{EMOTICON}|{EMOJI})$)[^\p{{L}}\p{{N}}\n]+", "")
name_links = _whole(LINK, "URL", re)
name_mentions = _whole("@.+", "PERSON", re)
name_smiles = _whole(SMILE, "SMILE", re)
name_frowns = _whole(FROWN, "FROWN", re)
squeeze: Step = partial(re.compile(r"([^\d\n])\1\1+").sub, r"\1\1")  # huuuungry is huungry; numbers stay


def replace_queries(tokens: Tokens, queries: Tokens) -> Tokens:
    """Each whole occurrence of a row's query, with or without #, @ and 's, becomes one QUERY_TERM."""
    _, bare = intern(word.lstrip("#@").removesuffix("'s") or word for word in tokens.words + queries.words)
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
