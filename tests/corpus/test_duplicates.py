import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.corpus import duplicates


def keys(*texts):
    return duplicates.duplicate_keys(pl.Series(texts, dtype=pl.String)).tolist()


@pytest.mark.parametrize(
    "texts",
    [
        ["so good", "SO  GOOD!!!", "sooooo goood...", "“so” good…", "#sogood", "ｓｏ\u00a0good", "so-good?"],
        ["so good", "RT @ann_1: so good", "so good @bob.bsky.social", "@josé so good", "rt so good"],
        ["so good", "so good https://t.co/a:D?b=1&c", "WWW.X.COM so good", "so good pic.twitter.com/x"],
        ["so good", "<p>so <b>good</b></p>", "so&nbsp;good", 'so<a href="x">good', "so &lt;br&gt; good"],
        ["don't", "don’t", "dont", "don&#39;t", "don&amp;#39;t"],
        ["café <3", "CAFÉÉÉ &lt;3", "cafe\u0301 <333", "caf&eacute; <3"],
        ["fine :)", "fine:)))", "@a fine :) http://b"],
        ["fine :D", "fine :ddd"],
        ["fine :'(", "fine :’("],
        ["अच्छा", "@राम अच्छा।", "@ሰላም अच्छा youtu.be/a1"],
        ["note dog", "Note:dog"],
        ["yes 👍", "yes👍🏽", "yes 👍👍!", "yes &#128077;"],
        ["очень хорошо", "@иван Ооочень, хорошо!"],
        ["", "@ann", "...", "http://x"],
    ],
)
def test_near_duplicates_share_a_key(texts):
    assert len(set(keys(*texts))) == 1


def test_words_numbers_emoticons_and_emoji_tell_texts_apart():
    ends = ["", ":)", ":(", ";)", ":D", ":P", ":/", "<3", "</3", "^_^", "-_-", "😀", "😡", "❤️", "🇫🇷", "🇩🇪"]
    ends += [":’)", ":’(", ":^)", ":^(", ":}", ":{"]
    ends += ["1", "11", "art", "a", "rtfm", "好", "坏", "@ann你好", "é", "e", "a b", "b a"]
    texts = [f"well {end}" for end in ends]
    assert len(set(keys(*texts))) == len(texts)


def test_the_key_is_the_formula_that_stored_runs_rely_on():
    def fnv(kept):
        code = 0xCBF29CE484222325
        for character in kept:
            code = (code ^ int.from_bytes(character.encode())) * 0x9E3779B97F4A7C15 % 2**64
        return code >> 1

    assert keys("RT @a: Gooood, 100 <i>times</i> :-))", "Été 😀") == [fnv("god100times:-)"), fnv("été😀")]


@given(st.lists(st.text("aAbrt1 :)(<>&;@#/.é😀", max_size=12), max_size=8))
def test_a_key_depends_on_its_own_text_alone(texts):
    assert keys(*texts) == [keys(f" {text} ")[0] for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(duplicates, "BATCH_ROWS", 3)
        assert keys(*texts) == [keys(text)[0] for text in texts]
