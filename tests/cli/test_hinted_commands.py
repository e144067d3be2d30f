"""The command in an error works when it is pasted."""

import csv
import io
import json
import shlex
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from moodbag import Classifier

TEXTS = [
    f"{('gloomy awful', 'happy great')[n % 2]} day {'abcdefghij'[n % 10] * (2 + n // 10)}" for n in range(60)
]
MOODS = ["sad", "glad"] * 30
QUICK = ["model=nb", "features=unigram"]


def hinted(message):
    """The arguments of each command in a message."""
    return [shlex.split(line)[1:] for line in message.splitlines() if line.startswith("  moodbag ")]


def answers(output):
    return [row.get("predicted_label", row["label"]) for row in csv.DictReader(io.StringIO(output))]


def test_train_evaluate_and_predict_each_by_their_second_command(moodbag):
    rows = [f"{text} é@{mood}\n" for text, mood in zip(TEXTS, MOODS, strict=True)]
    Path("my bank.txt").write_text("".join(rows), "latin-1")
    train, _ = hinted(moodbag("train", "data=file", "data.train=my bank.txt", *QUICK, "out=run", status=1))
    moodbag(*train)
    assert Classifier.load("run").classes_.tolist() == ["glad", "sad"]

    pl.DataFrame({"Mood": MOODS, "Why, then?": TEXTS}).write_csv("survey.csv")
    (evaluate,) = hinted(moodbag("evaluate", "run=run", "data.test=survey.csv", "out=scored", status=1))
    moodbag(*evaluate)
    assert json.loads(Path("scored/metrics.json").read_text())["test/accuracy"] == 1

    for file in ("survey.csv", "my bank.txt"):
        predict, *_ = hinted(moodbag("predict", "run", file, status=1))
        assert answers(moodbag(*predict)) == MOODS


@pytest.mark.parametrize("typed", [[], ["--text", "data"], ["--text=data.txt"]])
def test_an_object_is_never_scored_as_a_text(moodbag, runs, typed):
    tasks = [{"id": n, "data": {"text": text, "note": "happy lovely great"}} for n, text in enumerate(TEXTS)]
    Path("tasks.json").write_text(json.dumps(tasks))
    (predict,) = hinted(moodbag("predict", runs["max_label"], *typed, "tasks.json", status=1))
    assert predict[2:] == ["tasks.json", "--text", "data.text"] and answers(moodbag(*predict)) == MOODS


def test_nor_is_an_object_on_standard_input(moodbag, runs):
    stdin = "".join(json.dumps({"data": {"text": text}}) + "\n" for text in TEXTS)
    (predict,) = hinted(moodbag("predict", runs["max_label"], stdin=stdin, status=1))
    assert answers(moodbag(*predict, stdin=stdin)) == MOODS


def test_tabs_make_no_table_of_standard_input(moodbag, runs):
    assert answers(moodbag("predict", runs["max_label"], stdin="gloomy\t0\nhappy\t1\n")) == MOODS[:2]


def test_three_files_of_three_shapes_take_one_more_command(moodbag):
    pl.DataFrame({"review": TEXTS, "mood": MOODS})[:40].write_csv("a.csv")
    pl.DataFrame({"Label": MOODS, "Why, then?": TEXTS})[40:50].write_ndjson("b.jsonl")
    pl.DataFrame({"label": MOODS, "text": TEXTS})[50:].write_csv(
        "c.txt", include_header=False, separator="\t"
    )
    files = ["data.train=a.csv", "data.val=b.jsonl", "data.test=c.txt"]
    (train,) = hinted(moodbag("train", "data=file", *files, *QUICK, "out=run", status=1))
    moodbag(*train)
    assert (
        pl.read_csv("run/predictions.csv")["text", "predicted"].rows()
        == list(zip(TEXTS, MOODS, strict=True))[50:]
    )
    assert "All equal metrics.json" in moodbag("evaluate", "run=run")
    moodbag("evaluate", "run=run", "data.test=a.csv")
    assert "not a map of options" in moodbag("evaluate", "run=run", "data.val_options={txt:body}", status=1)


def test_data_in_the_model_s_place(moodbag, runs):
    pl.DataFrame({"body": TEXTS}).write_csv("posts.csv")
    assert "model is missing" in moodbag("predict", "posts.csv", status=1)
    (swapped,) = hinted(moodbag("predict", "posts.csv", runs["max_label"], status=1))
    assert answers(moodbag(*swapped)) == MOODS
    Classifier.load(runs["max_label"]).save("model.json")
    assert answers(moodbag("predict", "model.json", "posts.csv")) == MOODS


def test_one_model_s_probabilities_teach_another(moodbag, runs):
    pl.DataFrame({"body": TEXTS}).write_csv("posts.csv")
    moodbag("predict", runs["max_label"], "posts.csv", "--out", "taught.csv")
    votes = "data.votes=[probability_calm,probability_glad,probability_sad]"
    moodbag("train", "data=file", "data.train=taught.csv", "data.text=body", votes, *QUICK, "out=pupil")
    assert answers(moodbag("predict", "pupil", "posts.csv")) == MOODS


def test_bytes_pass_through_to_json(moodbag, runs):
    pq.write_table(pa.table({"body": ["happy"], "key": [b"\xff"], "n": [1]}), "a.parquet")
    row = json.loads(moodbag("predict", runs["max_label"], "a.parquet", "--format", "jsonl"))
    assert (row["key"], row["n"], row["label"]) == ("ff", 1, "glad")


def test_a_run_stored_before_the_options_for_lists_reads_its_labels_as_it_did(moodbag):
    lists = [[mood] * (n % 3 > 0) for n, mood in enumerate(MOODS)]
    pl.DataFrame({"text": TEXTS, "label": lists}).write_ndjson("a.jsonl")
    moodbag("train", "data=file", "data.train=a.jsonl", "data.label_lists=sets", *QUICK, "out=run")
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    for key in ("label_lists", "separator", "records"):
        del config["data"][key]
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    assert "All equal metrics.json" in moodbag("evaluate", "run=run")


def test_a_first_stage_s_file_is_hinted_under_its_own_keys(moodbag):
    pl.DataFrame({"text": TEXTS, "label": MOODS}).write_csv("a.csv")
    pl.DataFrame({"body": TEXTS, "kind": ["objective", "subjective"] * 30}).write_csv("b.csv")
    data = ["data=file", "data.train=a.csv", "data.extra_labels=[neutral]", "features=unigram"]
    model = ["model=two_stage", "+data@model.first=file", "model.first.train=b.csv"]
    (train,) = hinted(moodbag("train", *data, *model, "out=run", status=1))
    assert train[-2:] == ["model.first.text=body", "model.first.label=kind"]
    moodbag(*train)
