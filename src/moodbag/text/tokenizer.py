"""Strings to tokens: words, numbers, links, emoticons, emoji and punctuation, in lower case.

A text is cut at white space into chunks; `TOKEN` is matched in each `normalise`d chunk. A batch does that
once per distinct chunk, in Arrow and Polars, whose fixed cost is too high for a few texts.
"""

import unicodedata
from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow.compute as pc
import regex

from moodbag.arrays import gather, offsets_of
from moodbag.text.markup import blank_tags, decode_entities
from moodbag.text.places import as_written
from moodbag.text.tokens import Tokens, intern

# Scripts written without spaces give a token a character, so that bigrams stand in for their words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{_UNSPACED}]]"
LINK = r"""(?:https?://|www\.)\S*[^\s.,!?:;()"'<>]"""
EMOTICON = (
    r"[:;=]['\-]?(?:\)+|\(+|[\]\[|*]|[dp]+\b|[/\\]\B)|:-?[o3s]\b|\(-?[:;=]|^\)-?[:=]"
    r"|</?3+\b|[\^\-><*;]_+[\^\-><*;]|\^[.\-]?\^|-\.-|>\.<"
)
EMOJI = r"\p{Regional_Indicator}{2}|\p{Extended_Pictographic}(?:\u200d\p{Extended_Pictographic})*"
# Polars and the regex module both run this pattern, so it has no look-around.
TOKEN = "|".join(
    [
        LINK,
        r"[0-9]+(?:[.,:][0-9]+)+",
        rf"[@#]?{_LETTER}+(?:'{_LETTER}+)*",
        r"://|\.{2,}",
        EMOTICON,
        EMOJI,
        r"[^\s\p{Cc}\p{Cf}]\p{M}*",
    ]
)
_TOKEN = regex.compile(TOKEN, regex.V1)
_CHUNK = regex.compile(r"[^ \t\n\r\f\v]+")
_PLAIN_FORMS = str.maketrans("’‘ʼ´“”™", "''''\"\" ")
# Variation selectors, skin tones, soft hyphens, joiners inside words, and marks stacked past any language's need.
_UNSEEN = regex.compile(
    r"[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\xad\ufeff]|(?<=\p{L}\p{M}?)[\u200c\u200d]|\p{M}(?<=\p{M}{30})"
)
_FEW_CHARACTERS = 8_000


def normalise(chunk: str, html: bool) -> str:
    """One spelling for what reads the same: entities, letter case, quotation marks and Unicode forms."""
    if html and "&" in chunk:
        chunk = decode_entities(chunk)
    if not chunk.isascii():
        chunk = unicodedata.normalize("NFKC", _UNSEEN.sub("", chunk).translate(_PLAIN_FORMS))
    return chunk.lower()


def tokenize(texts: pl.Series, html: bool = True) -> Tokens:
    if len(texts) < 100 and sum(map(len, few := texts.to_list())) < _FEW_CHARACTERS:
        return _tokenize_each(few, html)
    return _tokenize_batch(texts, html)


def locate(text: str, html: bool = True) -> Tokens:
    """One text's tokens with their places in it."""
    found, places = [], [np.empty((0, 2), np.int64)]
    for chunk, normal in _chunks(text, html):
        if tokens := list(_TOKEN.finditer(normal)):
            found += [token[0] for token in tokens]
            spans = np.array([token.span() for token in tokens])
            places.append(chunk.start() + as_written(spans, chunk[0], lambda part: normalise(part, html)))
    return Tokens(*intern(found), np.array([0, len(found)]), np.concatenate(places))


def _chunks(text: str, html: bool) -> Iterator[tuple[regex.Match[str], str]]:
    for chunk in _CHUNK.finditer(blank_tags(text) if html else text):
        yield chunk, normalise(chunk[0], html)


def _tokenize_each(texts: list[str], html: bool) -> Tokens:
    found: list[str] = []
    offsets = [0]
    for text in texts:
        for _, normal in _chunks(text, html):
            found += _TOKEN.findall(normal)
        offsets.append(len(found))
    return Tokens(*intern(found), np.array(offsets))


def _tokenize_batch(texts: pl.Series, html: bool) -> Tokens:
    if html:
        rows = texts.str.contains("<[a-zA-Z/!]").arg_true()
        texts = _with(texts, rows, [blank_tags(text) for text in texts[rows]])
    split = pc.ascii_split_whitespace(texts.to_arrow())
    encoded = split.flatten().dictionary_encode()
    chunks = pl.Series(encoded.dictionary)
    rows = chunks.str.contains(r"[&[^\x00-\x7f]]").arg_true()
    chunks = _with(chunks.str.to_lowercase(), rows, [normalise(chunk, html) for chunk in chunks[rows]])
    found = chunks.str.extract_all(TOKEN).to_arrow()
    words = found.flatten().dictionary_encode()
    positions, ends = gather(np.from_dlpack(found.offsets), np.from_dlpack(encoded.indices))
    offsets = ends[offsets_of(np.from_dlpack(pc.list_value_length(split)))]
    return Tokens(
        pl.Series(words.dictionary).to_list(), np.from_dlpack(words.indices).take(positions), offsets
    )


def _with(strings: pl.Series, rows: pl.Series, values: list[str]) -> pl.Series:
    return strings.clone().scatter(rows, values) if values else strings
