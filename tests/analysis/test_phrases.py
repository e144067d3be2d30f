import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag import analyze
from moodbag.analysis import phrases
from moodbag.analysis.phrases import log_odds_z, rows_with
from moodbag.analysis.quoting import quote

FILLERS = [f"x{letter}{other}" for letter in "abcdefgh" for other in "abcdefgh"]


def of_group(model, planted):
    """The phrases of a group whose texts have one of these each, amid the words that all texts have."""
    random = np.random.default_rng(0)
    texts = [
        " ".join([*random.choice(FILLERS, 2), said, *random.choice(FILLERS, 2)])
        for said in planted * 40 + [""] * 400
    ]
    found = analyze(model, {"text": texts, "g": ["a"] * 40 * len(planted) + ["b"] * 400}, by="g")
    return set(found.phrases.filter(group="a")["phrase"])


@pytest.mark.parametrize(
    ("planted", "expected"),
    [
        (["the customer support team is"], {"customer support team"}),
        (["it is not working"], {"not working"}),
        (["a waste of time"], {"waste of time"}),
        (["and of the", "really", "@someone http://a.example/b 12"], set()),
        (["battery , screen", "battery", "screen", "battery", "screen"], {"battery", "screen"}),
        (["an e-commerce"], {"e-commerce"}),
        (["the -- screen - it"], {"screen"}),
        (["cash machine", "cash machine", "cash machines"], {"cash machine"}),
        (["wi-fi"], {"wi-fi"}),
        (["客服"], {"客服"}),
    ],
)
def test_phrases_are_whole_and_no_function_words(model, planted, expected):
    assert of_group(model, planted) == expected


def test_one_repeated_text_gives_one_phrase(model):
    texts = ["Click now, win prizes today. Amazing offers await lucky readers!"] * 100 + [
        " ".join(FILLERS[:20])
    ] * 192
    found = analyze(model, {"text": texts, "g": ["a"] * 100 + ["b"] * 192}, by="g").phrases
    assert len(found.filter(group="a")) == 1


@pytest.mark.parametrize("sample_bytes", [10**9, 30_000])
def test_counts_are_of_the_whole_file_even_if_a_sample_chose_the_phrases(
    model, reviews, monkeypatch, sample_bytes
):
    monkeypatch.setattr(phrases, "SAMPLE_BYTES", sample_bytes)
    monkeypatch.setattr(phrases, "PIECE_BYTES", (10_000, 20_000))
    found = analyze(model, reviews, by="shop").phrases
    assert found.filter(group="b")["phrase"][0] == "ticket machine"
    assert {"great", "lovely"} <= {*found.filter(label="positive")["phrase"]}
    for row in found.to_dicts():
        member = reviews["shop"] == row["group"] if row["group"] else reviews["said"] == row["label"]
        has = reviews["text"].str.contains(rf"\b{row['phrase']}\b")
        assert row["rows"] == (has & member).sum() and row["quote"] in reviews["text"].filter(has & member)
        assert row["share_elsewhere"] == pytest.approx(has.filter(~member).mean(), abs=1e-6)


def test_weighted_log_odds_by_hand():
    # The priors are 4.5 and 16.5, so a = (34.5, 86.5) and b = (14.5, 106.5).
    expected = (math.log(34.5 / 87) - math.log(14.5 / 107)) / math.sqrt(1 / 34.5 + 1 / 14.5)
    assert log_odds_z(np.array([30, 70]), np.array([10, 90]))[0] == pytest.approx(expected)


@given(st.lists(st.text("abc", max_size=6), min_size=1), st.lists(st.text("abd", min_size=1, max_size=3)))
def test_finding_agrees_with_a_plain_search(texts, wanted):
    found = rows_with(list(map(tuple, wanted)), pl.Series(list(map(" ".join, texts))))
    assert [rows.tolist() for rows in found] == [
        [at for at, text in enumerate(texts) if w in text] for w in wanted
    ]


@given(st.lists(st.text(min_size=1, max_size=12), min_size=2, max_size=4))
def test_any_texts_can_be_analysed(model, texts):
    found = analyze(model, {"text": ["a", *texts] * 30, "g": [*"abcde"][: len(texts) + 1] * 30}, by="g")
    assert (found.phrases["rows"] >= 30).all() and "</html>" in found.html()


def test_a_quote_is_short_and_readable():
    name, found = quote("filler " * 99 + "<b>it&#39;s</b> NOT Working" + " more" * 99, ("not", "working"))
    assert (name, found.phrase) == ("not working", "NOT Working")
    assert found.before.startswith("… ") and found.before.split()[-1] == "it's" and found.after.endswith(" …")
    assert len("".join(found)) < 350
