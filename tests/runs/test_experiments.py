"""Every experiment, and every option of every config group, as conf/ lists them."""

import json
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
import yaml

from moodbag.commands.train import SHIPPED_CONF

GROUPS = sorted(
    path.name for path in SHIPPED_CONF.iterdir() if path.name != "hydra" and any(path.glob("*.yaml"))
)
MOODS = {"calm": "neutral", "glad": "positive", "sad": "negative"}
SMALL = ("data=file", "data.train=train.csv", "data.val=val.csv", "data.min_share=0.3", "solver.max_steps=8")
VOTES = "data.votes=[negative,neutral,positive]"


def options(group):
    return sorted(path.stem for path in (SHIPPED_CONF / group).glob("*.yaml"))


@pytest.fixture(autouse=True)
def posts(shell):
    """With a label and with votes, in two files: a validation file spares each run its folds."""
    posts = shell.posts(240).with_columns(pl.col("text") + " the the the", pl.col("label").replace(MOODS))
    extra = np.random.default_rng(0).poisson(0.5, (3, len(posts)))
    posts = posts.with_columns(
        ((pl.col("label") == label) * 5 + pl.Series(more)).alias(label)
        for label, more in zip(MOODS.values(), extra, strict=True)
    )
    posts[:180].write_csv("train.csv")
    posts[180:].write_csv("val.csv")
    return posts


def summary(out="sweep"):
    return pl.read_csv(f"{out}/summary.csv")


def assert_learns(table):
    """All but the rules that learn nothing, and the models that see only pairs or topics, beat the majority."""
    weak = table["run"].str.contains("majority|keyword|_bigram|_lda|topic_votes|subjectivity|100")
    learners = table.filter(~weak)
    assert (learners["test/accuracy"] > learners["baseline/accuracy"] + 0.1).all()
    assert (table["status"] == "finished").all()


EXPECTED = {  # jobs, and the keys that get a curve
    "reactions_max_label": (7, []),
    "reactions_nb_vs_svm": (4, []),
    "reactions_preprocessing": (5, []),
    "reactions_presence": (4, []),
    "reactions_topics": (10, ["features.topics"]),
    "twitter_classifiers": (20, []),
    "twitter_neutral": (4, []),
    "twitter_preprocessing": (7, []),
    "twitter_selection": (15, ["selection.threshold", "selection.k"]),
    "twitter_sigma": (6, ["model.sigma"]),
    "twitter_training_size": (15, ["data.train_size"]),
}


@pytest.mark.parametrize("name", options("experiment"))
def test_an_experiment_runs_on_other_data(shell, name):
    arguments = [VOTES] if name.startswith("reactions") else []
    shell.run("train", "-m", f"experiment={name}", *SMALL, *arguments, "out=sweep")
    table, page = summary(), Path("sweep/summary.html").read_text("utf-8")
    jobs, curves = EXPECTED[name]
    assert len(table) == jobs and table["val/accuracy"].is_sorted(descending=True)
    assert [key for key in table.columns if f"Against {key}<" in page] == curves
    configs = [yaml.safe_load(path.read_bytes()) for path in Path("sweep").glob("*/config.yaml")]
    assert len({repr(config | {"out": None, "logger": None}) for config in configs}) == jobs
    assert_learns(table)


@pytest.mark.parametrize("name", options("experiment"))
def test_an_experiment_does_not_depend_on_the_default_model_or_features(name):
    defaults = yaml.safe_load((SHIPPED_CONF / "experiment" / f"{name}.yaml").read_text("utf-8"))["defaults"]
    assert {"override /model", "override /features"} <= {key for entry in defaults for key in entry}


@pytest.mark.parametrize("group", [group for group in GROUPS if group not in ("data", "experiment")])
def test_every_option_runs(shell, group):
    skipped = {"features": {"best"}, "trainer": set() if torch.cuda.is_available() else {"gpu", "ddp"}}
    names = [name for name in options(group) if name not in skipped.get(group, ())]
    chosen = {
        "model": "svm",
        "features": "unigram_bigram" if group == "model" else "unigram",
        group: ",".join(names),
    }
    shell.run("train", "-m", *SMALL, VOTES, *(f"{key}={value}" for key, value in chosen.items()), "out=sweep")
    assert sorted(summary()[group]) == names
    assert_learns(summary())


@pytest.mark.parametrize("name", options("data"))
def test_every_data_option_runs_on_files_in_its_layout(shell, posts, name):
    config = yaml.safe_load((SHIPPED_CONF / "data" / f"{name}.yaml").read_text("utf-8"))
    named, arguments = config.get("named") or {}, []
    rows = posts.select("text", "label", query=pl.col("id").str.tail(1), published=pl.col("id"))
    if markers := config.get("markers"):
        marks = {label: found[0] for label, found in markers.items()}
        rows = rows.select(pl.col("text") + " " + pl.col("label").replace(marks))
    if votes := config.get("votes"):
        pairs = zip(votes, [*MOODS.values()] * 2, strict=False)
        rows = rows.with_columns(posts[label].alias(vote) for vote, label in pairs).drop("label")
    if columns := config.get("columns"):
        rows = rows.with_columns(pl.col("label").replace({"negative": "0", "neutral": "2", "positive": "4"}))
        rows = rows.select(column if column in rows else pl.lit("x").alias(column) for column in columns)
    if named.get("embedded"):
        arguments = ["data.train_size=500"]
    elif named:
        Path(named["folder"]).mkdir()
        files = [
            named.get("train", "train.csv"),
            named.get("val"),
            named["test"],
            *named.get("extra_tests", {}).values(),
        ]
        for number, file in enumerate(filter(None, files)):
            if time := config.get("time"):  # each file follows the one before
                rows = rows.with_columns(pl.int_range(pl.len()).add(number * len(rows)).alias(time))
            separator = "\t" if file.endswith(".tsv") else ","
            rows.write_csv(Path(named["folder"], file), include_header=not columns, separator=separator)
        arguments = ["data.root=."]
    else:
        rows.write_csv("own.csv")
        arguments = ["data.train=own.csv"]
    shell.run("train", f"data={name}", *arguments, "model=nb", "features=unigram", "out=run")
    figures = shell.metrics("run")
    assert figures["test/macro_f1"] > figures["baseline/macro_f1"] + 0.1


@pytest.mark.parametrize(
    ("arguments", "jobs"),
    [
        ("experiment=twitter_classifiers model=keyword", ["0"]),
        ("experiment=twitter_classifiers model=nb features=stem,bigram", ["0_stem", "1_bigram"]),
        ("experiment=twitter_classifiers features=stem", ["0_keyword", "1_nb", "2_maxent", "3_svm"]),
        (
            "experiment=reactions_max_label model.from_presence=false",
            ["0_majority", "1_svm_bow", "2_svm_synset", "3_svm_synset_lexicon"],
        ),
    ],
)
def test_the_command_line_narrows_an_experiment(shell, arguments, jobs):
    shell.run("train", "-m", *arguments.split(), *SMALL, "out=sweep")
    assert sorted(path.name for path in Path("sweep").iterdir() if path.is_dir()) == jobs


def test_a_jobs_own_command_trains_that_job_alone(shell):
    shell.run("train", "-m", "experiment=twitter_neutral", *SMALL, "out=sweep")
    _, *arguments = shlex.split(json.loads(Path("sweep/2_two_stage/run.json").read_text("utf-8"))["command"])
    shell.run("train", *arguments, "out=again")
    assert shell.metrics("again") == shell.metrics("sweep/2_two_stage")


def test_a_badly_written_experiment_gets_a_message(shell):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/bad.yaml").write_text("grids: model: nb")
    assert "bad.yaml" in shell.train("-m", "--config-dir", "mine", "experiment=bad", status=1).err
    assert "not a list of maps" in shell.train("-m", "+grids=[nb,svm]", status=1).err
