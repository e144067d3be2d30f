"""`data.by`, and labels that are numbers."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, f1_score, mean_absolute_error

from moodbag import Classifier
from moodbag.corpus import labels


def with_pages(posts):
    pages = ["cnn", "CNN ", "cnn", "=bbc <b>", "=bbc <b>", None]
    return posts.with_columns(page=pl.Series(pages * len(posts))[: len(posts)])


def with_stars(posts, stars=("2", "10", "-1")):
    return posts.with_columns(pl.col("label").replace(["calm", "glad", "sad"], stars))


def assert_figures_by_page(run):
    rows, table = pl.read_csv(f"{run}/predictions.csv"), pl.read_csv(f"{run}/by.csv")
    pages = rows["page"].str.to_lowercase().str.strip_chars().fill_null("").replace("", "(empty)")
    assert set(table["value"]) == {"cnn", "'=bbc <b>", "(empty)"} and table["rows"].sum() == len(rows)
    for each in table.iter_rows(named=True):
        truth, predicted = rows.filter(pages == each["value"].lower()).select("truth", "predicted")
        assert each["accuracy"] == pytest.approx(accuracy_score(truth, predicted))
        assert each["macro_f1"] == pytest.approx(f1_score(truth, predicted, average="macro"))
        if each["rows"] >= 10:
            assert each["accuracy_low"] <= each["accuracy"] <= each["accuracy_high"]


@pytest.mark.parametrize("option", ["seed=0", "cv=3", "data.test=test.csv"])
def test_figures_by_a_column(shell, option):
    with_pages(shell.posts(90, seed=1)).write_csv("test.csv")
    if "data.test" not in option:  # else the training file need not have the column
        with_pages(shell.posts()).write_csv("posts.csv")
    shell.train(option, "out=plain")
    assert "=bbc <b>" in shell.train(option, "data.by=page", "out=run").out
    assert_figures_by_page("run")
    assert "=bbc &lt;b&gt;" in Path("run/report.html").read_text("utf-8")
    for name in ("predictions.csv", "metrics.json", "model.safetensors"):
        assert Path("run", name).read_bytes() == Path("plain", name).read_bytes()
    shell.run("evaluate", "run=plain", "data.by=page", "out=again")
    assert Path("again/by.csv").read_bytes() == Path("run/by.csv").read_bytes()


def test_another_file_is_scored_with_or_without_the_column(shell):
    shell.posts(90, seed=1).write_csv("bare.csv")
    with_pages(shell.posts(90, seed=1)).write_csv("other.csv")
    with_pages(shell.posts()).write_csv("posts.csv")
    shell.train("data.by=page", "out=run")
    shell.run("evaluate", "run=run", "data.test=other.csv", "out=other")
    assert_figures_by_page("other")
    assert 'no column "page"' in shell.run("evaluate", "run=run", "data.test=bare.csv").out


@pytest.mark.parametrize("option", ["seed=0", "data.test=posts.csv"])
def test_a_missing_column_is_refused(shell, option):
    error = shell.train("data.by=pgae", option, "out=run", status=1).err
    assert 'no column "pgae"' in error and "label" in error and not Path("run").exists()


def test_rare_values_are_pooled_and_get_no_interval(shell):
    shell.train("data.by=id", "cv=2", "out=run")
    table = pl.read_csv("run/by.csv", infer_schema=False)
    assert len(table) == 101 and table.select("value", "rows").row(-1) == ("(200 more)", "200")
    assert table["accuracy_low"].null_count() == 100


@pytest.mark.parametrize(
    "order", ["1 2 10", "-2 -1 0 1 2", "-0.5 .25 0.5 1 1.5 10", "1 10 2 x", "10 2 nan", "1 10 2 inf"]
)
def test_labels_are_in_numeric_order_if_all_are_numbers(order):
    assert labels.in_order(reversed(order.split())) == order.split()


def test_numbers_keep_their_order_and_get_an_error(shell):
    with_pages(with_stars(shell.posts(), ("2.0", "10", "-0.5"))).write_csv("posts.csv")
    shown = shell.train("data.by=page", "out=run").out
    rows, figures = pl.read_csv("run/predictions.csv", infer_schema_length=None), shell.metrics("run")
    assert Classifier.load("run").classes_.tolist() == ["-0.5", "2", "10"]
    assert rows.columns[-3:] == ["p_-0.5", "p_2", "p_10"]
    truth, error = rows["truth"].to_numpy(), figures["test/mean_absolute_error"]
    assert error == pytest.approx(mean_absolute_error(truth, rows["predicted"]))
    assert figures["constant/mean_absolute_error"] == pytest.approx(min(abs(truth - x).mean() for x in truth))
    assert f"{error:.3f}" in shown and f"{error:.3f}" in Path("run/report.html").read_text("utf-8")
    by_page = pl.read_csv("run/by.csv")
    assert np.average(by_page["mean_absolute_error"], weights=by_page["rows"]) == pytest.approx(error)


def test_a_sweep_lists_the_error(shell):
    with_stars(shell.posts()).write_csv("posts.csv")
    shell.train("-m", "model=nb,majority", "out=sweep")
    errors = pl.read_csv("sweep/summary.csv")["test/mean_absolute_error"]
    assert 0 < errors[0] < errors[1]


def test_a_run_whose_labels_are_in_alphabetical_order_keeps_it(shell, monkeypatch):
    with_stars(shell.posts()).write_csv("posts.csv")
    with monkeypatch.context() as earlier:
        earlier.setattr(labels, "in_order", sorted)
        shell.train("out=run")
    assert Classifier.load("run").classes_.tolist() == ["-1", "10", "2"]
    assert "All equal metrics.json" in shell.run("evaluate", "run=run").out
