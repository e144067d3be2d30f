"""The grammar of tokens, on normalised UTF-8. At each place the first of these that fits is a token:

a link, a number with inner marks, a word, an ellipsis or emoticon, an emoji, any other visible character.
"""

import re
from dataclasses import dataclass

import numpy as np
import regex

from moodbag._native.compiled import Bytes, BytesOut, Ints, IntsOut, Longs, LongsOut, at, inner, kernel, wide
from moodbag.text.lines import LINE_END, Lines

# The scanner never backtracks, and of regular expressions knows only sets, ?, +, ^, \b and \B.
_EYES = r"[:;=]['\-]?"
EMOTICONS = [
    *(_EYES + mouth for mouth in (r"\)+", r"\(+", r"[\]\[|*]", r"[dp]+\b", r"[/\\]\B")),
    *(r":-?[o3s]\b", r"\(-?[:;=]", r"^\)-?[:=]", r"</?3+\b"),
    *(r"[\^\-><*;]_+[\^\-><*;]", r"\^[.\-]?\^", r"-\.-", r">\.<"),
]
_SIGNS = ["://", r"\.\.+", *EMOTICONS]
_LINK_STARTS = ["https?://", r"www\."]

# Scripts written without spaces give a token a character, so that bigrams stand in for their words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_STARTS_UNSPACED = regex.compile(f"[{_UNSPACED}]").match
_CLASSES = [
    regex.compile(pattern, regex.V1)
    for pattern in (
        rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{_UNSPACED}]]",
        r"\w",
        r"\d",
        r"\p{M}",
        r"\S",
        r"[^\s\p{Cc}\p{Cf}]",
        r"\p{Extended_Pictographic}",
        r"\p{Regional_Indicator}",
    )
]
_LETTER, _WORD, _DIGIT, _MARK, _SOLID, _VISIBLE, _PICTURE, _FLAG = (1 << bit for bit in range(8))
_KINDS = np.zeros(0x110000, np.uint8)  # the classes of each code point that has been met
_met: set[str] = set()

_ONE, _OPTIONAL, _MANY, _FIRST, _EDGE, _NO_EDGE, _DONE = range(7)


def _program(patterns: list[str]) -> np.ndarray:
    """[patterns, steps, 257]: the bytes that each step takes, and last what kind of step it is."""
    table = np.zeros((len(patterns), 9, 257), np.uint8)
    table[..., -1] = _DONE
    ascii_ = bytes(range(128))
    for steps, pattern in zip(table, patterns, strict=True):
        for index, (atom, times) in enumerate(re.findall(r"(\[(?:\\.|[^\]])+\]|\\.|.)([?+]?)", pattern)):
            steps[index, list(b"".join(re.findall(atom.encode(), ascii_)))] = 1
            kinds = {"?": _OPTIONAL, "+": _MANY, "^": _FIRST, r"\b": _EDGE, r"\B": _NO_EDGE}
            steps[index, -1] = kinds.get(times or atom, _ONE)
    return table


def _among(characters: bytes) -> np.ndarray:
    return np.isin(np.arange(256), list(characters))


_SIGN_PROGRAM, _LINK_PROGRAM = _program(_SIGNS), _program(_LINK_STARTS)
_OPENS_LINK = _LINK_PROGRAM[:, 0, :-1].max(0)
_NUMERAL, _IN_NUMBER, _TAGGING = _among(b"0123456789"), _among(b".,:"), _among(b"@#")
_AFTER_LINK = _among(b""".,!?:;()"'<>""")
_URL, _PERSON, _JOINER = (np.frombuffer(text.encode(), np.uint8) for text in ("URL", "PERSON", "\u200d"))
_APOSTROPHE, _AT_SIGN = b"'@"


def is_unspaced(token: str) -> bool:
    """Whether it is a character, with its marks, of a script that is written without spaces."""
    return not token.isascii() and _STARTS_UNSPACED(token) is not None


def meet(text: str) -> None:
    """Look up the classes of these characters. The scanner knows ASCII, and others only after this."""
    for character in set(text) - _met:
        _KINDS[ord(character)] = sum(1 << bit for bit, kind in enumerate(_CLASSES) if kind.match(character))
        _met.add(character)


meet(bytes(range(128)).decode())


@dataclass(frozen=True)
class Respelling:
    links: bool = False  # become URL
    mentions: bool = False  # become PERSON
    squeeze: bool = False  # huuuungry is huungry; digits stay

    def tokens(self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Lines:
        """The tokens `data[start:end]`, respelled."""
        size = int((ends - starts).sum()) + len(starts) * len(_PERSON)
        out, offsets = np.empty(size, np.uint8), np.zeros(len(starts) + 1, np.int64)
        _respell(data, _KINDS, starts, ends, self.links, self.mentions, self.squeeze, out, offsets)
        return Lines(out[: offsets[-1]], offsets)

    def words(self, words: list[str]) -> list[str]:
        lines = Lines.of(words)
        offsets = lines.offsets.astype(np.int32)
        return self.tokens(lines.data, offsets[:-1], offsets[1:] - 1).strings


def scan(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where the tokens of these chunks start and end, and each chunk's offset among them. A line end follows each."""
    firsts, lasts = np.empty(len(data), np.int32), np.empty(len(data), np.int32)
    offsets = np.zeros(len(starts) + 1, np.int64)
    _scan(data, _KINDS, starts, ends, firsts, lasts, offsets)
    return firsts[: offsets[-1]], lasts[: offsets[-1]], offsets


@inner
def _character(data: Bytes, kinds: Bytes, place: int) -> tuple[int, int]:
    """The classes of the character at this place, and the place after it."""
    point = wide(data[at(place)])
    if point < 0x80:
        return kinds[at(point)], place + 1
    size = 2 + (point >= 0xE0) + (point >= 0xF0)
    point &= 0x7F >> size
    for index in range(place + 1, place + size):
        point = point << 6 | data[at(index)] & 0x3F
    return kinds[at(point)], place + size


@inner
def _run(data: Bytes, kinds: Bytes, place: int, wanted: int) -> int:
    while True:
        kind, after = _character(data, kinds, place)
        if not kind & wanted:
            return place
        place = after


@inner
def _match(data: Bytes, kinds: Bytes, start: int, is_first: bool, program: np.ndarray) -> int:
    """The end of the first pattern that fits. Like each rule below, it gives `start` if none does."""
    for pattern in range(len(program)):
        place = start
        for step in range(program.shape[1]):
            kind = program[pattern, step, 256]
            if kind == _DONE:
                return place
            if kind <= _MANY:
                fits = kind == _OPTIONAL
                while program[pattern, step, data[at(place)]]:
                    place, fits = place + 1, True
                    if kind != _MANY:
                        break
            elif kind == _FIRST:
                fits = is_first
            else:
                before, after = kinds[data[at(place - 1)]], _character(data, kinds, place)[0]
                fits = ((before ^ after) & _WORD != 0) == (kind == _EDGE)
            if not fits:
                break
    return start


@inner
def _link(data: Bytes, kinds: Bytes, start: int) -> int:
    """Up to white space, less any marks that a sentence puts after it."""
    body = _match(data, kinds, start, False, _LINK_PROGRAM) if _OPENS_LINK[data[at(start)]] else start
    if body == start:
        return start
    end = _run(data, kinds, body, _SOLID)
    while end > body and _AFTER_LINK[data[at(end - 1)]]:
        end -= 1
    return end if end > body else start


@inner
def _number(data: Bytes, start: int) -> int:
    """3.50 or 10:30. Digits alone are a word."""
    place, joined = start, False
    while _NUMERAL[data[at(place)]]:
        place += 1
        if _IN_NUMBER[data[at(place)]] and _NUMERAL[data[at(place + 1)]]:
            place, joined = place + 1, True
    return place if joined else start


@inner
def _word(data: Bytes, kinds: Bytes, start: int) -> int:
    """Letters with inner apostrophes, after an optional @ or #."""
    end, place = start, start + _TAGGING[data[at(start)]]
    while True:
        after = _run(data, kinds, place, _LETTER)
        if after == place:
            return end
        if data[at(after)] != _APOSTROPHE:
            return after
        end, place = after, after + 1


@inner
def _symbol(data: Bytes, kinds: Bytes, start: int) -> int:
    """A flag, pictures joined into one, or a character with its marks."""
    kind, end = _character(data, kinds, start)
    following, after = _character(data, kinds, end)
    if kind & following & _FLAG:
        return after
    if not kind & _PICTURE:
        return _run(data, kinds, end, _MARK) if kind & _VISIBLE else start
    while data[at(end)] == _JOINER[0] and data[at(end + 1)] == _JOINER[1] and data[at(end + 2)] == _JOINER[2]:
        following, after = _character(data, kinds, end + 3)
        if not following & _PICTURE:
            break
        end = after
    return end


@kernel
def _scan(
    data: Bytes, kinds: Bytes, starts: Longs, ends: Longs, firsts: IntsOut, lasts: IntsOut, offsets: LongsOut
) -> None:
    count = 0
    for chunk in range(len(starts)):
        place = starts[chunk]
        while place < ends[chunk]:
            end = _link(data, kinds, place)
            if end == place:
                end = _number(data, place)
            if end == place:
                end = _word(data, kinds, place)
            if end == place and place + 1 < ends[chunk]:
                end = _match(data, kinds, place, place == starts[chunk], _SIGN_PROGRAM)
            if end == place:
                end = _symbol(data, kinds, place)
            if end == place:
                place = _character(data, kinds, place)[1]
            else:
                firsts[at(count)], lasts[at(count)] = place, end
                count, place = count + 1, end
        offsets[chunk + 1] = count


@inner
def _copy(data: Bytes, start: int, end: int, out: BytesOut, filled: int) -> int:
    for place in range(start, end):
        out[at(filled + place - start)] = data[at(place)]
    return filled + end - start


@kernel
def _respell(
    data: Bytes,
    kinds: Bytes,
    starts: Ints,
    ends: Ints,
    links: bool,
    mentions: bool,
    squeeze: bool,
    out: BytesOut,
    offsets: LongsOut,
) -> None:
    filled = 0
    for token in range(len(starts)):
        place, end = wide(starts[token]), wide(ends[token])
        if links and end > place and _link(data, kinds, place) == end:
            filled = _copy(_URL, 0, len(_URL), out, filled)
        elif mentions and end > place + 1 and data[at(place)] == _AT_SIGN:
            filled = _copy(_PERSON, 0, len(_PERSON), out, filled)
        else:
            last = repeats = 0
            while place < end:
                kind, after = _character(data, kinds, place)
                code, kept = 0, filled
                while place < after:
                    out[at(filled)], code = data[at(place)], code << 8 | data[at(place)]
                    filled, place = filled + 1, place + 1
                repeats, last = (repeats + 1) * (code == last), code
                if repeats >= 2 and squeeze and not kind & _DIGIT:
                    filled = kept
        out[at(filled)] = LINE_END
        filled += 1
        offsets[token + 1] = filled
