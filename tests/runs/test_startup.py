"""What train.py does before torch is imported, and while it is."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from moodbag.features.words.unigrams import Words
from moodbag.parts import register
from moodbag.preparing import ahead
from moodbag.preparing.features import FeatureFitter

SCRIPT = """
import shlex, sys
from moodbag.commands.cli import main

for line in sys.stdin:
    try:
        main(shlex.split(line))
    except SystemExit as stop:
        print(stop.code, "torch" in sys.modules, file=sys.stderr)
    else:
        print(0, "torch" in sys.modules, file=sys.stderr)
"""
POSTS = "data=file data.train=posts.csv"
REFUSED = {
    "data=file data.train=missing.csv": "missing.csv",
    "-m data=file data.train=missing.csv model=nb,svm": "missing.csv",
    f"{POSTS} data.test=absent.csv": "absent.csv",
    f"{POSTS} data.text=body": '"body"',
    f"{POSTS} data.test_share=2": "share of 2",
    f"{POSTS} features.liwc=lost.dic": "lost.dic",
    f"{POSTS} features=synset features.wordnet=nowhere": "nowhere",
    f"{POSTS} init=no_run": "no_run",
    f"{POSTS} model=svn": "model=svn",
    f"{POSTS} model.cc=1": "model.cc",
    f"{POSTS} +sead=1": "sead",
    f"{POSTS} +text.stemming=true": "stemming",
    f"{POSTS} features.min_df=0": "min_df=0",
    f"{POSTS} task.min_share=7": "min_share=7",
    f"{POSTS} metric=f2": "metric=f2",
    f"{POSTS} cache_gb=-1": "cache_gb=-1",
    f"{POSTS} out=posts.csv": "is a file",
    f"{POSTS} model.c=-1": "model.c=-1",
    f"{POSTS} compress=maybe": "compress=maybe",
    f"{POSTS} features=contextual features.encoder=./away": "./away",
    f"{POSTS} features=best features.vectors=./away": "./away",
    f"{POSTS} model=two_stage +data@model.first=file model.first.train=gone.csv": "gone.csv",
    f"{POSTS} trainer=ddp_cpu data.text=body": '"body"',
}
NOT_EVALUATED = {
    "no_run": "no_run",
    "run data.tst=posts.csv": "data.tst",
    "run data.test=absent.csv": "absent.csv",
    "run=run data.train=moved.csv": "moved.csv",
    "run=run data.test=posts.csv data.text=body": '"body"',
}


def test_refusals_and_help_need_no_torch(shell):
    shell.train("out=run")
    refused = {f"train {line}": said for line, said in REFUSED.items()}
    refused |= {f"evaluate {line}": said for line, said in NOT_EVALUATED.items()}
    lines = "\n".join([*refused, "train --help", "train --cfg job --resolve"])
    done = subprocess.run([sys.executable, "-c", SCRIPT], input=lines, capture_output=True, text=True)
    *refusals, shown = done.stderr.split("1 False\n")
    assert len(refusals) == len(refused) and shown == "0 False\n" * 2, done.stderr
    for said, wanted in zip(refusals, refused.values(), strict=True):
        assert wanted in said
    assert {path.name for path in Path().iterdir()} == {"posts.csv", "run"}


@pytest.fixture
def first_job(shell, monkeypatch):
    """The next run takes itself for the first of its process. Gives the featurizers that this process then fits."""
    fits, fit = [], FeatureFitter._fitted
    shell.posts(7500).write_csv("posts.csv")
    shell.train("features=rich", "model=best", "out=alone")
    monkeypatch.setattr(FeatureFitter, "_fitted", lambda *given: fits.append(1) or fit(*given))
    monkeypatch.setattr("moodbag.commands.startup._is_imported", lambda: False)
    monkeypatch.setattr("moodbag.commands.startup.thread_count", lambda: 2)
    monkeypatch.setattr("gc.freeze", lambda: None)
    return fits


@pytest.mark.parametrize(
    ("program", "fitted_here"),
    [(f"print('as a library may', flush=True); {ahead.PROGRAM}", 0), ("raise MemoryError", 2)],
    ids=["printing", "failing"],
)
def test_features_made_ahead_give_the_same_run(shell, first_job, monkeypatch, program, fitted_here):
    monkeypatch.setattr(ahead, "PROGRAM", program)
    shell.train("features=rich", "model=best", "out=ahead")
    assert len(first_job) == fitted_here
    for name in ("model.safetensors", "predictions.csv", "top_features.csv", "metrics.json", "report.html"):
        assert Path("ahead", name).read_bytes() == Path("alone", name).read_bytes(), name


@register("test_unpicklable")
@dataclass
class Unpicklable(Words):
    def __post_init__(self):
        self.rule = lambda word: word


def test_a_block_of_the_users_stays_in_the_first_process(shell, first_job):
    shell.train("features=rich", f"features.blocks.words._target_={__name__}.Unpicklable", "out=own")
    assert first_job
