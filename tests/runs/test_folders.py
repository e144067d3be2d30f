import subprocess
import sys
from pathlib import Path

import pytest

from moodbag.errors import MoodbagError
from moodbag.runs.folders import RUN_FILES, SWEEP_FILES, claim


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_fresh_folders_never_collide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with claim("", RUN_FILES) as first, claim("", RUN_FILES) as second:
        assert first != second and first.parent == second.parent == Path("runs")


@pytest.mark.parametrize("name", ["metrics.json", "summary.csv", "config.yaml", "predictions.csv"])
def test_a_file_that_would_be_overwritten_stops_the_run(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(MoodbagError, match=name), claim(tmp_path, RUN_FILES):
        pass
    assert names(tmp_path) == [name] and (tmp_path / name).read_text() == "mine"


def test_a_failed_run_takes_away_only_what_it_made(tmp_path):
    (tmp_path / "posts.csv").write_text("mine")
    for out in (tmp_path, tmp_path / "a" / "b"):
        with pytest.raises(KeyboardInterrupt), claim(out, RUN_FILES) as folder:
            (folder / "tensorboard").mkdir()
            (folder / "model.safetensors").write_text("half")
            raise KeyboardInterrupt
        assert names(tmp_path) == ["posts.csv"]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with claim(tmp_path, RUN_FILES):
        (tmp_path / "config.yaml").write_text("first")
        with pytest.raises(MoodbagError, match="Another run"), claim(tmp_path, RUN_FILES):
            pass
        assert (tmp_path / "config.yaml").read_text() == "first"


@pytest.mark.parametrize("again", [RUN_FILES, SWEEP_FILES])
def test_a_killed_run_can_be_run_again(tmp_path, again):
    (tmp_path / "posts.csv").write_text("mine")
    killed = (
        "import os, sys; from moodbag.runs.folders import *\n"
        "with claim(sys.argv[1], RUN_FILES) as folder: (folder / 'config.yaml').touch(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed, tmp_path]).returncode == 9
    assert "config.yaml" in names(tmp_path)
    with claim(tmp_path, again):
        (tmp_path / again[0]).touch()
    assert names(tmp_path) == sorted([again[0], "posts.csv"])
