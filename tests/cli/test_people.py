from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.metrics.agreement import AnnotationTask
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from moodbag.corpus.columns import corpus_from
from moodbag.errors import MoodbagError
from moodbag.evaluation.people import agreement, blind_sheet
from moodbag.evaluation.scored import Scored
from moodbag.evaluation.sheets import EXAMPLE, Question, Sheet

LABELS = ("calm", "glad", "sad")


def recorded(run, column):
    """What the run wrote for each test text."""
    table = pl.read_csv(run / "predictions.csv")
    return {text: cell.split(",") if cell else [] for text, cell in table.select("body", column).rows()}


def fill(name, answers, skip=0):
    sheet = Sheet.read(Path("sheet.csv"))
    for row in sheet.asked[skip:]:
        sheet.answers[row] = answers[sheet.texts[row]]
    sheet.save(Path(name))
    return [sheet.texts[row] for row in sheet.asked[skip:]]


def scores(moodbag, run, *sheets):
    Path("scores.csv").unlink(missing_ok=True)
    out = moodbag("people", "score", run, *sheets, "--out", "scores.csv")
    return out, pl.read_csv("scores.csv").rows_by_key("judge", named=True, unique=True)


def test_alpha_on_a_worked_case():
    """Rows aaa, abb, bb-, a--. The last pairs with nothing, so n = 8 with four of each value.

    Row two has 4 of the ordered pairs that differ, each weighing 1/2: alpha = 1 - (2/8) / (32/56) = 9/16.
    """
    values = np.array([[0, 0, 1, 0], [0, 1, 1, -1], [0, 1, -1, -1]])
    found = agreement(values[..., None] == np.arange(2), values >= 0)
    assert (found.alpha, found.rows) == (pytest.approx(9 / 16), 3)
    assert found.interval[0] < found.alpha < found.interval[1] == 1
    assert agreement(np.ones((2, 3, 2), bool), np.ones((2, 3), bool)) is None
    assert agreement(values[:1, :, None] == np.arange(2), values[:1] >= 0) is None


@given(st.integers(0, 10_000), st.booleans())
def test_alpha_equals_nltk(seed, exclusive):
    random = np.random.default_rng(seed)
    draws, answered = random.random((3, 20, 4)) + random.random((20, 4)), random.random((3, 20)) < 0.8
    marks = draws == draws.max(2, keepdims=True) if exclusive else draws > 1
    data = [(j, r, frozenset(marks[j, r].nonzero()[0])) for j, r in zip(*answered.nonzero(), strict=True)]
    task = AnnotationTask(data) if exclusive else AnnotationTask(data, lambda a, b: len(a ^ b))
    assert agreement(marks, answered).alpha == pytest.approx(task.alpha())


def test_the_sheet_is_balanced_and_blind(moodbag, runs, posts):
    moodbag("people", "export", runs["max_label"])
    table, truth = pl.read_csv("sheet.csv"), recorded(runs["max_label"], "truth")
    examples, asked = table[:10], table[10:]
    assert table.columns == ["id", "text", "answer", "choices"] and table["choices"].n_unique() == 1
    assert set(examples["id"]) == {EXAMPLE} and set(examples["answer"]) == set(LABELS)
    assert set(examples["text", "answer"].rows()) <= set(posts["body", "label"].rows())
    assert not set(examples["text"]) & set(truth)
    assert asked["answer"].null_count() == asked["id"].n_unique() == 75
    for ordered in (asked, asked.sort("id")):
        classes = np.array([LABELS.index(truth[text][0]) for text in ordered["text"]])
        assert Counter(classes) == {0: 25, 1: 25, 2: 25}
        # Neither runs of one class nor a round of the classes.
        assert all(0.15 < np.mean(classes[lag:] == classes[:-lag]) < 0.55 for lag in (1, 2, 3))
    moodbag("people", "export", runs["max_label"], "--out", "same.csv")
    moodbag("people", "export", runs["max_label"], "--out", "other.csv", "--seed", 1)
    assert Path("same.csv").read_bytes() == Path("sheet.csv").read_bytes() != Path("other.csv").read_bytes()
    assert "exists" in moodbag("people", "export", runs["max_label"], status=1)


def test_no_example_or_copy_gives_an_answer_away():
    def scored(texts, labels):
        corpus = corpus_from(texts, labels)[0]
        return Scored(corpus, corpus.votes > 0, corpus.votes > 0, corpus.votes, True)

    test = scored(["a", "A ", "b", "c", "d", " "], list("xxxxyy"))
    sheet, notes = blind_sheet(scored(["B", "e"], list("xy")), test, 75, 10, 0)
    assert (sheet.texts[0], sorted(sheet.texts[1:])) == ("e", ["a", "b", "c", "d"])
    assert "only 4 distinct" in notes[0] and "y has only 1" in notes[1]


@pytest.mark.parametrize("task", ["max_label", "presence"])
def test_scores_equal_scikit_learn_on_the_rows_answered(moodbag, runs, task):
    run = runs[task]
    truth, predicted = recorded(run, "truth"), recorded(run, "predicted")
    moodbag("people", "export", run)
    texts = fill("oracle.csv", truth)
    some = fill("mimic.csv", predicted, skip=15)
    fill("oracle 2.csv", truth)
    out, found = scores(
        moodbag, run, "oracle*.csv", "mimic.csv", "sheet.csv", Path("mimic.csv").absolute().name
    )

    def f1(texts):
        marks = MultiLabelBinarizer(classes=LABELS).fit_transform
        return f1_score(
            *(marks([side[text] for text in texts]) for side in (truth, predicted)), average="macro"
        )

    model, oracle, mimic = found["model"], found["oracle.csv"], found["mimic.csv"]
    assert model["macro_f1_low"] < model["macro_f1"] == pytest.approx(f1(texts)) and model["macro_f1"] < 1
    assert oracle["accuracy"] == found["people's vote"]["accuracy"] == 1 and oracle["alpha"] < 1
    assert mimic["macro_f1"] == mimic["model_macro_f1"] == pytest.approx(f1(some))
    assert (mimic["rows"], mimic["p_value"], mimic["alpha"]) == (60, 1, 1)
    assert (
        "mimic.csv leaves 15 of 75" in out and "sheet.csv leaves 75 of 75" in out and "sheet.csv" not in found
    )
    assert f"alpha {found['among people']['alpha']:.2f} (" in out and 0 < found["among people"]["alpha"] < 1
    if task == "max_label":
        assert found["baseline"]["accuracy"] == pytest.approx(1 / 3) and oracle["p_value"] < 0.05


@pytest.mark.parametrize("task", ["max_label", "presence"])
def test_sheets_as_spreadsheets_save_them(moodbag, runs, task):
    moodbag("people", "export", runs[task], "--rows", 30)
    fill("clean.csv", recorded(runs[task], "predicted"))
    table = pl.read_csv("clean.csv")
    sloppy = table.select(
        Note=pl.lit("sûr"), Answer=" " + pl.col("answer").str.to_uppercase().str.replace(", ", ";"), ID="id"
    ).reverse()
    content = sloppy.write_csv(separator=";", line_terminator="\r\n")
    Path("semicolons.csv").write_bytes(f"Ann's sheet;;\r\n\r\n{content};;\r\n".encode())
    Path("windows.txt").write_bytes(sloppy.write_csv(separator="\t").encode("utf-16"))
    table[10:].sort("text").write_excel("book.xlsx", position="B3")
    out, found = scores(moodbag, runs[task], "clean.csv", "semicolons.csv", "book.xlsx")
    assert found["clean.csv"] == found["semicolons.csv"] == found["book.xlsx"] and "alpha 1.00" in out
    assert "--encoding" in moodbag("people", "score", runs[task], "windows.txt", status=1)
    out, alone = scores(moodbag, runs[task], "windows.txt", "--encoding", "utf-16")
    assert alone["windows.txt"] == found["clean.csv"] and "not defined" in out


def test_sheets_that_cannot_be_scored(moodbag, runs):
    run = runs["max_label"]
    moodbag("people", "export", run, "--examples", 0)
    first = Sheet.read(Path("sheet.csv")).ids[0]
    for content, message in {
        f"id,answer\n{first},gald\n": 'row 2, has the answer "gald". Leave it empty, or write one of: calm, glad',
        f"id,answer\n{first},glad sad\n": "one of",
        f"id,answer\n{first},glad\n{first},sad\n": "twice",
        "id,answer\nr0,glad\n": "none of this run's test rows",
        "id,answer\n,glad\n": "no id",
        f"id,guess\n{first},glad\n": 'no column "answer"',
        "id,answer\n": "no answer",
        "": 'no column "id"',
    }.items():
        Path("a.csv").write_text(content)
        assert message in moodbag("people", "score", run, "a.csv", status=1)
    assert "any of" in moodbag("people", "score", runs["presence"], "sheet.csv", status=1)
    assert "run's folder" in moodbag("people", "score", run / "model.safetensors", "sheet.csv", status=1)


NAMES = ["a", "a b", "a, b", 'say "x"', "none", "+1", "-1", "=x", "@y", "é", "and/or", "x (or y)"]


@given(st.lists(st.sampled_from(NAMES), min_size=1, unique=True), st.booleans(), st.data())
def test_a_sheet_reads_back(tmp_path_factory, labels, exclusive, data):
    question, path = Question(tuple(labels), exclusive), tmp_path_factory.getbasetemp() / "sheet.csv"
    picked = data.draw(
        st.sets(st.sampled_from(labels), min_size=exclusive, max_size=1 if exclusive else None)
    )
    answers = [[label for label in labels if label in picked], None]
    sheet = Sheet(question, [EXAMPLE, "r1"], ["=1+1", '@a "b",\nc'], [None, "-q"], answers)
    replace(sheet, notes=pl.DataFrame({"mine": ["x", "y"]})).save(path)
    found = Sheet.read(path)
    assert replace(found, notes=None) == sheet and found.notes["mine"].to_list() == ["x", "y"]
    assert "'=1+1" in path.read_text("utf-8")


def test_answers_that_a_spreadsheet_has_rewritten():
    question = Question(("+1", "-1", "true"), True)
    assert [question.answer(cell, "") for cell in ("1", "-1.0", "TRUE")] == [["+1"], ["-1"], ["true"]]
    with pytest.raises(MoodbagError, match="one of"):
        question.answer("none", "")
