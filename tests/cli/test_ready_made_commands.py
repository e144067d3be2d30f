import json
from pathlib import Path

import polars as pl
import pytest

from moodbag.errors import MoodbagError
from moodbag.paths import shipped
from moodbag.runs.overwriting import refuse_overwriting

REVIEWS = shipped("examples") / "reviews.csv"


def test_the_commands_take_its_name(moodbag):
    moodbag("predict", "sentiment", "--out", "answers.csv", stdin="I love it\nI hate it\n")
    assert pl.read_csv("answers.csv")["label"].to_list() == ["positive", "negative"]
    assert json.loads(moodbag("explain", "sentiment", "A lovely day", "--json"))["label"] == "positive"
    moodbag("analyze", "sentiment", REVIEWS, "--out", "analysis")
    assert pl.read_csv("analysis/shares.csv")["label"].to_list() == ["negative", "neutral", "positive"]


def test_serve_takes_it_by_default(moodbag, monkeypatch):
    titles = []
    monkeypatch.setattr("moodbag.web.server.run", lambda app, listener, names, title: titles.append(title))
    moodbag("serve", "--port", "0")
    assert titles == ["Serving sentiment"]


def test_evaluate_says_how_to_score_it(moodbag):
    assert "moodbag compare sentiment --truth" in moodbag("evaluate", "run=sentiment", status=1)


def test_no_output_may_replace_it():
    with pytest.raises(MoodbagError, match="a file of the model"):
        refuse_overwriting(shipped("sentiment") / "model.safetensors", [], "sentiment")


def test_a_small_run_of_sentiment_suggests_it(moodbag):
    pl.read_csv(REVIEWS)[:100].write_csv("few.csv")
    train = ["train", "data=file", "data.train=few.csv", "model=maxent", "model.c=1", "logger=none"]
    assert "init=sentiment" in moodbag(*train, "features=unigram")
    assert "init=sentiment" not in moodbag(*train, "features=unigram", "data.label=shop")
    moodbag(*train, "init=sentiment", "out=started")
    assert "try init" not in Path("started/run.json").read_text()
    assert "flattered" not in Path("started/report.html").read_text()
