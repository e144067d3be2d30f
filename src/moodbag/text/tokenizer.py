"""Strings to tokens: words, numbers, links, emoticons, emoji and punctuation, in lower case.

A text is cut at white space into chunks. Each distinct chunk is normalised and scanned once.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import numpy as np
import polars as pl
import regex

from moodbag._native.arrays import offsets_of, owners, spread, spread_offsets
from moodbag._native.threads import cut, in_threads, pieces
from moodbag.io.strings import utf8
from moodbag.text.chunks import split
from moodbag.text.lines import Lines
from moodbag.text.markup import TAG_STARTS, blank_tags, decode_entities
from moodbag.text.places import as_written
from moodbag.text.scanner import Respelling, meet, scan
from moodbag.text.tokens import Tokens, intern

PIECE_BYTES = (100_000, 8_000_000)  # for a thread. Larger pieces share more of the work on chunks.
BATCH_BYTES = 250_000  # what is made for each chunk of a batch stays in the cache

_AS_WRITTEN = Respelling()
_AFTER_BRACKET = np.isin(np.arange(256), list(TAG_STARTS.encode()))
_CHUNK = re.compile(r"[^\x00- ]+")
_PLAIN_FORMS = list(zip("’‘ʼ´“”™", "''''\"\" ", strict=True))  # `translate` is slow beyond ASCII
_AS_APOSTROPHE = re.compile(r"[`′‛](?<=\w.)(?=\w)")
# Variation selectors, skin tones, soft hyphens, joiners inside words, and marks stacked past any language's need.
_UNSEEN = regex.compile(
    r"[\p{M}\p{Cf}\U0001f3fb-\U0001f3ff]"  # one set first, which is quick to search for
    r"(?<=[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\xad\ufeff]|\p{L}\p{M}?[\u200c\u200d]|\p{M}{30})"
)


@dataclass(frozen=True, eq=False)
class _Piece:
    tokens: Lines  # of each distinct chunk in turn
    chunk_offsets: np.ndarray  # among those
    batches: list[tuple[np.ndarray, np.ndarray]]  # the ids of its chunks, and its texts' offsets in tokens


def normalise(chunks: str, html: bool, lookalikes: bool = True) -> list[str]:
    """One spelling for what reads the same: entities, letter case, quotation marks and Unicode forms.

    The chunks stand one a line. With `lookalikes`, don`t is don't, and İyi is iyi.
    """
    normal = _composed(decode_entities(chunks) if html else chunks).lower()
    if lookalikes:
        # The lower case of İ is an i with a second, combining dot.
        normal = _AS_APOSTROPHE.sub("'", normal).replace("i\u0307", "i")
    return normal.split("\n")


def _composed(chunks: str) -> str:
    if chunks.isascii():
        return chunks
    chunks = _UNSEEN.sub("", chunks)
    for form, plain in _PLAIN_FORMS:
        chunks = chunks.replace(form, plain)
    # A line at a time, since most are normal already, which is quick to see.
    return "\n".join([unicodedata.normalize("NFKC", line) for line in chunks.split("\n")])


def tokenize(
    texts: pl.Series, html: bool = True, respelling: Respelling = _AS_WRITTEN, lookalikes: bool = True
) -> Tokens:
    read = partial(_piece, html=html, respelling=respelling, lookalikes=lookalikes)
    found = list(in_threads(read, _divided(texts)))
    firsts = offsets_of([len(piece.tokens) for piece in found])
    written = (batch for piece in found for batch in _batches(piece.tokens))
    words, word_ids = split(written, int(firsts[-1]) // 4)
    every_id = np.concatenate([ids for ids, _ in word_ids])
    batches = [
        (*batch, piece.chunk_offsets, every_id[first:])
        for piece, first in zip(found, firsts, strict=False)
        for batch in piece.batches
    ]
    starts = offsets_of([batch[1][-1] for batch in batches])
    ids = np.empty(starts[-1], np.int32)

    def fill(index: int) -> np.ndarray:
        chunk_ids, offsets, chunk_offsets, table = batches[index]
        spread(chunk_ids, chunk_offsets, table, ids[starts[index] : starts[index + 1]])
        return offsets[1:] + starts[index]

    offsets = np.concatenate([starts[:1], *in_threads(fill, range(len(batches)))])
    return Tokens(words, ids, offsets)


def locate(text: str, html: bool = True, lookalikes: bool = True) -> Tokens:
    """One text's tokens with their places in it."""
    matches = list(_CHUNK.finditer(blank_tags(text) if html else text))
    chunks = [match[0] for match in matches]
    normal = _normalised("\n".join(chunks), html, lookalikes)
    starts, ends, offsets = scan(normal.data, normal.offsets[:-1], normal.offsets[1:] - 1)
    characters = offsets_of(normal.data & 0xC0 != 0x80)  # before each byte
    firsts, sources = characters[normal.offsets], owners(offsets)
    places = characters[np.column_stack([starts, ends])] - firsts[sources, None]  # in each normalised chunk
    respell = cache(lambda part: normalise(part, html, lookalikes)[0])
    lengths = (np.diff(firsts) - 1).tolist()
    for chunk, length, (first, last) in zip(chunks, lengths, pairwise(offsets.tolist()), strict=False):
        if last > first and not (chunk.isascii() and length == len(chunk)):
            places[first:last] = as_written(places[first:last], chunk, respell)
    places += np.array([match.start() for match in matches], np.int64)[sources, None]
    words, ids = intern(_AS_WRITTEN.tokens(normal.data, starts, ends).strings)
    return Tokens(Lines.of(words), ids, np.array([0, len(ids)]), places)


def _batches(lines: Lines) -> list[tuple[np.ndarray, np.ndarray]]:
    """For `split`: runs of lines, each as one text."""
    starts = lines.offsets[lines.offsets.searchsorted(np.arange(0, len(lines.data) or 1, BATCH_BYTES))]
    return [(lines.data, np.array(pair)) for pair in pairwise([*starts, len(lines.data)])]


def _normalised(chunks: str, html: bool, lookalikes: bool) -> Lines:
    lines = normalise(chunks, html, lookalikes)
    meet("".join(line for line in lines if not line.isascii()))
    return Lines.of(lines)


def _divided(texts: pl.Series) -> list[list[pl.Series]]:
    """Into pieces for the threads, each made of batches."""
    if texts.estimated_size() <= PIECE_BYTES[0]:
        return [[texts]]
    offsets, divided = byte_offsets(texts), []
    for rows in pieces(offsets, *PIECE_BYTES):
        piece, within = texts[rows], offsets[rows.start : rows.stop + 1] - offsets[rows.start]
        divided.append([piece[batch] for batch in cut(within, within[-1] // BATCH_BYTES)])
    return divided


def _piece(parts: list[pl.Series], html: bool, respelling: Respelling, lookalikes: bool) -> _Piece:
    size = sum(part.estimated_size() for part in parts)
    expected = int(2 * size**0.72)  # distinct chunks, by Heaps' law
    chunks, batches = split((_without_tags(part) if html else utf8(part) for part in parts), expected)
    # Most chunks need only lower case. The others are normalised in Python, and added at the end.
    data = np.frombuffer(chunks.data.tobytes().lower(), np.uint8)
    starts, ends = chunks.offsets[:-1].copy(), chunks.offsets[1:] - 1
    is_odd = (data > 0x7F) | (data == ord("&")) | (data == ord("`"))
    is_odd[1:] &= ~is_odd[:-1]  # the first byte of each run will do
    if len(odd := _owners(is_odd.nonzero()[0], chunks.offsets)):
        normal = _normalised(str(chunks.take(odd).data[:-1].data, "utf-8"), html, lookalikes)
        starts[odd], ends[odd] = len(data) + normal.offsets[:-1], len(data) + normal.offsets[1:] - 1
        data = np.concatenate([data, normal.data])
    starts, ends, chunk_offsets = scan(data, starts, ends)
    tokens = respelling.tokens(data, starts, ends)
    return _Piece(
        tokens, chunk_offsets, [(ids, spread_offsets(ids, chunk_offsets, ends)) for ids, ends in batches]
    )


def byte_offsets(texts: pl.Series) -> np.ndarray:
    """Where each text would start if all stood end to end, which is what work on them is divided by."""
    return offsets_of(texts.str.len_bytes().to_numpy())


def _without_tags(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    data, offsets = utf8(texts)
    places = offsets[0] + (data[offsets[0] : offsets[-1]][:-1] == ord("<")).nonzero()[0]
    if not len(rows := _owners(places[_AFTER_BRACKET[data[places + 1]]], offsets)):
        return data, offsets
    return utf8(texts.clone().scatter(rows, [blank_tags(text) for text in texts[rows]]))


def _owners(places: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The runs in which these rising places lie, each once."""
    if not len(places):
        return places
    runs = offsets.searchsorted(places, "right") - 1
    return runs[np.append(True, runs[1:] != runs[:-1])]
