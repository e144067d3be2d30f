import subprocess
import sys
from pathlib import Path

import pytest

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
    assert (failed["cell"], failed["result"]) == ("5000-rows", "**failed**")
    assert (ours["side"], peer["side"]) == ("moodbag", "scikit-learn")
    assert float(ours["speed"].removesuffix("x")) > 0
    for side in (ours, peer):
        assert side["rows"] == "8,529"
        assert 72 < float(side["accuracy, %"]) < 85


@pytest.mark.parametrize(
    ("seconds", "accuracy", "megabytes", "result"),
    [
        (3.0, 0.798, 50, "met"),
        (3.1, 0.798, 50, "**missed**: time"),
        (3.0, 0.797, 50, "**missed**: accuracy"),
        (3.0, 0.798, 51, "**missed**: memory"),
    ],
)
def test_a_target_names_what_was_missed(monkeypatch, seconds, accuracy, megabytes, result):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.cells import Target

    ours = {"fit": seconds, "test/accuracy": accuracy, "memory": megabytes}
    peer = {"fit": 8.0, "test/accuracy": 0.8, "memory": 100}
    assert Target(4, grace=1, points=0.2, memory=0.5).judge("fit", ours, peer) == result


def test_a_cell_runs_through_the_commands_of_both_sides(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "--data", tmp_path, "--only", "embedded", "--commands"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "polarity" in line]
    assert [row[0] for row in rows] == ["train-embedded", "", "predict-embedded", ""]
    assert all(row[3] == "8,529" and 72 < float(row[6]) < 85 for row in rows)
