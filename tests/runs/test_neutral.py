"""A class that training lacks, found by a first stage that learns from other data."""

from pathlib import Path

import polars as pl
import pytest
import yaml

TWO_STAGE = (
    "model=two_stage",
    "+data@model.first=file",
    "model.first.train=first.csv",
    "model.objective=calm",
    "model.neutral=calm",
    "data.test=test.csv",
)


@pytest.fixture(autouse=True)
def files(shell):
    shell.posts().filter(pl.col("label") != "calm").write_csv("posts.csv")
    shell.posts(seed=1).write_csv("first.csv")
    shell.posts(seed=2).write_csv("test.csv")


def test_every_test_row_is_scored_and_evaluation_agrees(shell, monkeypatch):
    shown = shell.train(*TWO_STAGE, "data.extra_labels=[calm]", "out=run").out
    rows = pl.read_csv("run/predictions.csv")
    assert len(rows) == 300 and rows.filter(truth="calm")["correct"].mean() > 0.7
    assert shell.metrics("run")["test/accuracy"] == pytest.approx(rows["correct"].mean())
    assert "No training or validation row is calm" in shown
    config = yaml.safe_load(Path("run/config.yaml").read_text("utf-8"))
    assert config["calibrate"] is False and Path(config["model"]["first"]["train"]).is_absolute()
    monkeypatch.chdir("run")
    assert "All equal metrics.json" in shell.run("evaluate", "run=.").out
    shell.run("evaluate", "run=.", "data.test=../first.csv", "out=other")
    assert len(pl.read_csv("other/predictions.csv")) == 300


def test_a_class_is_declared_only_on_request(shell):
    assert "data.extra_labels" in shell.train("data.test=test.csv", "out=two").out
    shown = shell.train("data.test=test.csv", "data.extra_labels=[calm,GLAD]", "out=three").out
    assert "Never predicted: calm" in shown
    two, three = (pl.read_csv(f"{out}/predictions.csv") for out in ("two", "three"))
    assert three.columns[-3:] == ["p_calm", "p_glad", "p_sad"]
    assert three.filter(pl.col("truth") != "calm")["predicted"].equals(two["predicted"])


def test_held_out_rows_in_the_first_stages_data_are_counted(shell):
    shell.posts(seed=2).write_csv("first.csv")
    shown = shell.train(*TWO_STAGE, "data.extra_labels=calm").out
    assert "300 of 300 test rows also occur in the first stage's data" in shown
