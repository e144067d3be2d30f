from datetime import datetime

import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from moodbag import Classifier
from moodbag.analysis.dating import dates_of
from moodbag.errors import MoodbagError
from moodbag.text.tokenizer import tokenize
from moodbag.web.matching import QUOTES
from moodbag.web.posts import Posts, read_posts
from moodbag.web.search import Archive, summarise


def archive(texts, **columns):
    texts = pl.Series(texts)
    return Archive.of(Posts(pl.DataFrame({"text": texts, **columns}), texts, texts.clear()), "posts")


TEXTS = [
    "Modern ART!",
    "a party",
    "#art is modern",
    "C++ (a.k.a. cpp) :)",
    "我喜欢iPhone手机",
    "AT&amp;T isn’t",
    "I ❤️Acme, it&#39;s <b>fine</b>",
    "Acme's ❤ 👍🏽",
]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("art", [0, 2]),
        ("#Art", [2]),
        ("modern  art", [0, 2]),
        ('"modern art"', [0]),
        ("«modern art» „art“", [0]),
        ("c++ :)", [3]),
        (".*", []),
        ("iphone 手机", [4]),
        ("at&t isn't", [5]),
        ("acme ❤️", [6, 7]),
        ("❤ 👍", [7]),
        ("“it's fine”", [6]),
        ('"fine acme"', []),
        ("amp", []),
        ("<b>", []),
        ("", [0, 1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_matching(query, rows):
    assert archive(TEXTS).matching(query)["text"].to_list() == [TEXTS[row] for row in rows]


@given(st.text(min_size=1))
def test_a_text_with_tokens_matches_itself(text):
    assume(len(tokenize(pl.Series([text])).ids) and not {*QUOTES, "<"} & {*text})
    assert len(archive([text]).matching(text)) == 1


@given(st.lists(st.text("abc", max_size=6), min_size=1), st.lists(st.text("abc", min_size=1, max_size=3)))
def test_matching_agrees_with_a_plain_search(texts, terms):
    found = archive([*map(" ".join, texts)]).matching(" ".join(f'"{" ".join(term)}"' for term in terms))
    assert found["text"].to_list() == [" ".join(x) for x in texts if all(term in x for term in terms)]


@pytest.mark.parametrize("query", ['"awful day" hate', 'hate "awful day"', "day hate awful"])
def test_each_term_is_masked_wherever_it_stands(site, sentiment, query):
    client = site(sentiment, [text := "Awful Day, by Hate: great"])
    found = client.post("/search", json={"query": query}).json()
    [post] = found["classes"][2]["strongest"]
    assert post["probability"] == pytest.approx(sentiment.predict_proba(["great"])[0, 2], abs=1e-6)
    explained = client.post("/explain", json={"text": text, "query": found["topic"]}).json()
    assert explained["prediction"]["probabilities"]["positive"] == pytest.approx(post["probability"])


def test_posts_are_classified_with_respect_to_the_query(sentiment):
    posts = archive(["love love great: hate it"]).scored(sentiment.predictor_, print)
    assert "margins" in posts.posts.columns  # for the empty query, which matches the most
    assert [share.count for share in summarise(sentiment.predictor_, posts.matching(""), "").classes] == [
        0,
        0,
        1,
    ]
    found = summarise(sentiment.predictor_, posts.matching("hate"), '"love love great"')
    assert [share.count for share in found.classes] == [0, 1, 0]


def test_margins_worked_out_ahead_give_the_same_result():
    model = Classifier(model="nb", overrides={"text.query": False}, calibrate=False)
    predictor, plain = (
        model.fit(["art is", "modern", "art", "a party"], list("abab")).predictor_,
        archive(TEXTS),
    )
    scored = plain.scored(predictor, print)
    assert "margins" in scored.posts.columns
    assert summarise(predictor, scored.matching("art"), "art") == summarise(
        predictor, plain.matching("art"), "art"
    )


def test_split_strongest_and_course(site, sentiment):
    rows = [
        ("love x", "1 Jan 2024"),
        ("love great x", "1 Jan 2024"),
        ("hate x", "3 Jan 2024"),
        ("love x", ""),
    ]
    client = site(
        sentiment, [{"text": text, "Created At": day} for text, day in [*rows, ("hate", "1 Jan 2020")]]
    )
    found = client.post("/search", json={"query": "x"}).json()
    assert (found["matches"], found["undated"]) == (4, 1)
    assert [share["count"] for share in found["classes"]] == [0, 1, 3]
    assert [post["text"] for post in found["classes"][2]["strongest"]] == ["love great x", "love x"]
    assert found["timeline"] == {
        "step": "day",
        "starts": [f"2024-01-0{day}T00:00:00Z" for day in (1, 2, 3)],
        "names": ["2024-01-01", "2024-01-02", "2024-01-03"],
        "posts": [2, 0, 1],
        "counts": [[0, 0, 2], [0, 0, 0], [0, 1, 0]],
    }
    assert client.post("/search", json={"query": "absent"}).json()["matches"] == 0


@given(
    st.lists(
        st.datetimes(datetime(1971, 1, 1), datetime(2099, 1, 1))
        | st.datetimes(datetime(2024, 1, 1), datetime(2025, 1, 1)),
        min_size=2,
    )
)
def test_the_course_counts_each_post_once_in_few_periods(sentiment, dates):
    posts = archive(["love"] * len(dates), date=[date.isoformat(timespec="seconds") for date in dates])
    if timeline := summarise(sentiment.predictor_, posts.matching(""), "").timeline:
        assert sum(timeline.posts) == sum(map(sum, timeline.counts)) == len(dates)
        assert len(timeline.posts) == len(timeline.starts) < 100
    else:
        assert len({date.replace(microsecond=0) for date in dates}) == 1


@pytest.mark.parametrize("cell", ["2024-01-31T14:00:00+02:00", "1706702400", "1706702400000", "45322.5"])
def test_dates_however_spelled(cell):
    dates = dates_of(pl.DataFrame({"date": [cell, None]}), "posts", None, None)
    assert dates.to_list() == [datetime(2024, 1, 31, 12), None]


@pytest.mark.parametrize(
    "stray", ["N/A", "-", "0", "1970", "1970-01-01", "1 June 1970", "0000-00-00", "9999-12-31"]
)
@pytest.mark.parametrize(
    "cells", [["2024-01-13", "2024-01-14"], ["13/1/2024", "14/1/2024"], ["45304", "45305"]]
)
def test_a_stray_cell_is_undated(cells, stray):
    dates = archive(["a"] * 5, date=[*cells, stray, stray, stray]).posts["date"]
    assert dates.to_list() == [datetime(2024, 1, 13), datetime(2024, 1, 14), None, None, None]


@pytest.mark.parametrize("years", [[1851, 1900], [1965, 1985, 2020]])
def test_old_dates_are_believed_among_old_dates(years):
    dates = archive(["a"] * len(years), date=[f"{year}-05-01" for year in years]).posts["date"]
    assert dates.dt.year().to_list() == years


def test_unclear_dates_are_never_guessed():
    posts = archive(["a"], date=["01/02/2024"])
    assert posts.posts["date"].to_list() == [None]
    assert "--time-format" in posts.why_undated
    assert "no Unix times" in archive(["a"] * 3, time=["12", "7", "45000"]).why_undated
    columns = pl.DataFrame({"date": ["01/02/2024"]})
    with pytest.raises(MoodbagError, match="day or the month"):
        dates_of(columns, "posts", "date", None)
    assert dates_of(columns, "posts", None, "%d/%m/%Y").to_list() == [datetime(2024, 2, 1)]
    assert dates_of(pl.DataFrame({"date": [""]}), "posts", None, "%d/%m/%Y").to_list() == [None]


def test_the_runs_text_column_is_tried_first(lines):
    assert read_posts(lines([{"body": "a", "text": "b"}]), ["body"]).texts.to_list() == ["a"]
    assert read_posts(lines(["b", " "]), ["body"]).texts.to_list() == ["b"]


def test_live_search_follows_cursors_past_an_empty_page_and_stops_after_five(live_site, bluesky):
    for number in range(620):
        bluesky.add(f"{'love' if number < 250 else 'hate'} cats {number}")
    bluesky.hidden = set(range(100, 200))
    for query in ["cats", '"cats" #pets']:
        found = live_site.post("/search", json={"query": query}).json()
        assert [share["count"] for share in found["classes"]] == [0, 250, 150]
        assert bluesky.searches[-1]["q"] == query
    assert (bluesky.starts(), bluesky.logins) == ([0, 100, 200, 300, 400] * 2, 1)


def test_live_posts(live_site, bluesky):
    for text in ["love cats", "hate cats", "great cats", "LOVE cats"]:
        bluesky.add(text)
    client = live_site
    found = client.post("/search", json={"query": "cats"}).json()
    assert [share["count"] for share in found["classes"]] == [0, 1, 2]
    assert found["timeline"]["step"] == "hour"
    bluesky.faults[2] = (429, {"error": "RateLimitExceeded"}, {"retry-after": 200})
    limited = client.post("/search", json={"query": "cats"})
    assert (limited.status_code, limited.json()["detail"][-19:]) == (502, "Try again in 200 s.")
    bluesky.posts.clear()
    assert client.post("/search", json={"query": "cats"}).json()["matches"] == 0
