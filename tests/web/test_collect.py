import json
import logging
import time
from types import SimpleNamespace

import pytest

from moodbag.collecting.bluesky import check_service
from moodbag.commands import collect as command
from moodbag.corpus.schema import Schema
from moodbag.errors import MoodbagError

LIMITED = {"error": "RateLimitExceeded", "message": "Rate Limit Exceeded"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "posts.jsonl"


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(
        "moodbag.collecting.bluesky.time", SimpleNamespace(sleep=waited.append, time=time.time)
    )
    return waited


@pytest.fixture
def collect(bluesky, out, waits):
    def run(*options, query="cats"):
        command.main([query, "--out", str(out), *options])
        return [json.loads(line)["text"] for line in out.read_bytes().splitlines()]

    return run


@pytest.fixture
def texts(bluesky):
    for number in range(250):
        bluesky.add(f"post {number}")
    return [f"post {number}" for number in range(250)]


def test_it_pages_and_passes_the_query_as_text(collect, bluesky, texts):
    assert collect(query="a&lang=de #b :)") == texts
    assert bluesky.starts() == [0, 100, 200]
    assert {(asked["q"], asked["lang"]) for asked in bluesky.searches} == {("a&lang=de #b :)", "en")}
    assert bluesky.logins == 1


def test_languages_duplicates_and_odd_records(collect, bluesky):
    bluesky.add("one", key="k")
    bluesky.add("edited", key="k")
    bluesky.add(" ONE")
    bluesky.add("")
    bluesky.add("zwei", ["de"])
    bluesky.add("three", ["de", "en-GB"])
    bluesky.add("four", None)
    bluesky.add("five")
    bluesky.posts[-1]["record"] = {"$type": "org.example.other"}
    assert collect() == ["one", "three", "four"]
    assert collect("--lang", "all") == ["one", "three", "four", "zwei"]
    assert "lang" not in bluesky.searches[-1]


def test_it_resumes_within_a_page_and_after_a_cut_line(collect, bluesky, texts, out):
    assert collect("--limit", "130") == texts[:130]
    out.write_bytes(out.read_bytes()[:-20])
    assert collect() == texts
    assert bluesky.starts() == [0, 100, 100, 200]
    bluesky.add("newest")
    bluesky.posts.insert(0, bluesky.posts.pop())
    assert collect() == [*texts, "newest"]


def test_a_cursor_goes_with_its_file_and_may_expire(collect, bluesky, texts, out):
    collect("--limit", "100")
    out.unlink()
    assert collect("--limit", "100") == texts[:100]
    bluesky.cursors.clear()
    assert collect() == texts


def test_it_waits_out_limits_and_retries_faults(collect, bluesky, texts, waits):
    bluesky.faults = {
        1: (429, LIMITED, {"ratelimit-reset": int(time.time()) + 300, "ratelimit-remaining": 0}),
        2: (429, LIMITED, {"retry-after": 7}),
        3: (502, b"<html>Bad Gateway</html>", {"content-type": "text/html"}),
        4: None,
        5: (200, b'{"posts": ['),
        7: (400, {"error": "ExpiredToken", "message": "Token has expired"}),
        8: (503, {"error": "NotEnoughResources"}),
    }
    assert collect() == texts
    assert waits == [pytest.approx(300, abs=30), 7, 1, 2, 4, 1]
    assert bluesky.logins == 2


def test_a_lasting_fault_keeps_what_was_collected(collect, bluesky, texts, out, capsys):
    bluesky.faults = dict.fromkeys(range(2, 9), (500, {"error": "InternalServerError"}))
    with pytest.raises(SystemExit):
        collect()
    assert "keeps failing (500 InternalServerError)" in capsys.readouterr().err
    assert len(out.read_bytes().splitlines()) == 100
    assert collect() == texts
    assert bluesky.starts()[8] == 100


def test_a_cursor_that_repeats_ends_the_search(collect, bluesky):
    bluesky.faults = dict.fromkeys(range(1, 9), (200, {"posts": [], "cursor": "same"}))
    assert collect() == []
    assert len(bluesky.searches) == 2


def test_credentials_reach_no_output(collect, bluesky, texts, out, waits, monkeypatch, capsys, caplog):
    caplog.set_level(logging.DEBUG)
    collect()
    bluesky.faults[4] = (400, {"error": "BadQueryString", "message": f"for {bluesky.token}"})
    with pytest.raises(SystemExit):
        collect()
    monkeypatch.setenv("BLUESKY_PASSWORD", "wrong-secret")
    with pytest.raises(SystemExit):
        collect()
    written = "".join(
        [*capsys.readouterr(), caplog.text, *(file.read_text() for file in out.parent.iterdir())]
    )
    assert "refused the search (400 BadQueryString" in written
    assert "refused the login (401 AuthenticationRequired" in written
    assert not any(
        secret in written for secret in (bluesky.password, bluesky.token, "wrong-secret", "reader.test")
    )
    assert waits == []


def test_without_credentials_nothing_is_asked(collect, bluesky, monkeypatch, capsys):
    monkeypatch.delenv("BLUESKY_PASSWORD")
    with pytest.raises(SystemExit):
        collect()
    assert "BLUESKY_PASSWORD" in capsys.readouterr().err
    assert bluesky.logins == 0


@pytest.mark.parametrize(
    "address", ["http://pds.test", "pds.test", "https://me:secret@pds.test", "https://a:b"]
)
def test_a_password_goes_only_over_https(address):
    with pytest.raises(MoodbagError, match="https address"):
        check_service(address)


def test_labelling_by_emoticon_reads_the_file(collect, bluesky, out):
    for text in ["fine day :)", "lost it :(", "no marker"]:
        bluesky.add(text)
    collect()
    corpus, _ = Schema(markers={"positive": [":)"], "negative": [":("]}, time="date").corpus(str(out))
    labelled = {
        text: corpus.labels[column] for text, column in zip(corpus.texts, corpus.votes.argmax(1), strict=True)
    }
    assert labelled == {"fine day": "positive", "lost it": "negative"}
