import errno
import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag import analyze
from moodbag.corpus.schema import Schema
from moodbag.evaluation.sheets import EXAMPLE, Question, Sheet
from moodbag.io.journal import Journal


def answer(client, *labels, skip=False):
    post = client.get("/state").json()["post"]
    reply = client.post("/answer", json={"id": post["id"], "labels": None if skip else labels})
    assert reply.status_code == 200, reply.text
    return reply.json()


def saved(source):
    records = map(json.loads, source.with_suffix(".labelled.jsonl").read_bytes().splitlines())
    return [(record["text"], record["label"]) for record in records]


def test_answers_make_a_training_file(desk, lines):
    texts = ['=1+1 "good"\n\u2028', "skipped", "bad"]
    source = lines(
        [{"text": text, "Label": "old", "user": "u", "query": "q"} for text in [*texts, "bad", " "]]
    )
    before, client = source.read_bytes(), desk(source)
    answer(client, "positive")
    answer(client, skip=True)
    state = answer(client, "negative")
    assert (state["post"], state["labelled"], state["skipped"], state["total"]) == (None, 2, 1, 3)
    corpus, _ = Schema(group="user").corpus(str(source.with_suffix(".labelled.jsonl")))
    assert [text.strip() for text in corpus.texts] == ['=1+1 "good"', "bad"]
    assert [corpus.labels[column] for column in corpus.votes.argmax(1)] == ["positive", "negative"]
    assert corpus.queries.to_list() == ["q", "q"]
    assert client.post("/revisit", json={}).json()["post"]["text"] == "skipped"
    assert source.read_bytes() == before


def test_several_labels(desk, lines):
    client = desk(source := lines("abc"), "--several", "--labels", "joy, awe")
    answer(client, "awe", "joy")
    answer(client)
    answer(client, "awe")
    corpus, _ = Schema().corpus(str(source.with_suffix(".labelled.jsonl")))
    assert (corpus.labels, corpus.votes.tolist()) == (("awe", "joy"), [[1, 1], [0, 0], [1, 0]])


def test_a_restart_goes_on_even_if_the_source_has_changed(desk, lines):
    client = desk(source := lines("abc"))
    answer(client, "neutral")
    answer(client, "positive")
    client = desk(lines("bzc"))
    state = client.get("/state").json()
    assert (state["post"]["text"], state["labelled"]) == ("z", 1)
    assert client.post("/undo", json=state["last"]).json()["post"]["text"] == "b"
    assert saved(source) == [("a", "neutral")]


def test_a_second_tab_cannot_overwrite_an_answer(desk, lines):
    client = desk(source := lines("ab"))
    name = client.get("/state").json()["post"]["id"]
    replies = [
        client.post("/answer", json={"id": name, "labels": [x]}) for x in ("neutral", "neutral", "positive")
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 409]
    assert saved(source) == [("a", "neutral")]


@pytest.mark.parametrize(("again", "restart"), [("neutral", False), ("positive", False), ("positive", True)])
def test_undo_removes_only_the_answer_that_the_tab_saw(desk, lines, again, restart):
    client = desk(source := lines("ab"))
    seen = answer(client, "neutral")["last"]
    assert client.post("/undo", json=seen).status_code == 200
    assert "already undone" in client.post("/undo", json=seen).json()["detail"]
    answer(client, again)
    reply = (desk(source) if restart else client).post("/undo", json=seen)
    assert (reply.status_code, f"since been labelled {again}" in reply.text) == (409, True)
    assert saved(source) == [("a", again)]


def test_a_tab_can_undo_its_own_answer_after_others_and_after_a_restart(desk, lines):
    client = desk(source := lines("abc"))
    name = answer(client, "neutral")["last"]["id"]
    answer(client, "positive")
    seen = client.post("/answer", json={"id": name, "labels": ["neutral"]}).json()["last"]
    assert desk(source).post("/undo", json=seen).status_code == 200
    assert saved(source) == [("b", "positive")]


def test_the_sources_own_columns_are_all_kept(desk, lines):
    source = lines([{"body": "a", "text": "title", "Label": "old", "source_label": "older", "query": "q"}])
    answer(desk(source, "--text", "body"), "neutral")
    assert json.loads(source.with_suffix(".labelled.jsonl").read_text()) == {
        "text": "a",
        "label": "neutral",
        "query": "q",
        "body": "a",
        "source_text": "title",
        "source_source_Label": "old",
        "source_label": "older",
    }


def test_a_result_that_was_moved_is_not_started_again(desk, lines, tmp_path):
    client = desk(source := lines("ab"))
    state, out = answer(client, "neutral"), source.with_suffix(".labelled.jsonl")
    moved = out.rename(tmp_path / "moved.jsonl")
    for path, body in [("/answer", {"id": state["post"]["id"], "labels": None}), ("/undo", state["last"])]:
        assert "was moved" in client.post(path, json=body).json()["detail"]
    assert not out.exists()
    moved.rename(out)
    answer(client, "positive")
    assert saved(source) == [("a", "neutral"), ("b", "positive")]


def test_bad_and_foreign_answers_write_nothing(desk, lines):
    client = desk(source := lines("a"))
    good = {"id": client.get("/state").json()["post"]["id"], "labels": ["neutral"]}
    for change in [
        {"labels": []},
        {"labels": ["x"]},
        {"labels": ["neutral", "positive"]},
        {"id": "x"},
        {"id": 1},
    ]:
        assert client.post("/answer", json=good | change).status_code in (404, 422)
    for headers in [{"origin": "http://other.test"}, {"host": "other.test"}]:
        assert client.post("/answer", json=good, headers=headers).status_code == 403
        assert client.get("/state", headers=headers).status_code == 403
    assert saved(source) == []


def test_a_full_disk_confirms_nothing(desk, lines, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    client = desk(source := lines("ab"))
    name = answer(client, "neutral")["post"]["id"]
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fail)
        reply = client.post("/answer", json={"id": name, "labels": ["negative"]})
    assert (reply.status_code, "No space" in reply.text) == (507, True)
    answer(client, "positive")
    assert saved(source) == [("a", "neutral"), ("b", "positive")]


def test_no_confirmed_answer_is_lost_when_the_server_is_killed(desk, lines, capsys):
    source, confirmed, enough = lines(map(str, range(5000))), set(), threading.Event()
    command = [
        sys.executable,
        "-c",
        "from moodbag.commands.cli import main; main()",
        "label",
        source,
        "--port",
        "0",
    ]

    def tab(address, label):
        with httpx.Client(base_url=address, trust_env=False) as client, pytest.raises(httpx.TransportError):
            while True:
                post = client.get("/state").json()["post"]
                if client.post("/answer", json={"id": post["id"], "labels": [label]}).status_code == 200:
                    confirmed.add((post["text"], label))
                if len(confirmed) >= 50:
                    enough.set()

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ThreadPoolExecutor() as pool:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            with pytest.raises(SystemExit):
                desk(source)
            assert "Another moodbag is writing" in capsys.readouterr().err
            tabs = pool.map(tab, [address] * 2, ["positive", "negative"])
            assert enough.wait(30)
        finally:
            server.kill()
        list(tabs)
    assert desk(source).get("/state").json()["post"]["text"] == str(len(saved(source)))
    assert confirmed <= set(saved(source))


@given(st.lists(st.text(), min_size=1, max_size=3), st.data())
def test_a_journal_cut_anywhere_keeps_its_whole_lines(tmp_path_factory, texts, data):
    journal = Journal(tmp_path_factory.mktemp("journal") / "a.jsonl")
    journal.append(records := [{"label": "x", "text": text} for text in texts])
    whole = journal.path.read_bytes()
    cut = data.draw(st.integers(0, len(whole)))
    journal.path.write_bytes(whole[:cut])
    kept = records[: whole[: cut + 1].count(b"\n")]
    assert journal.read(["label"]) == kept
    journal.append(records[:1])
    assert journal.read(["label"]) == kept + records[:1]


@pytest.mark.parametrize(
    ("held", "options", "cause"),
    [
        ("my notes", [], "line 1, is not a JSON object"),
        ('{"text": "a", "label": "joy"}\n', [], 'has the label "joy"'),
        ('{"text": "a", "label": ["neutral"]}\n', [], "Add --several"),
        ("", ["--labels", "a,A"], "two or more different labels"),
        ("", ["--out", "posts.jsonl"], "never changed"),
        ("", ["--out", "labels.csv"], "does not end in .jsonl"),
        ("", ["--text", "body"], "--text text"),
    ],
)
def test_refusals_leave_files_alone(desk, lines, tmp_path, monkeypatch, capsys, held, options, cause):
    monkeypatch.chdir(tmp_path)
    (out := tmp_path / "posts.labelled.jsonl").write_text(held)
    with pytest.raises(SystemExit):
        desk(lines("a"), *options)
    assert cause in capsys.readouterr().err
    assert out.read_text() == held


def test_a_run_gives_its_labels_and_the_least_certain_first(desk, lines, sentiment, emotions, tmp_path):
    sentiment.save(tmp_path)
    client = desk(source := lines(["love great", "love hate", "hate"]), "--run", tmp_path)
    for _ in range(3):
        answer(client, "positive")
    assert [text for text, _ in saved(source)] == ["love hate", "hate", "love great"]
    emotions.save(tmp_path)
    client = desk(source := lines(["w1 w2", "w1 w8 w15 w20 w24"], "other.jsonl"), "--run", tmp_path)
    answer(client, "e01", "e08")
    assert saved(source) == [("w1 w8 w15 w20 w24", ["e01", "e08"])]


def test_blind_mode_fills_a_copy_of_the_sheet(desk, tmp_path, capsys):
    source, question = tmp_path / "sheet.csv", Question(("sad", "wow"), False)
    Sheet(
        question, [EXAMPLE, "r1", "r2", "r3"], ["x", "=a", "b", "c"], [None] * 4, [["sad"], None, None, None]
    ).save(source)
    before, client = source.read_bytes(), desk(source, "--blind")
    assert client.get("/state").json()["examples"] == [{"text": "x", "query": None, "labels": ["sad"]}]
    answer(client, "wow", "sad")
    answer(client)
    client.post("/undo", json=answer(client, "wow")["last"])
    filled = Sheet.read(tmp_path / "sheet.filled.csv")
    assert (filled.answers, filled.texts[1]) == ([["sad"], ["sad", "wow"], [], None], "=a")
    assert desk(source, "--blind").get("/state").json()["post"]["id"] == "r3"
    assert source.read_bytes() == before
    with pytest.raises(SystemExit):
        desk(source)
    assert "Add --blind" in capsys.readouterr().err


def test_a_blind_sheet_keeps_the_order_of_its_answers_over_a_restart(desk, tmp_path):
    source, ids = tmp_path / "sheet.csv", ["r1", "r2", "r3"]
    Sheet(Question(("sad", "wow"), True), ids, list("abc"), [None] * 3, [None] * 3).save(source)
    client = desk(source, "--blind")
    answer(client, skip=True)
    answer(client, "sad")
    answer(client, "sad")
    client.post("/revisit", json={})
    answer(client, "wow")
    client, undone = desk(source, "--blind"), []
    for _ in ids:
        undone.append(client.post("/undo", json=client.get("/state").json()["last"]).json()["post"]["id"])
    assert undone == ["r1", "r3", "r2"]


def test_the_format_of_the_input_has_the_flag_that_it_has_in_predict(desk, tmp_path, capsys):
    source = tmp_path / "posts.parquet"
    source.write_text("text\nhello\n")
    with pytest.raises(SystemExit):
        desk(source)
    assert "--input-format csv" in capsys.readouterr().err
    assert desk(source, "--input-format", "csv").get("/").status_code == 200


def test_a_sample_is_of_rows_outlasts_a_restart_and_serves_as_truth(desk, lines, sentiment, capsys):
    texts = [f"hate {number}" for number in range(100)] + ["love"] * 100
    source = lines(
        [{"text": text, "shop": "ab"[row % 2], "Sampled row": "own"} for row, text in enumerate(texts)]
    )
    out = source.with_suffix(".sample.jsonl")
    for size, answers in [(30, 12), (30, 18), (40, 10)]:
        client = desk(source, "--sample", size)
        for _ in range(answers):
            text = client.get("/state").json()["post"]["text"]
            state = answer(client, "positive" if text == "love" else "negative")
    assert (state["post"], state["labelled"], state["total"]) == (None, 40, 40)
    records = list(map(json.loads, out.read_bytes().splitlines()))
    rows = [record["sampled_row"] - 1 for record in records]
    assert len(set(rows)) == 40 and [texts[row] for row in rows] == [record["text"] for record in records]
    assert 12 <= sum(row >= 100 for row in rows[:40]) <= 28 and rows != sorted(rows)

    found = analyze(sentiment, source, by="shop", truth=out)
    assert found.labelled == 40 and found.shares["low"][2] < 0.5 < found.shares["high"][2]
    for other in (["--sample", 20], ["--sample", 40, "--seed", 1]):
        with pytest.raises(SystemExit):
            desk(source, *other)
        assert "not of this sample" in capsys.readouterr().err
