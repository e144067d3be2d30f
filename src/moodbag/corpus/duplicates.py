"""The key of a text, which its near-duplicates share.

It ignores letter case, spacing, punctuation, HTML, links, mentions, "RT" and runs of one character other than a
digit. Emoticons and emoji count. Run folders store keys, so the key is fixed: it depends on no text setting, on no
rule of the tokenizer and on no library's hash.
"""

import html
import string
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from moodbag._native.compiled import Bytes, Longs, LongsOut, at, inner, kernel, wide
from moodbag._native.threads import in_threads
from moodbag.io.strings import utf8

BATCH_ROWS = 20_000

ENTITY = r"&(?:amp;)?#?[a-zA-Z0-9]{1,31};"
TAG = r"<[a-z/!][^<>]*>"
# Beyond ASCII: all but letters, marks, digits and emoji; and the selectors and skin tones that only style an emoji.
DECORATION = (
    r"[^\x00-\x7f\p{L}\p{M}\p{N}\p{Extended_Pictographic}\p{Regional_Indicator}]|\p{Variation_Selector}"
)
# In a script without spaces, a mention would swallow the sentence after it.
NAME = r"@[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]]+"

_SHORTENERS = ["t.co", "bit.ly", "goo.gl", "ow.ly", "fb.me", "youtu.be", "tinyurl.com", "pic.twitter.com"]
_LINK, _MENTION, _REPOST, _EMOTICON = range(1, 5)
_SIGNS = {
    _LINK: ["http://", "https://", "www.", *(f"{host}/" for host in _SHORTENERS)],
    _MENTION: ["@"],
    _REPOST: ["rt"],
    _EMOTICON: [
        *map("".join, product(":;=", ["", "-", "'", "^"], ")(][}{|*/\\dpo")),
        *map("".join, product("^-><*;", "_", "^-><*;")),
        *["<3", "</3", "(:", "(;", "(=", "(-:", "^^", "^.^", "-.-", ">.<"],
    ],
}


def _trie(signs: dict[int, list[str]]) -> np.ndarray:
    """[prefixes, 257]: the prefix that each byte leads to, or 0; and last, the kind of sign that ends here."""
    prefixes = sorted(
        {sign[:n] for listed in signs.values() for sign in listed for n in range(len(sign) + 1)}
    )
    table = np.zeros((len(prefixes), 257), np.int16)
    for number, prefix in enumerate(prefixes[1:], 1):
        table[prefixes.index(prefix[:-1]), [ord(prefix[-1]), ord(prefix[-1].upper())]] = number
        table[number, 256] = next((kind for kind, listed in signs.items() if prefix in listed), 0)
    return table


def _among(characters: str) -> np.ndarray:
    return np.isin(np.arange(256), list(characters.encode()))


_TRIE = _trie(_SIGNS)
_LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)
_DIGIT, _WORD = _among(string.digits), _among(string.ascii_letters + string.digits)
_NAME, _NAME_JOINER = _WORD | _among("_"), _among(".-")
_NEEDS_CLEANING = _among("&<") | (np.arange(256) >= 0x80)
_LINK_BODY = _among(string.ascii_letters + string.digits + string.punctuation) & ~_among("<")
_SPACE = ord(" ")


def duplicate_keys(texts: pl.Series) -> np.ndarray:
    """int64 [rows], from zero up."""
    batches = [texts[start : start + BATCH_ROWS] for start in range(0, len(texts) or 1, BATCH_ROWS)]
    return np.concatenate(list(in_threads(_keys, batches)))


def _keys(texts: pl.Series) -> np.ndarray:
    """Most texts are ASCII without HTML. The kernel gives the others -1, and sees them again once cleaned."""
    _hash(*utf8(texts), False, keys := np.empty(len(texts), np.int64))
    if len(rest := np.flatnonzero(keys < 0)):
        _hash(*utf8(_cleaned(texts[rest])), True, others := np.empty(len(rest), np.int64))
        keys[rest] = others
    return keys


def _cleaned(texts: pl.Series) -> pl.Series:
    """Without HTML, and with nothing beyond ASCII that the key ignores."""
    # In reverse order, `&amp;lt;` is tried before `&amp;`.
    if entities := sorted(texts.str.extract_all(ENTITY).explode().drop_nulls().unique(), reverse=True):
        decoded = [html.unescape(html.unescape(entity)) for entity in entities]
        texts = texts.str.replace_many(entities, decoded, leftmost=True)
    unicode = (texts.str.len_bytes() > texts.str.len_chars()).arg_true()
    texts = texts.scatter(unicode, texts[unicode].str.normalize("NFKC")).str.to_lowercase()
    texts = texts.str.replace_all("’", "'", literal=True)  # as phones type the tear of :'(
    return texts.str.replace_all(NAME, "@name").str.replace_all(f"{TAG}|{DECORATION}", " ")


@inner
def _sign(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """The kind of the sign that starts here and the place after it, or a kind of 0."""
    prefix, kind, place = 0, 0, start
    while place < end and not kind:
        prefix = wide(_TRIE[prefix, data[at(place)]])
        if not prefix:
            break
        kind, place = wide(_TRIE[prefix, 256]), place + 1
    return kind, place


@inner
def _after(data: Bytes, kind: int, place: int, end: int) -> int:
    """Where the link, mention, "RT" or emoticon ends whose sign ends at `place`; 0 if it only begins a word."""
    if kind == _LINK:
        while place < end and _LINK_BODY[data[at(place)]]:
            place += 1
    elif kind == _MENTION:
        while place < end and (
            _NAME[data[at(place)]]
            or (_NAME_JOINER[data[at(place)]] and place + 1 < end and _NAME[data[at(place + 1)]])
        ):
            place += 1
    else:
        while place < end and _LOWER[data[at(place)]] == _LOWER[data[at(place - 1)]]:
            place += 1
        if place < end and _WORD[data[at(place - 1)]] and _WORD[data[at(place)]]:
            return 0
    return place


@inner
def _absorb(code: Any, character: int, last: int) -> Any:
    """A step of FNV-1a with a denser multiplier, unless the character repeats the last and is no digit."""
    counts = (character != last) | _DIGIT[at(min(character, 255))]
    return (code ^ at(character)) * at(0x9E3779B97F4A7C15) if counts else code


@kernel
def _hash(data: Bytes, offsets: Longs, cleaned: bool, keys: LongsOut) -> None:
    for text in range(len(keys)):
        code, last, place, end = at(0xCBF29CE484222325), 0, offsets[text], offsets[text + 1]
        while place < end:
            if _NEEDS_CLEANING[data[at(place)]] and not cleaned:
                break
            kind, after_sign = _sign(data, place, end)
            after = _after(data, kind, after_sign, end) if kind else 0
            if after:
                while kind == _EMOTICON and place < after_sign:
                    character = wide(_LOWER[data[at(place)]])
                    code, last, place = _absorb(code, character, last), character, place + 1
                place = after
            elif _WORD[data[at(place)]]:
                while place < end and _WORD[data[at(place)]]:
                    character = wide(_LOWER[data[at(place)]])
                    code, last, place = _absorb(code, character, last), character, place + 1
                place += place < end and data[at(place)] == _SPACE  # spares most words a turn of the loop
            elif data[at(place)] < 0x80:
                place += 1
            else:  # the bytes of one character, as one number
                character, place = wide(data[at(place)]), place + 1
                while place < end and data[at(place)] & 0xC0 == 0x80:
                    character, place = character << 8 | data[at(place)], place + 1
                code, last = _absorb(code, character, last), character
        keys[text] = -1 if place < end else wide(code >> at(1))
