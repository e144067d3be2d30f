import csv
import gzip
import io
import json
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from moodbag import Classifier
from moodbag.commands import predict
from moodbag.io import files

TEXTS = ["happy, lovely day", 'a "gloomy" awful road', "quiet café SN-happy", "soft happy awful"]
FRAME = pl.DataFrame({"id": ["007", "8", "9", "10"], "body": TEXTS})
PROBABILITIES = ["probability_calm", "probability_glad", "probability_sad"]


def rows(out):
    return list(csv.DictReader(io.StringIO(out, newline="")))


def objects(out):
    return [json.loads(line) for line in out.split("\n")[:-1]]


@pytest.mark.parametrize("task", ["max_label", "presence"])
def test_answers_equal_the_api_in_order_across_blocks(moodbag, runs, posts, task, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(predict, "CELLS_AT_ONCE", 100)
    texts, model = [*posts["body"], *TEXTS], Classifier.load(runs[task])
    found = pl.DataFrame(objects(moodbag("predict", runs[task], "--format", "jsonl", stdin="\n".join(texts))))
    assert found["text"].to_list() == texts
    assert found["label" if task == "max_label" else "labels"].to_list() == list(model.predict(texts))
    assert found[PROBABILITIES].to_numpy() == pytest.approx(model.predict_proba(texts), abs=2e-6)


def excel(frame):
    frame.write_excel(stream := io.BytesIO())
    return stream.getvalue()


def parquet(frame):
    frame.write_parquet(stream := io.BytesIO())
    return stream.getvalue()


SAVED = {
    "a.csv": (FRAME.write_csv().encode(), []),
    "b.csv": (("\ufeffExport\r\n" + FRAME.write_csv(separator=";", line_terminator="\r\n")).encode(), []),
    "c.csv": (FRAME.write_csv().encode("cp1252"), ["--encoding", "cp1252"]),
    "d.csv": (FRAME.write_csv(include_header=False).encode(), ["--columns", "id,body"]),
    "a.txt": (FRAME.write_csv(separator="\t").encode(), []),
    "a.jsonl.gz": (gzip.compress(FRAME.write_ndjson().encode()), []),
    "a.json": (FRAME.write_json().encode(), []),
    "a.xlsx": (excel(FRAME), []),
    "a.parquet": (parquet(FRAME), []),
    "a.data": (parquet(FRAME), ["--input-format", "parquet"]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_format_gives_the_same_rows(moodbag, runs, name):
    content, flags = SAVED[name]
    Path(name).write_bytes(content)
    found = rows(moodbag("predict", runs["max_label"], *flags, name))
    assert list(found[0]) == ["id", "body", "label", *PROBABILITIES]
    assert [(row["id"], row["body"]) for row in found] == FRAME.rows()
    assert [row["label"] for row in found[:3]] == ["glad", "sad", "calm"]


def test_a_table_on_standard_input_is_a_table_and_prose_is_not(moodbag, runs):
    FRAME.write_csv("a.csv")
    expected = moodbag("predict", runs["max_label"], "a.csv")
    for content in (FRAME.write_csv(), FRAME.write_csv(separator="\t"), FRAME.write_ndjson()):
        assert moodbag("predict", runs["max_label"], "-", stdin=content) == expected
    for lines in (["mind, body, soul", "happy", "sad"], ["happy", "mind, body", "a, b"], ['{"a": 1}', "{"]):
        assert [
            row["text"] for row in rows(moodbag("predict", runs["max_label"], stdin="\n".join(lines)))
        ] == lines


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    st.lists(st.text(st.sampled_from([*'ab ,;"{\t\x85\u2028é', "😀"]), max_size=8), min_size=1, max_size=6)
)
def test_a_row_comes_out_for_each_line(moodbag, runs, lines):
    stdin = "".join(f"{line}\n" for line in lines)
    found = objects(moodbag("predict", runs["max_label"], "--format", "jsonl", stdin=stdin))
    assert [row["text"] for row in found] == lines
    assert [row["label"] is None for row in found] == [not line.strip() for line in lines]


def test_no_rows(moodbag, runs):
    Path("a.csv").write_text("id,body\n")
    assert moodbag("predict", runs["presence"], "a.csv") == f"id,body,labels,{','.join(PROBABILITIES)}\n"
    assert moodbag("predict", runs["max_label"]) == ""


def test_columns_of_the_same_name_are_kept(moodbag, runs):
    Path("a.csv").write_text("body,Label,probability_sad\n=1+1 happy,mine,0.5\n")
    moodbag("predict", runs["max_label"], "a.csv", "--out", "b.csv")
    (row,) = rows(moodbag("predict", runs["max_label"], "b.csv"))
    assert list(row.values())[:3] == ["'=1+1 happy", "mine", "0.5"] and len(row) == 11
    assert row["predicted_label"] == row["predicted_predicted_label"] == "glad"


def test_json_and_parquet_keep_their_values(moodbag, runs):
    records = [{"id": 2**70, "body": "happy", "user": {"tags": [1.5, None]}, "label": 3}, {}, {"id": "x"}]
    Path("a.jsonl").write_text("".join(f" {json.dumps(record)} \n" for record in records) + "\n")
    found = objects(moodbag("predict", runs["max_label"], "a.jsonl", "--format", "jsonl"))
    assert [row["predicted_label"] for row in found] == ["glad", None, None, None]
    assert [{k: v for k, v in row.items() if not k.startswith("pr")} for row in found] == [*records, {}]

    frame = pl.DataFrame({"body": ["happy"], "n": [7], "day": [date(2024, 1, 31)], "tags": [["a"]]})
    frame.write_parquet("a.parquet")
    moodbag("predict", runs["presence"], "a.parquet", "-o", "out.parquet")
    found = pl.read_parquet("out.parquet")
    assert found[:, :4].equals(frame) and "glad" in found["labels"][0]
    frame.cast({"n": pl.String}).write_parquet("a2.parquet")
    assert "different types" in moodbag(
        "predict", runs["presence"], "a*.parquet", "-o", "b.parquet", status=1
    )


def test_min_confidence_abstains(moodbag, runs, posts):
    def answers(task):
        flags = ["--min-confidence", 0.8, "--format", "jsonl"]
        return objects(moodbag("predict", runs[task], *flags, stdin="\n".join(posts["body"])))

    found = answers("max_label")
    abstained = [row["label"] is None for row in found]
    assert abstained == [max(row[name] for name in PROBABILITIES) < 0.8 for row in found]
    assert 0 < sum(abstained) < len(found)

    found = answers("presence")
    for row in found:
        p = {name.removeprefix("probability_"): row[name] for name in PROBABILITIES}
        assert all(p[label] >= 0.8 for label in row["labels"])
        assert all(p[label] <= 0.2 for label in set(p) - {*row["labels"], *row["unsure"]})
    assert any(row["unsure"] for row in found) and any(row["labels"] for row in found)


def test_a_saved_classifier_and_its_queries(moodbag):
    texts, queries = ["ann beats bob", "bob beats ann"] * 10, ["ann"] * 20
    model = Classifier("nb", "bigram", text="tweets").fit(texts, [1, 0] * 10, queries=queries)
    model.save("my model")
    Path("a.csv").write_text("text,query,topic\ncy beats di,cy,di\ncy beats di,di,cy\n")
    for flags, labels in (([], "10"), (["--query", "topic"], "01"), (["--target", "di"], "00")):
        assert [row["label"] for row in rows(moodbag("predict", "my model", "a.csv", *flags))] == list(labels)
    assert moodbag("explain", "my model", "cy beats di", "--query", "di").startswith("0: predicted")
    assert moodbag("explain", "my model", "cy beats di", "--query", "cy").startswith("1: predicted")


def test_label_sets_in_a_cell(moodbag, runs):
    (row,) = rows(moodbag("predict", runs["presence"], stdin="happy great lovely awful gloomy miserable"))
    assert row["labels"] == "glad,sad"
    Classifier("nb", "unigram").fit(["x", "y", "x y"] * 5, [["a, b"], ["c"], ["a, b", "c"]] * 5).save("model")
    assert json.loads(rows(moodbag("predict", "model", stdin="x x"))[0]["labels"]) == ["a, b"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["none.csv"], 1, "There is no file none.csv"),
        (["a.csv", "--text", "title"], 1, "--text body"),
        (["a.csv", "--out", "./a.csv"], 1, "also the input"),
        (["a.csv", "--out", "a.xlsx"], 1, "csv, tsv, jsonl, parquet"),
        (["a.csv", "--out", "none/a.csv"], 1, "Cannot write"),
        (["a.csv", "--input-format", "parquet", "--out", "b.csv"], 1, "--input-format csv"),
        (["a.csv", "--min-confidence", "80"], 2, "such as 0.8"),
        (["--query", "ann"], 1, "--target"),
        (["--text", "title"], 1, 'no header with a column "title"'),
    ],
)
def test_refusals_lose_nothing(moodbag, runs, arguments, status, message):
    FRAME.write_csv("a.csv")
    assert message in moodbag("predict", runs["max_label"], *arguments, stdin="happy\n", status=status)
    assert [path.name for path in Path().iterdir()] == ["a.csv"]
    assert Path("a.csv").read_text("utf-8") == FRAME.write_csv()


def test_explain_adds_up_to_the_margin(moodbag, runs):
    text, model = "Gloomy, awful day SN-happy", Classifier.load(runs["max_label"])
    (found,) = objects(moodbag("explain", runs["max_label"], text, "--json"))
    total = found["bias"] + sum(word["share"] for word in found["words"])
    assert total == pytest.approx(model.decision_function([text])[0, 2], abs=1e-5)
    assert found["probability"] == pytest.approx(np.max(model.predict_proba([text])))
    out = moodbag("explain", runs["max_label"], *text.split())
    assert out.startswith("sad: predicted") and "\nGloomy → gloomy: +" in out and "happy" not in out
    assert moodbag("explain", runs["max_label"], text, "--label", "glad").startswith("glad: not predicted")


def test_explain_presence_escape_codes_and_refusals(moodbag, runs):
    found = objects(
        moodbag("explain", runs["presence"], "happy great lovely awful gloomy miserable", "--json")
    )
    assert {row["label"] for row in found} == {"glad", "sad"}
    # Hangul's letters merge, so the whole chunk is shown as one word.
    out = moodbag("explain", runs["max_label"], "--", "-happy&amp;\x9b2J\u1100\u1161\x1b[2J")
    assert "happy&amp;" in out and "\x1b" not in out and "\x9b" not in out
    assert "calm, glad, sad" in moodbag("explain", runs["max_label"], "x", "--label", "joy", status=1)
    assert "empty" in moodbag("explain", runs["max_label"], " ", status=1)


def test_a_file_without_a_header_is_told_how_to_keep_its_first_row(moodbag, runs, tmp_path):
    (tmp_path / "a.csv").write_text("1,happy day\n2,awful day\n")
    assert "--columns" in moodbag("predict", runs["max_label"], "a.csv", status=1)
    assert moodbag("predict", runs["max_label"], "a.csv", "--columns", "id,body").count("day") == 2
