import shutil
from pathlib import Path

import polars as pl
import pytest

from moodbag import Classifier
from moodbag.runs.folders import RUN_FILES


@pytest.fixture
def run(shell):
    shell.posts(60, seed=1).write_csv("val.csv")
    shell.train("out=run", "data.val=val.csv")
    before = shell.files("run")
    yield shell.folder / "run"
    assert shell.files("run") == before


def test_it_reproduces_the_figures_from_another_folder(shell, run, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "All equal metrics.json" in shell.run("evaluate", "run=../run").out
    assert not shell.files("elsewhere")
    shell.run("evaluate", "run=../run", "out=again")
    expected = {key: value for key, value in shell.metrics("run").items() if not key.startswith("val/")}
    assert shell.metrics("elsewhere/again") == expected


def test_it_notices_changed_data_and_follows_moved_data(shell, run):
    Path("posts.csv").rename("moved.csv")
    shell.posts().with_columns(pl.col("text").str.replace("film", "movie")).write_csv("posts.csv")
    assert "has changed" in shell.run("evaluate", "run=run", status=1).err
    assert "All equal metrics.json" in shell.run("evaluate", "run=run", "data.train=moved.csv").out


def test_it_scores_another_file_without_the_training_data(shell, run):
    commonest = pl.concat([shell.posts(), shell.posts(60, seed=1)])["label"].mode()[0]
    Path("posts.csv").unlink()
    rows = [("happy great", "glad"), ("awful gloomy", "glad"), ("quiet soft", "calm"), ("so so", "neutral")]
    pl.DataFrame(rows, ["body", "label"], orient="row").write_csv("autre é.csv")
    shown = shell.run("evaluate", "run=run", "data.test=autre é.csv", "data.text=body", "out=other").out
    assert "neutral" in shown
    metrics = shell.metrics("other")
    assert metrics["test/accuracy"] == pytest.approx(2 / 3)
    assert metrics["baseline/accuracy"] == pytest.approx(sum(row[1] == commonest for row in rows) / 3)
    assert pl.read_csv("other/mistakes.csv")["text"].to_list() == ["awful gloomy"]


def test_bad_input(shell, run):
    for arguments, said in [
        ([], "run=DIR"),
        (["run=nowhere"], "no folder nowhere"),
        (["run=."], "not a finished run"),
        (["run=run", "out=run"], "never overwritten"),
        (["run=run", "model=svm"], "the run knows"),
        (["run=run", "data.tesst=a.csv"], "Did you mean data.test?"),
        (["run=run", "data.test=missing.csv"], "missing.csv"),
    ]:
        assert said in shell.run("evaluate", *arguments, status=1).err


def test_the_stored_split_is_used_whatever_the_splitter_would_do_now(shell, run):
    assert "All equal metrics.json" in shell.run("evaluate", "run=run", "data.test_share=0.5").out
    shutil.copytree("run", "copy")
    Path("copy/split.npz").write_bytes(Path("run/split.npz").read_bytes()[:-40])
    assert "split.npz is missing or damaged" in shell.run("evaluate", "run=copy", status=1).err


@pytest.mark.parametrize("killed", [False, True])
def test_no_output_replaces_an_input(shell, run, killed):
    shutil.copytree("run", "old", ignore=shutil.ignore_patterns("metrics.json"))
    if killed:
        Path("old/.unfinished").write_text("\n".join(RUN_FILES))
    before = shell.files()
    shell.run("evaluate", "run=run", "data.test=old/predictions.csv", "out=old", status=1)
    for reads in ("data.train=old/predictions.csv", "data.train=old/pre*.csv", "init=old"):
        assert "Name another folder" in shell.train(reads, "model=svm", "out=old", status=1).err
    assert shell.files() == before


def test_a_compressed_run_reports_the_model_that_it_saves(shell, monkeypatch):
    monkeypatch.setattr("moodbag.scoring.compression.FEW_FEATURES", 0)
    assert "between 0 and 1" in shell.train("compress=2", status=1).err
    shell.train("out=whole")
    assert "compressed" in shell.train("compress=0.6", "out=small").out
    whole, small = shell.metrics("whole"), shell.metrics("small")
    assert (
        small["test/accuracy"] < whole["test/accuracy"] and small["train/accuracy"] < whole["train/accuracy"]
    )
    answers = pl.read_csv("small/predictions.csv")
    assert Classifier.load("small").predict(answers["text"]).tolist() == answers["predicted"].to_list()
