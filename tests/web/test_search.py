from datetime import datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag import Classifier
from moodbag.commands import serve as command
from moodbag.errors import MoodbagError
from moodbag.web.posts import Posts, dates_of, read_posts
from moodbag.web.search import Archive, summarise


def archive(texts, **columns):
    texts = pl.Series(texts)
    return Archive.of(Posts(pl.DataFrame({"text": texts, **columns}), texts, texts.clear()), "posts", print)


TEXTS = [
    "Modern ART!",
    "a party",
    "#art is modern",
    "C++ (a.k.a. cpp) :)",
    "我喜欢iPhone手机",
    "AT&amp;T isn’t",
]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("art", [0, 2]),
        ("#Art", [2]),
        ("modern  art", [0, 2]),
        ('"modern art"', [0]),
        ("c++ :)", [3]),
        (".*", []),
        ("iphone 手机", [4]),
        ("at&t isn't", [5]),
        ("", [0, 1, 2, 3, 4, 5]),
    ],
)
def test_matching(query, rows):
    assert archive(TEXTS).matching(query)["text"].to_list() == [TEXTS[row] for row in rows]


@given(st.text(min_size=1))
def test_a_text_matches_itself(text):
    assert len(archive([text]).matching(text)) == 1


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
    assert found["matches"] == 4
    assert [share["count"] for share in found["classes"]] == [0, 1, 3]
    assert [post["text"] for post in found["classes"][2]["strongest"]] == ["love great x", "love x"]
    assert found["timeline"] == {
        "step": "day",
        "starts": [f"2024-01-0{day}T00:00:00Z" for day in (1, 2, 3)],
        "posts": [2, 0, 1],
        "counts": [[0, 0, 2], [0, 0, 0], [0, 1, 0]],
    }
    assert client.post("/search", json={"query": "absent"}).json()["matches"] == 0


@given(
    st.lists(
        st.datetimes(datetime(1000, 1, 1)) | st.datetimes(datetime(2024, 1, 1), datetime(2025, 1, 1)),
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
    dates = dates_of(pl.DataFrame({"date": [cell, None]}), "posts", print, None, None)
    assert dates.to_list() == [datetime(2024, 1, 31, 12), None]


def test_unclear_dates_are_never_guessed():
    columns, told = pl.DataFrame({"date": ["01/02/2024"]}), []
    assert dates_of(columns, "posts", told.append, None, None).to_list() == [None]
    assert "--time-format" in told[0]
    with pytest.raises(MoodbagError, match="day or the month"):
        dates_of(columns, "posts", print, "date", None)
    assert dates_of(columns, "posts", print, None, "%d/%m/%Y").to_list() == [datetime(2024, 2, 1)]


def test_the_runs_text_column_is_tried_first(lines):
    assert read_posts(lines([{"body": "a", "text": "b"}]), ["body"]).texts.to_list() == ["a"]
    assert read_posts(lines(["b", " "]), ["body"]).texts.to_list() == ["b"]


def test_live_posts(sentiment, bluesky, serve, tmp_path, monkeypatch):
    for text in ["love cats", "hate cats", "great cats", "LOVE cats"]:
        bluesky.add(text)
    apps = []
    monkeypatch.setattr("moodbag.web.server.run", lambda app, *_: apps.append(app))
    sentiment.save(tmp_path)
    command.main([str(tmp_path), "--live", "--port", "0"])
    client = serve(apps[0])
    found = client.post("/search", json={"query": "cats"}).json()
    assert [share["count"] for share in found["classes"]] == [0, 1, 2]
    assert found["timeline"]["step"] == "hour"
    bluesky.faults[2] = (429, {"error": "RateLimitExceeded"}, {"retry-after": 200})
    limited = client.post("/search", json={"query": "cats"})
    assert (limited.status_code, limited.json()["detail"][-19:]) == (502, "Try again in 200 s.")
    bluesky.posts.clear()
    assert client.post("/search", json={"query": "cats"}).json()["matches"] == 0
