import time
from itertools import pairwise
from unittest.mock import patch

import polars as pl
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from moodbag._native.threads import own_threads
from moodbag.text import tokenizer
from moodbag.text.lines import Lines, fingerprints
from moodbag.text.markup import blank_tags
from moodbag.text.pipeline import TextPipeline
from moodbag.text.scanner import EMOTICONS, Respelling
from moodbag.text.tokenizer import locate, normalise, tokenize

BATCH = 200
FRAGMENTS = [
    *"aBdDpPo3 _'’.,:;=()<>/\\-^*@#&|!\t\n\r\x00\x1c\x1f\x85\xa0\xad\u200b\u200d\u2028\u3000\ufe0f\u0301",
    *"İßΣςﬁ…™½①日本語ก😂❤🏽🇫🇷é٣",
    *["1.5", ":-", ":d", "^_^", "https://", "ooo", "ééé", "\u200d😂", "🇫", "-.-", ">.<", "</3", "://", "٣٣٣"],
    *["http://", "www.", "<b>", "</b>", "<br/>", "<!--", "-->", "&amp;", "&lt;", "&#10;", "&nbsp;", "n't"],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)


def alone(text, html=True):
    return tokenize(pl.Series([text]), html).lists()[0]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("don't don’t DON'T", "don't don't don't"),
        ("i <3 u", "i <3 u"),
        ("a<b and c>d", "a < b and c > d"),
        ("<b>so</b> good<br>really", "so good really"),
        ('<a href="x.html">link</a><script>var a;</script><!-- b -->!', "link !"),
        ("😂😂😭", "😂 😂 😭"),
        ("great:)", "great :)"),
        ("❤️ ❤ 👍🏽", "❤ ❤ 👍"),
        ("👨‍👩‍👧🇫🇷", "👨‍👩‍👧 🇫🇷"),
        ("&lt;3 &amp;lt;3 cats&notes", "<3 <3 cats & notes"),
        ("NA null None 007", "na null none 007"),
        ("see http://a.b/c?d=1, ok", "see http://a.b/c?d=1 , ok"),
        ("3.50 at 10:30...", "3.50 at 10:30 ..."),
        ("@Ann #Win note:done", "@ann #win note : done"),
        ("Привет, नमस्ते 很好", "привет , नमस्ते 很 好"),
        ("cafe\u0301 café ＡＢ", "café café ab"),
        (" \t\n", ""),
    ],
)
def test_tokens(text, tokens):
    assert alone(text) == tokens.split()


UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{UNSPACED}]]"
LINK = r"""(?:https?://|www\.)\S*[^\s.,!?:;()"'<>]"""
GRAMMAR = [
    LINK,
    r"[0-9]+(?:[.,:][0-9]+)+",
    rf"[@#]?{LETTER}+(?:'{LETTER}+)*",
    r"://|\.{2,}",
    *EMOTICONS,
    r"\p{Regional_Indicator}{2}|\p{Extended_Pictographic}(?:\u200d\p{Extended_Pictographic})*",
    r"[^\s\p{Cc}\p{Cf}]\p{M}*",
]
TOKEN = regex.compile("|".join(GRAMMAR), regex.V1)


def by_regex(text, html):
    chunks = regex.findall(r"[^\x00- ]+", blank_tags(text) if html else text)
    return [token for chunk in chunks for token in TOKEN.findall(normalise(chunk, html)[0])]


def respelled(token):
    if regex.fullmatch(LINK, token):
        return "URL"
    return "PERSON" if regex.fullmatch("@.+", token) else regex.sub(r"(\D)\1\1+", r"\1\1", token)


@settings(max_examples=300)
@given(st.lists(texts | st.text(st.characters(codec="utf-8")), max_size=8), st.booleans())
def test_the_scanner_finds_what_its_grammar_does_as_a_regular_expression(some, html):
    column, expected = pl.Series(some, dtype=pl.String), [by_regex(text, html) for text in some]
    assert tokenize(column, html).lists() == expected
    assert [locate(text, html).lists()[0] for text in some] == expected
    every_step, short = Respelling(True, True, True), [list(map(respelled, tokens)) for tokens in expected]
    assert tokenize(column, html, every_step).lists() == short
    assert [every_step.words(tokens) for tokens in expected] == short


@given(st.lists(texts, min_size=1, max_size=30), st.integers(1, 40))
def test_pieces_and_batches_of_any_size_give_the_same_ids(some, size):
    whole = tokenize(pl.Series(some))
    with patch.multiple(tokenizer, PIECE_BYTES=(size, 3 * size), BATCH_BYTES=size), own_threads(3):
        parted = tokenize(pl.Series(some))
    assert (parted.words, parted.lists()) == (whole.words, whole.lists())


def test_words_that_differ_in_one_late_letter_or_in_length_are_told_apart():
    words = [stem + last for size in range(40) for stem in ["ab" * size, "é" * size] for last in "xy"][2:]
    assert tokenize(pl.Series([" ".join(words)])).words == words
    assert len(set(fingerprints([*words, ""]))) == len(words) + 1


def test_a_slice_or_a_column_in_pieces_has_the_same_tokens():
    column = pl.Series([f"Word{row} and <b>é{row}</b>" for row in range(3 * BATCH)])
    whole = tokenize(column).lists()
    assert tokenize(column[BATCH:]).lists() == whole[BATCH:]
    assert tokenize(pl.concat([column[:5], column[5:]], rechunk=False)).lists() == whole


def written(text):
    return [text[start:end] for start, end in locate(text).places]


def test_tokens_are_located_as_written():
    assert written("<b>So</b>  GOOD:) don’t\n😂😭") == ["So", "GOOD", ":)", "don’t", "😂", "😭"]


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("love❤️you", ["love", "❤️", "you"]),
        ("good…bad", ["good", "…", "bad"]),
        ("salt&amp;pepper", ["salt", "&amp;", "pepper"]),
        ("ﬁne,ok❤️", ["ﬁne", ",", "ok", "❤️"]),
        ("好…坏", ["好", "…", "坏"]),
        ("x,a½", ["x", ",", "a½", "a½", "a½"]),
        ("é&co;", ["é", "&", "co", ";"]),
    ],
)
def test_tokens_are_located_where_cleaning_changes_the_length(text, places):
    assert written(text) == places


@given(texts)
def test_places_never_overlap_and_lie_in_the_text(text):
    places = locate(text).places.tolist()
    assert all(one == other or one[1] <= other[0] for one, other in pairwise(places))
    assert all(0 <= start < end <= len(text) for start, end in places)


RUNS = [
    *"1.<a:;_^-(@#&'é😂\u0301\u200d🇫 ",
    *[
        "1.",
        "a'",
        "<a ",
        "<a b=",
        '<a b="',
        "<!--",
        "<script>",
        "&amp;",
        "&#1",
        "www.",
        "http://",
        ":d",
        "^_",
    ],
    *["😂\u200d", "not ", "a b ", "<3", "<a b=c ", "<!doctype "],
]
EVERY_STEP = dict.fromkeys(
    ["squeeze", "links", "mentions", "query", "smile_classes", "spelling", "stem", "negation_scope"], True
)


def seconds(work, size):
    start = time.process_time()
    work(size)
    return time.process_time() - start


def assert_linear(work, size):
    """Ten times the input may take thirty times as long; a quadratic step takes a hundred."""
    work(10)
    if (long := seconds(work, size)) > 0.5:
        assert long < 30 * seconds(work, size // 10)


@pytest.mark.parametrize("run", RUNS)
def test_long_runs_take_linear_time(run):
    def work(size):
        text = run * (size // len(run))
        for steps in (TextPipeline(**EVERY_STEP), TextPipeline(emoticons=False, punctuation=False)):
            tokens = steps.tokenize(pl.Series([f"{text} <b {text}! :{text}x"]), pl.Series(["a b"]))
            steps.fit(tokens).refine(tokens)
        locate(text[: size // 5])

    assert_linear(work, 100_000)


def test_a_long_query_takes_linear_time():
    def work(size):
        TextPipeline(query=True).tokenize(pl.Series(["a " * size]), pl.Series(["a " * (size // 2)]))

    assert_linear(work, 40_000)


@given(st.lists(st.text("aé好", max_size=3)), st.text("N_é", max_size=2))
def test_a_prefix_is_put_before_every_line(words, prefix):
    found, expected = Lines.of(words).prefixed(prefix), Lines.of([prefix + word for word in words])
    assert (found.strings, found.offsets.tolist()) == (expected.strings, expected.offsets.tolist())
