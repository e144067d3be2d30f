"""What earlier releases stored must still open. See scripts/build_run_fixtures.py."""

import pkgutil
import shutil
from pathlib import Path

import polars as pl
import pytest
import yaml

from moodbag.commands import people
from moodbag.fitting import Recipe
from moodbag.migrations import current_target

STORED = Path(__file__).parents[1] / "fixtures/runs/0.1.0"
RUNS = sorted(path.parent.name for path in STORED.glob("*/run.json"))


@pytest.fixture
def stored(shell):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    return shell


@pytest.mark.parametrize("run", RUNS)
def test_a_stored_run_gives_its_figures_and_test_rows(stored, run):
    assert "All equal metrics.json" in stored.run("evaluate", f"run={run}", "out=again").out
    lost = ("val/", "train/") if run in ("votes_sampled", "survey", "tabbed") else ("val/",)
    expected = {key: value for key, value in stored.metrics(run).items() if not key.startswith(lost)}
    assert {key: stored.metrics("again")[key] for key in expected} == pytest.approx(expected)
    then, now = (pl.read_csv(f"{name}/predictions.csv", infer_schema=False) for name in (run, "again"))
    assert now.drop("^.*p_.*$").equals(then.drop("^.*p_.*$"))
    people.main(["export", run, "--rows", "4", "--examples", "2"])
    assert len(pl.read_csv("sheet.csv")) == 6
    assert Recipe.from_config(yaml.safe_load(Path(run, "config.yaml").read_text())).seed == 0


@pytest.mark.parametrize("run", ["plain", "sampled", "test_file", "cv"])
def test_changed_data_is_noticed(stored, run):
    Path("posts.csv").write_text(Path("posts.csv").read_text().replace("happy", "merry"))
    assert "has changed" in stored.run("evaluate", f"run={run}", status=1).err


def test_lost_predictions_are_named(stored):
    Path("plain/predictions.csv").write_text("")
    assert "predictions.csv is missing or damaged" in stored.run("evaluate", "run=plain", status=1).err


def test_a_stored_sheet_is_scored(stored):
    people.main(["score", "plain", "filled_sheet.csv", "--out", "scores.csv"])
    assert pl.read_csv("scores.csv").filter(judge="filled_sheet.csv")["rows"].item() == 3


def test_continuing_from_a_stored_run_is_marked(stored):
    assert "possibly flattered" in stored.train("init=plain", "model=svm", "model.c=1").out


def test_a_stored_run_says_that_it_cannot_find_repeated_rows(stored):
    assert "go unnoticed" in stored.run("evaluate", "run=plain", "data.test=posts.csv").out


@pytest.mark.parametrize("target", (STORED / "targets.txt").read_text().split())
def test_every_class_that_a_stored_config_can_name_is_found(target):
    assert callable(pkgutil.resolve_name(current_target(target)))
