"""The Twitter paper's placeholders QUERY_TERM, SMILE and FROWN, and steps that drop kinds of token."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import polars as pl
import regex

from moodbag._native.forks import evaluate
from moodbag._native.numbering import distinct
from moodbag.text.scanner import EMOTICONS
from moodbag.text.tokens import Tokens, intern

QUERY_TERM = "QUERY_TERM"
MAX_TERMS = 250  # in a query; further lines belong to the last term. Each term costs a pass over the tokens.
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


def query_terms(queries: pl.Series) -> list[pl.Series]:
    """Each row's first term, each row's second term, and so on. A query has one term a line."""
    breaks = cast(int, evaluate(queries, pl.first().str.count_matches("\n", literal=True)).max())
    if not breaks:
        return [evaluate(queries, pl.first().fill_null(""))]
    terms = evaluate(queries, pl.first().str.splitn("\n", min(breaks + 1, MAX_TERMS))).struct.unnest()
    return [evaluate(term, pl.first().fill_null("")) for term in terms]


def replace_queries(tokens: Tokens, terms: Iterable[Tokens]) -> Tokens:
    """Each occurrence of a term of a row's query becomes one QUERY_TERM. Overlapping occurrences share one."""
    length = np.zeros(len(tokens.ids), np.int64)  # of the longest term that starts at each token
    for term in terms:
        starts = _occurrences(tokens, term)
        length[starts] = np.maximum(length[starts], term.lengths[tokens.documents[starts]])
    starts, size = length.nonzero()[0], len(length)
    ends = starts + length[starts]
    covering = np.bincount(starts + 1, minlength=size + 1) - np.bincount(ends, minlength=size + 1)
    if tokens.places is not None:
        places = tokens.places.copy()
        places[starts, 1] = tokens.places[ends - 1, 1]
        tokens = replace(tokens, places=places)
    return tokens.mark(length > 0, ["{}", QUERY_TERM]).keep(covering.cumsum()[:-1] == 0)


def _occurrences(tokens: Tokens, terms: Tokens) -> np.ndarray:
    """The tokens at which the row's own term starts, with or without #, @ and 's."""
    _, bare = intern([word.lstrip("#@").removesuffix("'s") or word for word in tokens.words + terms.words])
    ranks = np.concatenate([bare[tokens.ids], bare[len(tokens.words) + terms.ids]])
    size, length = len(tokens.ids), terms.lengths[tokens.documents]
    starts = ((length > 0) & (np.arange(size) + length <= tokens.offsets[1:][tokens.documents])).nonzero()[0]
    theirs = size + terms.offsets[tokens.documents[starts]]
    found = np.zeros(size, bool)
    # Equal ranks stand for equal runs of `span` tokens. The span doubles, so that a long term costs little.
    span = 1
    while True:
        alike = ranks[starts] == ranks[theirs]
        starts, theirs = starts[alike], theirs[alike]
        rest = length[starts] - span
        found[starts[(rest <= span) & (ranks[starts + rest] == ranks[theirs + rest])]] = True
        starts, theirs = starts[rest > span], theirs[rest > span]
        if not len(starts):
            return found.nonzero()[0]
        ranks, span = distinct(ranks[:-span].astype(np.int64) << 32 | ranks[span:])[1], 2 * span
