from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag import fitting
from moodbag.evaluation.scored import Scored
from moodbag.runs.noise import contradicted

SWAP = {"calm": "glad", "glad": "sad", "sad": "calm"}


def meant(posts):
    """The class whose words each text has."""
    cues = {"calm": "quiet|gentle|peaceful|soft", "glad": "happy|great|wonderful|lovely"}
    calm, glad = (pl.col("text").str.contains(words) for words in cues.values())
    mood = pl.when(calm).then(pl.lit("calm")).when(glad).then(pl.lit("glad")).otherwise(pl.lit("sad"))
    return posts.with_columns(meant=mood)


@pytest.fixture
def fits(monkeypatch):
    """The training and validation ids of each fit."""
    seen = []

    def fit(recipe, train, val=None, fit=fitting.fit, **options):
        seen.append([set() if rows is None else set(rows.columns["id"]) for rows in (train, val)])
        return fit(recipe, train, val, **options)

    monkeypatch.setattr(fitting, "fit", fit)
    return seen


@pytest.mark.parametrize("task", ["max_label", "presence"])
def test_the_wrong_labels_are_listed_and_nothing_else_changes(shell, task):
    shell.train(f"task={task}", "out=plain")
    shell.train(f"task={task}", "noisy_labels=list", "out=run")
    assert shell.metrics("run") == shell.metrics("plain")
    listed = meant(pl.read_csv("run/noisy_labels.csv"))
    assert listed.columns == ["id", "text", "label", "given", "predicted", "confidence", "meant"]
    assert listed["confidence"].is_sorted(descending=True) and listed["given"].equals(listed["label"])
    tested = pl.read_csv("run/predictions.csv")["id"].implode()
    wrong = meant(pl.read_csv("posts.csv")).filter(
        pl.col("label") != pl.col("meant"), ~pl.col("id").is_in(tested)
    )
    assert set(listed["id"]) <= set(wrong["id"]) and len(listed) > 0.5 * len(wrong)
    assert (listed["predicted"] == listed["meant"]).mean() > (0.99 if task == "max_label" else 0.3)


def test_validation_rows_are_neither_dropped_nor_consulted(shell, fits):
    val = shell.posts(100, seed=1).with_columns("v" + pl.col("id"))
    for name, rows in (("right", val), ("wrong", val.with_columns(pl.col("label").replace(SWAP)))):
        rows.write_csv("val.csv")
        shell.train("model=svm", "data.val=val.csv", "noisy_labels=drop", f"out={name}")
        listed = set(pl.read_csv(f"{name}/noisy_labels.csv", infer_schema=False)["id"])
        assert listed and not listed & fits[-1][0] and fits[-1][1] == set(val["id"])
    assert Path("right/noisy_labels.csv").read_bytes() == Path("wrong/noisy_labels.csv").read_bytes()


def test_without_a_validation_file_rows_are_set_aside_first(shell, fits):
    shell.train("noisy_labels=drop", "out=run")
    *audits, (kept, val) = fits
    listed, tested = (
        set(pl.read_csv(f"run/{name}.csv", infer_schema=False)["id"])
        for name in ("noisy_labels", "predictions")
    )
    assert len(audits) == 5 and not any(train & (val | tested) for train, _ in audits)
    assert listed and sorted([*kept, *val, *listed, *tested]) == shell.posts()["id"].to_list()
    assert "All equal metrics.json" in shell.run("evaluate", "run=run").out


def test_cross_validation_tests_every_row(shell):
    shell.train("noisy_labels=drop", "cv=2", "out=run")
    assert len(pl.read_csv("run/predictions.csv")) == 300
    assert "All equal metrics.json" in shell.run("evaluate", "run=run").out


def test_nothing_to_list(shell):
    meant(shell.posts()).select("text", label="meant").write_csv("posts.csv")
    assert "contradict 0 of" in shell.train("noisy_labels=drop", "out=run").out
    assert pl.read_csv("run/noisy_labels.csv").shape == (0, 5)
    assert "list, drop" in shell.train("noisy_labels=true", status=1).err


def test_an_answer_must_reach_its_classs_bar_and_leave_the_label_unlikely():
    first = np.array([0.9, 0.3, 0.15, 0.02, *[0.01] * 20, 0.7, 0.85])  # the bars: 0.34 and 0.92
    truth, p = np.repeat(np.eye(2, dtype=bool), [4, 22], axis=0), np.column_stack([first, 1 - first])
    assert np.argwhere(contradicted(Scored(None, truth, p > 0.5, p, True))).tolist() == [[3, 1], [25, 0]]


@given(st.integers(0, 1000), st.integers(2, 30), st.integers(2, 5))
def test_no_class_loses_all_its_rows(seed, rows, classes):
    random = np.random.default_rng(seed)
    p, one_hot = random.dirichlet(np.ones(classes), rows), np.eye(classes, dtype=bool)
    truth = one_hot[random.integers(classes, size=rows)]
    kept = ~contradicted(Scored(None, truth, one_hot[p.argmax(1)], p, True)).any(1)
    assert (truth[kept].any(0) == truth.any(0)).all()
