"""Strings to tokens: words, numbers, links, emoticons, emoji and punctuation, in lower case.

A text is cut at white space into chunks; `TOKEN` is matched in each `normalise`d chunk. A batch does that
once per distinct chunk, in Arrow and Polars, whose fixed cost is too high for a few texts.
"""

import unicodedata
from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import regex

from moodbag.arrays import offsets_of
from moodbag.text.markup import blank_tags, decode_entities
from moodbag.text.places import as_written
from moodbag.text.tokens import Tokens, intern
from moodbag.threads import in_threads, pieces, thread_count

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
_MEMORY = pa.system_memory_pool()  # NumPy can use again what this frees; Arrow's own pool would keep it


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
    parts = pieces(offsets_of(texts.str.len_bytes().to_numpy()), 300_000, 2_000_000)
    split, lengths = zip(*in_threads(lambda rows: _split(texts[rows], html), parts), strict=True)
    encoded = pa.chunked_array(split).unify_dictionaries(_MEMORY).chunks
    chunks = pl.Series(encoded[0].dictionary)
    step = int(np.clip(len(chunks) // thread_count() + 1, 10_000, 40_000))
    starts = range(0, len(chunks) + 1, step)
    found = pa.concat_arrays(in_threads(lambda at: _match(chunks[at : at + step], html), starts), _MEMORY)
    words = pc.dictionary_encode(found.flatten(), memory_pool=_MEMORY)
    chunk_ids = pa.LargeListArray.from_arrays(found.offsets, words.indices)

    def spread(piece: int) -> tuple[np.ndarray, np.ndarray]:
        taken = pc.take(chunk_ids, encoded[piece].indices, memory_pool=_MEMORY)
        return np.from_dlpack(taken.values), np.diff(
            np.from_dlpack(taken.offsets)[offsets_of(lengths[piece])]
        )

    ids, counts = map(np.concatenate, zip(*in_threads(spread, range(len(parts))), strict=True))
    return Tokens(pl.Series(words.dictionary).to_list(), ids, offsets_of(counts))


def _split(texts: pl.Series, html: bool) -> tuple[pa.DictionaryArray, np.ndarray]:
    """The chunks, and how many each text has."""
    if html:
        rows = texts.str.contains("<[a-zA-Z/!]").arg_true()
        texts = _with(texts, rows, [blank_tags(text) for text in texts[rows]])
    split = pc.ascii_split_whitespace(texts.to_arrow(), memory_pool=_MEMORY)
    return pc.dictionary_encode(split.values, memory_pool=_MEMORY), np.diff(np.from_dlpack(split.offsets))


def _match(chunks: pl.Series, html: bool) -> pa.LargeListArray:
    rows = chunks.str.contains(r"[&[^\x00-\x7f]]").arg_true()
    chunks = _with(chunks.str.to_lowercase(), rows, [normalise(chunk, html) for chunk in chunks[rows]])
    return chunks.str.extract_all(TOKEN).to_arrow()


def _with(strings: pl.Series, rows: pl.Series, values: list[str]) -> pl.Series:
    return strings.clone().scatter(rows, values) if values else strings
