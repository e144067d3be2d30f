import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

# Each child that hangs says where, and ends.
PRELUDE = """
import faulthandler, multiprocessing, sys
from pathlib import Path
import polars as pl
from moodbag import Classifier, MoodbagError

def guarded(work):
    faulthandler.dump_traceback_later(60, exit=True)
    return work()

def in_child(work):
    from concurrent.futures import ProcessPoolExecutor
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(guarded, work).result()

def fit():
    try:
        return Classifier("nb", "unigram").fit(["fun", "dull"], [1, 0]).predict(["dull"]).tolist()
    except MoodbagError as error:
        return str(error)
"""
USE = """
def use():
    found = []
    for path in sorted(Path(sys.argv[1]).glob("*.model")):
        model = Classifier.load(path)
        model.predictor_.inputs["strip"] = r"SN-\\d+"
        texts = ["not a <b>lovly</b> day SN-1 :)", None, "zorp, café &amp; film", ""]
        for copies in (1, 3000):
            queries = ["day", None, "film\\nzorp", "x"] * copies
            found.append(model.predict_proba(texts * copies, queries).tolist())
        column = pl.concat([pl.Series(texts)] * 3, rechunk=False)
        found += [model.decision_function(column, column).tolist(), len(model.predict([]))]
        found += [model.explain(texts[0], "day"), model.explain(texts[2]), model.explain("")]
    return found

expected = use()
assert len(expected) > 30 and in_child(use) == expected
"""


def run(code, *arguments):
    done = subprocess.run([sys.executable, "-c", PRELUDE + code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_forked_child_predicts_and_explains_as_its_parent(every_part):
    assert 'get_context("spawn")' in run(USE + "print(in_child(fit))", every_part)


def test_a_forked_child_may_fit_if_its_parent_has_not_used_polars():
    assert run("from moodbag._native.forks import check_can_fit; print(in_child(check_can_fit))") == "None\n"
