"""analysis.html in a real browser, from a phone's width to a desktop's."""

from dataclasses import replace

import polars as pl
import pytest

from moodbag import Classifier, analyze

SCRIPT = "<script>window.ran=1</script><img src=x onerror=window.ran=1>\"'"
UNBROKEN = "customer_service.complaints." + "W" * 40


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_page(viewport={"width": 390, "height": 720}) as page:
        yield page


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize("dates", ["%F", "2024-01-%d", "2024-01-01 %m:%d"])
def test_nothing_is_clipped_and_names_stay_text(page, clipped, model, reviews, corrected, dates):
    rows = reviews.head(1500).with_columns(
        pl.col("shop").replace({"a": SCRIPT, "b": UNBROKEN}).alias(SCRIPT),
        pl.col("date").str.to_date().dt.to_string(dates),
        text=pl.col("text") + " &lt;img src=x&gt; " + UNBROKEN,
    )
    truth = rows.filter(pl.col("shop") != "c").head(200) if corrected else None
    found = replace(analyze(model, rows, by=SCRIPT, time="date", truth=truth), name=SCRIPT + UNBROKEN)
    page.set_content(found.html())
    assert clipped(page) == []
    assert page.evaluate("!window.ran && !document.querySelector('img, script, [src], link[href^=http]')")
    assert page.locator(".group b").first.inner_text() == SCRIPT
    assert "<img src=x>" in page.locator("blockquote").first.inner_text()
    assert page.locator(".headline b").all_inner_texts() == [
        f"{share:.1%}" for share in found.shares["share"][:3]
    ]
    assert (
        page.locator("#course .level").count() == page.locator(".headline .gauge i").count() == 3 * corrected
    )
    assert ("No estimate" in page.locator(".group").last.inner_text()) == corrected


def test_three_labels_share_a_row_and_groups_without_a_mark_are_explained(page, model, reviews):
    page.set_viewport_size({"width": 1000, "height": 720})
    page.set_content(analyze(model, reviews, by="shop", truth=reviews.head(20)).html())
    assert len({column.bounding_box()["y"] for column in page.locator("#phrases h3").all()}) == 1
    assert "may be chance. A larger sample" in page.locator(".breakdown").inner_text()
    page.set_content(analyze(model, reviews, by="shop").html())
    assert "may be chance" not in page.locator(".breakdown").inner_text()


@pytest.mark.parametrize("count", [5, 28])
def test_many_labels_and_groups(page, clipped, count):
    labels = [SCRIPT, UNBROKEN, *(f"disappointment {number}" for number in range(2, count))]
    pairs = [(a, (a + step) % count) for a in range(count) for step in (1, 2, 3)] * 8
    texts, sets = [f"w{a}, w{b}" for a, b in pairs], [[labels[a], labels[b]] for a, b in pairs]
    model = Classifier("sigmoid", "unigram", c=100, calibrate=False).fit(texts, sets)
    rows = {"text": texts, "label": sets, "g": [row % 40 for row in range(len(texts))]}
    rows["year"] = [f"{2000 + row % 7}-01-01" for row in range(len(texts))]
    page.set_content(analyze(model, rows, by="g", time="year", truth=rows).html())
    assert clipped(page) == []
    assert page.locator("#phrases h3").count() == count
    assert "30 largest of 40 groups" in page.inner_text(".breakdown")


def test_a_notebook_shows_the_page_in_a_frame(page, model, reviews):
    found = analyze(model, reviews.with_columns(shop=pl.lit(SCRIPT)), by="shop")
    page.set_content(found._repr_html_())
    assert page.frame_locator("iframe").locator(".group b").first.inner_text() == SCRIPT
    assert page.locator("style").count() == 0
