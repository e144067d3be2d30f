import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from moodbag.commands import sweep_job
from moodbag.runs import run


def test_a_sweep_ends_in_a_ranked_table(shell, monkeypatch):
    loads = []
    monkeypatch.setattr(
        sweep_job, "load", lambda config, load=sweep_job.load: loads.append(1) or load(config)
    )
    shown = shell.train("-m", "model=majority,nb,svm", "out=a sweep=é").out
    table = pl.read_csv("a sweep=é/summary.csv")
    assert len(loads) == 1
    assert table["rank"].to_list() == [1, 2, 3] and table["val/accuracy"].is_sorted(descending=True)
    for row in table.iter_rows(named=True):
        assert shell.metrics(f"a sweep=é/{row['run']}").items() <= row.items()
        assert row["test/accuracy_low"] <= row["test/accuracy"] <= row["test/accuracy_high"]
    assert table["model"][2] == "majority" and table["collapsed"].to_list() == [False, False, True]
    assert table["p_value"][0] is None and table["p_value"][1] > 0.05 and table["p_value"][2] < 0.001
    assert "collapsed" not in shown  # the baseline is meant to
    assert sorted(path.name for path in Path("a sweep=é").iterdir()) == [
        "0_majority",
        "1_nb",
        "2_svm",
        "summary.csv",
        "summary.html",
    ]
    assert "holds a sweep" in shell.run("evaluate", "run=a sweep=é", status=1).err
    assert "finished sweep" in shell.train("-m", "seed=1,2", "out=a sweep=é", status=1).err


def test_failed_jobs_are_shown_and_the_rest_go_on(shell):
    shell.posts(seed=1).write_csv("autre, é.csv")
    files = 'data.train=missing.csv,posts.csv,"autre, é.csv"'
    captured = shell.train("-m", "model=nb,<typo>", "out=sweep", status=1)
    assert "Quoted, the command is" in captured.err
    captured = shell.train("-m", "model=typo,nb", files, "out=sweep", status=1)
    assert "4 of 6 jobs failed" in captured.err and captured.out.count("failed") == 4
    table = pl.read_csv("sweep/summary.csv")
    assert table["status"].to_list() == ["finished"] * 2 + ["failed"] * 4
    assert set(table["data.train"][:2]) == {"posts.csv", "autre, é.csv"}
    assert table["p_value"].null_count() == 6  # the two that finished have different rows
    assert "not an option" in table["error"][2] and "missing.csv" in table["error"][5]


def test_a_sweep_passes_on_its_runs_notes(shell):
    shown = shell.train("-m", "data.train_size=100,9999", "out=sweep").out
    assert "data.train_size=9999: data.train_size=9999 is more than" in shown
    assert "data.train_size=9999: data.train_size=9999 is more than" in Path("sweep/summary.html").read_text(
        "utf-8"
    )


def test_a_note_is_given_once_under_the_values_that_have_it(shell):
    shown = shell.train("-m", "seed=0,1", "model=nb,svm", "data.train_size=100,9999", "out=sweep").out
    (note,) = (line for line in shown.splitlines() if "is more than" in line)
    assert note.startswith("data.train_size=9999: ")


def test_a_bug_in_one_job_fails_that_job_alone(shell, monkeypatch):
    train = run.train
    monkeypatch.setattr(run, "train", lambda config, *a, **k: 1 / config["seed"] and train(config, *a, **k))
    monkeypatch.setattr("traceback.print_exc", lambda: None)
    assert "ZeroDivisionError" in shell.train("-m", "seed=0,1", "out=sweep", status=1).err
    assert pl.read_csv("sweep/summary.csv")["status"].to_list() == ["finished", "failed"]


def test_an_experiment_takes_other_data_and_draws_a_curve(shell):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/sizes.yaml").write_text(
        "# @package _global_\ndefaults: [override /data: sentiment140]\nmetric: accuracy\n"
        "hydra: {sweeper: {params: {model: 'svm,maxent', data.train_size: '30,100,200'}}}\n"
    )
    shell.train("-m", "--config-dir", "mine", "experiment=sizes", "out=sweep")
    table = pl.read_csv("sweep/summary.csv")
    assert sorted(table["data.train_size"]) == [30, 100, 200] and "test/accuracy_low" in table
    page = Path("sweep/summary.html").read_text("utf-8")
    assert "Against data.train_size" in page and page.count("<polyline") == 2


def test_an_interrupted_sweep_keeps_its_finished_runs_and_can_be_run_again(shell, monkeypatch):
    def until_second(config, *rest, train=run.train, **named):
        if config["seed"]:
            raise KeyboardInterrupt
        return train(config, *rest, **named)

    with monkeypatch.context() as patch:
        patch.setattr(run, "train", until_second)
        patch.setattr("moodbag.commands.side_by_side.JOBS_AT_ONCE", 1)  # so that the first has finished
        shell.train("-m", "seed=0,1", "out=sweep", status=130)
    kept = shell.files("sweep/0_0")
    shell.train("-m", "seed=0,1", "out=sweep")
    assert kept and shell.files("sweep/0_0") == kept
    assert set(pl.read_csv("sweep/summary.csv", infer_schema=False)["run"]) == {"0_0-2", "1_1"}


def test_parallel_jobs_give_the_same_figures(shell):
    arguments = ["-m", "seed=0,1", "data.text=text,nothing"]
    shell.train(*arguments, "out=serial", status=1)
    command = [sys.executable, Path(__file__).parents[2] / "train.py", *shell.quick, *arguments]
    done = subprocess.run(
        [*command, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "out=en parallèle"],
        capture_output=True,
    )
    assert done.returncode == 1 and b"2 of 4 jobs failed" in done.stderr, done.stderr
    serial, parallel = (pl.read_csv(f"{out}/summary.csv") for out in ("serial", "en parallèle"))
    assert parallel["run"].equals(serial["run"])
    assert parallel["test/macro_f1"][:2].to_list() == pytest.approx(serial["test/macro_f1"][:2].to_list())
    assert sorted(path.name for path in Path().iterdir()) == ["en parallèle", "posts.csv", "serial"]


def test_seeds_are_repeats_of_a_setting(shell):
    shown = shell.train("-m", "cv=3", "seed=0,1", "model=majority,nb", "logger=none", "out=sweep").out
    table = pl.read_csv("sweep/summary.csv")
    assert table.select("rank", "model", "seed").rows() == [
        (1, "nb", 0),
        (1, "nb", 1),
        (2, "majority", 0),
        (2, "majority", 1),
    ]
    figures = table["test/accuracy"][:2]
    assert table.select("test/accuracy_mean", "test/accuracy_sd").row(1) == pytest.approx(
        (figures.mean(), figures.std())
    )
    assert table["p_value"].null_count() == 2 and table["p_value"][3] < 0.01
    *_, first, last, _, _ = shown.splitlines()  # then a blank line and the page's path
    assert f"{100 * figures.mean():.1f} ±{100 * figures.std():.1f}" in first and "majority" in last
    assert shown.count("out of fold") == 1 and "collapsed" not in shown
    assert "<b>model=nb</b>" in Path("sweep/summary.html").read_text("utf-8")


def test_no_best_is_named_across_tasks(shell):
    shown = shell.train("-m", "task=max_label,presence", "out=sweep").out
    assert pl.read_csv("sweep/summary.csv").select("ranking", "rank").rows() == [(1, 1), (2, 1)]
    assert "ranked apart" in shown and "Best" not in Path("sweep/summary.html").read_text("utf-8")
