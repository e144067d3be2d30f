"""On every page and at any width, nothing is clipped, and an error is inside the view."""

import pytest
from playwright.sync_api import expect

from moodbag import Classifier

LONG = ["Complaint about the delivery of an order, kind {}", "customer_service_escalation_level_{}"]
SCREENS = [(390, 720), (768, 720), (1000, 720), (1366, 625)]


@pytest.mark.parametrize("count", [2, 5, 28])
def test_nothing_is_clipped(visit, site, desk, lines, clipped, count):
    labels = [LONG[n % 2].format(n) if n % 3 < 2 else f"joy{n}" for n in range(count)]
    texts = [f"w{n} x {'y' * 90}" for n in range(count)]
    model = Classifier(model="nb", features="unigram", calibrate=False).fit(texts * 2, labels * 2)
    posts = [{"text": text, "date": f"2024-01-{n + 1:02}", "query": "z" * 90} for n, text in enumerate(texts)]
    client, source = site(model, posts), lines(posts, f"{'a_long_name_' * 6}.jsonl")

    page = visit(client)
    page.keyboard.insert_text(texts[0])
    expect(page.locator("#answer")).to_have_text(labels[0])
    search = visit(client, "/posts?q=x")
    search.get_by_text("Why?").first.click()
    expect(search.locator(".post .hint").first).to_be_visible()
    docs = visit(client, "/docs")
    for route in docs.locator("section").all():
        route.get_by_role("button").click()
        expect(route.locator("pre")).to_be_visible()
    label = visit(
        desk(source, "--labels", ",".join(x.replace(",", "") for x in labels), *["--several"] * (count > 2))
    )
    label.locator("#choices button").first.click()

    for shown in (page, search, docs, label):
        shown.evaluate("document.querySelectorAll('details').forEach((x) => (x.open = true))")
        assert clipped(shown) == []
    for name in (page.locator("#bars button > span").first, search.locator("#bars > div > span").first):
        assert name.bounding_box()["height"] < 50  # two lines, not a word a line
    ink = "(x) => getComputedStyle(x).color === getComputedStyle(document.body).color"
    assert label.locator("#post").evaluate(ink)  # the reports' style sheet applies here too


def assert_errors_are_seen(page, path, act):
    """The server fails in four ways, each on another screen."""
    faults = {
        "long cause": lambda route: route.fulfill(status=422, json={"detail": "a long cause " * 30}),
        "failed (500)": lambda route: route.fulfill(status=500, body="Internal Server Error"),
        "failed (200)": lambda route: route.fulfill(body="<p>A proxy's login page"),
        "does not answer": lambda route: route.abort(),
    }
    for (words, fault), (width, height) in zip(faults.items(), SCREENS, strict=True):
        page.set_viewport_size({"width": width, "height": height})
        page.route(f"**{path}", fault, times=1)
        act()
        expect(page.locator("#message")).to_contain_text(words)
        expect(page.locator("#message")).to_be_in_viewport(ratio=1)
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(page.locator("#message")).to_be_in_viewport(ratio=1)
        page.get_by_label("Close the message").click()
        expect(page.locator("#message")).to_be_hidden()


def test_errors_of_the_models_pages_are_inside_the_view(visit, site, emotions):
    client = site(emotions, [f"x w{n} w{n + 1}" for n in range(27)])
    page = visit(client)
    assert_errors_are_seen(page, "/explain", lambda: page.fill("#text", "w1"))
    page = visit(client, "/posts?q=x")
    assert_errors_are_seen(page, "/explain", page.get_by_text("Why?").last.click)
    assert_errors_are_seen(page, "/search", page.get_by_role("button", name="Search").click)
    page = visit(client, "/docs")
    assert_errors_are_seen(page, "/health", page.get_by_role("button", name="Send").last.click)
    assert_errors_are_seen(page, "/openapi.json", page.reload)


def test_errors_of_the_labelling_page_are_inside_the_view(visit, desk, lines):
    page = visit(desk(lines("ab"), "--labels", ",".join(f"label {n}" for n in range(12))))
    assert_errors_are_seen(page, "/answer", lambda: page.keyboard.press("1"))
    expect(page.locator("#tally")).to_have_text("0 of 2 labelled")


def test_a_server_that_hangs_is_reported(visit, desk, lines):
    page, held = visit(desk(lines("ab"))), []
    page.clock.install()
    page.route("**/answer", lambda route: held.append(route))
    with page.expect_request("**/answer"):
        page.keyboard.press("1")
    page.clock.fast_forward(3000)
    expect(page.locator("#message")).to_contain_text("Still waiting")
    expect(page.locator("#post")).to_have_text("a")
    page.keyboard.press("2")
    held[0].continue_()
    expect(page.locator("#post")).to_have_text("b")
    expect(page.locator("#ignored")).to_contain_text("Ignored a press")
    expect(page.locator("#message")).to_be_hidden()
