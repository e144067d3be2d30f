"""A text as an encoder reads it: whole and in its own letter case, with its target marked."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

import numpy as np
import polars as pl
import regex

from moodbag.text.markup import blank_tags, decode_entities
from moodbag.text.pipeline import TextPipeline

TARGET_MARK = "\x1f"  # stands before and after each mention of the query; no other control character is kept

_REWRITTEN = regex.compile(
    r"""(?P<space>[\s\p{Cc}]{2,}|[^\S ]|\p{Cc})
      | (?P<entity>&(?:amp;)?\#?\w{1,32};)
      | (?P<link>\b(?i:https?://|www\.)[^\s\p{Cc}]+)
      | (?P<mention>\B@\w+)
      | (?P<emoji>\p{Extended_Pictographic}[\ufe0f\u200d\p{Emoji_Modifier}]*)""",
    regex.VERBOSE,
)
_SPACED_LETTER = r"[^\W_\u0e00-\u9fff]"  # in Thai, Chinese or Japanese, a word may start anywhere


@dataclass(frozen=True, eq=False)
class Passage:
    text: str
    origins: np.ndarray  # for each character but the marks, its place in the text as written

    @classmethod
    def of(cls, text: str, query: str | None, steps: TextPipeline) -> "Passage":
        parts = list(_parts(text, query, steps))
        origins = [
            np.arange(start, start + len(read.strip(TARGET_MARK))).clip(max=end - 1)
            for start, end, read in parts
        ]
        return cls("".join(read for *_, read in parts), np.concatenate(origins))


def passages(texts: pl.Series, queries: pl.Series | None, steps: TextPipeline) -> pl.Series:
    """`Passage.text` of each row."""
    rows = zip(texts, repeat(None) if queries is None else queries, strict=False)
    read = ["".join(part for *_, part in _parts(text or "", query, steps)) for text, query in rows]
    return pl.Series(read, dtype=pl.String)


def _parts(text: str, query: str | None, steps: TextPipeline) -> Iterator[tuple[int, int, str]]:
    """The text in turn, as spans of it and what is read for each."""
    text, done = blank_tags(text) if steps.html else text, 0
    terms = _terms(query) if query and steps.query else None
    for target in terms.finditer(text) if terms else ():
        yield from _rewritten(text, done, target.start(), steps)
        yield *target.span(), TARGET_MARK + " ".join(target[0].split()) + TARGET_MARK
        done = target.end()
    yield from _rewritten(text, done, len(text), steps)


@lru_cache(maxsize=1024)
def _terms(query: str) -> re.Pattern[str] | None:
    """Matches any line of the query as whole words, in any letter case, with or without # and @."""
    lines = sorted(
        {line.strip().lstrip("#@") for line in query.split("\n")}, key=lambda line: (-len(line), line)
    )
    terms = "|".join(r"\s+".join(map(re.escape, line.split())) for line in lines if line.strip())
    whole = rf"(?<!{_SPACED_LETTER})[#@]?(?:{terms})(?!{_SPACED_LETTER})"
    return re.compile(whole, re.IGNORECASE) if terms else None


def _rewritten(text: str, start: int, end: int, steps: TextPipeline) -> Iterator[tuple[int, int, str]]:
    for found in _REWRITTEN.finditer(text, start, end):
        yield start, found.start(), text[start : found.start()]
        yield found.start(), found.end(), _reading(found.lastgroup, found[0], steps)
        start = found.end()
    yield start, end, text[start:end]


def _reading(kind: str | None, written: str, steps: TextPipeline) -> str:
    match kind:
        case "space":
            return " "
        case "entity" if steps.html and (decoded := decode_entities(written)) != written:
            # The decoded character may need rewriting too, as an emoji does.
            return "".join(read for *_, read in _rewritten(decoded, 0, len(decoded), steps))
        case "link" if steps.links:
            return "http"
        case "mention" if steps.mentions:
            return "@user"
        case "emoji":  # BERT's vocabulary has none, and every encoder knows the words of their names
            return f" {unicodedata.name(written[0], '').lower()} "
    return written
