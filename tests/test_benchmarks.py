import re
import runpy
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from benchmarks import __main__ as driver
from benchmarks import corpora, sweep, tenfold
from moodbag.corpus.duplicates import duplicate_keys

ROOT = Path(__file__).parents[1]


def test_a_cell_is_measured_and_one_without_its_data_shows_as_failed(tmp_path):
    out = tmp_path / "tables.md"
    options = ["--data", tmp_path, "--out", out, "--only", "embedded", "5000-rows"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", *options], cwd=ROOT, capture_output=True, text=True
    )
    lines = [line for line in out.read_text().splitlines() if line.startswith("|")]
    head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    failed, _, ours, peer = (dict(zip(head, row, strict=True)) for row in rows)

    assert done.returncode == 1 and "train.csv" in done.stderr
    assert done.stdout.strip() == out.read_text().strip()
    assert (failed["cell"], failed["time"]) == ("5000-rows", "**failed**")
    assert (ours["side"], peer["side"]) == ("moodbag", "scikit-learn")
    assert float(ours["speed"].removesuffix("x")) > 0
    for side in (ours, peer):
        assert side["rows"] == "8,529"
        assert 72 < float(side["accuracy, %"]) < 85


def test_repeats_show_the_median_and_the_spread():
    runs = [{"rows": 10, "fit": seconds, "memory": 5, "test/accuracy": 0.5} for seconds in (0.2, 0.4, 0.25)]
    assert driver.shown(runs, "fit") == ["10", "250 ms (200 to 400)", "5", "50.00", ""]
    assert driver.speed([1, 2, 4], [9, 9, 9], [3, 5, 4]) == "2.00x (1.00 to 3.00)"
    assert driver.speed([1, 2, 4], [40]) == "20.00x (10.00 to 40.00)"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The shipped sentences, in the files of two real sets."""
    folder, rows = tmp_path_factory.mktemp("data"), list(corpora.sentences())[::4]
    tweets = [[4 * (label == "positive"), "", "", "", "", ascii(text)] for text, label in rows]
    corpora.write(folder / "sentiment140" / "train.csv", tweets[::2])
    corpora.write(folder / "sentiment140" / "test_emoticon.csv", tweets[1::8])
    posts = [[row[5], row[0], 1, 0, 4 - row[0], 0, "page", "2016-03-01"] for row in tweets]
    head = ["text", "love", "haha", "wow", "sad", "angry", "page", "published"]
    for part, some in {
        "train": posts,
        "test": [["new " + text, *rest] for text, *rest in posts[::50]],
    }.items():
        corpora.write(folder / "reactions" / f"{part}.csv", [head, *some])
    return folder


PRINTED = {
    "classes": r"50 \| 1,000 \| moodbag .* [5-9]\d\.\d\d \|\n.* LinearSVC",
    "compression": r"tweets .* \d+\.\dx \| [5-7]\d\.",
    "predicting": r"default, compressed .*x \|\n.*\n\| fastText .* 1\.00x",
    "long_texts": r"words \| 12 \|( [\d.,]+ \|){8}",
    "effects": r"the same sign: .*love \d+.*\nOf [\d,]+ effects of random words",
    "comparisons": r"\d\.\d% / \d+\.\d%",
}


@pytest.mark.parametrize("script", PRINTED)
def test_a_script_runs_as_the_quick_benchmark_calls_it(script, data, monkeypatch, capsys):
    if script == "predicting":
        pytest.importorskip("fasttext")
    arguments = driver.Bench(corpora.Folders(data, data, data), 1, quick=True).arguments(script)
    monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
    runpy.run_path(str(ROOT / "benchmarks" / f"{script}.py"), run_name="__main__")
    assert re.search(PRINTED[script], capsys.readouterr().out)


def test_a_sweep_is_compared_with_the_fastest_solvers_that_are_accurate(capsys):
    solvers = {"slow": (9, [0.8] * 6), "quick": (3, [0.799] * 6), "rough": (1, [0.8] * 5 + [0.7])}
    ours = {"seconds": 2, "svm": [0.8] * 6, "maxent": [0.8] * 6}
    sweep.show([ours], [{"seconds": 4, "svm": solvers, "maxent": solvers}])
    assert "fastest solvers | 10.00 (10.00 to 10.00) | 5.00 |" in capsys.readouterr().out


def test_the_tenfold_copies_are_no_duplicates_that_a_split_would_leave_out():
    texts, labels = corpora.columns(list(corpora.sentences())[::10])
    grown = tenfold.grow(texts, labels)[0]
    assert len(grown) == 10 * len(texts)
    assert len(set(duplicate_keys(pl.Series(grown)))) > 0.97 * len(grown)


def test_a_cell_runs_through_the_commands_of_both_sides(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "--data", tmp_path, "--only", "embedded", "--commands"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "polarity" in line]
    assert [row[0] for row in rows] == ["train-embedded", "", "predict-embedded", ""]
    assert all(row[3] == "8,529" and 72 < float(row[6]) < 85 for row in rows)
