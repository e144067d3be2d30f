import time
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moodbag.text.pipeline import TextPipeline
from moodbag.text.tokenizer import locate, tokenize

BATCH = 200  # texts, enough to take the Arrow path
FRAGMENTS = [
    *"aBdDpPo3 _'’.,:;=()<>/\\-^*@#&|!\t\n\r\x00\x1c\x1f\x85\xa0\xad\u200b\u200d\u2028\u3000\ufe0f\u0301",
    *"İßΣςﬁ…™½①日本語ก😂❤🏽🇫🇷é٣",
    *["http://", "www.", "<b>", "</b>", "<br/>", "<!--", "-->", "&amp;", "&lt;", "&#10;", "&nbsp;", "n't"],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)


def alone(text, html=True):
    return tokenize(pl.Series([text]), html).lists()[0]


def in_batch(text, html=True):
    return tokenize(pl.Series([text] + [""] * BATCH), html).lists()[0]


@pytest.mark.parametrize("cut", [alone, in_batch])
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
def test_tokens(cut, text, tokens):
    assert cut(text) == tokens.split()


@settings(max_examples=150)
@given(st.lists(texts | st.text(st.characters(max_codepoint=0x52F)), min_size=1, max_size=8), st.booleans())
def test_a_text_has_the_same_tokens_alone_in_a_batch_and_located(some, html):
    batch = tokenize(pl.Series(some + [""] * BATCH), html).lists()[: len(some)]
    assert batch == [alone(text, html) for text in some]
    assert batch == [locate(text, html).lists()[0] for text in some]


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
