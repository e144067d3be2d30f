"""report.html and summary.html in a real browser, from a phone's width to a desktop's."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from moodbag.evaluation.diagnostics import confusion
from moodbag.evaluation.effects import effects_table
from moodbag.reports.jobs import Job, Result
from moodbag.reports.report import report
from moodbag.reports.summary import Summary

NAMES = {
    "short": "e",
    "longest heading": "disappointment",
    "long": "Customer service: the agent did not answer in time, case ",
    "unbroken": "customer_service.complaints.WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW.",
}
CASES = [
    (2, "short"),
    (5, "longest heading"),
    (28, "longest heading"),
    (2, "unbroken"),
    (5, "long"),
    (28, "long"),
]


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_page(viewport={"width": 390, "height": 720}) as page:
        yield page


@pytest.mark.parametrize("exclusive", [True, False])
@pytest.mark.parametrize(("labels", "name"), CASES)
def test_nothing_in_a_report_is_clipped(page, clipped, findings, labels, name, exclusive):
    run = findings(labels, exclusive, name=NAMES[name], rows=12_000 if labels < 28 else 1000)
    page.set_content(report(replace(run, swept={"data.train": NAMES[name]})))
    assert clipped(page) == []
    squeezed = page.locator(".name").evaluate_all(
        "names => names.filter(name => name.offsetWidth < 70).length"
    )
    assert squeezed == 0  # wrapped letter by letter, a name is whole and still unreadable
    counts = confusion(run.test).counts
    assert page.locator("#confusion td:not(.empty):visible").all_inner_texts() == [
        f"{n:,}" for n in counts.flat if n
    ]


def test_a_matrix_on_a_phone_breaks_no_word(page, findings):
    page.set_content(report(findings(3, exclusive=False, name="embarrassment")))
    lines = """(name) => {
        const range = new Range();
        range.selectNodeContents(name);
        return range.getClientRects().length;
    }"""
    assert page.locator("#confusion .name").first.evaluate(lines) == 1


@pytest.mark.parametrize(("labels", "name"), CASES)
def test_nothing_in_a_summary_is_clipped_and_the_verdict_comes_first(page, clipped, findings, labels, name):
    name = NAMES[name]
    jobs = [
        Job(
            {"data.train": name, f"{name}size": size},
            size,
            Result.of(findings(labels, noise=noise, name=name)),
        )
        for size, noise in [("1000000", 1), ("10", 3)]
    ]
    page.set_content(Summary([*jobs, Job({"model": name}, error=name)], "macro_f1", name).page())
    assert clipped(page) == []
    verdict = page.locator(".verdict")
    assert "Worse on the test rows (p < 0.05): #2" in verdict.inner_text()
    assert verdict.bounding_box()["y"] < page.viewport_size["height"] / 2
    link, difference, p = (page.locator("#ranking tbody tr").nth(1).locator("> *").nth(i) for i in range(3))
    assert link.locator("a").is_visible() and difference.inner_text()[0] == "-" and p.inner_text() == "<0.001"


@pytest.mark.parametrize("name", ["short", "long", "unbroken"])
def test_effects_and_subgroups_are_not_clipped(page, clipped, findings, name):
    run, name = findings(5, name=""), NAMES[name]  # the labels are numbers, which adds a column
    by = pl.Series(name, [name, "b", None, "c" * 200] * 50)
    test = replace(run.test, corpus=replace(run.test.corpus, by=by))
    terms = pl.DataFrame(
        {"name": [name, "empath:medical_emergency", "語" * 14], "kind": "word", "documents": 20}
    )
    values = np.linspace(-90, 120, 15).reshape(3, 5)
    effects = effects_table(terms, test.corpus.labels, values, abs(values) / 3, 0 * values, 39)
    page.set_content(report(replace(run, scored=run.scored | {"test": test}, effects=effects)))
    assert clipped(page) == []
    assert page.locator(".forest circle").count() == 15 and page.locator("#by tbody tr").count() == 4
    assert page.locator(".forest text").evaluate_all("texts => texts.every(text => text.getBBox().x >= 0)")
