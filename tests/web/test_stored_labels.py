"""Label files that earlier releases stored must still open. See scripts/build_run_fixtures.py."""

import shutil
from pathlib import Path

import pytest

from moodbag.corpus.schema import Schema

STORED = Path(__file__).parents[1] / "fixtures/runs/0.1.0"


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    for path in STORED.glob("*.*"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "flags", "votes"),
    [("one.jsonl", [], [[1, 0], [0, 1]]), ("several.jsonl", ["--several"], [[1, 1], [0, 0]])],
)
def test_a_stored_label_file_resumes_and_trains(desk, name, flags, votes):
    state = desk("other.csv", "--labels", "glad,sad", "--out", name, *flags).get("/state").json()
    assert (state["labelled"], state["skipped"]) == (2, 1)
    corpus = Schema().corpus(name)[0]
    assert (corpus.labels, corpus.votes.tolist()) == (("glad", "sad"), votes)


def test_a_stored_sheet_resumes(desk):
    state = desk("blank_sheet.csv", "--blind", "--out", "filled_sheet.csv").get("/state").json()
    assert (state["labelled"], state["total"], state["last"]["labels"]) == (3, 6, ["+a, b"])
