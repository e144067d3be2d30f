from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.corpus.corpus import Corpus
from moodbag.evaluation.findings import Feature, Findings, Mistake, Span
from moodbag.evaluation.scored import Scored
from moodbag.reports.charts import number_axis, percent_axis
from moodbag.reports.files import predictions
from moodbag.reports.report import EXCERPT, highlighted, report
from moodbag.reports.summary import Job, Result, Summary

MARKUP = '"><blink onclick="x">é&amp;'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


def findings(labels=2, exclusive=True, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    one_hot = np.eye(labels, dtype=bool)
    truth = one_hot[random.integers(labels, size=200)]
    margins = np.exp(2 * truth + noise * random.normal(size=truth.shape))
    probabilities = margins / margins.sum(axis=1, keepdims=True)
    predicted = one_hot[margins.argmax(axis=1)] if exclusive else probabilities > 0.3
    names = tuple(f"{MARKUP}{index}" for index in range(labels))
    corpus = Corpus(pl.Series([MARKUP] * 200), names, truth.astype(np.float32), "label")
    scored = Scored(corpus, truth, predicted, probabilities, exclusive)
    return Findings(
        title=MARKUP,
        command=MARKUP,
        metric="macro_f1",
        scored=dict.fromkeys(["train", "val", "test", "baseline", MARKUP], scored),
        facts={"data": MARKUP},
        notes=[MARKUP],
        mistakes=[Mistake(MARKUP, [names[0]], names[1], False, 0.9, [Span(2, 8, 0.5, [MARKUP])])],
        features=[Feature(names[0], MARKUP, 1.0, 3, [MARKUP, "b"], MARKUP)],
        topics=[[MARKUP]],
        path=[(0.1, 0.5), (10, 0.6)],
    )


@pytest.mark.parametrize("labels", [2, 28, 45])
@pytest.mark.parametrize("exclusive", [True, False])
def test_the_report_shows_users_text_as_text(labels, exclusive):
    run = findings(labels, exclusive)
    page = Page(report(run))
    assert not page.names & {"blink", "onclick", "script", "src"}
    assert f"{MARKUP}{labels - 1}" in page.text
    assert f"{run.figures['test/macro_f1']:.1%}" in page.text


def test_the_summary_ranks_on_validation_and_pairs_only_the_same_rows():
    good, poor, other = (Result.of(findings(noise=n, seed=s)) for n, s in [(1, 0), (5, 0), (2, 1)])
    poor.figures["val/macro_f1"] = 1.0
    jobs = [
        Job({"c": f"{i}", MARKUP: MARKUP}, MARKUP, result) for i, result in enumerate([good, poor, other])
    ]
    summary = Summary([*jobs, Job({"c": "auto"}, error=MARKUP)], "macro_f1", MARKUP)
    table = summary.table()
    assert table["c"].to_list() == ["1", "0", "2", "auto"]
    assert table["p_value"].is_null().to_list() == [True, False, True, True]
    assert (
        table["difference_from_best"][1] == good.figures["test/macro_f1"] - poor.figures["test/macro_f1"] > 0
    )
    page = Page(summary.page())
    assert "polyline" in page.names and not page.names & {"blink", "onclick"}
    assert page.text.count("<blink") > 3 and "&lt;" not in page.text


def test_predictions_name_every_label_of_a_row():
    test = findings(3, exclusive=False).test
    test.predicted[:2] = [[False, False, False], [True, False, True]]
    assert predictions(test)["predicted"][:2].to_list() == ["", f"{MARKUP}0,{MARKUP}2"]
    test.predicted[:] = False
    assert set(predictions(test)["predicted"]) == {""}


def test_a_repeated_word_is_one_cause():
    spans = [Span(0, 3, 0.3, ["bad"]), Span(4, 8, 0.5, ["dull"]), Span(9, 12, 0.3, ["bad"])]
    assert Mistake("Bad dull bad", [], "x", False, 1, spans).causes() == ["Bad: +0.60", "dull: +0.50"]


@given(st.integers(0, 2000), st.integers(0, 2000))
def test_highlighting_keeps_the_text_and_its_main_cause(before, after):
    text = "a" * before + " cause " + "b" * after
    spans = [Span(0, before, -0.1, ["a"]), Span(before + 1, before + 6, 2, ["cause"])]
    pieces = highlighted(Mistake(text, [], "x", False, 1, spans))
    shown = "".join(piece.text for piece in pieces).strip("…")
    assert shown in text and len(shown) == min(len(text), EXCERPT)
    assert [piece.text for piece in pieces if piece.strength == 1] == ["cause"]


@given(st.lists(st.floats(0, 1), min_size=1))
def test_axes_hold_their_values(values):
    for axis in (percent_axis("", values), number_axis("", values)):
        assert all(-1e-9 <= axis.place(value) <= 1 + 1e-9 for value in values)
        assert 1 <= len(axis.ticks) <= 8
